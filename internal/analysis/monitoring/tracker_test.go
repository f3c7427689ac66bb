package monitoring

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
	"github.com/kubectlapf/kubectl-apf/internal/observed/observedtest"
)

const low = observedtest.Low

// run plays a server through a Tracker, and checks at each sample that the series are bounded and never fall.
type run struct {
	*observedtest.Server
	t       *testing.T
	tracker *Tracker
	events  []diagnose.Event
	highest map[Client]Total
}

func newRun(t *testing.T, minor int) *run {
	r := &run{Server: observedtest.New(model.Version{Minor: minor}), t: t, tracker: NewTracker("a"), highest: map[Client]Total{}}
	r.Once(r.observe)
	return r
}

func (r *run) observe(s observed.Sample) {
	r.events = append(r.events, r.tracker.Observe(s)...)
	totals := r.tracker.Status(r.Now).Totals
	if len(totals) > MaxNamed+len(r.Config.Levels) {
		r.t.Fatalf("%d series", len(totals))
	}
	for _, now := range totals {
		if before := r.highest[now.Client]; now.SeatSeconds.Value < before.SeatSeconds.Value || now.WaitSeconds < before.WaitSeconds {
			r.t.Fatalf("%+v fell to %+v", before, now)
		}
		r.highest[now.Client] = now
	}
}

func (r *run) totals() map[string]Total {
	totals := map[string]Total{}
	for _, total := range r.tracker.Status(r.Now).Totals {
		totals[total.User] = total
	}
	return totals
}

func TestTotalsAreSeatsAndQueuesTimesTime(t *testing.T) {
	r := newRun(t, 34)
	r.Hold(low, "alice", 5, 7, 4)
	r.Crowd(low, "system:serviceaccount:ci:job-", 30, 1, 2)
	r.Run(r.observe, 20)
	r.Pass(600) // A gap is nobody's.
	r.Run(r.observe, 1)
	got := r.totals()
	for user, want := range map[string][2]float64{"alice": {5 * 4 * 20, 7 * 20}, "system:serviceaccount:ci:*": {30 * 20, 30 * 2 * 20}, Other: {}} {
		if total := got[user]; total.Level != low || total.SeatSeconds != model.Some(want[0]) || total.WaitSeconds != want[1] {
			t.Errorf("%s: got %+v, want %v", user, total, want)
		}
	}
	if len(got) != 3 {
		t.Errorf("got %v", got)
	}
}

func TestSeatsAreUnknownWhereOnlyWaitingRequestsAreListed(t *testing.T) {
	r := newRun(t, 27)
	r.Hold(low, "alice", 5, 7, 1)
	r.Run(r.observe, 10)
	if got := r.totals()["alice"]; got.SeatSeconds.Known || got.WaitSeconds != 70 {
		t.Errorf("got %+v", got)
	}
}

func TestWhoeverHasNoSeriesIsOther(t *testing.T) {
	r := newRun(t, 34)
	r.Crowd(low, "user-", MaxNamed+50, 1, 0)
	r.Run(r.observe, 20)
	if got := r.totals()[Other].SeatSeconds.Value; got != 50*20 {
		t.Errorf("other has %v", got)
	}
}

func TestANewHeavyClientIsNamedAfterEverNewNames(t *testing.T) {
	r := newRun(t, 34)
	for round := range 60 {
		r.Calm()
		r.Crowd(low, fmt.Sprint("user-", round%20, "-"), 15, 1+round%7, round%3) // They come back, after losing their series.
		r.Run(r.observe, 5)
	}
	r.Calm()
	r.Crowd(low, "waiter-", MaxNamed, 0, 10)
	r.Run(r.observe, 20)
	r.Hold(low, "newcomer", 20, 0, 1)
	r.Run(r.observe, 5)
	if got := r.totals()["newcomer"].SeatSeconds.Value; got < 20 {
		t.Errorf("the newcomer has %v seat-seconds", got)
	}
	r.Calm()
	r.Pass(2 * 3600)
	r.Run(r.observe, 2)
	if got := r.totals(); len(got) != 1 {
		t.Errorf("after two idle hours: %v", got)
	}
}

func TestSilenceIsBlindnessAndResolvesNothing(t *testing.T) {
	r := newRun(t, 34)
	r.Incident()
	r.Run(r.observe, 20)
	now, later := r.tracker.Status(r.Now), r.tracker.Status(r.Now.Add(time.Minute))
	if !now.Servers[0].Seen || later.Servers[0].Seen || len(later.Alerts) != 1 || later.Alerts[0].Culprit != observedtest.Prometheus || !r.tracker.InTrouble() {
		t.Errorf("now %+v, later %+v", now, later)
	}
}

func TestAlternatingDiagnosesDoNotFlap(t *testing.T) {
	r := newRun(t, 34)
	for round := range 24 {
		r.Calm()
		if round%2 == 0 {
			r.Hold(low, "system:serviceaccount:ci:job-0", 245, 100, 1)
		} else {
			r.Crowd(low, "system:serviceaccount:ci:job-", 49, 5, 2)
		}
		r.Hold(low, observedtest.Operator, 0, 3, 1)
		r.Run(r.observe, 30+min(round, 1)*10)
	}
	var story []string
	for _, e := range r.events {
		story = append(story, fmt.Sprint(e.Type, " ", e.Diagnosis.Kind, " ", e.Diagnosis.Severity))
	}
	if len(story) == 0 || len(story) > 4 {
		t.Errorf("got %q", story)
	}
}

func TestLabelsAreValidShortAndDistinct(t *testing.T) {
	long, seen := strings.Repeat("é", 1<<20), map[string]bool{}
	for _, name := range []string{"a\xff", "a\xfe", "a\ufffd", "a\x1b[2J", long, long + "x", "x" + long, strings.Repeat("\xff", 1000)} {
		label := Label(name)
		if !utf8.ValidString(label) || len(label) > maxLabelBytes+17 || strings.Contains(label, "\x1b") || seen[label] {
			t.Errorf("got %q", label)
		}
		seen[label] = true
	}
	if name := "system:serviceaccount:" + strings.Repeat("n", 63) + ":" + strings.Repeat("a", 253); Label(name) != name {
		t.Errorf("got %q", Label(name))
	}
}
