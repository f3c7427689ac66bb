package traffic

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// HabitKind is a way of using the API that a client's author can fix.
type HabitKind string

// The kinds of habit.
const (
	RepeatedLists  HabitKind = "repeated-lists"
	UnpagedLists   HabitKind = "unpaged-lists"
	EveryNodeLists HabitKind = "every-node-lists"
	CacheMisses    HabitKind = "cache-misses"
	WatchStorm     HabitKind = "watch-storm"
)

// An informer lists once, and watches again every 5 to 10 minutes. These thresholds stay well clear of that.
const (
	leastRepeats = 10
	// selectiveFactor raises a threshold for requests with a selector, as each may be for other objects.
	selectiveFactor = 3
	slowestPoll     = 5*time.Minute + 30*time.Second
	stormPerMinute  = 6
	leastUnpaged    = 2
	leastMisses     = 5
	leastNodes      = 5
	// leastSeatSeconds keeps paging and the cache from being raised over lists that cost nothing.
	leastSeatSeconds = 1
	habitsKept       = 10
)

// Habit is one kind of habit in one kind of request, with its evidence. One request may count in several.
type Habit struct {
	Kind HabitKind `json:"kind"`
	// Request is named as explain takes it. The pages of a list are one of Requests.
	Request     string               `json:"request"`
	Requests    int                  `json:"requests"`
	SeatSeconds model.Maybe[float64] `json:"seatSeconds"`
	// ShareOfCost is its part of the client's seat-seconds, from 0 to 1.
	ShareOfCost model.Maybe[float64] `json:"shareOfCost"`
	// Nodes is how many sent it, as far as the log tells.
	Nodes int `json:"nodes"`
	// PeakPerMinute is that of the busiest process, for RepeatedLists and WatchStorm.
	PeakPerMinute model.Maybe[int] `json:"peakPerMinute"`
	// InitialEvents are those watches of a WatchStorm that began by sending every object.
	InitialEvents int `json:"initialEvents"`
}

// isInformer reports whether the reader follows its lists with watches, and so lists only to start one.
// A log may lack the watch, so one list with an informer's query is enough.
func (r *readerRow) isInformer() bool {
	return r.watches.Requests > 0 && r.lists.Requests <= 2*r.watches.Requests || r.lists.Requests == 1 && r.listsAsInformer
}

func (s *series) threshold(least int) int {
	if 2*s.selective > s.Requests {
		return selectiveFactor * least
	}
	return least
}

func (s *series) polls() bool {
	interval, known := s.interval()
	least := s.threshold(leastRepeats)
	return known && s.Requests >= least && (interval <= slowestPoll || s.peak >= least)
}

func (s *series) storms() bool {
	return s.Requests >= leastRepeats && s.peak >= s.threshold(stormPerMinute)
}

// canWatch is false for the aggregated metrics APIs, which can only be polled.
func (r *reader) canWatch() bool {
	return !slices.Contains([]string{"metrics.k8s.io", "custom.metrics.k8s.io", "external.metrics.k8s.io"}, r.apiGroup)
}

func (r *reader) hasCache() bool {
	return r.canWatch() && r.resource != "events"
}

// needsOnlyItsOwn reports whether a node has no use for all of the objects. It does need every Service, for one.
func (r *reader) needsOnlyItsOwn() bool {
	return r.apiGroup == "" && slices.Contains([]string{"pods", "secrets", "configmaps"}, r.resource)
}

type habitKey struct {
	kind    HabitKind
	request string
}

// habitEvidence sums up the readers of one client that show a habit.
type habitEvidence struct {
	amount
	scope
	nodes         sets.Set[string]
	peak, initial int
}

// habits finds the evidence against each group.
func (t *reads) habits(by Grouping) map[groupName]map[habitKey]*habitEvidence {
	found := map[groupName]map[habitKey]*habitEvidence{}
	for who, r := range t.rows {
		if who.user == user.APIServerUser { // Its own loops are not an operator's to fix.
			continue
		}
		note := func(kind HabitKind, request string, a amount) *habitEvidence {
			group, key := by.of(&who.sender, request), habitKey{kind, request}
			if found[group] == nil {
				found[group] = map[habitKey]*habitEvidence{}
			}
			if found[group][key] == nil {
				found[group][key] = &habitEvidence{scope: scope{namespace: who.namespace}, nodes: sets.New[string]()}
			}
			e := found[group][key]
			e.add(a)
			if e.several = e.several || e.namespace != who.namespace; who.host() != "" {
				e.nodes.Insert(who.host())
			}
			return e
		}
		if r.watches.storms() {
			e := note(WatchStorm, r.watches.request, r.watches.amount)
			e.peak, e.initial = max(e.peak, r.watches.peak), e.initial+r.watches.initial
		}
		if r.wholeCluster.Requests > 0 && who.host() != "" && (who.needsOnlyItsOwn() || r.lists.polls() && !r.isInformer()) {
			note(EveryNodeLists, cmp.Or(r.lists.request, r.watches.request), r.wholeCluster)
		}
		if r.isInformer() || r.lists.Requests == 0 {
			continue
		}
		if r.lists.polls() && who.canWatch() {
			e := note(RepeatedLists, r.lists.request, r.lists.amount)
			e.peak = max(e.peak, r.lists.peak)
		}
		if r.unpaged.Requests > 0 && who.canWatch() {
			note(UnpagedLists, r.lists.request, r.unpaged)
		}
		if r.fromEtcd.Requests > 0 && who.hasCache() {
			note(CacheMisses, r.lists.request, r.fromEtcd)
		}
	}
	return found
}

// suffices applies the thresholds that are for all of a client's processes together.
func (e *habitEvidence) suffices(kind HabitKind) bool {
	switch kind {
	case UnpagedLists:
		return e.Requests >= leastUnpaged && e.seatSeconds >= leastSeatSeconds
	case CacheMisses:
		return e.Requests >= leastMisses && e.seatSeconds >= leastSeatSeconds
	case EveryNodeLists:
		return e.nodes.Len() >= leastNodes
	default:
		return true
	}
}

// habitsOf has the costliest first.
func habitsOf(evidence map[habitKey]*habitEvidence, client *clientRow) []Habit {
	habits := []Habit{}
	for key, e := range evidence {
		if !e.suffices(key.kind) {
			continue
		}
		h := Habit{
			Kind: key.kind, Request: e.describe(key.request), Requests: e.Requests, SeatSeconds: e.knownSeatSeconds(),
			Nodes: e.nodes.Len(), PeakPerMinute: model.Maybe[int]{Value: e.peak, Known: e.peak > 0}, InitialEvents: e.initial,
		}
		if e.timed && client.seatSeconds > 0 {
			h.ShareOfCost = model.Some(min(h.SeatSeconds.Value/max(client.knownSeatSeconds().Value, 1e-6), 1))
		}
		habits = append(habits, h)
	}
	slices.SortFunc(habits, func(a, b Habit) int {
		return cmp.Or(cmp.Compare(b.SeatSeconds.Value, a.SeatSeconds.Value), cmp.Compare(a.Request, b.Request), cmp.Compare(a.Kind, b.Kind))
	})
	return habits[:min(len(habits), habitsKept)]
}
