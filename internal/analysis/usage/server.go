package usage

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

const (
	// Each part is out of date after twice its slowest polling interval.
	dumpLife    = 20 * time.Second
	metricsLife = 2 * time.Minute
	// failedLife is how long a failed part's last data is shown beside parts that still come.
	failedLife = 30 * time.Second
	// slowPoll is how long one of our own polls takes before we suspect that it queued.
	slowPoll = time.Second
)

// server is what is kept of the samples from one address.
type server struct {
	name     string
	dump     reading[*observed.Dump]
	requests reading[*observed.Requests]
	metrics  reading[*observed.Metrics]
	updated  time.Time
	problems []observed.Problem

	dumpPoll, metricsPoll observed.Poll
	// waiting is set while the poll for the dumps is overdue.
	waiting bool

	counters dumpCounters
	scrapes  scrapes
	watches  window[int]
	window   Window
	// scraped is what the latest scrape says of the release.
	scraped model.Maybe[model.Version]
	// clients keeps what has been worked out from the window.
	clients map[string]*Clients
	// recent is what the scrapes within the window differ by.
	recent recentMetrics

	concurrency model.Concurrency
	load        Load
	history     timelines
}

func (s *server) observe(sample *observed.Sample) {
	at := sample.Time
	if dump := sample.Dump; dump != nil {
		if s.dump.value != nil && s.dump.value.Connection != dump.Connection {
			s.counters = nil
			s.scrapes.forgetUnidentified()
		}
		s.dump, s.counters = reading[*observed.Dump]{at, dump}, s.counters.with(at, dump.Levels)
		s.solve(observed.PartLevels, observed.PartRequests)
		if dump.Requests != nil {
			s.requests = reading[*observed.Requests]{at, dump.Requests}
			s.window, s.clients = s.window.with(frameOf(at, dump)), map[string]*Clients{}
		}
	}
	if sample.Metrics != nil {
		s.countWatches(at, sample.Metrics)
		s.metrics, s.recent = reading[*observed.Metrics]{at, sample.Metrics}, s.scrapes.add(at, sample.Metrics)
		version, err := model.ParseVersion(sample.Metrics.Version)
		s.scraped = when(err == nil, version)
		s.solve(observed.PartMetrics)
	}
	for _, problem := range sample.Problems {
		s.solve(problem.Part)
		s.problems = append(s.problems, problem)
	}
	s.notePoll(sample)
	if sample.Dump != nil || sample.Metrics != nil {
		s.updated = at
		s.dropOutdated()
	}
}

// countWatches starts again with another process, whose count says nothing of this one's.
func (s *server) countWatches(at time.Time, metrics *observed.Metrics) {
	if last := s.metrics.value; last != nil && last.StartTime != metrics.StartTime || !metrics.Watches.Known {
		s.watches = nil
	}
	if metrics.Watches.Known {
		s.watches = s.watches.with(at, metrics.Watches.Value, WatchSpan)
	}
}

func (s *server) clientsOf(level string) Clients {
	if s.window == nil {
		return Clients{}
	}
	if known := s.clients[level]; known != nil {
		return *known
	}
	clients := s.window.Clients(level)
	if len(clients.entries) > 0 { // An idle level costs less to work out than to keep.
		s.clients[level] = new(clients)
	}
	return clients
}

func (s *server) solve(parts ...observed.Part) {
	s.problems = slices.DeleteFunc(s.problems, func(p observed.Problem) bool { return slices.Contains(parts, p.Part) })
}

// cause is empty unless the part failed when last asked for.
func (s *server) cause(part observed.Part) observed.Cause {
	for _, problem := range s.problems {
		if problem.Part == part {
			return problem.Cause
		}
	}
	return ""
}

func (s *server) notePoll(sample *observed.Sample) {
	ofDumps := sample.Dump != nil || slices.ContainsFunc(sample.Problems, func(p observed.Problem) bool { return p.Part == observed.PartLevels })
	s.waiting = s.waiting && !ofDumps
	switch {
	case sample.Poll == nil:
	case sample.Poll.Waiting:
		s.waiting = true
	case !sample.Poll.Classified && len(sample.Problems) > 0: // A refusal can come before APF, or without its headers.
	case ofDumps:
		s.dumpPoll = *sample.Poll
	default:
		s.metricsPoll = *sample.Poll
	}
}

// dropOutdated forgets parts that others have left far behind, so that one
// lasting failure does not make every number stale for good.
func (s *server) dropOutdated() {
	if s.updated.Sub(s.dump.at) > failedLife {
		s.dump, s.counters = reading[*observed.Dump]{}, nil
	}
	if s.dump.value == nil || s.dump.at.Sub(s.requests.at) > failedLife {
		s.requests, s.window = reading[*observed.Requests]{}, nil
	}
	if age := s.updated.Sub(s.metrics.at); age > metricsLife || age > failedLife && s.cause(observed.PartMetrics) != "" {
		s.metrics, s.recent = reading[*observed.Metrics]{}, recentMetrics{}
	}
}

// depthsCameWith reports whether the sample is of the kind that the queue depths are taken from.
func (s *server) depthsCameWith(sample *observed.Sample) bool {
	return sample.Dump != nil || sample.Metrics != nil && s.dump.value == nil
}

// depthsExpire is when the queue depths stop being current. It is zero if they failed to come.
func (s *server) depthsExpire() time.Time {
	switch {
	case s.dump.value != nil && s.cause(observed.PartLevels) == "":
		return s.dump.at.Add(dumpLife)
	case s.dump.value == nil && s.metrics.value != nil && s.cause(observed.PartMetrics) == "":
		return s.metrics.at.Add(metricsLife)
	}
	return time.Time{}
}

