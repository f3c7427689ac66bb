package prometheus

import (
	"cmp"
	"context"
	"slices"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	prom "github.com/prometheus/common/model"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

const (
	// historySteps bounds the points of each series in one answer.
	historySteps    = 60
	longestInterval = time.Minute
	// scrapeTime is Prometheus's default timeout. A scrape is stamped when it starts, and seen when it ends.
	scrapeTime = 10 * time.Second
	// ingestionTime allows for remote write, and for VictoriaMetrics, which hides its newest 30 s.
	ingestionTime = 30 * time.Second
	// replacedAfter is how long a server that is no longer a target is missed, before it is taken to be replaced.
	replacedAfter = 5 * time.Minute

	fastestPoll, slowestPoll, slowestRetry = time.Second, 10 * time.Second, time.Minute
)

// Source reads one cluster's apiservers. It is an observed.Source, for one goroutine at a time.
type Source struct {
	// Notify is given warnings about the metrics, each once. It must be set.
	Notify func(note string)

	client    *client
	selector  Selector
	targetSet targetSet
	cluster   *cluster
	coverage  coverage
	// emitted is the time of each server's latest sample, and failing whether a problem has come since.
	emitted map[string]time.Time
	failing map[string]bool
	noted   map[string]bool
	// partial is set while the latest metrics may lack series.
	partial bool
	// topology is the last that was emitted.
	topology observed.Topology
}

// New checks the options. It sends nothing yet.
func New(o Options) (*Source, error) {
	c, err := newClient(o)
	return &Source{
		client: c, selector: o.Selector, targetSet: targetSet{targets: map[prom.Fingerprint]*target{}},
		coverage: coverage{}, emitted: map[string]time.Time{}, failing: map[string]bool{}, noted: map[string]bool{},
	}, err
}

// Address is the URL without its credentials.
func (s *Source) Address() string { return s.client.address }

// History gives the samples of a span, oldest first and at least one, in four queries. A zero end is the present.
func (s *Source) History(ctx context.Context, span time.Duration, end time.Time) ([]observed.Sample, error) {
	current, err := s.client.instant(ctx, targetsQuery(s.selector), end)
	if err != nil {
		return nil, err
	}
	now := evaluatedAt(current, end)
	period := v1.Range{Start: now.Add(-span), End: now, Step: stepFor(span)}
	past, err := s.client.over(ctx, targetsQuery(s.selector), period)
	if err != nil {
		return nil, err
	}
	s.targetSet.add(past, false)
	s.targetSet.add(current, true)
	if len(s.targetSet.targets) == 0 {
		return nil, s.errNoSeries(period, !end.IsZero())
	}
	if s.cluster, err = s.targetSet.cluster(); err != nil {
		return nil, err
	}
	if past, err = s.client.over(ctx, s.metricsQuery(), s.cluster.narrow(period)); err != nil {
		return nil, err
	}
	if current, err = s.client.instant(ctx, s.metricsQuery(), now); err != nil {
		return nil, err
	}
	samples := s.samples(past, current, now)
	if len(latestOf(samples)) == 0 {
		return nil, s.errNoSeries(period, !end.IsZero())
	}
	return samples, nil
}

func (s *Source) metricsQuery() string {
	return union(metricsQuery(s.selector.and(s.cluster.selector...), s.cluster, s.targetSet.native), incidentsQuery(s.selector))
}

func stepFor(span time.Duration) time.Duration {
	return max((span+historySteps*time.Second-1)/historySteps, time.Second).Truncate(time.Second)
}

// narrow leaves out the time before the first scrape, and steps that would only read a scrape again.
func (c *cluster) narrow(period v1.Range) v1.Range {
	first := slices.MinFunc(c.servers, func(a, b *target) int { return a.first.Compare(b.first) }).first
	span := min(period.End.Sub(period.Start), max(period.End.Sub(first), 0)+period.Step)
	step := stepFor(span)
	if !slices.ContainsFunc(c.servers, func(t *target) bool { return t.interval == 0 }) {
		step = max(step, min(c.interval()/2, longestInterval/2).Truncate(time.Second))
	}
	return v1.Range{Start: period.End.Add(-span), End: period.End, Step: step}
}

// interval is that of the server that is scraped most often.
func (c *cluster) interval() time.Duration {
	return slices.MinFunc(c.servers, func(a, b *target) int { return cmp.Compare(a.period(), b.period()) }).period()
}

// evaluatedAt goes by Prometheus's clock where it can, since ours may differ.
func evaluatedAt(answer prom.Matrix, asked time.Time) time.Time {
	switch {
	case !asked.IsZero():
		return asked
	case len(answer) > 0 && len(answer[0].Values) > 0:
		return answer[0].Values[0].Timestamp.Time()
	}
	return time.Now()
}

// Run follows on from History until the context ends. It outlives any failure of Prometheus.
func (s *Source) Run(ctx context.Context, emit func(observed.Sample)) error {
	for wait := fastestPoll; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
		}
		started := time.Now()
		samples, err := s.poll(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil:
			samples, wait = s.failAll(err), min(2*wait, slowestRetry)
		default: // A slow Prometheus is left idle four fifths of the time.
			wait = max(min(s.cluster.interval()/2, slowestPoll), fastestPoll, 4*time.Since(started))
		}
		for _, sample := range samples {
			emit(sample)
		}
	}
}

// poll makes one small query, and a second if that shows a new scrape.
func (s *Source) poll(ctx context.Context) ([]observed.Sample, error) {
	answer, err := s.client.instant(ctx, targetsQuery(s.selector), time.Time{})
	if err != nil {
		return nil, err
	}
	now := evaluatedAt(answer, time.Time{})
	s.targetSet.add(answer, true)
	s.targetSet.forgetReplaced()
	chosen, err := s.targetSet.cluster()
	if err != nil {
		return nil, err
	}
	s.cluster = chosen
	if !slices.ContainsFunc(s.cluster.servers, func(t *target) bool { return s.hasNewScrape(t, now) }) {
		unchanged := evaluation{now, map[*target]*scrape{}}
		for _, t := range s.cluster.servers {
			if t.present {
				unchanged.scrapes[t] = &scrape{at: t.last}
			}
		}
		s.partial = s.partial || s.client.partial != ""
		s.notifyWarnings(nil)
		return s.availability(unchanged), nil
	}
	if answer, err = s.client.instant(ctx, s.metricsQuery(), now); err != nil {
		return nil, err
	}
	return s.samples(nil, answer, now), nil
}

func (s *Source) hasNewScrape(t *target, now time.Time) bool {
	return t.present && (t.last.After(s.emitted[t.server]) || s.failing[t.server] && !t.overdue(now.Add(-ingestionTime)))
}
