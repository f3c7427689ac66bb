// Package monitoring is the state of a monitor that runs for weeks: its open incidents,
// the servers that it sees, and what each client has spent, all in bounded memory.
package monitoring

import (
	"maps"
	"slices"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// Tracker follows samples. It is not safe for concurrent use.
type Tracker struct {
	address   string
	incidents diagnose.Incidents
	ledger    *ledger
	// last is nil before the first sample.
	last       *diagnose.Step
	lastSample time.Time
	open       map[int]Alert
	opened     map[diagnose.Kind]int
}

// Alert is an open incident as it was last announced. Its names are as Label gives them.
type Alert struct {
	Kind     diagnose.Kind
	Severity diagnose.Severity
	Level    string
	// Culprit is a user, a family's pattern, a kind of request, "webhook:" and a name, or empty.
	Culprit string
}

// Server is one apiserver, and whether its queues are known now.
type Server struct {
	Name string
	Seen bool
	// Problems are the parts that failed when last asked for, the queue depths first.
	Problems []observed.Problem
}

// Status is the state at one moment. It shares nothing that the Tracker changes.
type Status struct {
	Alerts []Alert
	// Opened counts incidents by the kind that they opened with.
	Opened map[diagnose.Kind]int
	Totals []Total
	// Servers is never empty.
	Servers []Server
	// LastSample is when a server last gave a dump or its metrics. It is zero if none has.
	LastSample time.Time
	// Recording is for the caller to set, if it records.
	Recording model.Maybe[Recording]
}

// Recording is the state of the directory of recordings.
type Recording struct {
	Bytes int64
	// Failure is why samples are not being saved, or nil.
	Failure error
}

// NewTracker takes the address that stands for the servers until a sample names one.
func NewTracker(address string) *Tracker {
	return &Tracker{address: address, ledger: newLedger(), open: map[int]Alert{}, opened: map[diagnose.Kind]int{}}
}

// Observe takes in the next sample, and gives the incidents that it opened, changed or resolved.
func (t *Tracker) Observe(sample observed.Sample) (events []diagnose.Event) {
	if sample.Dump != nil || sample.Metrics != nil {
		t.lastSample = sample.Time
	}
	step := t.incidents.Observe(sample)
	if step == nil {
		return nil
	}
	t.last = step
	t.ledger.add(step)
	for _, e := range step.Events {
		switch e.Type {
		case diagnose.EventBurst:
			continue
		case diagnose.EventResolved:
			delete(t.open, e.ID)
		case diagnose.EventOpened:
			t.opened[e.Diagnosis.Kind]++
			fallthrough
		case diagnose.EventChanged:
			t.open[e.ID] = Alert{e.Diagnosis.Kind, e.Diagnosis.Severity, Label(e.Diagnosis.LevelName()), Label(e.Diagnosis.Blamed())}
		}
		events = append(events, e)
	}
	return events
}

// InTrouble reports whether an incident is open, or may be about to open.
func (t *Tracker) InTrouble() bool {
	return len(t.open) > 0 || t.last != nil && t.last.Seen && t.last.Diagnosis.Severity.IsTrouble()
}

// Status takes the time, since a server is no longer seen once its samples stop.
func (t *Tracker) Status(now time.Time) Status {
	s := Status{Alerts: slices.Collect(maps.Values(t.open)), Opened: maps.Clone(t.opened), Totals: t.ledger.totals(), LastSample: t.lastSample}
	if t.last == nil || len(t.last.Servers) == 0 {
		s.Servers = []Server{{Name: t.address}}
		return s
	}
	for i := range t.last.Servers {
		server := &t.last.Servers[i]
		s.Servers = append(s.Servers, Server{server.Name, t.last.Sees(i) && !now.After(server.CurrentUntil()), server.Problems})
	}
	return s
}
