package replay

import (
	"math"
	"time"
)

// usual is how long requests of one sort execute, as far as those that did not wait have shown.
type usual struct {
	key uint64
	// execution is zero until one has, and at is when it arrived.
	execution time.Duration
	at        int64
	// fastest is the least latency of the count requests so far, which stands in until then.
	fastest time.Duration
	count   int
}

// usuals is a table of fixed size, in which a sort takes the place of any other with its slot.
type usuals [1 << usualBits]usual

const usualBits = 13

func (t *usuals) of(key uint64) *usual {
	u := &t[key>>(64-usualBits)]
	if u.key != key {
		*u = usual{key: key, fastest: math.MaxInt64}
	}
	return u
}

// sorts are a request's own sort, and the wider one that ignores the namespace.
type sorts struct{ own, wider *usual }

func (t *usuals) sortsOf(e *entry) sorts {
	var variant uint64
	for _, set := range [...]bool{e.options.Paged, e.options.Selector, e.options.OneNode, e.options.FromEtcd, e.options.InitialEvents, e.subject.kind.AllNamespaces} {
		if variant <<= 1; set {
			variant++
		}
	}
	return sorts{t.of(mix(e.subject.hash, variant)), t.of(mix(e.subject.kindHash, variant))}
}

func (s sorts) note(latency time.Duration) {
	for _, u := range [...]*usual{s.own, s.wider} {
		u.count, u.fastest = u.count+1, min(u.fastest, latency)
	}
}

// learn follows small changes slowly, and a leap at once: a webhook that turns slow shows in few requests before the level is full.
func (s sorts) learn(execution time.Duration, at int64) {
	const leap, inertia = 8, 4
	for _, u := range [...]*usual{s.own, s.wider} {
		if u.at = at; execution > leap*u.execution || execution < u.execution/leap {
			u.execution = execution
		} else {
			u.execution += (execution - u.execution) / inertia
		}
	}
}

// bound learns from a request that may have waited, which shows only that the usual time is too long.
func (s sorts) bound(latency time.Duration, at int64) {
	if latency < s.own.execution/2 {
		s.own.execution, s.own.at = (s.own.execution+latency)/2, at
	}
}

func (s sorts) execution(list bool) time.Duration {
	const enough = 10
	switch {
	// What slows a write in one namespace, such as a webhook, slows it in the next. A list depends on what is there.
	case s.own.execution > 0 && !list && s.wider.at > s.own.at:
		return max(s.own.execution, s.wider.execution)
	case s.own.execution > 0:
		return s.own.execution
	case s.own.count >= enough && (list || s.wider.execution == 0):
		return s.own.fastest
	case s.wider.execution > 0:
		return s.wider.execution
	}
	return min(s.wider.fastest, longest)
}
