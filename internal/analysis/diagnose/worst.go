package diagnose

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/usage"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// strain orders moments: by their diagnosis, then by whether it has a cause and victims, and then by the waiting in the window.
// Of two calm moments, it prefers one with more servers, then one that has rates, and then the busier.
type strain struct {
	rank, window, servers            int
	explained, hurts, settled, rates bool
	waiting, seats                   float64
}

func (a strain) worseThan(b strain) bool {
	return cmp.Or(
		cmp.Compare(a.rank, b.rank), compareBools(a.explained, b.explained), compareBools(a.hurts, b.hurts),
		compareBools(a.settled, b.settled), cmp.Compare(a.window, b.window), cmp.Compare(a.waiting, b.waiting),
		cmp.Compare(a.servers, b.servers), compareBools(a.rates, b.rates), cmp.Compare(a.seats, b.seats),
	) > 0
}

func (s *Snapshot) strain() strain {
	total := strain{rank: s.Diagnosis.rank(), explained: s.Diagnosis.explains(), hurts: s.Diagnosis.VictimCount > 0}
	total.window = windowRank(s.WindowSeconds)
	// A window that spans a change of configuration mixes the trouble with its fix.
	total.settled = !slices.ContainsFunc(s.ConfigChanges, func(at time.Time) bool { return s.Time.Sub(at) < usage.WindowSpan }) &&
		!slices.ContainsFunc(s.Levels, func(l usage.Level) bool { return s.Config != nil && l.Type == "" && !l.Draining })
	for i := range s.Servers {
		if s.Servers[i].Counted {
			total.servers++
		}
	}
	for i := range s.Levels {
		level, seconds := &s.Levels[i], s.WindowSeconds.Value
		total.waiting += waiting(level)
		total.seats += seconds*level.Clients.Total.Seats + float64(level.SeatsInUse.Value)
		total.rates = total.rates || level.RejectedPerSecond.Known
	}
	if s.Diagnosis.Kind == KindExemptPressure && s.Diagnosis.Level.IsExempt() {
		total.waiting = total.seats
	}
	return total
}

// strain orders the moments of one diagnosis, as Snapshot.strain orders those of all.
func (d *Diagnosis) strain(server *usage.Server) strain {
	s := strain{hurts: d.VictimCount > 0, explained: d.Isolation != nil, window: windowRank(server.WindowSeconds)}
	if d.Level != nil {
		s.waiting, s.seats = waiting(d.Level), d.Level.Clients.Total.Seats
	}
	return s
}

// windowRank is higher for a longer window, since a mean of few dumps is high by chance.
func windowRank(seconds model.Maybe[float64]) (rank int) {
	for _, enough := range []float64{0.5, 10} {
		if seconds.Value >= enough {
			rank++
		}
	}
	return rank
}

// waiting counts the present as well as the window, so that it is highest at the height of an incident, and not as it ebbs.
func waiting(l *usage.Level) float64 { return math.Round(100*l.Clients.Total.Queued)/100 + harm(l) }

// Worst finds the worst moment among samples. The zero value is ready for use.
type Worst struct {
	monitor Monitor
	worst   *Snapshot
	strain  strain
	// outage is the last moment at which a server that had answered did not.
	outage *Snapshot
	// round is what has come since a moment was last weighed. Weighing takes time for
	// each server, so it waits until one of them would replace what it has just sent.
	round   map[sender]bool
	servers int
}

type sender struct {
	server  string
	metrics bool
}

// Observe takes in the next sample.
func (w *Worst) Observe(sample observed.Sample) {
	if sample.Rewound {
		*w = Worst{}
	}
	from := sender{sample.Server, sample.Metrics != nil}
	if w.round[from] || sample.Topology != nil || w.servers < fewServers {
		w.weigh()
	}
	w.monitor.Observe(sample)
	w.round[from] = true
	if sample.Topology != nil && w.worst != nil && len(w.monitor.Snapshot().Servers) == len(w.worst.Servers) {
		// Signs of more servers hold for that moment too. A whole answer later does not mend a partial one.
		topology, moment, worst := *sample.Topology, *w.worst.Snapshot, *w.worst
		topology.Partial = topology.Partial || moment.Reach.Value.Partial
		moment.Reach = usage.ReachOf(&topology, moment.Servers)
		worst.Snapshot = &moment
		w.worst = &worst
	}
}

// fewServers is the count below which every sample is weighed.
const fewServers = 4

func (w *Worst) weigh() {
	latest := w.monitor.Snapshot()
	w.round, w.servers = map[sender]bool{}, len(latest.Servers)
	if slices.ContainsFunc(latest.Servers, func(s usage.Server) bool { return s.Stale }) {
		w.outage = latest
	}
	// While nothing is known, the latest moment best says why.
	if strain := latest.strain(); w.worst == nil || w.worst.Diagnosis.Severity == SeverityUnknown || strain.worseThan(w.strain) {
		w.worst, w.strain = latest, strain
	}
}

// Snapshot is the worst moment so far. An outage is worse than calm, since anything may have happened in it.
func (w *Worst) Snapshot() *Snapshot {
	if w.weigh(); w.outage != nil && w.worst.Diagnosis.Severity == SeverityOK {
		return w.outage
	}
	return w.worst
}
