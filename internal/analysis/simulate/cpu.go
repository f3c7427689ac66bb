package simulate

import (
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/loadspec"
)

// cpu is the server's cores, and what the running requests want of them.
type cpu struct {
	// Contention is nil if service times ignore the load.
	*loadspec.Contention
	wanted float64
}

// start fixes a request's service time by the load at its dispatch.
func (p *cpu) start(r *request) {
	c := r.flow.client
	if r.service = c.ServiceTime; p.Contention == nil {
		return
	}
	working := float64(c.ServiceTime)
	if c.Cores > 0 {
		working *= p.Stretch(p.wanted + c.Cores)
	}
	service := max(working, float64(c.ServiceTime)+float64(p.Delay)*p.Delays(p.wanted-c.wanted))
	// It uses no core while it waits for one.
	r.cores = c.Cores * working / service
	p.wanted, c.wanted = p.wanted+r.cores, c.wanted+r.cores
	service *= 1 + p.Spread*(2*c.variation.Float64()-1)
	r.service = max(time.Duration(min(service, float64(loadspec.MaxDuration))), 1)
}

func (p *cpu) finish(r *request) {
	p.wanted -= r.cores
	r.flow.client.wanted -= r.cores
}
