package replay

import (
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// level is the requests in flight in one priority level.
type level struct {
	now int64
	// seats are those of the requests in flight, and queued counts the requests that found the level full.
	seats, requests, queued int
	completions             int32
	// latency sums up the stretch's requests, and unsized those whose seats are unknown.
	latency, unsized int64

	// A level's waits follow from its limit if that is known, and otherwise from latencies alone.
	limitKnown bool
	knownLimit
	inferredLimit
}

func (l *level) advance(now int64) {
	if l.requests == 0 && !l.limitKnown || now <= l.now {
		l.now = now
		return
	}
	elapsed := min(microseconds(now-l.now), longest)
	l.demand.Add(l.seats, elapsed)
	if l.now = now; l.limitKnown && now > l.wholeFrom {
		// Wide requests seldom fill a level exactly.
		unused := max(float64(l.seats)/float64(max(l.requests, 1))-1, 0) / 2
		l.seatSeconds += min(float64(l.seats), max(l.limit-unused, 1)) * elapsed.Seconds()
	}
}

// arrive takes a request. If complete is false, more may be in flight than the level knows.
func (l *level) arrive(f *flight, s sorts, complete bool) {
	l.seats, l.requests, f.completions = l.seats+int(f.seats), l.requests+1, l.completions
	l.demand.Reach(l.seats)
	full, roomy := l.fullByLatency(f.arrived)
	if l.limitKnown {
		// The limit is not exact, so a level that is nearly full counts as full once it has overflowed.
		roomy = (l.seats <= l.leastLimit*3/4 || l.requests == 1) && f.arrived >= l.wholeFrom
		full, l.overflowed = !roomy, l.overflowed || !roomy && l.seats > l.leastLimit
	}
	if f.abandoned && !f.given && l.queued > l.requests/2 {
		f.outcome, f.wait, f.ran, f.given = GaveUp, f.latency, false, true
	}
	switch {
	case f.done || !f.ran || f.abandoned:
	case f.given:
		s.learn(f.latency-f.wait, f.arrived)
	case roomy && complete:
		s.learn(f.latency, f.arrived)
	default:
		s.bound(f.latency, f.arrived)
	}
	f.least = max(max(f.webhooks, 0)+max(f.etcd, 0), time.Microsecond)
	f.usual = max(s.execution(f.subject.list), f.least)
	switch {
	case f.given:
		f.usual, f.queued = f.latency-f.wait, full && (l.limitKnown || f.wait > f.latency/2)
	case full && f.before.Level.Type() == model.TypeQueue:
		f.queued = l.limitKnown || l.waitsByLatency(f)
	}
	if f.queued {
		l.queued++
	} else if l.limitKnown {
		l.seatSeconds -= float64(f.seats) * (f.latency - f.wait).Seconds()
	}
}

func (l *level) complete(f *flight, now int64) {
	l.seats, l.requests = l.seats-int(f.seats), l.requests-1
	if f.queued {
		l.queued--
	}
	if f.queued && f.ran && l.limitKnown {
		l.sharers = append(l.sharers, f)
	}
	l.completeByLatency(f, now)
	l.completions++
}

// knownLimit uses that a level leaves no seat empty while a request waits. So the
// seat-seconds of a period are known, and only their division among requests is not.
type knownLimit struct {
	byPhase    [phases]model.Borrower
	demand     model.Demand
	limit      float64
	leastLimit int
	// seatSeconds are those of the period that are left for sharers, the requests that queued.
	seatSeconds float64
	sharers     []*flight
	// wholeFrom is when the stretch begins to have every request in flight.
	wholeFrom  int64
	overflowed bool
}

// shareSeats ends a period. Load slows every request, so each gets its usual time by one factor, up to its latency.
// Those whose wait is given take part, or the few others would get the whole of any error in the limit.
func (l *level) shareSeats() {
	const rounds, remnant = 8, 0.1
	var factor, whole float64
	for range rounds {
		// Those that the factor takes to their latency leave more for the rest, unless the rest is a remnant.
		left, claimed := l.seatSeconds, 0.0
		for _, f := range l.sharers {
			if usual, latency := f.usual.Seconds(), f.latency.Seconds(); usual*factor >= latency {
				left -= float64(f.seats) * latency
			} else {
				claimed += float64(f.seats) * usual
			}
		}
		if whole = max(whole, claimed); claimed <= whole*remnant || left <= claimed*factor*1.01 {
			break
		}
		factor = left / claimed
	}
	for _, f := range l.sharers {
		if !f.given && l.overflowed {
			f.wait = f.latency - time.Duration(min(max(float64(f.usual)*factor, float64(f.least)), float64(f.latency)))
		}
	}
	l.seatSeconds, l.sharers, l.overflowed = 0, l.sharers[:0], l.overflowed && l.queued > 0
}
