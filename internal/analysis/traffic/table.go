package traffic

import (
	"cmp"
	"maps"
	"slices"
)

const (
	// maxRows bounds each table whose keys a client can choose.
	maxRows = 25_000
	// maxDetails bounds the tables behind habits and waiters, whose rows are larger and in no total.
	maxDetails = 10_000
)

// weight is what a row is kept for.
type weight struct {
	Counts
	seatSeconds float64
}

func (w weight) plus(other weight) weight {
	return weight{w.Counts.plus(other.Counts), w.seatSeconds + other.seatSeconds}
}

func (w *weight) weigh() weight { return *w }

// table has a row for each key. When it is full it drops its light rows, so a key that comes late can still rise.
type table[K comparable, R any, P interface {
	*R
	weigh() weight
}] struct {
	rows  map[K]P
	limit int
	lossy bool
}

// row finds or makes the row of a key.
func (t *table[K, R, P]) row(key K) (r P, made bool) {
	if r = t.rows[key]; r != nil {
		return r, false
	}
	if t.rows == nil {
		t.rows = map[K]P{}
	} else if len(t.rows) >= cmp.Or(t.limit, maxRows) {
		t.prune()
	}
	r = new(R)
	t.rows[key] = r
	return r, true
}

// prune keeps the costliest quarter, the busiest quarter and the most throttled eighth.
// Ties at a cut are dropped, so that the map's order decides nothing.
func (t *table[K, R, P]) prune() {
	n := len(t.rows)
	costs, requests, throttled := make([]float64, 0, n), make([]int, 0, n), make([]int, 0, n)
	for _, r := range t.rows {
		w := r.weigh()
		costs, requests, throttled = append(costs, w.seatSeconds), append(requests, w.Requests), append(throttled, w.Throttled)
	}
	slices.Sort(costs)
	slices.Sort(requests)
	slices.Sort(throttled)
	maps.DeleteFunc(t.rows, func(_ K, r P) bool {
		w := r.weigh()
		return w.seatSeconds <= costs[n-n/4] && w.Requests <= requests[n-n/4] && w.Throttled <= throttled[n-n/8]
	})
	t.lossy = true
}
