package poll

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
	"github.com/kubectlapf/kubectl-apf/internal/source/apiserver"
)

// Start is what is known before the first poll.
type Start struct {
	observed.Settings
	// Unlisted says why the settings have no objects. They may then lack a version too.
	Unlisted error
}

// sample has the configuration or, failing that, just the name of its source.
func (s Start) sample() observed.Sample {
	if s.Unlisted != nil {
		return observed.Sample{Time: time.Now(), Source: s.Source}
	}
	return observed.Sample{Time: time.Now(), Config: &s.Settings}
}

// policy asks again at once for lists that were only late.
func (s Start) policy() pollPolicy {
	policy := configPolicy
	if apiserver.CauseOf(s.Unlisted) == observed.Delayed {
		policy.initialDelay = 0
	}
	return policy
}

// configPoller follows the configuration, which any of a cluster's servers can give.
type configPoller struct {
	last     observed.Settings
	revision string
	// listed is set once there have been objects, and explained once their absence has been looked into.
	listed, explained bool
	// scraped is the version by the metrics, or zero.
	scraped *atomic.Pointer[model.Version]
	// client and connection are those that the version was last asked through.
	client     *apiserver.Client
	connection int
}

func newConfigPoller(first Start, scraped *atomic.Pointer[model.Version]) *configPoller {
	p := &configPoller{last: first.Settings, listed: first.Unlisted == nil, scraped: scraped}
	if p.listed {
		p.revision = first.Revision()
	}
	return p
}

// follow is poll for a loop, and lists only when that is due.
func (p *configPoller) follow(ctx context.Context, r *relister, client *apiserver.Client, name string, emit func(observed.Sample)) result {
	if client == p.client && !r.due(ctx, client) {
		return result{}
	}
	found, err := r.list(ctx, client, func() (apiserver.Listing, error) { return p.list(ctx, client, name, emit) })
	return p.outcome(ctx, client, name, found, err)
}

// poll lists once.
func (p *configPoller) poll(ctx context.Context, client *apiserver.Client, name string, emit func(observed.Sample)) result {
	found, err := p.list(ctx, client, name, emit)
	return p.outcome(ctx, client, name, found, err)
}

// outcome gives a zero sample if nothing has changed. It leaves out how APF treated
// the lists: they may land elsewhere than the dumps, and would make the answer alternate.
func (p *configPoller) outcome(ctx context.Context, client *apiserver.Client, name string, found apiserver.Listing, err error) result {
	if err != nil {
		p.revision = "" // So that recovery is reported.
		return result{sample: failure(name, err, observed.PartConfig), took: found.Took, err: err}
	}
	settings := p.last
	switch {
	case !p.listed && settings.Version == model.Version{}:
		bounded, cancel := context.WithTimeout(ctx, apiserver.FallbackDelay) // It may be in a queue, and the next poll asks again.
		defer cancel()
		settings.Version = cmp.Or(client.Version(bounded).Value, *p.scraped.Load(), model.NewestServing(found.APIVersion))
	case p.listed && (p.client != client || p.connection != found.Connection):
		p.client, p.connection = client, found.Connection
		settings.Version = client.Version(ctx).Or(model.Some(settings.Version)).Value
	}
	settings.Objects = found.Objects
	p.last, p.listed = settings, true
	r := result{took: found.Took}
	if revision := settings.Revision(); revision != p.revision {
		r.sample, p.revision = observed.Sample{Time: time.Now(), Server: name, Config: &settings}, revision
	}
	return r
}

// list asks the server why the lists time out. If there have been none yet, it does not wait for that to tell.
func (p *configPoller) list(ctx context.Context, client *apiserver.Client, name string, emit func(observed.Sample)) (apiserver.Listing, error) {
	var check sync.WaitGroup
	pending, answered := context.WithCancel(ctx)
	if !p.listed && !p.explained {
		p.explained = true
		check.Go(func() {
			if !sleep(pending, fastDumpPolicy.interval, nil) {
				return
			}
			if why := client.WhyListsWait(pending); why != nil {
				emit(failure(name, why, observed.PartConfig))
			}
		})
	}
	apiVersions := model.APIVersions
	if p.last.Version != (model.Version{}) {
		apiVersions = append([]string{p.last.Version.PreferredAPIVersion()}, apiVersions...)
	}
	found, err := client.ListObjects(ctx, apiVersions)
	answered()
	check.Wait()
	if apiserver.IsTimeout(err) {
		err = cmp.Or(client.WhyListsWait(ctx), err)
	}
	return found, apiserver.ListError(err)
}
