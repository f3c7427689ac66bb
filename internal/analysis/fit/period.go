package fit

import (
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

const (
	// longestPeriod is the most of an incident that is fitted, around its height.
	longestPeriod = 5 * time.Minute
	// noticed is how long after a change of configuration a recording may first have it.
	noticed = 2 * time.Second
)

// Narrow cuts the period down to a time of one configuration, given the times at which that changed.
// Of an incident it keeps the part before any change, less the start, when the limits had yet to adjust. Otherwise it keeps the longest part.
func (s *Subject) Narrow(changes []time.Time) {
	if s.Incident == nil {
		s.Start, s.End = longestPart(s.Start, s.End, changes)
		return
	}
	s.Start, s.End = later(s.Start, s.Incident.Start), earlier(s.End, s.Incident.End)
	for _, at := range changes {
		if at.Sub(s.Start) < shortestPeriod+noticed {
			s.Start = later(s.Start, earlier(at, s.End))
		} else {
			s.End = earlier(s.End, at.Add(-noticed))
		}
	}
	if !s.Incident.StartUnseen || s.End.Sub(s.Start) > 2*model.AdjustmentPeriod {
		s.Start = s.Start.Add(min(WarmUp, s.End.Sub(s.Start)*2/5))
	}
	s.Start = later(s.Start, earlier(s.Incident.Diagnosis.At.Add(-longestPeriod/2), s.End.Add(-longestPeriod)))
	s.End = earlier(s.End, s.Start.Add(longestPeriod))
}

func longestPart(start, end time.Time, changes []time.Time) (from, to time.Time) {
	from, to = start, start
	for _, at := range append(changes[:len(changes):len(changes)], end) {
		if at = earlier(at, end); at.Sub(start) > to.Sub(from) {
			from, to = start, at
		}
		start = later(start, at)
	}
	return from, to
}

// LogsFrom is when the first request that an Observer needs may have arrived.
func (s *Subject) LogsFrom() time.Time {
	if s.Incident != nil {
		return s.Incident.Start.Add(-CalmSpan)
	}
	return s.Start.Add(-time.Minute)
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
