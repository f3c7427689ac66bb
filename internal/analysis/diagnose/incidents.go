package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/usage"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

const (
	// OpenAfter is how long trouble lasts before it is an incident, and ResolveAfter how long a calm that ends one.
	OpenAfter    = 10 * time.Second
	ResolveAfter = 30 * time.Second
	// settleWithin is how long an incident may go without a cause, and still take the first that is named.
	settleWithin = 20 * time.Second
	// glimpse is how much evidence the diagnosis needs. Trouble found sooner may have begun before, and less trouble may be chance.
	glimpse = 3 * time.Second
	// stepEvery is a little under the second between dumps. A step takes time for each server, so not every sample has one.
	stepEvery = 900 * time.Millisecond
)

// EventType is what happened to an incident.
type EventType string

// The types of Event. A burst is trouble that ended before it became an incident.
const (
	EventOpened   EventType = "opened"
	EventChanged  EventType = "changed"
	EventResolved EventType = "resolved"
	EventBurst    EventType = "burst"
)

// Event is news of an incident.
type Event struct {
	Type EventType
	Time time.Time
	Incident
}

// Step is one moment of the evidence, with what it did to the incidents.
type Step struct {
	*Snapshot
	// Seen is set if some server's queues are known at this moment.
	Seen bool
	// Elapsed is the time that it stands for. It is zero at the start, and during or after a gap.
	Elapsed time.Duration
	Events  []Event
}

// Spent takes what a flow holds and has waiting at this step to have been so since the last.
func (s *Step) Spent(f *usage.Flow) (seatSeconds model.Maybe[float64], waitSeconds float64) {
	seconds := s.Elapsed.Seconds()
	return model.Maybe[float64]{Value: float64(f.SeatsInUse.Value) * seconds, Known: f.SeatsInUse.Known}, float64(f.Queued) * seconds
}

// Incidents follows samples, and joins their diagnoses into incidents. The zero value is ready for use.
type Incidents struct {
	monitor  Monitor
	episodes []*episode
	opened   int
	// last is the latest step. Samples have come since, if pending is set.
	last    Step
	pending bool
	// seenFor is the time since the start of the evidence, or of its last gap.
	seenFor time.Duration
}

// Observe takes in the next sample. It gives a step about once a second, and otherwise nil.
func (t *Incidents) Observe(sample observed.Sample) *Step {
	t.monitor.Observe(sample)
	t.pending = true
	// A dump tells more than the scrape or the configuration that comes just before it.
	wait := stepEvery
	if sample.Dump == nil {
		wait = 2 * stepEvery
	}
	if t.last.Snapshot != nil && sample.Time.Sub(t.last.Time) < wait && (t.last.Seen || sample.Dump == nil && sample.Metrics == nil) {
		return nil
	}
	return t.step()
}

// Flush gives the step of any samples that have had none, or else nil.
func (t *Incidents) Flush() *Step {
	if !t.pending {
		return nil
	}
	return t.step()
}

// Open are the incidents that have not been resolved, the oldest first.
func (t *Incidents) Open() (open []Incident) {
	for _, e := range t.episodes {
		if e.ID > 0 && !e.resolved {
			open = append(open, e.incident())
		}
	}
	return open
}

// Close ends the evidence. Short trouble is an incident too if the evidence cuts it off, since nobody saw how long it was.
func (t *Incidents) Close() (events []Event) {
	for _, e := range t.episodes {
		if e.resolved {
			continue
		}
		e.Ongoing = e.calm < holdFor && !e.Contained
		if e.ID == 0 && (e.Ongoing && e.StartUnseen || (e.Ongoing || e.StartUnseen) && e.troubled >= glimpse) {
			t.open(e)
		}
		kind := EventResolved
		if e.ID == 0 {
			kind = EventBurst
		}
		events = append(events, Event{kind, t.last.Time, e.incident()})
	}
	t.episodes = nil
	return events
}

// Sees reports whether the queues of one of the Servers are known at this moment.
func (s *Snapshot) Sees(server int) bool {
	d := &s.ByServer[server].Diagnosis
	return s.Servers[server].Updated.Known && !d.LastSeen && d.Severity != SeverityUnknown
}

// seesWhere reports whether the server of a diagnosis is seen or, if it has left the cluster, any other.
func (s *Step) seesWhere(d *Diagnosis) bool {
	if i := slices.IndexFunc(s.Servers, func(server usage.Server) bool { return server.Name == d.Server }); i >= 0 {
		return s.Sees(i)
	}
	return s.Seen
}

func (t *Incidents) step() *Step {
	step := Step{Snapshot: t.monitor.Snapshot()}
	for i := range step.Servers {
		step.Seen = step.Seen || step.Sees(i)
	}
	if step.Seen && t.last.Seen && !step.Time.After(t.last.CurrentUntil()) {
		step.Elapsed = step.Time.Sub(t.last.Time)
		t.seenFor += step.Elapsed
	} else {
		t.seenFor = 0
	}
	fed := map[*episode]bool{}
	for i := range step.Servers {
		if a := &step.ByServer[i]; step.Sees(i) && a.Diagnosis.Severity.IsTrouble() {
			t.assign(&step, i, fed)
		}
	}
	t.episodes = slices.DeleteFunc(slices.Clone(t.episodes), func(e *episode) bool { return t.advance(&step, e, fed[e]) })
	t.last, t.pending = step, false
	return &step
}

