package fit

import (
	"context"
	"math"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/simulate"
	"github.com/kubectlapf/kubectl-apf/internal/loadspec"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// shortestService keeps a request that was never timed from taking no time.
const shortestService = 100 * time.Microsecond

// Fit finds the workload, and replays it in the subject's configuration. It prefers logs to dumps, which only sample.
func (o *Observer) Fit(ctx context.Context) (*Model, error) {
	groups := o.groups(o.streams())
	server := o.server(groups)
	m := &Model{
		Config: o.Config, Start: o.Start, End: o.End, Clients: []Client{},
		Workload: loadspec.Workload{Duration: runFor, Seed: 1, CapSeats: true, Contention: &server.Contention},
	}
	for _, g := range groups {
		client := o.client(g, server)
		m.Workload.Clients = append(m.Workload.Clients, client)
		m.Clients = append(m.Clients, Client{Name: g.name, Role: g.role, Observed: g.behavior(), CalmLatency: o.calm(g).Or(model.Some(client.ServiceTime.Seconds()))})
	}
	replayed, err := m.Predict(ctx, o.Config)
	if err != nil {
		return nil, err
	}
	for i := range m.Clients {
		m.Clients[i].Simulated = replayed[i]
	}
	m.Doubts = o.doubts(m, groups)
	return m, nil
}

func (o *Observer) streams() []*stream {
	if o.logs.cover(&o.Subject) {
		return o.logs.streams(o.End.Sub(o.Start))
	}
	return o.dumps.streams(o.scrapes.levels)
}

func (o *Observer) client(g *group, s *server) loadspec.Client {
	c := loadspec.Client{
		Name: g.name, Copies: g.copies, Request: g.request, Seats: o.uncappedWidth(g),
		ServiceTime: max(seconds(s.idleService(g)).Round(10*time.Microsecond), shortestService), Cores: math.Round(1000*s.perRequest) / 1000,
	}
	copies := float64(len(g.copies))
	if g.hasWorkers() {
		c.Concurrency, c.Retries = max(int(g.inFlight()/copies+0.5), 1), loadspec.ClientGoRetries
	} else {
		c.Rate = (g.served + g.rejected) / copies
	}
	return c
}

// hasWorkers reports whether it sends more as soon as it is answered. A culprit with a lasting queue and no 429s must, or its queue would fill.
func (g *group) hasWorkers() bool {
	backlog := g.role == RoleCulprit && g.queued > max(g.running, 1)
	return (g.regular || backlog) && g.rejected <= g.served/10 && g.inFlight() > 0.6*float64(len(g.copies))
}

// uncappedWidth asks the work estimator only where the level's cap hid the width.
func (o *Observer) uncappedWidth(g *group) int {
	level := o.Config.Level(g.level)
	if level == nil || g.width < simulate.SeatCap(o.Config, level) {
		return min(g.width, loadspec.MaxSeats)
	}
	cost := model.WorkEstimator{Version: o.Config.Version, Storage: o.Storage}.Estimate(&g.request, o.Config.Level(model.CatchAll))
	return min(max(g.width, cost.Least), loadspec.MaxSeats)
}

func (g *group) behavior() Behavior {
	return Behavior{
		ServedPerSecond: model.Some(g.served), RejectedPerSecond: model.Some(g.rejected),
		MeanSeats: model.Some(g.seats), MeanQueued: model.Some(g.queued), LatencyP50: g.latency,
	}
}

func seconds(s float64) time.Duration {
	return time.Duration(min(s, loadspec.MaxDuration.Seconds()) * float64(time.Second))
}
