package prometheus

import (
	"fmt"
	"maps"
	"slices"
	"time"

	prom "github.com/prometheus/common/model"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// samples has each scrape once, at its own time, so that rates do not depend on when or how often we ask.
func (s *Source) samples(past, current prom.Matrix, now time.Time) (samples []observed.Sample) {
	s.partial = s.client.partial != ""
	var evaluations []evaluation
	earlier := s.cluster.evaluations(past)
	for _, at := range slices.Sorted(maps.Keys(earlier)) {
		if at.Time().Before(now) && len(evaluations)+len(earlier[at]) > 0 {
			evaluations = append(evaluations, evaluation{at.Time(), earlier[at]})
		}
	}
	last := evaluation{at: now}
	for _, scrapes := range s.cluster.evaluations(current) { // An instant has one time at most.
		last.scrapes = scrapes
	}
	evaluations = append(evaluations, last)
	backdateIncidents(evaluations)
	for _, m := range evaluations {
		for t, scrape := range m.scrapes {
			s.coverage.add(t, scrape)
		}
	}
	for _, m := range evaluations {
		samples = append(append(samples, s.newScrapes(m)...), s.availability(m)...)
	}
	slices.SortStableFunc(samples, func(a, b observed.Sample) int { return a.Time.Compare(b.Time) })
	s.notifyWarnings(samples)
	return samples
}

func (s *Source) newScrapes(m evaluation) (samples []observed.Sample) {
	for _, t := range s.cluster.servers {
		scrape, before := m.scrapes[t], s.emitted[t.server]
		if scrape == nil || scrape.at.IsZero() {
			continue
		}
		// After a failure of Prometheus itself, the same scrape again is what says that it is over.
		recovered := s.failing[t.server] && scrape.at.Equal(before) && !m.stale(t)
		if !scrape.at.After(before) && !recovered {
			continue
		}
		metrics := scrape.metrics()
		metrics.Missing, metrics.Prometheus = append(metrics.Missing, s.coverage.missing(t, metrics)...), s.client.address
		metrics.Incidents = scrape.incidents
		samples = append(samples, observed.Sample{Time: scrape.at, Server: t.server, Metrics: metrics})
		s.emitted[t.server], s.failing[t.server] = scrape.at, false
	}
	return samples
}

// overdue reports whether the target had missed two scrapes by a time.
func (t *target) overdue(by time.Time) bool { return t.missedTwo(t.last, by) }

func (t *target) missedTwo(last, by time.Time) bool { return by.Sub(last) > 2*t.period()+scrapeTime }

// stale reports whether a server's series have ended, or merely linger, as they do for
// five minutes where Prometheus could not mark their end.
func (m evaluation) stale(t *target) bool {
	if m.scrapes[t] == nil {
		return true
	}
	ingested := m.at.Add(-ingestionTime)
	for _, other := range m.scrapes {
		if other.at.After(ingested) {
			ingested = other.at
		}
	}
	return t.missedTwo(m.scrapes[t].at, ingested)
}

// availability says which servers there are, and which of them have fallen silent.
func (s *Source) availability(m evaluation) (samples []observed.Sample) {
	const next = "It may be down, or too busy to answer; see Prometheus's targets page"
	fail := func(server, what string) {
		if !s.failing[server] {
			samples = append(samples, s.fail(server, m.at, &failure{observed.Unreachable, what, next}))
		}
	}
	listed := slices.Clone(s.cluster.unscraped)
	for _, t := range s.cluster.servers {
		last, seen := s.emitted[t.server]
		if !seen || m.at.Sub(last) > replacedAfter && !slices.ContainsFunc(s.targetSet.down, t.labels.Equal) {
			continue
		}
		if listed = append(listed, t.server); m.stale(t) {
			fail(t.server, fmt.Sprintf("Prometheus has no scrape of %s after about %s", t.server, last.Format(time.TimeOnly)))
		}
	}
	for _, server := range s.cluster.unscraped {
		fail(server, "Prometheus fails to scrape "+server)
	}
	if listed = distinct(listed); len(listed) > 0 && (!slices.Equal(listed, s.topology.Servers) || s.partial != s.topology.Partial) {
		s.topology = observed.Topology{Scope: observed.ScopeScraped, Servers: listed, Partial: s.partial}
		samples = append(samples, observed.Sample{Time: m.at, Topology: new(s.topology)})
	}
	return samples
}

func (s *Source) fail(server string, at time.Time, err error) observed.Sample {
	s.failing[server] = true
	return observed.Sample{Time: at, Server: server, Problems: []observed.Problem{problemOf(err)}}
}

func (s *Source) failAll(err error) (samples []observed.Sample) {
	for _, t := range s.cluster.servers {
		if t.present { // The others keep their own cause.
			samples = append(samples, s.fail(t.server, time.Now(), err))
		}
	}
	return samples
}
