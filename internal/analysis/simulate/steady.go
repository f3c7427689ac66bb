package simulate

import (
	"context"
	"slices"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/loadspec"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// Steady is how a client fared from the end of a warm-up until arrivals stopped.
type Steady struct {
	// RejectedPerSecond counts every 429, as the server does, even if a retry was served.
	ServedPerSecond, RejectedPerSecond float64
	MeanSeats, MeanRunning, MeanQueued float64
	// LatencyP50 is of single attempts, in seconds, as the server's logs have them. It is unknown if none was served.
	LatencyP50 model.Maybe[float64]
}

// RunSteady is Run without the time in which queues fill and limits adjust. The clients are in the workload's order.
func RunSteady(ctx context.Context, config *model.Config, workload *loadspec.Workload, warmUp time.Duration) ([]Steady, error) {
	s, err := withAPF(ctx, config, workload)
	if err != nil {
		return nil, err
	}
	meter := &steadyMeter{simulation: s, from: warmUp, clients: make(map[*client]*steadyTally, len(s.clients))}
	for _, c := range s.clients {
		meter.clients[c] = &steadyTally{}
	}
	s.observer = meter
	if _, err := s.run(ctx, nil); err != nil {
		return nil, err
	}
	all := make([]Steady, len(s.clients))
	for i, c := range s.clients {
		t := meter.clients[c]
		if all[i] = t.Steady; len(t.latencies) > 0 {
			slices.Sort(t.latencies)
			all[i].LatencyP50 = model.Some(t.latencies[nearestRank(len(t.latencies), 50)].Seconds())
		}
	}
	return all, nil
}

type steadyMeter struct {
	*simulation
	from    time.Duration
	clients map[*client]*steadyTally
}

type steadyTally struct {
	Steady
	latencies []time.Duration
}

func (*steadyMeter) arrived(*request) {}

func (m *steadyMeter) decided(r *request, reason model.Reason) {
	t, span := m.clients[r.flow.client], (m.duration - m.from).Seconds()
	part := func(from, to time.Duration) float64 {
		return max(min(to, m.duration)-max(from, m.from), 0).Seconds() / span
	}
	t.MeanQueued += part(r.since, m.now)
	if reason == "" {
		running := part(m.now, m.now+r.service)
		t.MeanRunning, t.MeanSeats = t.MeanRunning+running, t.MeanSeats+running*float64(r.seats)
	}
	switch {
	case m.now < m.from || m.now >= m.duration:
	case reason == "":
		t.ServedPerSecond += 1 / span
		t.latencies = append(t.latencies, m.now+r.service-r.since)
	default:
		t.RejectedPerSecond += 1 / span
	}
}
