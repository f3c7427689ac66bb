// Package traffic counts the requests of a log.
package traffic

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/replay"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// maxRows bounds each table whose keys a client can choose.
const maxRows = 25_000

// Counts are requests that APF classified, and those of them that it rejected.
type Counts struct {
	Requests  int `json:"requests"`
	Throttled int `json:"throttled"`
}

func (c Counts) plus(other Counts) Counts {
	return Counts{c.Requests + other.Requests, c.Throttled + other.Throttled}
}

// heavierFirst orders by requests, and then by 429s.
func heavierFirst(a, b Counts) int {
	return cmp.Or(cmp.Compare(b.Requests, a.Requests), cmp.Compare(b.Throttled, a.Throttled))
}

// row is a count of requests, and the one namespace that they were in, if so.
type row struct {
	Counts
	namespace      string
	manyNamespaces bool
}

// heaviest counts by key. When it is full it drops its lighter half, so a key that comes late can still rise.
type heaviest[K comparable] struct {
	rows  map[K]*row
	lossy bool
}

func (h *heaviest[K]) add(key K, o *replay.Request, counts Counts) {
	r := h.rows[key]
	if r == nil {
		if h.rows == nil {
			h.rows = map[K]*row{}
		} else if len(h.rows) >= maxRows {
			h.prune()
		}
		r = &row{namespace: o.Namespace}
		h.rows[key] = r
	}
	r.Counts = r.plus(counts)
	r.manyNamespaces = r.manyNamespaces || r.namespace != o.Namespace
}

// prune drops every tie with the median too, so that the map's order decides nothing.
func (h *heaviest[K]) prune() {
	weights := make([]int, 0, len(h.rows))
	for _, r := range h.rows {
		weights = append(weights, r.Requests)
	}
	slices.Sort(weights)
	for key, r := range h.rows {
		if r.Requests <= weights[len(weights)/2] {
			delete(h.rows, key)
		}
	}
	h.lossy = true
}

// ofUser is a key for one user's share of something.
type ofUser[T comparable] struct {
	user string
	what T
}

type route struct{ from, to *model.Schema }

func (r route) moves() bool {
	return r.from.Name != r.to.Name || r.from.LevelName() != r.to.LevelName()
}

// waits sums up the queue waits that a log has.
type waits struct {
	requests     int
	sum, longest time.Duration
}

func (w waits) plus(other waits) waits {
	return waits{w.requests + other.requests, w.sum + other.sum, max(w.longest, other.longest)}
}

// Tally counts requests in bounded memory.
type Tally struct {
	config *model.Config

	routes  map[route]Counts
	waits   map[*model.Schema]waits
	minutes map[int64]Counts
	users   heaviest[string]
	kinds   heaviest[ofUser[kind]]
	places  heaviest[ofUser[*model.Level]]
	movers  heaviest[ofUser[route]]
}

// NewTally starts a count of requests that this configuration classified.
func NewTally(config *model.Config) *Tally {
	return &Tally{config: config, routes: map[route]Counts{}, waits: map[*model.Schema]waits{}, minutes: map[int64]Counts{}}
}

// Add counts a request.
func (t *Tally) Add(o *replay.Request) {
	counts := Counts{Requests: 1}
	if o.Outcome.Throttled() {
		counts.Throttled = 1
	}
	way := route{o.Before, o.Schema}
	t.routes[way] = t.routes[way].plus(counts)
	if wait := o.LoggedWait; wait.Known {
		t.waits[o.Schema] = t.waits[o.Schema].plus(waits{1, wait.Value, wait.Value})
	}
	if !o.Arrived.IsZero() {
		minute := o.Arrived.Truncate(time.Minute).Unix()
		t.minutes[minute] = t.minutes[minute].plus(counts)
	}
	t.users.add(o.User, o, counts)
	t.kinds.add(ofUser[kind]{o.User, kind{o.Kind, o.Namespace == ""}}, o, counts)
	t.places.add(ofUser[*model.Level]{o.User, o.Schema.Level}, o, counts)
	if way.moves() {
		t.movers.add(ofUser[route]{o.User, way}, o, counts)
	}
}

// kind is a request without its object's name and namespace, of which there is no end.
type kind struct {
	model.RequestKind
	noNamespace bool
}
