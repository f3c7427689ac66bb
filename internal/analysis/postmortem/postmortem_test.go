package postmortem_test

import (
	"math"
	"slices"
	"testing"
	"time"

	flowcontrol "k8s.io/api/flowcontrol/v1"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/postmortem"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/replay"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed/observedtest"
)

const low, victim = observedtest.Low, observedtest.Operator

func at(second int) time.Time { return observedtest.Epoch.Add(time.Duration(second) * time.Second) }

// night is a server whose seconds go to a timeline.
type night struct {
	*observedtest.Server
	*postmortem.Timeline
}

func newNight(from postmortem.Origin, within postmortem.Period) night {
	n := night{observedtest.New(model.Newest), postmortem.NewTimeline(from, within)}
	n.Observe(n.Settings())
	n.Poll(n.Observe, true)
	return n
}

func sampled() night { return newNight(postmortem.FromSamples, postmortem.Period{}) }

func (n night) calm(seconds int) night {
	n.Calm()
	n.Run(n.Observe, seconds)
	return n
}

// flood holds all 245 seats of the level, with 100 requests of its own and 3 of a victim waiting.
func (n night) flood(culprit string, seconds int) night {
	n.Calm()
	n.Hold(low, culprit, 245, 100, 1)
	n.Hold(low, victim, 0, 3, 1)
	n.Run(n.Observe, seconds)
	return n
}

func (n night) unseen(seconds int) night {
	n.Pass(seconds)
	return n
}

func (n night) raiseShares() night {
	objects := n.Config.Objects
	objects.Levels = slices.Clone(objects.Levels)
	i := slices.IndexFunc(objects.Levels, func(l flowcontrol.PriorityLevelConfiguration) bool { return l.Name == "workload-high" })
	objects.Levels[i] = *objects.Levels[i].DeepCopy()
	objects.Levels[i].Generation++
	*objects.Levels[i].Spec.Limited.NominalConcurrencyShares++
	n.Config = model.NewConfig(objects, n.Config.Version, n.Config.Concurrency)
	n.Observe(n.Settings())
	return n
}

func periods(r *postmortem.Report) (all []postmortem.Period) {
	for i := range r.Incidents {
		all = append(all, r.Incidents[i].Period())
	}
	return all
}

func span(start, end int) postmortem.Period { return postmortem.Period{Start: at(start), End: at(end)} }

func expect(t *testing.T, what string, got []postmortem.Period, want ...postmortem.Period) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestANightHasItsIncidentsGapsCostsAndPeaks(t *testing.T) {
	r := sampled().calm(60).flood("alice", 40).calm(100).unseen(600).calm(100).flood("bob", 20).calm(80).flood("carol", 4).calm(76).Report()
	expect(t, "incidents", periods(r), span(61, 100), span(901, 920))
	expect(t, "gaps", r.Gaps, span(200, 801))
	if len(r.Bursts) != 1 || r.Bursts[0].Diagnosis.Culprit() != "carol" {
		t.Errorf("bursts: %+v", r.Bursts)
	}
	for i, want := range []postmortem.Client{{User: "alice", SeatSeconds: 245 * 40}, {User: "bob", SeatSeconds: 245 * 20}} {
		if got := r.Clients[i]; got.User != want.User || math.Abs(got.SeatSeconds-want.SeatSeconds) > 245 {
			t.Errorf("client %d: got %+v, want %+v", i, got, want)
		}
	}
	if l := r.Levels[0]; l.Name != low || l.PeakDemand != 245+103 || l.LimitAtPeak != model.Some(245) || len(l.Chart.Columns) > 600 {
		t.Errorf("the busiest level is %s, with %d of %v in %d columns", l.Name, l.PeakDemand, l.LimitAtPeak, len(l.Chart.Columns))
	}
	if slices.ContainsFunc(r.Levels[0].Chart.Columns, func(c postmortem.Column) bool { return c.Start.After(at(200)) && c.Start.Before(at(798)) }) {
		t.Error("the chart has a column in the gap")
	}
}

func TestAPeriodCutsIncidents(t *testing.T) {
	r := newNight(postmortem.FromSamples, span(300, 500)).flood("alice", 50).calm(150).flood("bob", 150).calm(100).flood("carol", 100).Report()
	expect(t, "incidents", periods(r), span(300, 350), span(451, 499))
	if !r.Incidents[0].StartUnseen || !r.Incidents[1].Ongoing || r.Period != span(300, 499) {
		t.Errorf("the period is %v, and its edges are not marked", r.Period)
	}
}

func TestAChangeIsCreditedOnlyWithWhatFollowed(t *testing.T) {
	changed := func() night { return sampled().calm(20).flood("alice", 30).raiseShares() }
	for want, n := range map[postmortem.Effect]night{
		postmortem.EffectNone:    changed().flood("alice", 60).calm(60),
		postmortem.EffectEnded:   changed().flood("alice", 5).calm(60),
		postmortem.EffectUnknown: changed().flood("alice", 10),
	} {
		changes := n.Report().Incidents[0].Changes
		if len(changes) != 1 || changes[0].Effect != want || changes[0].Edits[0].Name != "workload-high" {
			t.Errorf("want %s, got %+v", want, changes)
		}
	}
}

func TestLogsFillOnlyWhatSamplesDidNotSee(t *testing.T) {
	logged := newNight(postmortem.FromLogs, postmortem.Period{}).calm(50).flood("alice", 30).calm(100).flood("bob", 30).calm(190).flood("carol", 30).calm(70)
	r := postmortem.Merge(sampled().calm(52).flood("alice", 28).calm(220).Report(), logged.Report())
	expect(t, "incidents", periods(r), span(53, 80), span(401, 430))
	expect(t, "period", append(r.Gaps, r.Period), span(0, 500))
}

func TestLogsNameThePodsThatSentTheCostlyRequest(t *testing.T) {
	n := sampled().calm(20).flood("alice", 30).calm(60)
	r := n.Report()
	get := r.Incidents[0].Diagnosis.Culprits[0].TopRequest
	logged := postmortem.NewLogged(r, n.Config)
	schema := n.Config.Schema(observedtest.Accounts)
	add := func(user, pod string, kind model.RequestKind, second int, latency time.Duration, outcome replay.Outcome) {
		logged.Add(&replay.Request{
			User: user, Pod: pod, Kind: kind, Schema: schema, Before: schema,
			Arrived: at(second), Latency: model.Some(latency), Seats: 1, Outcome: outcome,
		})
	}
	add("alice", "light", get, 30, time.Second, replay.Served)
	add("alice", "heavy", get, 30, 5*time.Second, replay.Served)
	add("alice", "later", get, 90, 9*time.Second, replay.Served)
	add("alice", "innocent", model.RequestKind{Verb: "update", Resource: "leases"}, 30, time.Second, replay.Served)
	add(victim, "v", get, 30, 2*time.Second, replay.Served)
	add(victim, "v", get, 31, 0, replay.Refused)
	logged.Finish(r.Period)

	i := r.Incidents[0]
	if !slices.Equal(i.Senders.Pods.Top, []string{"heavy", "light"}) {
		t.Errorf("pods: %v", i.Senders.Pods)
	}
	if want := (postmortem.Suffering{Requests: 2, Throttled: 1, P50: model.Some(2.0), P99: model.Some(2.0)}); i.Suffered[victim] != want {
		t.Errorf("the victim: got %+v, want %+v", i.Suffered[victim], want)
	}
	if c := r.Clients[0]; c.User != "alice" || c.SeatSeconds != 1+5+9+1 {
		t.Errorf("the costliest client: %+v", c)
	}
}
