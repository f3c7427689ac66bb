package replay

import (
	"math"
	"slices"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// queues goes through the arrivals and completions of a stretch of the log in order of time, and gives each request its wait.
type queues struct {
	replayer *Replayer
	levels   []*level
	byName   map[string]*level
	limits   limits
	usuals   usuals
	// inferred is set once a queue has been found in a level whose limit is unknown.
	inferred bool

	// Each of events is a time, then a bit that is set for an arrival, then an entry's index.
	events  []uint64
	flights []flight
}

// flight is what is worked out about an entry.
type flight struct {
	*entry
	level *level
	// usual is its sort's execution time when it arrived, and least what it cannot have been below.
	usual, least time.Duration
	// completions is the level's count when it arrived.
	completions int32
	// queued is set if it is taken to have found the level full.
	queued bool
}

// maxLevels bounds the levels that a server's log can name. Any more share the last one's queues.
const maxLevels = 1024

func newQueues(r *Replayer) *queues { return &queues{replayer: r, byName: map[string]*level{}} }

func (q *queues) levelNamed(name string) *level {
	l := q.byName[name]
	switch {
	case l != nil:
		return l
	case len(q.levels) == maxLevels:
		return q.levels[maxLevels-1]
	}
	l = &level{}
	q.byName[name], q.levels = l, append(q.levels, l)
	return l
}

// estimate is told if the stretch was cut from a longer one, and so lacks requests that were in flight when it begins.
func (q *queues) estimate(entries []entry, cut bool) {
	if !slices.ContainsFunc(entries, func(e entry) bool { return !e.given }) {
		return
	}
	start, firstEnd := q.prepare(entries)
	for _, l := range q.levels {
		if l.now, l.wholeFrom = start, math.MinInt64; cut {
			l.wholeFrom = firstEnd
		}
	}
	nextTick := int64(math.MaxInt64)
	if q.configureAt(start) {
		nextTick = start + tick.Microseconds()
	}
	for _, event := range q.events {
		f, now := &q.flights[event&(windowSize-1)], start+int64(event>>(indexBits+1))
		// Demand is remembered for minutes, but a long quiet is not worth going through.
		for ticks := 0; nextTick <= now; ticks++ {
			q.tick(nextTick)
			if nextTick += tick.Microseconds(); ticks == 6*phases {
				nextTick = max(nextTick, now)
			}
		}
		if f.level.advance(now); event&windowSize == 0 {
			f.level.complete(f, now)
		} else {
			// Before the first completion, requests that the stretch lacks may have been in flight.
			f.level.arrive(f, q.usuals.sortsOf(f.entry), now >= firstEnd)
		}
	}
	for _, l := range q.levels {
		l.shareSeats()
		q.inferred = q.inferred || l.sawQueue
	}
}

// prepare sorts the events. It gives the times of the first, and of the first completion.
func (q *queues) prepare(entries []entry) (start, firstEnd int64) {
	start, firstEnd = math.MaxInt64, math.MaxInt64
	for i := range entries {
		start, firstEnd = min(start, entries[i].arrived), min(firstEnd, entries[i].ended)
	}
	for _, l := range q.levels {
		l.latency, l.unsized = 0, 0
	}
	q.events, q.flights = q.events[:0], q.flights[:0]
	const latest = 1<<(63-indexBits) - 1 // Nine years on.
	for i := range entries {
		e := &entries[i]
		l := q.levelNamed(e.before.Level.Name)
		if l.latency += e.ended - e.arrived; !e.known {
			l.unsized += e.ended - e.arrived
		}
		if e.ran {
			q.usuals.sortsOf(e).note(e.latency)
		}
		if !e.given {
			e.wait = 0
		}
		q.flights = append(q.flights, flight{entry: e, level: l})
		if e.ended-start <= latest {
			q.events = append(q.events, uint64(e.arrived-start)<<(indexBits+1)|windowSize|uint64(i), uint64(e.ended-start)<<(indexBits+1)|uint64(i))
		}
	}
	slices.Sort(q.events)
	return start, firstEnd
}

// configureAt reports whether the server's seats are known.
func (q *queues) configureAt(now int64) bool {
	config, _ := q.replayer.configsAt(time.UnixMicro(now))
	known := config.Concurrency.Basis != model.BasisAssumed
	if known && config != q.limits.config {
		q.limits.configure(config, q.levelNamed)
	}
	for _, l := range q.levels {
		// Seats say how many requests fit only if the requests' own are known, nearly all.
		if l.limitKnown = known && l.byPhase[0].Bounds.Known && l.unsized <= l.latency/4; l.limitKnown {
			l.readLimit()
		}
	}
	return known
}

func (q *queues) tick(now int64) {
	for _, l := range q.levels {
		if l.advance(now); q.limits.turn == 0 {
			l.shareSeats()
		}
	}
	q.limits.advance(q.levels)
	q.configureAt(now)
}
