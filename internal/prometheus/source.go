package prometheus

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	prom "github.com/prometheus/common/model"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/words"
)

const (
	// historySteps bounds the points of each series in one answer.
	historySteps    = 60
	longestInterval = time.Minute
	// scrapeTime is Prometheus's default timeout. A scrape is stamped when it starts, and seen when it ends.
	scrapeTime = 10 * time.Second
	// ingestionTime allows for remote write, and for VictoriaMetrics, which hides its newest 30 s.
	ingestionTime = 30 * time.Second

	fastestPoll, slowestPoll, slowestRetry = time.Second, 10 * time.Second, time.Minute
)

// Source reads one cluster's apiservers. It is a model.Source, for one goroutine at a time.
type Source struct {
	// Notify is told of doubts about the figures, each once. It must be set.
	Notify func(note string)

	client   *client
	selector Selector
	survey   survey
	fleet    *fleet
	coverage coverage
	// emitted is the time of each server's latest sample, and failing whether a problem has come since.
	emitted map[string]time.Time
	failing map[string]bool
	noted   map[string]bool
}

// New checks the options. It sends nothing yet.
func New(o Options) (*Source, error) {
	c, err := newClient(o)
	return &Source{
		client: c, selector: o.Selector, survey: survey{targets: map[prom.Fingerprint]*target{}},
		coverage: coverage{}, emitted: map[string]time.Time{}, failing: map[string]bool{}, noted: map[string]bool{},
	}, err
}

// Address is the URL without its credentials.
func (s *Source) Address() string { return s.client.address }

// History gives the samples of a span, oldest first and at least one, in four queries. A zero end is the present.
func (s *Source) History(ctx context.Context, span time.Duration, end time.Time) ([]model.Sample, error) {
	current, err := s.client.instant(ctx, surveyQuery(s.selector), end)
	if err != nil {
		return nil, err
	}
	now := evaluatedAt(current, end)
	period := v1.Range{Start: now.Add(-span), End: now, Step: stepFor(span)}
	past, err := s.client.over(ctx, surveyQuery(s.selector), period)
	if err != nil {
		return nil, err
	}
	s.survey.add(past, false)
	s.survey.add(current, true)
	if len(s.survey.targets) == 0 {
		return nil, s.errNoSeries(period)
	}
	if s.fleet, err = s.survey.fleet(); err != nil {
		return nil, err
	}
	if past, err = s.client.over(ctx, s.figuresQuery(), s.fleet.narrow(period)); err != nil {
		return nil, err
	}
	if current, err = s.client.instant(ctx, s.figuresQuery(), now); err != nil {
		return nil, err
	}
	samples := s.samples(past, current, now)
	if len(latestOf(samples)) == 0 {
		return nil, s.errNoSeries(period)
	}
	return samples, nil
}

func (s *Source) figuresQuery() string {
	return figuresQuery(s.fleet.selector(s.selector), s.fleet.identity)
}

func stepFor(span time.Duration) time.Duration {
	return max((span+historySteps*time.Second-1)/historySteps, time.Second).Truncate(time.Second)
}

// narrow leaves out the time before the first scrape, and steps that would only read a scrape again.
func (f *fleet) narrow(period v1.Range) v1.Range {
	first := slices.MinFunc(f.servers, func(a, b *target) int { return a.first.Compare(b.first) }).first
	span := min(period.End.Sub(period.Start), max(period.End.Sub(first), 0)+period.Step)
	step := stepFor(span)
	if !slices.ContainsFunc(f.servers, func(t *target) bool { return t.interval == 0 }) {
		step = max(step, min(f.interval()/2, longestInterval/2).Truncate(time.Second))
	}
	return v1.Range{Start: period.End.Add(-span), End: period.End, Step: step}
}

// interval is that of the server that is scraped most often.
func (f *fleet) interval() time.Duration {
	return slices.MinFunc(f.servers, func(a, b *target) int { return cmp.Compare(a.period(), b.period()) }).period()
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
func (s *Source) Run(ctx context.Context, emit func(model.Sample)) error {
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
			wait = max(min(s.fleet.interval()/2, slowestPoll), fastestPoll, 4*time.Since(started))
		}
		for _, sample := range samples {
			emit(sample)
		}
	}
}

// poll makes one small query, and a second if that shows a new scrape.
func (s *Source) poll(ctx context.Context) ([]model.Sample, error) {
	answer, err := s.client.instant(ctx, surveyQuery(s.selector), time.Time{})
	if err != nil {
		return nil, err
	}
	now := evaluatedAt(answer, time.Time{})
	s.survey.add(answer, true)
	chosen, err := s.survey.fleet()
	if err != nil {
		return nil, err
	}
	s.fleet = chosen
	if !slices.ContainsFunc(s.fleet.servers, func(t *target) bool { return s.isNews(t, now) }) {
		unchanged := moment{now, map[*target]*scrape{}}
		for _, t := range s.fleet.servers {
			if t.present {
				unchanged.scrapes[t] = &scrape{at: t.last}
			}
		}
		s.noteDoubts(nil)
		return s.silences(unchanged), nil
	}
	if answer, err = s.client.instant(ctx, s.figuresQuery(), now); err != nil {
		return nil, err
	}
	return s.samples(nil, answer, now), nil
}

func (s *Source) isNews(t *target, now time.Time) bool {
	return t.present && (t.last.After(s.emitted[t.server]) || s.failing[t.server] && !t.overdue(now.Add(-ingestionTime)))
}