// assign gives a server's diagnoses to their episodes. Each episode takes the first that is its own, and only the victims of the rest.
func (t *Incidents) assign(step *Step, server int, fed map[*episode]bool) {
	a, from := &step.ByServer[server], &step.Servers[server]
	var headline *episode
	for _, d := range slices.Concat([]Diagnosis{a.Diagnosis}, a.Others) {
		if d.At.Before(from.DepthsAt) {
			continue
		}
		if len(step.Servers) > 1 {
			d.Server = from.Name
		}
		e := t.episodeOf(&d, headline)
		if e == nil {
			e = &episode{Incident: Incident{Start: d.At, End: d.At, Ongoing: true, StartUnseen: t.seenFor < glimpse}, victims: map[string]Victim{}}
			t.episodes = append(t.episodes, e)
		}
		switch {
		case e.isHeldBack(&d):
			if d.namesCause() {
				e.heldIn = d.LevelName()
			}
			if e.Contained = true; e.resolved {
				e.calm = 0
			}
		case fed[e], !d.namesCause() && e.Diagnosis.namesCause() && d.LevelName() != e.Diagnosis.LevelName():
			e.addVictims(&d)
		default:
			e.add(&d, from, step.Elapsed)
			fed[e] = true
		}
		if headline == nil && d.Kind != KindContained {
			headline = e
		}
	}
}

// episodeOf is nil for trouble of a new origin. Trouble with no named cause is taken to follow from what is already going on.
func (t *Incidents) episodeOf(d *Diagnosis, headline *episode) *episode {
	latest := func(fits func(*episode) bool) *episode {
		for _, e := range slices.Backward(t.episodes) {
			if (!e.resolved || e.isHeldBack(d)) && fits(e) {
				return e
			}
		}
		return nil
	}
	sameLevel := func(e *episode) bool { return e.Diagnosis.LevelName() == d.LevelName() }
	if d.namesCause() {
		if e := latest(func(e *episode) bool { return sameOrigin(&e.Diagnosis, d) }); e != nil {
			return e
		}
		return latest(func(e *episode) bool {
			unsettled := !e.Diagnosis.namesCause() && e.troubled <= settleWithin || e.ID == 0
			return unsettled && !e.resolved && e.calm < holdFor && (sameLevel(e) || e.Diagnosis.Level == nil || e.Diagnosis.Reason == CPUSaturated)
		})
	}
	if e := cmp.Or(latest(func(e *episode) bool { return e.isHeldBack(d) }), headline); e != nil {
		return e
	}
	return latest(func(e *episode) bool {
		current := !e.Diagnosis.namesCause() || d.At.Sub(e.named) < ResolveAfter && e.calm < OpenAfter
		return current && (sameLevel(e) || d.Level == nil || d.Reason == CPUSaturated || !e.Diagnosis.namesCause())
	})
}

// advance opens, changes or ends an episode, and reports whether it is over.
func (t *Incidents) advance(step *Step, e *episode, fed bool) (over bool) {
	// Losing sight of a server in trouble is no sign that the trouble was short.
	lost := !fed && e.calm == 0 && (t.seenFor == 0 || !step.seesWhere(&e.Diagnosis))
	if e.EndUnseen = e.EndUnseen || lost; !fed && step.seesWhere(&e.Diagnosis) {
		e.calm += step.Elapsed
	}
	announce := func(kind EventType) {
		e.announced = e.Diagnosis
		step.Events = append(step.Events, Event{kind, step.Time, e.incident()})
	}
	switch {
	case e.resolved:
		return e.calm >= ResolveAfter
	case e.ID == 0 && e.disputed && fed && e.troubled < settleWithin: // The first to be named may be a victim that was alone in the queue.
	case e.ID == 0 && (e.troubled >= OpenAfter || lost && step.Time.Sub(e.Start) >= OpenAfter):
		t.open(e)
		announce(EventOpened)
	case e.ID == 0 && e.calm > 0 && t.isFlickerOfAnother(e):
		return true
	case e.calm >= ResolveAfter && e.ID == 0:
		e.Ongoing = false
		announce(EventBurst)
		return true
	case e.calm >= ResolveAfter:
		e.Ongoing, e.resolved, e.calm = false, true, 0
		announce(EventResolved)
		return !e.Contained
	case e.ID > 0 && differs(&e.announced, &e.Diagnosis):
		announce(EventChanged)
	}
	return false
}

// open makes it an incident. Where one cause follows another, each waits for a while behind the other, and is no victim of it.
func (t *Incidents) open(e *episode) {
	for _, other := range t.episodes {
		if other.ID > 0 && !other.resolved {
			e.addRivals(other.Diagnosis.Culprits)
			other.addRivals(e.Diagnosis.Culprits)
		}
	}
	t.opened++
	e.ID = t.opened
}

// isFlickerOfAnother reports whether an incident of the same level has come back since the episode was last seen.
func (t *Incidents) isFlickerOfAnother(e *episode) bool {
	return slices.ContainsFunc(t.episodes, func(other *episode) bool {
		return other.ID > 0 && other.Start.Before(e.Start) && other.confirmed.After(e.confirmed) && other.Diagnosis.LevelName() == e.Diagnosis.LevelName()
	})
}

func differs(a, b *Diagnosis) bool {
	return a.Kind != b.Kind || a.Severity != b.Severity || a.LevelName() != b.LevelName() || a.Blamed() != b.Blamed()
}
