package fit

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/replay"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/usage"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

const (
	ms      = time.Millisecond
	low     = "workload-low"
	flooder = "system:serviceaccount:ci:runner"
	victim  = "system:serviceaccount:shop:operator"
)

var (
	epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	list  = model.RequestKind{Verb: "list", Resource: "configmaps", AllNamespaces: true}
	get   = model.RequestKind{Verb: "get", Resource: "configmaps"}
	renew = model.RequestKind{Verb: "update", APIGroup: "coordination.k8s.io", Resource: "leases"}
)

// scene is the requests of an imaginary server of 60 seats and two cores.
type scene struct {
	Subject
	requests []replay.Request
}

func newScene(span time.Duration) *scene {
	version := model.Version{Minor: 34, Patch: 3}
	config := model.NewConfig(model.Defaults(version), version, model.Concurrency{Seats: 60, Basis: model.BasisServer})
	storage := model.Storage{Objects: map[string]int64{"configmaps": 400}, Bytes: map[string]int64{"configmaps": 800_000}}
	return &scene{Subject: Subject{Start: epoch, End: epoch.Add(span), Config: config, Storage: storage, Cores: model.Some(2)}}
}

// send adds a request at each step.
func (s *scene) send(user string, kind model.RequestKind, seats int, from, until, step, wait, ran time.Duration) {
	request := requestOf(kind, "", "")
	if !kind.AllNamespaces {
		request.Namespace = "shop"
	}
	schema := s.Config.Classify(model.Authenticated(user), &request)
	for at := from; at < until; at += step {
		s.requests = append(s.requests, replay.Request{
			User: user, Kind: kind, Namespace: request.Namespace, Schema: schema, Arrived: epoch.Add(at),
			Latency: model.Some(wait + ran), Wait: wait, Seats: seats, SeatsKnown: true, Basis: replay.BasisServerLog,
		})
	}
}

// flood has 60 workers, of whose LISTs nine run at once for 54 ms. The victim takes 2 ms when calm, and 22 ms now.
func flood(span time.Duration) *scene {
	s := newScene(span)
	s.Incident = &diagnose.Incident{
		Start: epoch.Add(-time.Second), End: s.End, Victims: []diagnose.Victim{{User: victim, Level: low, Request: get}},
		Diagnosis: diagnose.Diagnosis{Level: &usage.Level{Name: low}, Culprits: []diagnose.Culprit{{Flow: &usage.Flow{Level: low, User: flooder, TopRequest: list}}}},
	}
	s.send(flooder, list, 4, -time.Second, span+time.Second, 6*ms, 306*ms, 54*ms)
	s.send(victim, get, 1, -10*time.Second, -3*time.Second, 40*ms, 0, 2*ms)
	s.send(victim, get, 1, 0, span, 40*ms, 3*ms, 22*ms)
	return s
}

func (s *scene) fromLogs(t testing.TB) *Model {
	o := NewObserver(s.Subject)
	for i := range s.requests {
		o.Request(&s.requests[i])
	}
	return mustFit(t, o)
}

func (s *scene) fromDumps(t testing.TB, every time.Duration) *Model {
	o := NewObserver(s.Subject)
	for at := s.Start; !at.After(s.End); at = at.Add(every) {
		dump, dispatched := &observed.Dump{Requests: &observed.Requests{}}, 0
		for _, r := range s.requests {
			age := at.Sub(r.Arrived)
			row := observed.InflightRequest{Level: r.Schema.LevelName(), Schema: r.Schema.Name, Seats: r.Seats, Age: age, User: r.User, Verb: r.Kind.Verb, APIGroup: r.Kind.APIGroup, Resource: r.Kind.Resource, Namespace: r.Namespace}
			if age >= r.Wait {
				row.Executing, row.Age, dispatched = true, age-r.Wait, dispatched+1
			}
			if age >= 0 && age < r.Latency.Value {
				dump.Requests.Rows = append(dump.Requests.Rows, row)
			}
		}
		dump.Levels = []observed.LevelState{{Name: low, Dispatched: model.Some(dispatched)}}
		o.Sample(observed.Sample{Time: at, Dump: dump})
	}
	return mustFit(t, o)
}

