package resample

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/replay"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

const ms = time.Millisecond

var (
	start    = time.Date(2026, 3, 1, 2, 0, 0, 0, time.UTC)
	version  = model.Version{Minor: 34}
	settings = &observed.Settings{Version: version, Concurrency: model.DefaultConcurrency, Objects: model.Defaults(version)}
	config   = model.NewConfig(settings.Objects, version, settings.Concurrency)

	getPod       = model.RequestKind{Verb: "get", Resource: "pods"}
	listPods     = model.RequestKind{Verb: "list", Resource: "pods"}
	createSecret = model.RequestKind{Verb: "create", Resource: "secrets"}
)

func request(user string, kind model.RequestKind, arrived, wait, run time.Duration) replay.Request {
	return replay.Request{
		User: user, Kind: kind, Namespace: "shop", Schema: config.Schema("global-default"),
		Arrived: start.Add(arrived), Latency: model.Some(wait + run), Wait: wait, Seats: 1,
	}
}

// every repeats a request from its arrival until a time.
func every(interval, until time.Duration, r replay.Request) (log []replay.Request) {
	for ; r.Arrived.Before(start.Add(until)); r.Arrived = r.Arrived.Add(interval) {
		log = append(log, r)
	}
	return log
}

func samplesOf(log []replay.Request, limit int) (samples []observed.Sample, s *Resampler) {
	s = New(settings, func(sample observed.Sample) { samples = append(samples, sample) })
	s.limit = limit
	for i := range log {
		s.Add(&log[i])
	}
	s.Flush()
	return samples, s
}

func levelOf(sample observed.Sample) observed.LevelState {
	return sample.Dump.Levels[slices.IndexFunc(sample.Dump.Levels, func(l observed.LevelState) bool { return l.Name == "global-default" })]
}

