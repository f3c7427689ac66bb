package cluster

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// Poller samples one apiserver. It is a model.Source.
type Poller struct {
	client *Client
	// first are the settings that were read before polling began.
	first model.Settings
	// version follows the server through an upgrade.
	version atomic.Pointer[model.Version]

	// State of the dump loop.
	newestConnection int
	reconnected      bool
	requests, queues backoff

	// State of the configuration loop.
	configConnection int
	revision         string

	scrapeSoon, listSoon chan struct{}
}

// NewPoller polls a server whose settings have already been read.
func NewPoller(client *Client, settings model.Settings) *Poller {
	p := &Poller{
		client: client, first: settings, revision: settings.Revision(),
		scrapeSoon: make(chan struct{}, 1), listSoon: make(chan struct{}, 1),
	}
	p.version.Store(&settings.Version)
	return p
}

// Run polls until the context ends. It outlives any failure of the server.
func (p *Poller) Run(ctx context.Context, emit func(model.Sample)) error {
	emit(model.Sample{Time: time.Now(), Server: p.client.Address(), Config: &p.first})
	var (
		emitting sync.Mutex
		loops    sync.WaitGroup
	)
	emitInTurn := func(sample model.Sample) {
		emitting.Lock()
		defer emitting.Unlock()
		emit(sample)
	}
	nudge(p.scrapeSoon) // Rates need a second scrape.
	loops.Go(func() { dumpPace.repeat(ctx, nil, p.pollDumps, emitInTurn) })
	loops.Go(func() { metricsPace.repeat(ctx, p.scrapeSoon, p.pollMetrics, emitInTurn) })
	loops.Go(func() {
		if pause(ctx, configPace.every, nil) {
			configPace.repeat(ctx, p.listSoon, p.pollConfig, emitInTurn)
		}
	})
	loops.Wait()
	return nil
}

// Once takes the two samples that rates need, a second apart.
func (p *Poller) Once(ctx context.Context, emit func(model.Sample)) error {
	emit(model.Sample{Time: time.Now(), Server: p.client.Address(), Config: &p.first})
	// If one poll hangs, the other must not double the wait.
	bounded, cancel := context.WithTimeoutCause(ctx, p.client.timeout+extrasGrace, p.client.errSilent())
	defer cancel()
	polls := []poll{p.pollMetrics, p.pollDumps}
	for round := range 2 {
		if round > 0 && !pause(ctx, time.Second, nil) {
			break
		}
		// In turn, so that neither poll counts the other as load.
		polls = slices.DeleteFunc(polls, func(poll poll) bool {
			sample, _, err := poll(bounded)
			if ctx.Err() == nil {
				emit(sample)
			}
			return err != nil
		})
	}
	return ctx.Err()
}

// poll reads one kind of data. The sample describes the error too.
type poll func(context.Context) (sample model.Sample, took time.Duration, err error)

func (p *Poller) sample(part model.Part, r reply, err error) model.Sample {
	sample := model.Sample{Time: time.Now(), Server: p.client.Address()}
	if part != model.PartConfig { // Lists may land elsewhere, and would make the answer alternate.
		sample.Poll = r.poll()
	}
	if err != nil {
		sample.Problems = []model.Problem{problemOf(part, err)}
	}
	return sample
}

func (p *Poller) pollMetrics(ctx context.Context) (model.Sample, time.Duration, error) {
	metrics, r, err := p.client.metrics(ctx)
	sample := p.sample(model.PartMetrics, r, err)
	sample.Metrics = metrics
	return sample, r.took, err
}

func (p *Poller) pollDumps(ctx context.Context) (model.Sample, time.Duration, error) {
	levels, r, err := p.client.levels(ctx)
	sample := p.sample(model.PartLevels, r, err)
	if err != nil {
		return sample, r.took, err
	}
	p.noteConnection(r.connection)
	sample.Dump = &model.Dump{Connection: r.connection, Levels: levels}
	took := r.took + p.addRequests(ctx, &sample)

	version := *p.version.Load()
	busy := slices.ContainsFunc(levels, func(l model.LevelState) bool { return l.Executing.Value > 0 })
	if busy && version.Has(model.WideRequests) && !version.Has(model.DumpListsExecuting) && p.queues.due() {
		seats, r, err := p.client.seatsByLevel(ctx)
		p.queues.record(err) // Without it the metrics stand in.
		for i := range levels {
			levels[i].Seats = seats[levels[i].Name]
		}
		took += r.took
	}
	return sample, took, nil
}

// noteConnection hurries the other polls when another process may be answering.
// A proxy that keeps no connection open must not hurry them for ever.
func (p *Poller) noteConnection(connection int) {
	reconnected := p.newestConnection != 0 && connection > p.newestConnection
	if reconnected && !p.reconnected {
		nudge(p.scrapeSoon)
		nudge(p.listSoon)
	}
	p.newestConnection, p.reconnected = max(p.newestConnection, connection), reconnected
}

func (p *Poller) addRequests(ctx context.Context, sample *model.Sample) (took time.Duration) {
	if p.requests.due() {
		requests, r, err := p.client.requests(ctx)
		sample.Dump.Requests, took = requests, r.took
		p.requests.record(err)
	}
	if p.requests.err != nil {
		sample.Problems = append(sample.Problems, problemOf(model.PartRequests, p.requests.err))
	}
	return took
}

func (p *Poller) pollConfig(ctx context.Context) (model.Sample, time.Duration, error) {
	settings := p.first
	settings.Version = *p.version.Load()
	found, err := p.client.listObjects(ctx, append([]string{settings.Version.PreferredAPIVersion()}, model.APIVersions...))
	if err != nil {
		if CauseOf(err) == model.Forbidden {
			err = &Error{Cause: model.Forbidden, What: "you may no longer list the APF objects (403)", Next: "Ask for list on both resources"}
		}
		p.revision = "" // So that recovery is reported.
		return p.sample(model.PartConfig, found.reply, err), found.reply.took, err
	}
	if p.configConnection != found.reply.connection {
		p.configConnection = found.reply.connection
		settings.Version = p.client.version(ctx).Or(model.Some(settings.Version)).Value
		p.version.Store(&settings.Version)
	}
	settings.Objects = found.objects
	var sample model.Sample
	if revision := settings.Revision(); revision != p.revision {
		sample = p.sample(model.PartConfig, found.reply, nil)
		sample.Config, p.revision = &settings, revision
	}
	return sample, found.reply.took, nil
}
