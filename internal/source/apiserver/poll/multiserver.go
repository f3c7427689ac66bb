package poll

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
	"github.com/kubectlapf/kubectl-apf/internal/source/apiserver"
)

// member is one apiserver of a fleet, through all of its restarts.
type member struct {
	name    string
	process process
	// conn is nil, or closed, while the server is out of reach.
	conn   *apiserver.PinnedConn
	lostAt time.Time
	// duplicateOf is the member that reaches the same process, and is polled in its place.
	duplicateOf *member
	// reported is set once it has given a sample, if only of a failure.
	reported bool
}

func (m *member) live() bool { return m.conn != nil && !m.conn.Closed() }

func (m *member) failure(err error) observed.Sample {
	return failure(m.name, err, observed.PartLevels, observed.PartMetrics)
}

// multiServerPoller is one run of a Fleet.
type multiServerPoller struct {
	*Fleet
	first Start
	// once is set if the samples are for just this report.
	once   bool
	report Once
	// version is the last that any server's metrics gave.
	version atomic.Pointer[model.Version]

	relister *relister

	work sync.WaitGroup
	fail context.CancelCauseFunc
	// slisUnreliable is set once a scrape has given another start time than /metrics/slis did.
	slisUnreliable atomic.Bool
	// scrapesCome is set once polling has brought any metrics.
	scrapesCome atomic.Bool

	// mu guards the members, and keeps emit to one goroutine at a time.
	mu       sync.Mutex
	emit     func(observed.Sample)
	members  []*member
	expected model.Maybe[int]
	counted  time.Time
	// listed is set once a configuration has been emitted, and toldUnlisted once its absence has.
	listed, toldUnlisted bool
}

// Run implements observed.Source. It outlives any failure of a server, but not a load balancer that would mix them.
func (mp *multiServerPoller) Run(parent context.Context, emit func(observed.Sample)) error {
	ctx, fail := context.WithCancelCause(parent)
	defer fail(nil)
	mp.emit, mp.fail = emit, fail
	for _, address := range mp.named {
		mp.members = append(mp.members, &member{name: address.Host + address.Path})
	}
	first := mp.first.sample()
	first.Topology = mp.topology()
	emit(first)
	if mp.once { // A server that is still being identified has no limit of its own.
		limit := max(time.Until(mp.report.Began.Add(onceLimit)), leastTime) + windDown
		defer time.AfterFunc(limit, func() { fail(errOutOfTime) }).Stop()
	}

	for i, m := range slices.Clone(mp.members) {
		mp.work.Go(func() { mp.pollNamed(ctx, m, mp.named[i]) })
	}
	if len(mp.named) == 0 {
		mp.work.Go(func() {
			(&search{multiServerPoller: mp, probing: make(chan struct{}, maxProbing), lost: make(trigger, 1)}).run(ctx)
		})
	}
	if !mp.once {
		mp.work.Go(func() { mp.first.policy().run(ctx, mp.relister.soon, mp.configPoll(), mp.emitConfig) })
	}
	mp.work.Wait()

	cause := context.Cause(ctx)
	switch {
	case parent.Err() != nil && mp.once:
		return parent.Err()
	case parent.Err() != nil:
		return nil
	case cause != errGraceExpired && cause != errOutOfTime: //nolint:errorlint // They are never wrapped.
		return cause
	case len(mp.members) == 0:
		emit(failure(mp.address, cause, observed.PartLevels, observed.PartMetrics))
	}
	for _, m := range mp.members {
		if !m.reported && m.duplicateOf == nil {
			mp.send(m, m.failure(cause))
		}
	}
	return nil
}

// windDown lets the servers whose time is up say so themselves.
const windDown = 150 * time.Millisecond

var errGraceExpired = &apiserver.Error{
	Cause: observed.Unreachable, What: fmt.Sprintf("no answer within %s of the other servers'", apiserver.GracePeriod),
	Next: "It may be full, with this poll in a queue. The screen, or --duration, waits longer",
}

// topology needs the lock.
func (mp *multiServerPoller) topology() *observed.Topology {
	s := &observed.Topology{Scope: observed.ScopeNamed, Expected: mp.expected, Duplicates: map[string]string{}}
	if len(mp.named) == 0 {
		s.Scope = observed.ScopeFound
	}
	for _, m := range mp.members {
		if m.duplicateOf == nil {
			s.Servers = append(s.Servers, m.name)
		} else {
			s.Duplicates[m.name] = m.duplicateOf.name
		}
	}
	return s
}

// emitTopology needs the lock.
func (mp *multiServerPoller) emitTopology() {
	mp.emit(observed.Sample{Time: time.Now(), Topology: mp.topology()})
}

func (mp *multiServerPoller) send(m *member, sample observed.Sample) {
	mp.mu.Lock()
	defer mp.mu.Unlock()
	if m.reported = true; m.duplicateOf == nil {
		mp.emit(sample)
	}
}

// emitConfig takes the outcome of a list. For one report, the first configuration to come is enough.
func (mp *multiServerPoller) emitConfig(sample observed.Sample) {
	mp.mu.Lock()
	defer mp.mu.Unlock()
	if mp.once && mp.listed {
		return
	}
	if sample.Config != nil {
		mp.listed, sample.Server = true, "" // The configuration is the cluster's, whoever gave it.
	}
	mp.emit(sample)
}