// staleness reports whether any number shown is out of date, and the failure behind that, if one is known.
func (s *server) staleness(now time.Time) (stale bool, why []observed.Problem) {
	for _, problem := range s.problems {
		if part := problem.Part; part == observed.PartLevels && s.dump.value != nil ||
			part == observed.PartRequests && s.requests.value != nil || part == observed.PartMetrics && s.metrics.value != nil {
			why = append(why, problem)
		}
	}
	return !s.updated.IsZero() && (len(why) > 0 || now.After(s.depthsExpire())), why
}

func (s *server) apfDisabled() bool {
	// A server without APF still has /metrics, so an address that serves neither is wrong or filtered.
	return s.dump.value == nil && s.cause(observed.PartMetrics) != observed.NotServed &&
		observed.APFDisabled(s.metrics.value, s.cause(observed.PartLevels), s.dumpPoll.Classified || s.metricsPoll.Classified)
}

func (s *server) version(config *model.Config) model.Maybe[model.Version] {
	if s.metrics.value != nil && s.scraped.Known {
		return s.scraped
	}
	if config != nil {
		return model.Some(config.Version)
	}
	return model.Maybe[model.Version]{}
}

// digest works out the server's Load from what it has sent.
func (s *server) digest(c *configuration, now time.Time, hasNews bool) {
	s.concurrency = c.concurrencyOf(s)
	s.load = s.measure(c)
	s.boundWaits(now)
	s.history = s.history.update(s.load.Levels, now, s.depthsExpire(), hasNews, s.load.Users != UsersUnknown)
}

// boundWaits keeps the quantiles, which come from wide buckets, within the waits that the dumps have shown.
func (s *server) boundWaits(now time.Time) {
	if len(s.window) < 2 {
		return
	}
	unseen, longest := s.window.longestGap().Seconds(), map[string]float64{}
	for i := range s.load.Levels {
		level := &s.load.Levels[i]
		if longest[level.Name] = level.OldestWait.Seconds(); level.WaitP99.Value > 0 { // Waits of zero need no bound.
			longest[level.Name] = max(longest[level.Name], s.history[level.Name].peak(SeriesOldestWait, now.Add(-2*metricsWindow)))
		}
		level.Activity = level.seenWaiting(longest[level.Name], unseen)
		// The histogram has only waits that had ended by the last scrape, and may be from before the queue.
		const backlog, outdatedRatio = 10, 4
		if level.Queued.Value >= backlog && level.OldestWait >= time.Second && level.OldestWait.Seconds() > outdatedRatio*level.WaitP99.Value {
			level.WaitsUnread, level.WaitP50, level.WaitP99 = true, model.Maybe[float64]{}, model.Maybe[float64]{}
		}
	}
	for i := range s.load.Schemas {
		schema := &s.load.Schemas[i]
		schema.Activity = schema.seenWaiting(longest[schema.Level], unseen)
	}
}

// report is the server's Load as it stands at a time that other servers' samples may have moved on.
func (s *server) report(config *model.Config, now time.Time) Server {
	report := Server{
		Name: s.name, Version: s.version(config), Load: s.load, Polls: s.polls(config),
		Updated:     model.Maybe[time.Time]{Value: s.updated, Known: !s.updated.IsZero()},
		Problems:    append([]observed.Problem{}, s.problems...),
		Concurrency: s.concurrency, current: !now.After(s.depthsExpire()), expires: s.depthsExpire(),
		PollOverdue: s.waiting, APFDisabled: s.apfDisabled(), DepthsAt: cmp.Or(s.dump.at, s.metrics.at), Recent429s: s.recent.tooManyRequests,
	}
	parts := []observed.Part{observed.PartLevels, observed.PartRequests, observed.PartMetrics, observed.PartConfig}
	slices.SortFunc(report.Problems, func(a, b observed.Problem) int { return slices.Index(parts, a.Part) - slices.Index(parts, b.Part) })
	if metrics := s.metrics.value; metrics != nil && metrics.StartTime > 0 {
		report.Started = model.Some(time.UnixMilli(int64(metrics.StartTime * 1000)).UTC())
	}
	report.Stale, report.StaleFor = s.staleness(now)
	return report
}

// polls are those for the dumps, unless only the scrapes are throttled or come.
// The lists of the configuration may land elsewhere, and do not count.
func (s *server) polls(config *model.Config) model.Maybe[Polls] {
	ofDumps := s.cause(observed.PartLevels) == observed.Throttled || s.cause(observed.PartRequests) == observed.Throttled
	ofMetrics := s.cause(observed.PartMetrics) == observed.Throttled
	polls, poll := Polls{Throttled: ofDumps || ofMetrics}, s.dumpPoll
	if !ofDumps && s.metricsPoll.Classified && (ofMetrics || s.dump.value == nil) {
		poll = s.metricsPoll
	}
	if config != nil && poll.LevelUID != "" {
		if own := config.LevelByUID(poll.LevelUID); own != nil {
			polls.Level = own.Name
			polls.Throttled = polls.Throttled || poll.Took >= slowPoll && s.load.Level(own.Name).Queued.Value > 0 ||
				s.waiting && own.Type() == model.TypeQueue
		}
	}
	return model.Maybe[Polls]{Value: polls, Known: polls != Polls{}}
}
