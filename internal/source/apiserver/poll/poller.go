// Package poll takes samples of live apiservers: a Poller of one, and a Fleet of several.
package poll

import (
	"context"
	"sync"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
	"github.com/kubectlapf/kubectl-apf/internal/source/apiserver"
)

// Poller samples whichever apiserver answers at the context's address. It is an observed.Source.
type Poller struct {
	first    Start
	stats    *statsPoller
	config   *configPoller
	topology *topologyPoller

	relister     *relister
	topologySoon trigger
}

// NewPoller polls a server whose settings have already been asked for.
func NewPoller(client *apiserver.Client, first Start) *Poller {
	p := &Poller{
		first:    first,
		topology: &topologyPoller{client: client, objects: first.Objects, current: observed.Topology{Scope: observed.ScopeOne}},
		relister: newRelister(), topologySoon: make(trigger, 1),
	}
	p.stats = newStatsPoller(client, client.Address(), first.Version, p.relister, p.topology.noteScrape, p.topologySoon)
	p.config = newConfigPoller(first, &p.stats.version)
	return p
}

// Run polls until the context ends. It outlives any failure of the server.
func (p *Poller) Run(ctx context.Context, emit func(observed.Sample)) error {
	emit = p.begin(emit)
	var loops sync.WaitGroup
	loops.Go(func() {
		p.first.policy().run(ctx, p.relister.soon, func(ctx context.Context) result {
			return p.noteVersion(p.config.follow(ctx, p.relister, p.stats.client, p.stats.name, emit))
		}, emit)
	})
	loops.Go(func() { topologyPolicy.run(ctx, p.topologySoon, p.topology.poll, emit) })
	p.stats.run(ctx, emit)
	loops.Wait()
	return nil
}

// Once takes the samples for one report.
func (p *Poller) Once(ctx context.Context, once Once, emit func(observed.Sample)) error {
	emit = p.begin(emit)
	var list pollFunc
	if p.first.Unlisted != nil {
		list = func(ctx context.Context) result {
			return p.noteVersion(p.config.poll(ctx, p.stats.client, p.stats.name, emit))
		}
	}
	p.stats.once(ctx, once, emit, func(ctx context.Context) { p.topology.poll(ctx) }, list)
	return ctx.Err()
}

// begin emits the first settings, and gives an emit that any goroutine may call.
func (p *Poller) begin(emit func(observed.Sample)) func(observed.Sample) {
	var emitting sync.Mutex
	serialized := func(sample observed.Sample) {
		emitting.Lock()
		defer emitting.Unlock()
		p.topology.annotate(&sample)
		emit(sample)
	}
	first := p.first.sample()
	if first.Server = p.stats.name; p.first.Unlisted != nil {
		first.Problems = []observed.Problem{apiserver.ProblemOf(observed.PartConfig, p.first.Unlisted)}
	}
	serialized(first)
	return serialized
}

// noteVersion passes on the result of a list. Without metrics, nothing else tells of an upgrade.
func (p *Poller) noteVersion(r result) result {
	if r.sample.Config != nil {
		p.stats.version.Store(&r.sample.Config.Version)
	}
	return r
}
