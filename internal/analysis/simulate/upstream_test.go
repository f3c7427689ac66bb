package simulate

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/user"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
	apf "k8s.io/apiserver/pkg/util/flowcontrol"
	"k8s.io/apiserver/pkg/util/flowcontrol/fairqueuing/eventclock"
	"k8s.io/apiserver/pkg/util/flowcontrol/fairqueuing/queueset"
	apfmetrics "k8s.io/apiserver/pkg/util/flowcontrol/metrics"
	apfrequest "k8s.io/apiserver/pkg/util/flowcontrol/request"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/klog/v2"

	"github.com/kubectlapf/kubectl-apf/internal/loadspec"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// outcome is when an attempt was dispatched or, with a reason, rejected.
type outcome struct {
	at     time.Duration
	reason model.Reason
}

type attempt struct {
	client        *loadspec.Client
	id            model.Identity
	sent, arrived time.Duration
	retry         *attempt

	ours, theirs    outcome
	theirRetryAfter time.Duration
}

// journal keeps every attempt of a simulation, in order of arrival.
type journal struct {
	attempts []*attempt
	latest   map[*request]*attempt
}

func (j *journal) arrived(r *request) {
	c := r.flow.client
	a := &attempt{client: &c.Client, sent: r.sent, arrived: r.since}
	for i := range c.flows {
		if &c.flows[i] == r.flow {
			a.id = c.Copies[i]
		}
	}
	if earlier := j.latest[r]; earlier != nil {
		earlier.retry = a
	}
	j.attempts, j.latest[r] = append(j.attempts, a), a
}

// oracle is kube-apiserver's own controller and queue sets, on the clock of a synctest bubble.
// It lets one thing happen at a time, since the server leaves the order within an instant to chance.
type oracle struct {
	eventclock.Real
	controller apf.Interface
	dropped    apf.DroppedRequestsTracker
	origin     time.Time
	events     []oracleEvent
}

type oracleEvent struct {
	at    time.Duration
	stage stage
	do    func()
}

func (o *oracle) elapsed() time.Duration { return time.Since(o.origin) }

func (o *oracle) plan(at time.Duration, s stage, do func()) {
	i, _ := slices.BinarySearchFunc(o.events, oracleEvent{at: at, stage: s}, func(e, added oracleEvent) int {
		return cmp.Or(cmp.Compare(e.at, added.at), cmp.Compare(e.stage, added.stage), -1)
	})
	o.events = slices.Insert(o.events, i, oracleEvent{at, s, do})
}

// EventAfterDuration is how a queue set releases seats after the extra latency.
func (o *oracle) EventAfterDuration(f eventclock.EventFunc, d time.Duration) {
	o.plan(o.elapsed()+d, executing, func() { f(time.Now()) })
}

func startOracle(t *testing.T, config *model.Config) *oracle {
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))
	var objects []runtime.Object
	for _, l := range config.Levels {
		objects = append(objects, l.PriorityLevelConfiguration)
	}
	for _, schema := range config.Schemas {
		objects = append(objects, schema.FlowSchema)
	}
	client := fake.NewSimpleClientset(objects...)
	// Status writes are dropped, since each would start another digest.
	client.PrependReactor("patch", "*", func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, nil })
	factory := informers.NewSharedInformerFactory(client, 0)
	o := &oracle{dropped: apf.NewDroppedRequestsTracker()}
	o.controller = apf.NewTestable(apf.TestableConfig{
		Clock: o, QueueSetFactory: queueset.NewQueueSetFactory(o), FoundToDangling: func(found bool) bool { return !found },
		ReqsGaugeVec: apfmetrics.PriorityLevelConcurrencyGaugeVec, ExecSeatsGaugeVec: apfmetrics.PriorityLevelExecutionSeatsGaugeVec,
		InformerFactory: factory, FlowcontrolClient: client.FlowcontrolV1(), ServerConcurrencyLimit: config.Concurrency.Seats,
	})
	factory.Start(t.Context().Done())
	time.Sleep(time.Second)
	go func() { _ = o.controller.Run(t.Context().Done()) }() // It fails only if stopped before the caches sync.
	time.Sleep(time.Minute)
	o.origin = time.Now()
	return o
}

func (o *oracle) replay(ctx context.Context, attempts []*attempt) {
	for _, a := range attempts {
		o.plan(a.arrived, due, func() { go o.handle(ctx, a) })
	}
	for len(o.events) > 0 {
		// An adjustment may plan an earlier event, so none is slept through.
		wake := min(o.events[0].at, o.elapsed().Truncate(model.AdjustmentPeriod)+model.AdjustmentPeriod)
		time.Sleep(wake - o.elapsed())
		synctest.Wait()
		if event := o.events[0]; event.at == wake {
			o.events = o.events[1:]
			event.do()
			synctest.Wait()
		}
	}
}