// tellUnlisted says, beside the first server to be polled, why there is no configuration. It reports whether there is still none.
func (mp *multiServerPoller) tellUnlisted(m *member) bool {
	mp.mu.Lock()
	defer mp.mu.Unlock()
	if !mp.listed && !mp.toldUnlisted {
		mp.toldUnlisted = true
		mp.emit(failure(m.name, mp.first.Unlisted, observed.PartConfig))
	}
	return !mp.listed
}

// liveMember needs the lock. It is nil if none fits.
func (mp *multiServerPoller) liveMember(fits func(*member) bool) *member {
	if i := slices.IndexFunc(mp.members, func(m *member) bool { return m.live() && fits(m) }); i >= 0 {
		return mp.members[i]
	}
	return nil
}

// poll samples a member until its connection is closed, and reports whether it should then be reached again.
func (mp *multiServerPoller) poll(ctx context.Context, m *member, conn *apiserver.PinnedConn, p process) (again bool) {
	defer conn.Close()
	stats := newStatsPoller(conn.Client, m.name, mp.first.Version, mp.relister, func(metrics *observed.Metrics, _ apiserver.Response) {
		mp.scrapesCome.Store(true)
		if version, err := model.ParseVersion(metrics.Version); err == nil {
			mp.version.Store(&version)
		}
		if metrics.StartTime != 0 && metrics.StartTime != p.started {
			if p.started != 0 && !p.scraped {
				mp.slisUnreliable.Store(true)
			}
			conn.Close()
		}
	})
	var dumps, scrapes atomic.Int32
	emit := func(sample observed.Sample) {
		if sample.Dump != nil {
			sample.Dump.Connection = conn.ID
			dumps.Add(1)
		}
		if sample.Metrics != nil && !conn.Closed() {
			scrapes.Add(1)
		}
		switch {
		case conn.Closed(): // A lost connection is no news until it cannot be made again.
		case sample.Config != nil || len(sample.Problems) > 0 && sample.Problems[0].Part == observed.PartConfig:
			mp.emitConfig(sample)
		default:
			mp.send(m, sample)
		}
	}
	unlisted := mp.tellUnlisted(m)
	if !mp.once {
		mp.work.Go(func() { mp.countServers(conn.Context, conn.Client, configPolicy.interval) })
		stats.run(conn.Context, emit)
		return ctx.Err() == nil
	}
	var list pollFunc
	if unlisted { // There is no time to try the servers in turn.
		list = func(ctx context.Context) result {
			return newConfigPoller(mp.first, &mp.version).poll(ctx, conn.Client, m.name, emit)
		}
	}
	stats.once(conn.Context, mp.report, emit, func(ctx context.Context) { mp.countServers(ctx, conn.Client, configPolicy.interval) }, list)
	// A closer look makes a GOAWAY likely. After two rounds that is no reason to start again, or to call the server lost.
	lost := conn.Closed() && min(dumps.Load(), scrapes.Load()) < 2
	if !lost { // A silent server must not hold up a report on this one.
		time.AfterFunc(apiserver.GracePeriod, func() { mp.fail(errGraceExpired) })
		time.AfterFunc(max(time.Until(mp.report.Began.Add(troubleLimit)), 0)+windDown, func() {
			if mp.report.Troubled() {
				mp.fail(errOutOfTime)
			}
		})
	}
	return lost && ctx.Err() == nil
}

// countServers asks how many servers there should be, unless the last count is younger than maxAge.
func (mp *multiServerPoller) countServers(ctx context.Context, client *apiserver.Client, maxAge time.Duration) {
	mp.mu.Lock()
	due := time.Since(mp.counted) >= maxAge
	if due {
		mp.counted = time.Now()
	}
	mp.mu.Unlock()
	if !due {
		return
	}
	expected := client.ExpectedServers(ctx, mp.first.Schemas)
	mp.mu.Lock()
	defer mp.mu.Unlock()
	if expected.Known && expected != mp.expected {
		mp.expected = expected
		mp.emitTopology()
	}
}

// configPoll reads the configuration from one member, and moves to another only when that one fails.
func (mp *multiServerPoller) configPoll() pollFunc {
	var (
		config = newConfigPoller(mp.first, &mp.version)
		from   *member
		failed bool
	)
	return func(ctx context.Context) result {
		mp.mu.Lock()
		from = cmp.Or(
			mp.liveMember(func(m *member) bool { return (m == from) != failed }),
			mp.liveMember(func(*member) bool { return true }))
		if from == nil {
			defer mp.mu.Unlock()
			if !mp.listed { // The first server is about to be reached.
				return result{delay: apiserver.FallbackDelay}
			}
			return result{}
		}
		conn := from.conn
		mp.mu.Unlock()
		mp.countServers(ctx, conn.Client, recountAfter)
		r := config.follow(ctx, mp.relister, conn.Client, from.name, mp.emitConfig)
		if failed = r.err != nil; failed && conn.Closed() {
			r.sample = observed.Sample{}
		}
		return r
	}
}
