package fit

import (
	"slices"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/loadspec"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

const (
	// usualCores is what a request keeps busy on an idle server. The rest of its time goes to etcd and to its client.
	usualCores = 0.75
	// busyShare of its cores in use shows a server whose requests may be waiting for them. Other processes can have the rest.
	busyShare = 0.25
	// spread keeps requests from running in step.
	spread = 0.5
)

// server is the contention of the period.
type server struct {
	loadspec.Contention
	// perRequest is the cores that one request keeps busy, and running how many ran at once.
	perRequest, running float64
}

func (o *Observer) server(groups []*group) *server {
	s := &server{Contention: loadspec.Contention{Cores: float64(min(max(o.scrapes.cores.Value, 1), loadspec.MaxCores)), Spread: spread}}
	for _, g := range groups {
		s.running += g.running
	}
	switch busy := o.scrapes.busyCores(); {
	case !o.scrapes.cores.Known || s.running == 0:
	case busy.Known && busy.Value < busyShare*s.Cores:
		s.perRequest = min(busy.Value/s.running, usualCores)
	case o.Incident != nil && slices.Contains([]diagnose.Reason{diagnose.SlowWebhook, diagnose.SlowEtcd}, o.Incident.Diagnosis.Reason):
	default:
		s.perRequest = usualCores
	}
	s.Delay = seconds(o.delay(s, groups))
	return s
}

// slowdown is what the period's load did to a group's requests.
func (s *server) slowdown(g *group) (stretch, delays float64) {
	return s.Stretch(s.perRequest * s.running), s.Delays(s.perRequest * (s.running - g.running))
}

// delay is the median, over cheap requests, of what the stretch does not explain of their time.
func (o *Observer) delay(s *server, groups []*group) float64 {
	var estimates histogram
	for _, g := range groups {
		stretch, delays := s.slowdown(g)
		if !isCheap(g.kind) || g.role == RoleCulprit || delays < 0.1 {
			continue
		}
		// With no calm time to compare, the request's own work and the delay are taken to be alike.
		calm := o.calm(g).Or(model.Some(g.service / (stretch + delays))).Value
		for range int(min(g.seen, 100)) + 1 {
			estimates.add(seconds(max(g.service-calm*stretch, 0) / delays))
		}
	}
	return estimates.median().Value
}

// calm is a group's seconds outside the incident: its own in the logs or, for a cheap one, its FlowSchema's.
func (o *Observer) calm(g *group) model.Maybe[float64] {
	if g.calm.count() >= priorRows {
		return g.calm.median()
	}
	mean, found := o.scrapes.calm[g.schema]
	return model.Maybe[float64]{Value: min(mean, g.service), Known: found && isCheap(g.kind) && g.role != RoleCulprit}
}

// idleService takes the contention out of the time that a group's requests ran.
func (s *server) idleService(g *group) float64 {
	ran := g.service
	if g.running >= 0.5 && g.served > 0 { // Where it fills seats, the mean matters more than the median.
		ran = g.running / g.served
	}
	stretch, delays := s.slowdown(g)
	return max(ran-s.Delay.Seconds()*delays, ran/10) / stretch
}