// samples has each scrape once, at its own time, so that rates do not depend on when or how often we ask.
func (s *Source) samples(past, current prom.Matrix, now time.Time) (samples []model.Sample) {
	var moments []moment
	earlier := s.fleet.moments(past)
	for _, at := range slices.Sorted(maps.Keys(earlier)) {
		if at.Time().Before(now) {
			moments = append(moments, moment{at.Time(), earlier[at]})
		}
	}
	last := moment{at: now}
	for _, last.scrapes = range s.fleet.moments(current) { // An instant has one time at most.
	}
	moments = append(moments, last)
	for _, m := range moments {
		for t, scrape := range m.scrapes {
			s.coverage.add(t, scrape)
		}
	}
	for _, m := range moments {
		samples = slices.Concat(samples, s.figures(m), s.silences(m))
	}
	slices.SortStableFunc(samples, func(a, b model.Sample) int { return a.Time.Compare(b.Time) })
	s.noteDoubts(samples)
	return samples
}

func (s *Source) figures(m moment) (samples []model.Sample) {
	for _, t := range s.fleet.servers {
		scrape, before := m.scrapes[t], s.emitted[t.server]
		if scrape == nil || scrape.at.IsZero() {
			continue
		}
		// After a failure of Prometheus itself, the same scrape again is what says that it is over.
		recovered := s.failing[t.server] && scrape.at.Equal(before) && !m.silent(t)
		if !scrape.at.After(before) && !recovered {
			continue
		}
		metrics := scrape.metrics()
		metrics.Missing, metrics.Prometheus = append(metrics.Missing, s.coverage.missing(t, metrics)...), s.client.address
		samples = append(samples, model.Sample{Time: scrape.at, Server: t.server, Metrics: metrics})
		s.emitted[t.server], s.failing[t.server] = scrape.at, false
	}
	return samples
}

// overdue reports whether the target had missed two scrapes by a time.
func (t *target) overdue(by time.Time) bool { return t.missedTwo(t.last, by) }

func (t *target) missedTwo(last, by time.Time) bool { return by.Sub(last) > 2*t.period()+scrapeTime }

// silent reports whether a server's series have ended, or merely linger, as they do for
// five minutes where Prometheus could not mark their end.
func (m moment) silent(t *target) bool {
	if m.scrapes[t] == nil {
		return true
	}
	ingested := m.at.Add(-ingestionTime)
	for _, other := range m.scrapes {
		if other.at.After(ingested) {
			ingested = other.at
		}
	}
	return t.missedTwo(m.scrapes[t].at, ingested)
}

func (s *Source) silences(m moment) (samples []model.Sample) {
	const next = "It may be down, or too busy to answer; see Prometheus's targets page"
	fail := func(server, what string) {
		if !s.failing[server] {
			samples = append(samples, s.fail(server, m.at, &failure{model.Unreachable, what, next}))
		}
	}
	for _, t := range s.fleet.servers {
		if last, seen := s.emitted[t.server]; seen && m.silent(t) {
			fail(t.server, fmt.Sprintf("Prometheus has no scrape of %s after about %s", t.server, last.Format(time.TimeOnly)))
		}
	}
	for _, server := range s.fleet.unscraped {
		fail(server, "Prometheus fails to scrape "+server)
	}
	return samples
}

func (s *Source) fail(server string, at time.Time, err error) model.Sample {
	s.failing[server] = true
	return model.Sample{Time: at, Server: server, Problems: []model.Problem{problemOf(err)}}
}

func (s *Source) failAll(err error) (samples []model.Sample) {
	for _, t := range s.fleet.servers {
		if t.present { // The others keep their own cause.
			samples = append(samples, s.fail(t.server, time.Now(), err))
		}
	}
	return samples
}

func (s *Source) noteDoubts(samples []model.Sample) {
	var notes, absent []string
	if s.client.partial != "" {
		notes = append(notes, "Prometheus gave a partial answer, so servers may be missing: "+s.client.partial)
		s.client.partial = ""
	}
	for _, metrics := range latestOf(samples) {
		for _, family := range metrics.Missing {
			absent = append(absent, seriesOf[family])
		}
	}
	if absent = distinct(absent); len(absent) > 0 {
		notes = append(notes, fmt.Sprintf("Prometheus has no %s, so those figures are unknown: "+
			"the scrape configuration drops the series, or the servers have yet to export them", words.List(absent, len(absent))))
	}
	for _, note := range append(notes, s.fleet.notes...) {
		if !s.noted[note] {
			s.noted[note] = true
			s.Notify(note)
		}
	}
}

func latestOf(samples []model.Sample) map[string]*model.Metrics {
	latest := map[string]*model.Metrics{}
	for _, sample := range samples {
		if sample.Metrics != nil {
			latest[sample.Server] = sample.Metrics
		}
	}
	return latest
}

func (s *Source) errNoSeries(period v1.Range) error {
	what := "Prometheus at " + s.client.address + " has no apiserver_flowcontrol_* series"
	next := "Check that it scrapes kube-apiserver, that its metric_relabel_configs do not drop them, and that its retention covers that time"
	if len(s.selector) > 0 {
		what, next = what+" that match "+s.selector.String(), "Leave out --selector to see what there is. "+next
	}
	what += fmt.Sprintf(" in the %s up to %s", words.Seconds(period.End.Sub(period.Start).Seconds()), period.End.Format(time.RFC3339))
	if s.client.partial != "" {
		next = "Its answer was partial: " + s.client.partial
	} else if len(s.survey.down) > 0 {
		next = fmt.Sprintf("Its scrapes of %q fail: see its targets page", s.survey.down[0][prom.InstanceLabel])
	}
	return &failure{model.NotServed, what, next}
}