func mustFit(t testing.TB, o *Observer) *Model {
	t.Helper()
	m, err := o.Fit(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func rowsOf(m *Model) (rows []string) {
	for i, c := range m.Clients {
		rows = append(rows, fmt.Sprintf("%s: %s x%d", c.Role, c.Name, len(m.Workload.Clients[i].Copies)))
	}
	return rows
}

func TestRecoversAFlood(t *testing.T) {
	s := flood(30 * time.Second)
	for name, test := range map[string]struct {
		*Model
		factor float64
	}{"logs": {s.fromLogs(t), 1.1}, "dumps": {s.fromDumps(t, 1013*ms), 1.6}} {
		if want := []string{"culprit: " + flooder + " x1", "victim: " + victim + " x1"}; !slices.Equal(rowsOf(test.Model), want) || len(test.Doubts) > 0 {
			t.Fatalf("%s: clients %q with doubts %v, want %q", name, rowsOf(test.Model), test.Doubts, want)
		}
		heavy, light := test.Workload.Clients[0], test.Workload.Clients[1]
		if heavy.Concurrency != 60 || heavy.Seats != 8 || light.Concurrency != 0 || light.Seats != 1 {
			t.Errorf("%s: got %+v and %+v, want 60 workers of 8 seats (800 kB), and a rate of one seat", name, heavy, light)
		}
		for what, pair := range map[string][2]float64{
			"the LIST's idle time":    {heavy.ServiceTime.Seconds(), 0.054 / (9 * usualCores / 2)},
			"the victim's rate":       {light.Rate, 25},
			"the replayed throughput": {test.Clients[0].Simulated.ServedPerSecond.Value, 1 / 0.006},
			"the replayed latency":    {test.Clients[1].Simulated.LatencyP50.Value, 0.025},
		} {
			if apart(model.Some(pair[0]), model.Some(pair[1]), test.factor, 0) {
				t.Errorf("%s: %s is %v, want %v", name, what, pair[0], pair[1])
			}
		}
	}
}

func TestRowsAndTheirOrder(t *testing.T) {
	s := flood(10 * time.Second)
	s.send(flooder, renew, 1, 0, 10*time.Second, time.Second, 300*ms, 20*ms)
	for i := range 100 {
		s.send(fmt.Sprint("user", 100+i), get, 1, 0, 10*time.Second, time.Second, 0, 20*ms)
	}
	s.send("system:node:a", get, 1, 0, time.Second, time.Second, 0, ms)
	m := s.fromLogs(t)
	want := []string{"culprit: " + flooder + " x1", "victim: " + victim + " x1", "victim: " + flooder + " (update leases) x1"}
	for i := range maxBystanders {
		want = append(want, fmt.Sprintf("bystander: user%d x1", 100+i))
	}
	if want = append(want, "others: others in global-default x88", "others: others in system x1"); !slices.Equal(rowsOf(m), want) {
		t.Errorf("got %q, want %q", rowsOf(m), want)
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(s.requests), func(i, j int) { s.requests[i], s.requests[j] = s.requests[j], s.requests[i] })
	if !reflect.DeepEqual(s.fromLogs(t), m) {
		t.Error("the model depends on the order of the requests")
	}
}

func TestAUserGetsTheGroupsOfItsFlowSchema(t *testing.T) {
	config, request := newScene(0).Config, requestOf(get, "shop", "")
	for schema, group := range map[string]string{"exempt": "system:masters", "system-nodes": "system:nodes", "global-default": "system:authenticated"} {
		if id, lands := identityIn(config, "alice", schema, &request); !lands || !id.InGroup(group) {
			t.Errorf("%s: got %v", schema, id)
		}
	}
}

func TestMetricsStandInForRequestsThatNoDumpCaught(t *testing.T) {
	o := NewObserver(newScene(10 * time.Second).Subject)
	for i := range 11 {
		ran := observed.Total{Sum: 0.06 * float64(i), Count: 30 * float64(i)}
		o.Sample(observed.Sample{Time: epoch.Add(time.Duration(i) * time.Second), Dump: &observed.Dump{Requests: &observed.Requests{}}, Metrics: &observed.Metrics{
			Schemas: []observed.SchemaMetrics{{Level: "node-high", Schema: "system-node-high", Execution: ran}},
		}})
	}
	m := mustFit(t, o)
	if !slices.Equal(rowsOf(m), []string{"others: others in node-high x1"}) {
		t.Fatalf("got %q", rowsOf(m))
	}
	if c := m.Workload.Clients[0]; c.Rate != 30 || c.ServiceTime != 2*ms || m.Config.Classify(c.Copies[0], &c.Request).Name != "system-node-high" {
		t.Errorf("got %+v, want 30 a second of 2ms in system-node-high", c)
	}
}

func TestDoubts(t *testing.T) {
	changed := func(change func(*scene)) *Model {
		s := flood(10 * time.Second)
		change(s)
		return s.fromLogs(t)
	}
	for name, test := range map[string]struct {
		*Model
		want DoubtKind
	}{
		"two seconds":    {flood(2 * time.Second).fromLogs(t), TooShort},
		"three dumps":    {flood(10*time.Second).fromDumps(t, 5*time.Second), TooShort},
		"nothing":        {changed(func(s *scene) { s.requests = nil }), NoUsers},
		"assumed seats":  {changed(func(s *scene) { s.Config.Concurrency.Basis = model.BasisAssumed }), NoSeats},
		"no metrics":     {changed(func(s *scene) { s.Cores = model.Maybe[int]{} }), NoCores},
		"a longer queue": {changed(slowVictim), FarApart},
	} {
		if len(test.Doubts) != 1 || test.Doubts[0].Kind != test.want {
			t.Errorf("%s: got %v, want %s", name, test.Doubts, test.want)
		}
	}
}

// slowVictim gives it waits that fair queuing would not, and too few requests for a backlog to explain them.
func slowVictim(s *scene) {
	s.requests = slices.DeleteFunc(s.requests, func(r replay.Request) bool { return r.User == victim })
	s.send(victim, get, 1, 0, 10*time.Second, time.Second, 800*ms, 20*ms)
}

func TestNarrow(t *testing.T) {
	at := func(s int) time.Time { return epoch.Add(time.Duration(s) * time.Second) }
	incident := func(start, height, end int) *diagnose.Incident {
		return &diagnose.Incident{Start: at(start), End: at(end), Diagnosis: diagnose.Diagnosis{At: at(height)}}
	}
	for name, test := range map[string]struct {
		incident   *diagnose.Incident
		changes    []time.Time
		start, end int
	}{
		"no incident":          {nil, nil, 0, 3600},
		"the longest part":     {nil, []time.Time{at(100), at(3000)}, 100, 3000},
		"a short incident":     {incident(100, 110, 125), []time.Time{at(50), at(500)}, 110, 125},
		"before the fix":       {incident(100, 110, 400), []time.Time{at(202)}, 130, 200},
		"caused by a change":   {incident(100, 110, 300), []time.Time{at(103)}, 133, 300},
		"around a long height": {incident(0, 2000, 3600), nil, 1850, 2150},
	} {
		s := Subject{Start: epoch, End: at(3600), Incident: test.incident}
		if s.Narrow(test.changes); !s.Start.Equal(at(test.start)) || !s.End.Equal(at(test.end)) {
			t.Errorf("%s: got %v to %v, want %ds to %ds", name, s.Start.Sub(epoch), s.End.Sub(epoch), test.start, test.end)
		}
	}
}
