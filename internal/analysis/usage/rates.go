package usage

import (
	"slices"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

const (
	// RateSpan is how far back a rate from the dumps goes.
	RateSpan      = 5 * time.Second
	metricsWindow = 30 * time.Second
	// Readings closer than shortestWindow would magnify one event, and those further than longestWindow are not recent.
	shortestWindow = 500 * time.Millisecond
	longestWindow  = 150 * time.Second
	// maxProcesses is how many servers behind one address keep their windows.
	maxProcesses = 5
)

type reading[T any] struct {
	at    time.Time
	value T
}

// window is readings of counters that can be compared, oldest first.
type window[T any] []reading[T]

// with adds a reading, and keeps just enough of the others to cover the span.
func (w window[T]) with(at time.Time, value T, span time.Duration) window[T] {
	return append(w, reading[T]{at, value}).trimmed(span)
}

func (w window[T]) trimmed(span time.Duration) window[T] {
	at, old := w[len(w)-1].at, 0
	for at.Sub(w[old].at) > longestWindow || old+1 < len(w) && at.Sub(w[old+1].at) >= span {
		old++
	}
	return slices.Delete(w, 0, old)
}

// ends are the first and last readings. They give no rate if seconds is zero.
func (w window[T]) ends() (first, last T, seconds float64) {
	if len(w) == 0 {
		return first, last, 0
	}
	if elapsed := w[len(w)-1].at.Sub(w[0].at); elapsed >= shortestWindow {
		seconds = elapsed.Seconds()
	}
	return w[0].value, w[len(w)-1].value, seconds
}

// dumpCounters are each level's readings on one connection.
type dumpCounters map[string]window[levelCounters]

type levelCounters struct{ dispatched, rejected int }

func (d dumpCounters) with(at time.Time, levels []observed.LevelState) dumpCounters {
	next := make(dumpCounters, len(levels))
	for _, level := range levels {
		if !level.Dispatched.Known || !level.Rejected.Known {
			continue
		}
		w, now := d[level.Name], levelCounters{level.Dispatched.Value, level.Rejected.Value}
		if _, last, _ := w.ends(); now.dispatched < last.dispatched || now.rejected < last.rejected {
			w = nil
		}
		next[level.Name] = w.with(at, now, RateSpan)
	}
	return next
}

func (d dumpCounters) rates(level string) (dispatched, rejected model.Maybe[float64]) {
	first, last, seconds := d[level].ends()
	if seconds == 0 {
		return dispatched, rejected
	}
	return model.Some(float64(last.dispatched-first.dispatched) / seconds), model.Some(float64(last.rejected-first.rejected) / seconds)
}

// scrapes has a window for each process that has answered lately, the latest last.
type scrapes []window[*observed.Metrics]

func (s *scrapes) take(startTime float64) (w window[*observed.Metrics]) {
	if i := slices.IndexFunc(*s, func(w window[*observed.Metrics]) bool { return w[0].value.StartTime == startTime }); i >= 0 {
		w = (*s)[i]
		*s = slices.Delete(*s, i, i+1)
	}
	return w
}

// forgetUnidentified drops scrapes that do not say which process they came from.
func (s *scrapes) forgetUnidentified() { s.take(0) }

func (s *scrapes) add(at time.Time, metrics *observed.Metrics) recentMetrics {
	w := s.take(metrics.StartTime)
	if _, last, _ := w.ends(); last != nil && (!slices.Equal(last.Missing, metrics.Missing) || wentBack(last, metrics)) {
		w = nil
	}
	w = w.with(at, metrics, metricsWindow)
	*s = append(slices.Delete(*s, 0, max(len(*s)+1-maxProcesses, 0)), w)
	recent := compare(w.ends())
	recent.process = processOf(w)
	return recent
}

type seriesKey struct{ level, schema string }

func seriesOf(metrics *observed.Metrics) map[seriesKey]observed.SchemaMetrics {
	series := make(map[seriesKey]observed.SchemaMetrics, len(metrics.Schemas))
	for _, s := range metrics.Schemas {
		series[seriesKey{s.Level, s.Schema}] = s
	}
	return series
}

func wentBack(earlier, later *observed.Metrics) bool {
	series := seriesOf(later)
	return slices.ContainsFunc(earlier.Schemas, func(before observed.SchemaMetrics) bool {
		after := series[seriesKey{before.Level, before.Schema}]
		return after.Dispatched < before.Dispatched || sum(after.Rejected) < sum(before.Rejected)
	})
}

// recentMetrics are the latest scrape, with what has happened since the start of its window.
type recentMetrics struct {
	// idle is the activity of a level or schema that has no series.
	idle            Activity
	levels, schemas map[string]Activity
	tooManyRequests Recent429s
	process         Process
}

func compare(first, last *observed.Metrics, seconds float64) recentMetrics {
	r := recentMetrics{levels: map[string]Activity{}, schemas: map[string]Activity{}}
	r.idle = activityOf(last, observed.SchemaMetrics{}, observed.SchemaMetrics{}, seconds)
	earlier, rejected := seriesOf(first), 0.0
	for _, series := range last.Schemas {
		before := earlier[seriesKey{series.Level, series.Schema}]
		activity := activityOf(last, before, series, seconds)
		r.levels[series.Level] = r.of(r.levels, series.Level).plus(activity)
		r.schemas[series.Schema] = r.of(r.schemas, series.Schema).plus(activity)
		rejected += sum(series.Rejected) - sum(before.Rejected)
	}
	if seconds > 0 {
		r.tooManyRequests = Recent429s{seconds, increase(first.TooManyRequests, last.TooManyRequests, 1), when(last.Has(observed.FamilyRejected), rejected)}
	}
	return r
}

func (r *recentMetrics) of(activities map[string]Activity, name string) Activity {
	if activity, ok := activities[name]; ok {
		return activity
	}
	return r.idle
}

func activityOf(metrics *observed.Metrics, before, after observed.SchemaMetrics, seconds float64) Activity {
	a := Activity{
		Executing:  when(metrics.Has(observed.FamilyExecuting), after.Executing),
		SeatsInUse: when(metrics.Has(observed.FamilySeats), after.Seats),
		Queued:     when(metrics.Has(observed.FamilyQueued), after.Queued),

		WaitsUnread: !metrics.Has(observed.FamilyWait),
		longestWait: defaultWaitLimit,
	}
	if metrics.Has(observed.FamilyRejected) {
		a.RejectedTotal = make(map[model.Reason]int, len(after.Rejected))
		for reason, count := range after.Rejected {
			a.RejectedTotal[reason] = int(count)
		}
	}
	if seconds == 0 {
		return a
	}
	a.DispatchedPerSecond = when(metrics.Has(observed.FamilyDispatched), (after.Dispatched-before.Dispatched)/seconds)
	if metrics.Has(observed.FamilyRejected) {
		a.RejectedByReason = increase(before.Rejected, after.Rejected, seconds)
		a.RejectedPerSecond = model.Some(sum(a.RejectedByReason))
	}
	execution := after.Execution.Since(before.Execution)
	a.timings = &timings{
		bounds:    metrics.WaitBounds,
		execution: observed.Total{Sum: execution.Sum / seconds, Count: execution.Count / seconds},
		earlier:   before.Execution,
	}
	if len(after.Wait) == len(metrics.WaitBounds)+1 && (before.Wait == nil || len(before.Wait) == len(after.Wait)) {
		// Subtracting before scaling keeps an unchanged count at exactly zero.
		a.timings.wait = observed.Buckets{}.Add(slices.Clone(after.Wait).Add(before.Wait, -1), 1/seconds)
	}
	return a.withTimes()
}

// increase is how much each counter rose, for each second. Those that did not are left out.
func increase[K comparable](before, after map[K]float64, seconds float64) map[K]float64 {
	rates := map[K]float64{}
	for key, count := range after {
		if count > before[key] {
			rates[key] = (count - before[key]) / seconds
		}
	}
	return rates
}

func sum[K comparable](counts map[K]float64) (total float64) {
	for _, count := range counts {
		total += count
	}
	return total
}

func when[T any](known bool, value T) model.Maybe[T] {
	if !known {
		return model.Maybe[T]{}
	}
	return model.Some(value)
}
