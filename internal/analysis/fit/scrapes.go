package fit

import (
	"maps"
	"slices"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// fewestForMean is how many requests give a mean that is worth having.
const fewestForMean = 10

// scrapes are what one server's metrics add to its dumps.
type scrapes struct {
	previous *observed.Sample
	levels   counters
	// cpuSeconds were used in so many seconds of the period.
	cpuSeconds, seconds float64
	// ran is how long each FlowSchema's requests ran, in span seconds of the period.
	ran  map[string]observed.Total
	span float64
	// elsewhere is the seconds of that span's requests that went to etcd and to webhooks.
	elsewhere float64
	// calm is the lowest mean time that each FlowSchema's requests ran, between two scrapes outside the incident.
	calm map[string]float64
}

type schemaInLevel struct{ schema, level string }

func (c *scrapes) add(subject *Subject, s *observed.Sample) {
	p := c.previous
	if c.previous = s; p == nil || p.Server != s.Server || p.Metrics.StartTime != s.Metrics.StartTime || !s.Time.After(p.Time) {
		return
	}
	elapsed, i := s.Time.Sub(p.Time), subject.Incident
	within := 2*subject.overlap(p.Time, s.Time) > min(elapsed, subject.End.Sub(subject.Start))
	calm := i != nil && (s.Time.Before(i.Start) || p.Time.After(i.End))
	if within && p.Metrics.CPUSeconds.Known && s.Metrics.CPUSeconds.Known {
		c.cpuSeconds, c.seconds = c.cpuSeconds+s.Metrics.CPUSeconds.Value-p.Metrics.CPUSeconds.Value, c.seconds+elapsed.Seconds()
	}
	if within {
		c.span += elapsed.Seconds()
		c.elsewhere += max(backendSeconds(s.Metrics)-backendSeconds(p.Metrics), 0)
	}
	before, levels := make(map[schemaInLevel]observed.SchemaMetrics, len(p.Metrics.Schemas)), counters{}
	for _, m := range p.Metrics.Schemas {
		before[schemaInLevel{m.Schema, m.Level}] = m
	}
	for _, m := range s.Metrics.Schemas {
		was := before[schemaInLevel{m.Schema, m.Level}]
		if ran := m.Execution.Since(was.Execution); within {
			c.ran[m.Schema] = c.ran[m.Schema].Plus(ran)
		} else if lowest, found := c.calm[m.Schema]; calm && ran.Count >= fewestForMean && (!found || ran.Mean().Value < lowest) {
			c.calm[m.Schema] = ran.Mean().Value
		}
		levels.add(m.Level, counter{dispatched: max(m.Dispatched-was.Dispatched, 0), rejected: max(rejections(&m)-rejections(&was), 0)})
	}
	for name, level := range levels {
		if level.seconds = elapsed.Seconds(); within {
			c.levels.add(name, level)
		}
	}
}

func backendSeconds(m *observed.Metrics) float64 {
	sum := m.Etcd.Sum
	for _, name := range slices.Sorted(maps.Keys(m.Webhooks)) {
		sum += m.Webhooks[name].Sum
	}
	return sum
}

// waitsElsewhere reports whether etcd and webhooks had most of so many running requests.
func (c *scrapes) waitsElsewhere(running float64) bool { return 2*c.elsewhere > running*c.span }

// spareBackends reports whether etcd and webhooks had next to none of so many running requests.
func (c *scrapes) spareBackends(running float64) bool { return 20*c.elsewhere < running*c.span }

func rejections(m *observed.SchemaMetrics) (sum float64) {
	for _, n := range m.Rejected {
		sum += n
	}
	return sum
}

// busyCores is the mean that the server used in the period.
func (c *scrapes) busyCores() model.Maybe[float64] {
	return observed.Total{Sum: c.cpuSeconds, Count: c.seconds}.Mean()
}