func TestADumpEachSecond(t *testing.T) {
	wide, timedOut := request("ana", listPods, 500*ms, 1200*ms, 1500*ms), request("", getPod, 1900*ms, 600*ms, 0)
	wide.Seats, timedOut.Program, timedOut.Outcome = 7, "kubectl/v1.34.0", replay.TimedOut
	exempt := request("admin", getPod, 900*ms, 200*ms, ms)
	exempt.Schema = config.Schema("exempt")
	authenticating := request("ben", getPod, 3999*ms, 2*ms, ms)
	samples, _ := samplesOf([]replay.Request{wide, timedOut, exempt, authenticating}, maxHeld)

	var got []string
	for i, sample := range samples {
		l := levelOf(sample)
		line := fmt.Sprint(sample.Time.Sub(start), " queued ", l.Queued.Value, " seats ", l.Seats.Value, " dispatched ", l.Dispatched.Value, " rejected ", l.Rejected.Value)
		for _, r := range sample.Dump.Requests.Rows {
			line += fmt.Sprintf("; %s %s %t %s", r.User, r.Verb, r.Executing, r.Age)
		}
		if got = append(got, line); (sample.Config != nil) != (i == 0) {
			t.Errorf("sample %d has configuration %v", i, sample.Config != nil)
		}
	}
	want := []string{
		"0s queued 0 seats 0 dispatched 0 rejected 0",
		"1s queued 1 seats 0 dispatched 0 rejected 0; ana list false 500ms",
		"2s queued 1 seats 7 dispatched 1 rejected 0; ana list true 300ms; kubectl/v1.34.0 get false 100ms",
		"3s queued 0 seats 7 dispatched 1 rejected 1; ana list true 1.3s",
		"4s queued 0 seats 0 dispatched 1 rejected 1",
		"5s queued 0 seats 0 dispatched 2 rejected 1",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestOrderMattersOnlyBeyondMemory(t *testing.T) {
	log := every(100*ms, 10*time.Minute, request("ana", listPods, 50*ms, 0, 100*ms))
	want, _ := samplesOf(log, maxHeld)
	if got, s := samplesOf(log, 20_000); !reflect.DeepEqual(got, want) || s.Late != 0 {
		t.Errorf("a small memory changes the samples of a log in order, with %d late", s.Late)
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(log), reflect.Swapper(log))
	if got, _ := samplesOf(log, maxHeld); !reflect.DeepEqual(got, want) {
		t.Error("shuffling changes the samples")
	}
	got, s := samplesOf(log, 20_000)
	if counted := levelOf(got[len(got)-1]).Dispatched.Value; s.Late == 0 || counted+s.Late != len(log) {
		t.Errorf("%d counted and %d late, of %d", counted, s.Late, len(log))
	}
	for i := 1; i < len(got); i++ {
		if !got[i].Time.After(got[i-1].Time) {
			t.Fatalf("sample %d goes back in time", i)
		}
	}
}

func TestMemoryIsBounded(t *testing.T) {
	s := New(nil, func(observed.Sample) {})
	s.limit = 100_000
	for i := range 20_000 {
		s.Add(new(request(fmt.Sprint("user-", i), getPod, time.Duration(i)*100*ms, 0, time.Second)))
		if len(s.origins)*originBytes > s.limit || len(s.seconds)*secondBytes > s.limit {
			t.Fatalf("after %d requests it holds %d users and %d seconds", i, len(s.origins), len(s.seconds))
		}
	}
}

func TestSilenceIsCalmOrAGap(t *testing.T) {
	at := func(arrived time.Duration) replay.Request { return request("ana", getPod, arrived+100*ms, 0, ms) }
	busy := every(time.Second, time.Minute, at(0))
	for name, test := range map[string]struct {
		log []replay.Request
		gap bool
	}{
		"a busy log pauses":      {append(slices.Clone(busy), at(150*time.Second)), false},
		"a busy log stops":       {append(slices.Clone(busy), at(6*time.Minute)), true},
		"a sparse log":           {every(5*time.Minute, 24*time.Hour, at(0)), false},
		"a time that is far off": {[]replay.Request{at(0), at(100 * 365 * 24 * time.Hour)}, true},
	} {
		samples, _ := samplesOf(test.log, maxHeld)
		var longest time.Duration
		for i := 1; i < len(samples); i++ {
			longest = max(longest, samples[i].Time.Sub(samples[i-1].Time))
		}
		// A dump is out of date after 20 s.
		if gap := longest > 20*time.Second; gap != test.gap || len(samples) > 24*3600/10 {
			t.Errorf("%s: %d samples, at most %s apart", name, len(samples), longest)
		}
		if last := test.log[len(test.log)-1].Arrived; samples[len(samples)-1].Time.Before(last) {
			t.Errorf("%s: the samples end before the log", name)
		}
	}
}

func TestALogWithoutTimesIsNotCalm(t *testing.T) {
	undated, unanswered := request("ana", getPod, 0, 0, ms), request("ana", getPod, 0, 0, 0)
	undated.Arrived, unanswered.Latency = time.Time{}, model.Maybe[time.Duration]{}
	if samples, s := samplesOf([]replay.Request{undated, unanswered}, maxHeld); len(samples) > 0 || s.Untimed != 2 {
		t.Errorf("%d samples, and %d requests without times", len(samples), s.Untimed)
	}
}

func TestTheDiagnosisOfALog(t *testing.T) {
	const until = 90 * time.Second
	victim := every(50*ms, until, request("ben", getPod, time.Minute+ms, 300*ms, ms))
	writes := func(from, to, webhooks, etcd time.Duration) []replay.Request {
		r := request("ana", createSecret, from, time.Second, 2*time.Second)
		r.Webhooks, r.Etcd = model.Some(webhooks), model.Some(etcd)
		return every(50*ms, to, r)
	}
	evicted := request("ana", model.RequestKind{Verb: "create", Resource: "pods", Subresource: "eviction"}, 0, 0, ms)
	evicted.Outcome = replay.Other429
	for name, test := range map[string]struct {
		log     []replay.Request
		kind    diagnose.Kind
		reason  diagnose.Reason
		culprit string
	}{
		"calm":    {every(50*ms, until, request("ben", getPod, ms, 0, ms)), diagnose.KindHealthy, 0, ""},
		"flood":   {slices.Concat(victim, every(20*ms, until, request("ana", listPods, time.Minute, time.Second, 200*ms))), diagnose.KindFlood, 0, "ana"},
		"webhook": {slices.Concat(victim, writes(time.Minute, until, 2*time.Second, ms)), diagnose.KindSlow, diagnose.SlowWebhook, ""},
		"etcd, after a webhook was slow": {
			slices.Concat(writes(0, 20*time.Second, 2*time.Second, ms), writes(time.Minute, until, 0, 2*time.Second)), diagnose.KindSlow, diagnose.SlowEtcd, "",
		},
		"429s that are not APF's": {every(200*ms, until, evicted), diagnose.KindNotAPF, 0, ""},
	} {
		var monitor diagnose.Monitor
		samples, _ := samplesOf(test.log, maxHeld)
		for _, sample := range samples {
			if sample.Time.Before(start.Add(until)) {
				monitor.Observe(sample)
			}
		}
		if d := monitor.Snapshot().Diagnosis; d.Kind != test.kind || d.Reason != test.reason || d.Culprit() != test.culprit {
			t.Errorf("%s: kind %s, reason %d, culprit %q", name, d.Kind, d.Reason, d.Culprit())
		}
	}
}
