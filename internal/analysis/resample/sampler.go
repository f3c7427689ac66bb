package resample

import (
	"math"
	"slices"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/usage"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// Server is the name in every sample. A log does not tell one apiserver from another.
const Server = "log"

// Times are in seconds.
const (
	// Once dumps have been empty for quietAfter, one comes only every quietStep, which is within a dump's life.
	quietAfter = int64(usage.WindowSpan / time.Second)
	quietStep  = 15

	// A silence is a gap from shortestGap, if it is gapRatio times the usual one, and from longestCalm in any log.
	shortestGap = 120
	gapRatio    = 20
	longestCalm = 3600
	// usualOver is about how many of the latest silences make the usual one.
	usualOver = 30
)

// sampler makes samples of the seconds in which something was logged, and of the silence between them.
type sampler struct {
	emit func(observed.Sample)
	// settings go with the first sample.
	settings *observed.Settings
	// totals run from the start, and have every level so far.
	totals []tally
	counters

	// reached is the latest second taken, emitted the latest sample's, and busy that of the latest that showed anything.
	reached, emitted, busy int64
	silences               int
	usualSilence           float64
	gaps                   int
}

const never = math.MinInt64 / 2

func newSampler(settings *observed.Settings, emit func(observed.Sample)) sampler {
	s := sampler{emit: emit, settings: settings, reached: never, emitted: never, busy: never}
	if settings != nil {
		for _, level := range model.NewConfig(settings.Objects, settings.Version, settings.Concurrency).Levels {
			s.totalOf(level.Name)
		}
	}
	return s
}

func (s *sampler) totalOf(level string) int {
	i := slices.IndexFunc(s.totals, func(t tally) bool { return t.level == level })
	if i < 0 {
		i, s.totals = len(s.totals), append(s.totals, tally{level: level})
	}
	return i
}

func (s *sampler) advance(tick int64, at *second) {
	shows := len(at.rows) > 0 || at.unusual != nil || slices.ContainsFunc(at.tallies, func(t tally) bool { return t.rejected > 0 })
	if silence := tick - s.reached; s.isGap(silence) {
		s.finish()
		s.gaps++
		s.sample(tick-1, nil) // A rate needs a reading before it.
	} else {
		s.silences = min(s.silences+1, usualOver)
		s.usualSilence += (float64(silence) - s.usualSilence) / float64(s.silences)
		for s.due() < tick {
			s.sample(s.due(), nil)
		}
	}
	if shows {
		if s.busy = tick; s.emitted < tick-1 { // A dump stands for the time since the last.
			s.sample(tick-1, nil)
		}
	}
	for _, t := range at.tallies {
		i := s.totalOf(t.level)
		s.totals[i].dispatched += t.dispatched
		s.totals[i].rejected += t.rejected
	}
	s.count(tick, at)
	if s.reached = tick; s.due() <= tick {
		s.sample(tick, at.rows)
	}
}

func (s *sampler) isGap(silence int64) bool {
	return silence >= longestCalm || s.silences > 0 && silence >= shortestGap && float64(silence) >= gapRatio*s.usualSilence
}

func (s *sampler) due() int64 {
	if s.emitted-s.busy < quietAfter {
		return s.emitted + 1
	}
	return s.emitted + quietStep
}

// finish makes the samples reach as far as the log does.
func (s *sampler) finish() {
	if s.emitted < s.reached {
		s.sample(s.reached, nil)
	}
}

func (s *sampler) sample(tick int64, rows []row) {
	requests := make([]observed.InflightRequest, len(rows))
	for i, r := range rows {
		requests[i] = r.inflight()
		s.totalOf(requests[i].Level)
	}
	levels := make([]observed.LevelState, len(s.totals))
	for i, t := range s.totals {
		none := model.Some(0)
		levels[i] = observed.LevelState{Name: t.level, Queued: none, Executing: none, Seats: none, Dispatched: model.Some(t.dispatched), Rejected: model.Some(t.rejected)}
	}
	for i := range requests {
		if r, level := &requests[i], &levels[s.totalOf(requests[i].Level)]; r.Executing {
			level.Executing.Value++
			level.Seats.Value += r.Seats
		} else {
			level.Queued.Value++
		}
	}
	s.emit(observed.Sample{
		Time: time.Unix(tick, 0).UTC(), Server: Server, Config: s.settings, Metrics: s.metrics(tick),
		Dump: &observed.Dump{Connection: s.gaps, Levels: levels, Requests: &observed.Requests{Rows: requests}},
	})
	s.settings, s.emitted = nil, tick
}

func (r row) inflight() observed.InflightRequest {
	return observed.InflightRequest{
		Level: r.schema.LevelName(), Schema: r.schema.Name, Queue: -1, Distinguisher: r.schema.Distinguisher(r.user, r.namespace),
		Executing: r.executing, Seats: int(r.seats), Age: time.Duration(r.micros) * time.Microsecond, User: r.user, Namespace: r.namespace,
		Verb: r.kind.Verb, Path: r.kind.Path, APIGroup: r.kind.APIGroup, Resource: r.kind.Resource, Subresource: r.kind.Subresource,
	}
}
