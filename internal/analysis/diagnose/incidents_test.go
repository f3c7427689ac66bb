package diagnose_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
	"github.com/kubectlapf/kubectl-apf/internal/observed/observedtest"
)

// night plays one server's seconds through Incidents, and keeps the events.
type night struct {
	*observedtest.Server
	incidents diagnose.Incidents
	events    []diagnose.Event
}

func newNight() *night {
	n := &night{Server: observedtest.New(v134)}
	n.Once(n.observe)
	return n.calm(19)
}

func (n *night) observe(s observed.Sample) {
	if step := n.incidents.Observe(s); step != nil {
		n.events = append(n.events, step.Events...)
	}
}

func (n *night) calm(seconds int) *night {
	n.Calm()
	n.Run(n.observe, seconds)
	return n
}

func (n *night) flood(culprit string, seconds int) *night {
	n.Calm()
	n.Hold(low, culprit, 245, 100, 1)
	n.Hold(low, observedtest.Operator, 0, 3, 1)
	n.Rejecting[low] = 10
	n.Run(n.observe, seconds)
	return n
}

func (n *night) blind(seconds int) *night {
	for range seconds {
		n.Pass(1)
		n.observe(n.Failure(observed.PartLevels, observed.Unreachable))
	}
	return n
}

func (n *night) of(kind diagnose.EventType) []diagnose.Event {
	return slices.DeleteFunc(slices.Clone(n.events), func(e diagnose.Event) bool { return e.Type != kind })
}

// story has "culprit start-end" for each incident, in seconds.
func (n *night) story() (incidents []string) {
	n.events = append(n.events, n.incidents.Close()...)
	for _, e := range n.of(diagnose.EventResolved) {
		incidents = append(incidents, fmt.Sprintf("%s %.0f-%.0f", e.Diagnosis.Culprit(), second(e.Start), second(e.End)))
	}
	return incidents
}

func second(at time.Time) float64 { return at.Sub(observedtest.Epoch).Seconds() }

func TestIncidentsFollowCausesAndCalm(t *testing.T) {
	for name, c := range map[string]struct {
		night *night
		want  []string
	}{
		"quiet":               {newNight().calm(600), nil},
		"one flood":           {newNight().flood("alice", 60).calm(60), []string{"alice 21-80"}},
		"a short burst":       {newNight().flood("alice", 7).calm(60), nil},
		"flickering":          {newNight().flood("alice", 15).calm(20).flood("alice", 5).calm(20).flood("alice", 20).calm(60), []string{"alice 21-100"}},
		"a real calm":         {newNight().flood("alice", 20).calm(50).flood("alice", 20).calm(60), []string{"alice 21-40", "alice 91-110"}},
		"sight lost":          {newNight().flood("alice", 20).blind(300).flood("alice", 20).calm(60), []string{"alice 21-360"}},
		"sight lost at once":  {newNight().flood("alice", 4).blind(300).calm(60), []string{"alice 21-24"}},
		"cut off by the end":  {newNight().flood("alice", 6), []string{"alice 21-26"}},
		"a moment at the end": {newNight().flood("alice", 1), nil},
	} {
		t.Run(name, func(t *testing.T) {
			if got := c.night.story(); !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestANewCauseStartsAnotherIncidentAndIsNoVictim(t *testing.T) {
	n := newNight().flood("alice", 60).flood("bob", 60).calm(60)
	if story := n.story(); len(story) != 2 {
		t.Fatalf("got %q", story)
	}
	for i, culprit := range []string{"alice", "bob"} {
		e := n.of(diagnose.EventResolved)[i]
		if e.Diagnosis.Culprit() != culprit || len(e.Victims) != 1 || e.Victims[0].User != observedtest.Operator {
			t.Errorf("incident %d blames %s, with victims %v", i, e.Diagnosis.Culprit(), e.Victims)
		}
	}
}

func TestCrowdsInTwoLevelsAreTwoIncidents(t *testing.T) {
	n := newNight()
	for _, crowd := range [][2]string{{low, "user-"}, {"system", "system:node:"}} {
		n.Calm()
		n.Crowd(crowd[0], crowd[1], 20, 3, 5)
		for i := range n.Rows {
			n.Rows[i].Verb, n.Rows[i].Seats = "list", 4
		}
		n.Run(n.observe, 40)
	}
	if story := n.calm(60).story(); len(story) != 2 {
		t.Errorf("got %q", story)
	}
}

func TestLosingSightResolvesNothing(t *testing.T) {
	n := newNight().flood("alice", 20).blind(3600)
	if open := n.incidents.Open(); len(open) != 1 || len(n.of(diagnose.EventResolved)) > 0 || !open[0].EndUnseen || second(open[0].End) != 40 {
		t.Errorf("open: %+v", open)
	}
}

func TestEventsComeInTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10 {
		before, lasts := random.IntN(30), 15+random.IntN(60)
		n := newNight().calm(before)
		began := n.Now
		ended := n.flood("alice", lasts).Now
		n.calm(60)
		opened, resolved := n.of(diagnose.EventOpened), n.of(diagnose.EventResolved)
		if len(opened) != 1 || len(resolved) != 1 {
			t.Fatalf("%d opened, %d resolved", len(opened), len(resolved))
		}
		if late, after := opened[0].Time.Sub(began), resolved[0].Time.Sub(ended); late > 20*time.Second || after > 45*time.Second {
			t.Errorf("opened after %s, and resolved after %s", late, after)
		}
		// Ten a second, from a rate that takes five seconds to rise and to fall.
		if got := resolved[0].Rejected.Value; got < 10*(lasts-1) || got > 10*(lasts+1) {
			t.Errorf("%d were rejected in %d seconds", got, lasts)
		}
	}
}
