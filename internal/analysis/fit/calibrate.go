package fit

import (
	"context"
	"math"
)

const (
	// rateRange is the factor by which a rate may be changed to explain a backlog, in so many rateSteps.
	rateRange = 2
	rateSteps = 6
	// closeEnough is the factor within which a backlog is explained.
	closeEnough = 1.5
)

// correctServices is for logs that do not tell a light request's wait from its running: what the replay's wait leaves of its latency, it ran.
func correctServices(m *Model, groups []*group) {
	for i, g := range groups {
		if simulated := m.Clients[i].Simulated.LatencyP50; g.isLight() && g.latency.Known && simulated.Known && g.latency.Value < heldUp.Seconds() {
			g.service = min(max(g.service+g.latency.Value-simulated.Value, g.service/2), g.latency.Value)
		}
	}
}

// matchBacklogs corrects the rates of clients that had a lasting queue. Near
// a level's capacity, a small error in a rate is a large one in the queue.
func matchBacklogs(ctx context.Context, m *Model, groups []*group) error {
	measured, observed := make([]float64, len(groups)), 0.0
	for i, g := range groups {
		if g.hasBacklog() && m.Workload.Clients[i].Rate > 0 {
			measured[i], observed = m.Workload.Clients[i].Rate, observed+g.queued
		}
	}
	if observed == 0 {
		return nil
	}
	// excess is the logarithm of the replay's queue over the observed one.
	excess := func() float64 {
		var queued float64
		for i, rate := range measured {
			if rate > 0 {
				queued += m.Clients[i].Simulated.MeanQueued.Value
			}
		}
		return math.Log((queued + 1) / (observed + 1))
	}
	try := func(exponent float64) error {
		for i, rate := range measured {
			if rate > 0 {
				m.Workload.Clients[i].Rate = rounded(rate * math.Pow(rateRange, exponent))
			}
		}
		return m.replay(ctx)
	}
	exponent, best, least := 0.0, 0.0, math.Abs(excess())
	for step := 1; step <= rateSteps && least > math.Log(closeEnough); step++ {
		exponent -= math.Copysign(math.Exp2(float64(-step)), excess())
		if err := try(exponent); err != nil {
			return err
		}
		if off := math.Abs(excess()); off < least {
			best, least = exponent, off
		}
	}
	if best == exponent {
		return nil
	}
	return try(best)
}
