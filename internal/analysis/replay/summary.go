package replay

import "time"

// Summary is what a replay did not hand on as requests, and how far those that it did can be trusted.
type Summary struct {
	// Requests is how many were handed on. Bypassed, Refused and FilteredOut are not among them.
	Requests, Bypassed, Refused, FilteredOut int
	// Other429s came from something other than APF.
	Other429s int
	// Unanswered are those Requests of which the log has only the arrival.
	Unanswered int
	// WithoutGroups are those Requests whose groups the log lacks, so that their user's name implied them.
	WithoutGroups int
	// RepeatedEvents were dropped. CountedTwice estimates the requests that came again after they were forgotten.
	RepeatedEvents, CountedTwice int
	// Period is that of the requests that the filter kept, and LogPeriod that of all. Either may be nil.
	Period, LogPeriod *Period

	// Basis is the one that most of the seat-seconds rest on.
	Basis Basis
	// SeatsLowerBound is set if some request's seats depend on object counts that were not known.
	SeatsLowerBound bool
	// WaitsUnknown are those Requests whose wait could not be estimated, because the log lacks
	// their times or has them too far out of order. Any latency of theirs counts as execution.
	WaitsUnknown int
	// LimitsInferred is set if some waits were estimated without knowing their level's seats, from latencies alone.
	// The cost of those who waited is then rough.
	LimitsInferred bool
	// Joined are those Requests that the server's own log timed.
	Joined int
}

// Period runs from the arrival of one request to that of another.
type Period struct {
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
}

// span is the earliest and the latest of some times.
type span struct{ first, last time.Time }

func (s *span) cover(t time.Time) {
	if t.IsZero() {
		return
	}
	if s.first.IsZero() || t.Before(s.first) {
		s.first = t
	}
	if t.After(s.last) {
		s.last = t
	}
}

func (s span) period() *Period {
	if s.first.IsZero() {
		return nil
	}
	return &Period{s.first.UTC(), s.last.UTC()}
}