// handle does what the server's filter does around the controller.
func (o *oracle) handle(ctx context.Context, a *attempt) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c, finished := a.client, make(chan struct{})
	giveUp := a.arrived + 15*time.Second
	if c.Timeout > 0 {
		giveUp = min(a.arrived+c.Timeout/4, a.sent+c.Timeout)
	}
	start := func() { o.plan(o.elapsed()+c.ServiceTime, executing, func() { close(finished) }) }

	var level string
	var queued, served bool
	refusal := model.QueueFull
	o.controller.Handle(ctx,
		apf.RequestDigest{
			User:        &user.DefaultInfo{Name: a.id.User, Groups: a.id.Groups},
			RequestInfo: &apirequest.RequestInfo{IsResourceRequest: true, Verb: c.Request.Verb, Resource: c.Request.Resource},
		},
		func(_ *flowcontrol.FlowSchema, l *flowcontrol.PriorityLevelConfiguration, _ string) {
			level = l.Name
			if l.Spec.Limited != nil && l.Spec.Limited.LimitResponse.Queuing == nil {
				refusal = model.ConcurrencyLimit
			}
		},
		func() apfrequest.WorkEstimate {
			return apfrequest.WorkEstimate{InitialSeats: uint64(c.Seats)}
		},
		// Unlike the handler, this is called in the order of dispatch.
		func(inQueue bool) {
			if inQueue {
				queued, refusal = true, model.TimeOut
				o.plan(giveUp, waiting, cancel)
			} else if ctx.Err() == nil {
				start()
			}
		},
		func() {
			served, a.theirs = true, outcome{at: o.elapsed()}
			if !queued {
				start()
			}
			<-finished
		})
	if !served {
		o.dropped.RecordDroppedRequest(level)
		a.theirs, a.theirRetryAfter = outcome{o.elapsed(), refusal}, time.Duration(o.dropped.GetRetryAfter(level))*time.Second
	}
}

// observed runs a workload, and checks each decision as it is made.
type observed struct {
	journal
	t *testing.T
	s *simulation
}

func (o *observed) decided(r *request, reason model.Reason) {
	o.latest[r].ours = outcome{o.s.now, reason}
	l := r.flow.level
	if reason == "" && l.Type != model.TypeExempt {
		// A request may overfill a level only if it is wider than the level, and runs alone.
		wide := r.flow.client.Seats > l.Limit && l.executing == 1
		if l.seatsInUse > l.Limit && !wide {
			o.t.Errorf("at %s, %s has %d seats in use, of %d", o.s.now, l.name, l.seatsInUse, l.Limit)
		}
	}
}

func runObserved(t *testing.T, config *model.Config, workload *loadspec.Workload) (*Result, []*attempt) {
	t.Helper()
	s, err := withAPF(t.Context(), config, workload)
	if err != nil {
		t.Fatal(err)
	}
	o := &observed{journal{latest: map[*request]*attempt{}}, t, s}
	s.observer = o
	result, err := s.run(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return result, o.attempts
}

// agreeWithUpstream requires every attempt to meet the same fate in the same nanosecond,
// which it cannot unless the limits after each adjustment are the same too.
func agreeWithUpstream(t *testing.T, config *model.Config, workload *loadspec.Workload) []*attempt {
	_, attempts := runObserved(t, config, workload)
	startOracle(t, config).replay(t.Context(), attempts)
	for i, a := range attempts {
		if a.ours != a.theirs {
			t.Fatalf("seed %d: attempt %d, by %s at %s: got %v, upstream says %v", workload.Seed, i, a.id.User, a.arrived, a.ours, a.theirs)
		}
		if a.retry != nil && a.retry.arrived != a.theirs.at+a.theirRetryAfter {
			t.Fatalf("seed %d: attempt %d was retried after %s, upstream says %s", workload.Seed, i, a.retry.arrived-a.theirs.at, a.theirRetryAfter)
		}
	}
	return attempts
}

func TestEveryAttemptAgreesWithUpstream(t *testing.T) {
	seen := map[string]int{}
	for seed := range 60 {
		synctest.Test(t, func(t *testing.T) {
			config, workload := generate(seed, model.Newest)
			for _, a := range agreeWithUpstream(t, config, workload) {
				switch {
				case a.retry != nil && a.theirRetryAfter > time.Second:
					seen["retried after over a second"]++
				case a.theirs.reason != "":
					seen[string(a.theirs.reason)]++
				case a.theirs.at > a.arrived && a.theirs.at%model.AdjustmentPeriod == 0:
					seen["dispatched by an adjustment"]++
				case a.theirs.at > a.arrived:
					seen["waited"]++
				default:
					seen["dispatched at once"]++
				}
			}
		})
	}
	t.Log(seen)
	for kind, count := range seen {
		if count < 100 || len(seen) != 7 {
			t.Errorf("of %d kinds of outcome, %q came %d times, so the comparison shows little", len(seen), kind, count)
		}
	}
}
