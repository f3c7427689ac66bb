package capacity_test

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/capacity"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/postmortem"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/suggest"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed/observedtest"
)

// The defaults divide 600 seats by 245 shares: low has 100 shares and 245 seats, and global 20 and 49.
const low, global = observedtest.Low, "global-default"

type day struct {
	*observedtest.Server
	timeline *postmortem.Timeline
	demand   *capacity.Demand
}

func newDay() day { return dayOf(observedtest.New(model.Newest)) }

func dayOf(server *observedtest.Server) day {
	d := day{server, postmortem.NewTimeline(postmortem.FromSamples, postmortem.Period{}), &capacity.Demand{}}
	d.timeline.OnStep = func(_ postmortem.Origin, step *diagnose.Step) { d.demand.Observe(step) }
	d.timeline.Observe(d.Settings())
	d.Poll(d.timeline.Observe, true)
	return d
}

// hold has each of the seats taken by another user.
func (d day) hold(seconds int, seats map[string]int) day {
	d.Calm()
	for level, n := range seats {
		d.Crowd(level, level, n, 1, 0)
	}
	d.Run(d.timeline.Observe, seconds)
	return d
}

func (d day) review() *capacity.Review {
	report := d.timeline.Report()
	report.Evidence.Configured = true
	return d.demand.Review(report, postmortem.FromSamples)
}

func levelOf(r *capacity.Review, name string) capacity.Level {
	return r.Levels[slices.IndexFunc(r.Levels, func(l capacity.Level) bool { return l.Name == name })]
}

func TestAPeakIsNotSustained(t *testing.T) {
	r := newDay().hold(50, map[string]int{global: 10}).hold(5, map[string]int{global: 60}).hold(45, map[string]int{global: 10}).review()
	l := levelOf(r, global)
	if r.Verdict != capacity.Enough || l.PeakDemand != 60 || l.SustainedDemand != 10 || l.Headroom != model.Some(39.0) ||
		l.PeakBorrowed != model.Some(11) || math.Abs(l.Borrowing.Value-0.05) > 0.001 || len(r.Proposed()) > 0 {
		t.Errorf("%s: %+v", r.Verdict, l)
	}
}

func TestSharesMoveToALevelThatLivesOnBorrowedSeats(t *testing.T) {
	for name, c := range map[string]struct {
		seats   map[string]int
		verdict capacity.Verdict
		want    map[string]int
	}{
		// A quarter more than 80 seats is 100, which takes 41 shares.
		"all that it needs": {map[string]int{global: 80, low: 20}, capacity.Rebalance, map[string]int{global: 41, low: 79}},
		// Twice the peak of 100 is 200 seats, which takes 82 shares.
		"what the other can spare":    {map[string]int{global: 80, low: 100}, capacity.Rebalance, map[string]int{global: 38, low: 82}},
		"only the control plane idle": {map[string]int{global: 80, low: 200}, capacity.NoSpare, nil},
		"catch-all is meant as a cap": {map[string]int{model.CatchAll: 30}, capacity.Enough, nil},
	} {
		r := newDay().hold(30, c.seats).review()
		if r.Verdict != c.verdict || !maps.Equal(r.Proposed(), c.want) {
			t.Errorf("%s: got %s with %v, want %s with %v", name, r.Verdict, r.Proposed(), c.verdict, c.want)
		}
		if c.want == nil {
			continue
		}
		plan, err := suggest.SetShares(r.Config, r.Proposed())
		if err != nil {
			t.Fatal(err)
		}
		for _, before := range r.Config.Levels {
			if after := plan.After.Level(before.Name); c.want[before.Name] == 0 && after.Seats != before.Seats {
				t.Errorf("%s: %s goes from %v to %v", name, before.Name, before.Seats, after.Seats)
			}
		}
	}
}

func TestAFloodIsNoDemand(t *testing.T) {
	d := newDay().hold(40, map[string]int{low: 5})
	d.Hold(low, "flood", 240, 100, 1)
	d.Hold(low, observedtest.Operator, 0, 3, 1)
	d.Run(d.timeline.Observe, 40)
	r := d.hold(60, map[string]int{low: 5}).review()
	if l := levelOf(r, low); r.Verdict != capacity.Enough || len(r.LeftOut) != 1 || l.PeakDemand != 5 || r.NormalSeconds > 100 || r.NormalSeconds < 70 {
		t.Errorf("%s, over %v s without %v: %+v", r.Verdict, r.NormalSeconds, r.LeftOut, l)
	}
}

func TestAMomentProposesNothing(t *testing.T) {
	if r := newDay().hold(15, map[string]int{global: 80}).review(); r.Verdict != capacity.TooShort || len(r.Proposed()) > 0 {
		t.Errorf("%s: %v", r.Verdict, r.Proposed())
	}
}

func TestAnIsolatedClientGetsNoMoreSeats(t *testing.T) {
	server := observedtest.New(model.Newest)
	plan, err := suggest.Isolate(server.Config, suggest.Move{Client: suggest.Client{Groups: []string{"batch"}}, Seats: 10})
	if err != nil {
		t.Fatal(err)
	}
	server.Config = plan.After
	server.Config.Level(plan.Name).Labels = nil // As in a recording.
	d := dayOf(server)
	d.Crowd(plan.Name, "job", 10, 1, 4)
	d.Run(d.timeline.Observe, 40)
	if r := d.review(); r.Verdict != capacity.Enough || levelOf(r, plan.Name).SustainedDemand != 50 {
		t.Errorf("%s: %+v", r.Verdict, levelOf(r, plan.Name))
	}
}

// A quarter more than the 49 seats in use is 62, which takes 26 shares, however long the queue.
func TestAStandingQueueAsksForNoShares(t *testing.T) {
	for _, queuedEach := range []int{1, 4} {
		d := newDay()
		d.Crowd(global, "job", 49, 1, queuedEach)
		d.Run(d.timeline.Observe, 40)
		report := d.timeline.Report()
		report.Evidence.Configured, report.Incidents = true, nil // Whoever is blamed for it.
		if r := d.demand.Review(report, postmortem.FromSamples); r.Proposed()[global] != 26 {
			t.Errorf("with %d queued each: %s, %+v", queuedEach, r.Verdict, levelOf(r, global))
		}
	}
}
