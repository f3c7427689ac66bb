package fit

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// Subject is what a model is fitted to.
type Subject struct {
	// Start and End bound the period, in which Config was in force.
	Start, End time.Time
	Config     *model.Config
	Storage    model.Storage
	// Cores are the server's, if the samples may not have them.
	Cores model.Maybe[int]
	// Incident is nil if the period has none.
	Incident *diagnose.Incident
}

// Observer gathers what samples and logged requests show of a subject. Its memory does not grow with their number.
type Observer struct {
	Subject
	dumps   dumps
	scrapes scrapes
	logs    logs
}

// NewObserver is ready for Sample and Request, in any mix.
func NewObserver(subject Subject) *Observer {
	return &Observer{Subject: subject, scrapes: scrapes{ran: map[string]observed.Total{}, calm: map[string]float64{}}}
}

// CalmSpan is how much of the time before an incident shows what is usual.
const CalmSpan = 2 * time.Minute

func (s *Subject) has(at time.Time) bool { return !at.Before(s.Start) && !at.After(s.End) }

// isCalm leaves out the last seconds before an incident, which the diagnosis may have been slow to see.
func (s *Subject) isCalm(at time.Time) bool {
	return s.Incident != nil && at.Before(s.Incident.Start.Add(-time.Second)) && at.After(s.Incident.Start.Add(-CalmSpan))
}

// key tells apart one user's requests of one kind.
type key struct {
	user, schema, level string
	kind                model.RequestKind
}

func (k key) compare(other key) int {
	a, b := k.kind, other.kind
	return cmp.Or(cmp.Compare(k.user, other.user), cmp.Compare(k.schema, other.schema), cmp.Compare(k.level, other.level),
		cmp.Compare(a.APIGroup, b.APIGroup), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Subresource, b.Subresource),
		cmp.Compare(a.Verb, b.Verb), cmp.Compare(a.Path, b.Path), cmp.Compare(a.String(), b.String()))
}

// maxKeys bounds a table. Past it, new users and kinds are counted together by FlowSchema.
const maxKeys = 20_000

// table has a tally for each key.
type table[T any] map[key]*T

func (t *table[T]) of(k key) *T {
	if *t == nil {
		*t = table[T]{}
	}
	if (*t)[k] == nil && len(*t) >= maxKeys {
		k.user, k.kind = "", model.RequestKind{}
	}
	if (*t)[k] == nil {
		(*t)[k] = new(T)
	}
	return (*t)[k]
}

func (t table[T]) sortedKeys() []key { return slices.SortedFunc(maps.Keys(t), key.compare) }

// stream is what was measured of one key's requests or, added up, of a client's.
type stream struct {
	key
	request model.Request
	// width is that of its requests in its level, and is a lower bound if widthUnknown.
	width        int
	widthUnknown bool

	// invented is set if its user and request are only examples of its FlowSchema's.
	invented bool

	// served and rejected are a second's. The rest are means over time.
	served, rejected       float64
	running, queued, seats float64
	// service is a request's typical seconds of running, and seen the requests or rows that it rests on.
	service, seen float64
	// regular is set if it had much the same number of requests in flight all the time.
	regular bool
	// latencies and calm are empty without logs.
	latencies, calm histogram
	// latency, without logs, is a rough median.
	latency model.Maybe[float64]
}

func (s *stream) inFlight() float64 { return s.running + s.queued }

// isCheap requests take so little work that their time is mostly the wait for a core.
func isCheap(kind model.RequestKind) bool {
	return !model.IsCollectionVerb(kind.Verb) || kind.Verb == "create"
}
