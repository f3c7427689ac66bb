package usage

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// maxQueues is the most queues in a level whose lengths are listed. The largest default level has 128.
const maxQueues = 4096

// measurement picks each of a server's numbers from the best part that has it.
type measurement struct {
	*server
	*configuration
	release                 model.Maybe[model.Version]
	limits                  map[string]model.Limits
	demand                  map[string]float64
	recent                  recentMetrics
	states                  []observed.LevelState
	levelsHeld, schemasHeld map[string]inflight
	// rowsCurrent is set if the rows came with the latest dump, and rowsComplete if they are also every request.
	rowsCurrent, rowsComplete bool
}

func (s *server) measure(c *configuration) Load {
	m := measurement{
		server: s, configuration: c, release: s.version(c.config),
		levelsHeld: map[string]inflight{}, schemasHeld: map[string]inflight{},
	}
	load := Load{Users: UsersUnknown, Process: noProcess()}
	if metrics := s.metrics.value; metrics != nil {
		load.Prometheus, load.MonitorIncidents, load.Process = metrics.Prometheus, metrics.Incidents, s.recent.process
		for _, count := range s.watches {
			load.Process.FewestWatches = min(cmp.Or(load.Process.FewestWatches, count.value), count.value)
		}
		if s.apfDisabled() {
			load.Inflight = metrics.Inflight
		} else {
			m.limits, m.demand, m.recent = metrics.Limits, metrics.Demand, s.recent
		}
	}
	if dump := s.dump.value; dump != nil {
		m.states = dump.Levels
	}
	if requests := s.requests.value; requests != nil {
		load.Requests, load.UntrustedRows, load.Users = requests.Rows, requests.Untrusted, UsersAll
		if load.PartialRows = requests.Partial; requests.WaitingOnly {
			load.Users = UsersWaiting
		}
		load.Window, load.WindowSeconds = s.window, model.Some(s.window.Seconds())
		m.rowsCurrent = s.dump.value.Requests != nil && !requests.Partial
		m.rowsComplete = m.rowsCurrent && !requests.WaitingOnly && requests.Untrusted == 0
	}
	for i := range load.Requests {
		r := &load.Requests[i]
		m.levelsHeld[r.Level], m.schemasHeld[r.Schema] = m.levelsHeld[r.Level].plus(inflightOf(r)), m.schemasHeld[r.Schema].plus(inflightOf(r))
	}
	load.Levels, load.Schemas = m.levels(), m.schemas(load.Requests)
	if m.rowsCurrent {
		countQueues(load.Levels, load.Requests, m.levelsHeld)
	}
	return load
}

func (m *measurement) levels() []Level {
	names := make([]string, 0, 32) // Most clusters need no more, so it stays off the heap.
	if m.config != nil {
		for _, level := range m.config.Levels {
			names = append(names, level.Name)
		}
	}
	for _, state := range m.states {
		// A dump can know of a level before the configuration does.
		if state.Draining || !m.dump.at.Before(m.configured) {
			names = append(names, state.Name)
		}
	}
	if m.dump.value == nil { // The series of deleted levels stay, so they alone prove nothing.
		for name, activity := range m.recent.levels {
			if m.config == nil || activity.Executing.Value+activity.Queued.Value > 0 && !m.metrics.at.Before(m.configured) {
				names = append(names, name)
			}
		}
		for name := range m.limits {
			if m.config == nil {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	levels := make([]Level, 0, len(names))
	for _, name := range names {
		levels = append(levels, m.level(name))
	}
	return levels
}

// state is empty for a level that the dump lacks.
func (m *measurement) state(name string) observed.LevelState {
	for i := len(m.states) - 1; i >= 0; i-- {
		if m.states[i].Name == name {
			return m.states[i]
		}
	}
	return observed.LevelState{}
}

func (m *measurement) level(name string) Level {
	state, limits, rows := m.state(name), m.limits[name], m.levelsHeld[name]
	level := Level{
		Name: name, Draining: state.Draining, Activity: m.recent.of(m.recent.levels, name),
		OldestWait: rows.oldestWait, queuedSeats: rows.queuedSeats, Clients: m.clientsOf(name),
		CanBorrow: when(limits.Upper.Known, limits.Upper.Value > limits.Nominal.Value),
	}
	level.Demand.Value, level.Demand.Known = m.demand[name]
	if m.config == nil && name == model.Exempt { // Every server has it, and its type cannot be changed.
		level.Type = model.TypeExempt
	}
	var seats model.Maybe[model.Seats]
	if m.config != nil && m.config.Level(name) != nil {
		configured := m.config.Level(name)
		level.Type, level.Queuing = configured.Type(), configured.Queuing()
		if m.config.Concurrency.Basis != model.BasisAssumed && m.concurrency.Basis != model.BasisAssumed && !m.apfDisabled() {
			seats = configured.Seats
		}
		if level.Type != model.TypeQueue {
			level.Queues = []int{}
		}
		level.CanBorrow = model.Some(configured.BorrowingLimitPercent() != model.Some(0))
	}
	if m.lacks(model.Borrowing) {
		level.CanBorrow = model.Some(false)
	}

	level.NominalSeats = limits.Nominal.Or(when(seats.Known, seats.Value.Nominal))
	if !level.IsExempt() {
		fixed := m.lacks(model.Borrowing) || !m.release.Known && !limits.Lower.Known && m.metrics.value.Has(observed.FamilyLimit)
		pinned := seats.Known && seats.Value.Lower == seats.Value.Upper
		level.SeatLimit = limits.Current.Or(when(fixed && limits.Nominal.Known || pinned, level.NominalSeats.Value))
	} else if !m.exemptCounted() {
		level.Executing, level.SeatsInUse = model.Maybe[int]{}, model.Maybe[int]{}
	}

	level.Executing, level.Queued = state.Executing.Or(level.Executing), state.Queued.Or(level.Queued)
	level.SeatsInUse = state.Seats.Or(level.SeatsInUse)
	m.settle(&level.Activity, rows)
	dispatched, rejected := m.counters.rates(name)
	level.DispatchedPerSecond = dispatched.Or(level.DispatchedPerSecond)
	if rejected.Known {
		level.RejectedPerSecond, level.RejectedByReason = rejected, apportion(rejected.Value, level.RejectedByReason)
	}
	return level
}

// apportion divides the dump's rate, which is fresher but has no reasons, as the metrics divide theirs.
func apportion(rate float64, reasons map[model.Reason]float64) map[model.Reason]float64 {
	scraped := sum(reasons)
	if reasons == nil || rate > 0 && scraped == 0 {
		return nil
	}
	parts := map[model.Reason]float64{}
	for reason, part := range reasons {
		if rate > 0 {
			parts[reason] = rate * part / scraped
		}
	}
	return parts
}

// settle prefers the rows where they tell all, so that levels, schemas and flows agree.
func (m *measurement) settle(a *Activity, rows inflight) {
	switch {
	case m.rowsComplete:
		a.Executing, a.SeatsInUse, a.Queued = model.Some(rows.executing), model.Some(rows.seats), model.Some(rows.queued)
	case a.Executing == model.Some(0) || m.lacks(model.WideRequests):
		a.SeatsInUse = a.Executing
	case m.rowsCurrent && a.Executing == model.Some(rows.executing):
		a.SeatsInUse = model.Some(rows.seats)
	case a.SeatsInUse.Known: // It may be older than the count of requests, each of which has a seat.
		a.SeatsInUse.Value = max(a.SeatsInUse.Value, a.Executing.Value)
	}
}

func (m *measurement) lacks(feature model.Feature) bool {
	return m.release.Known && !m.release.Value.Has(feature)
}

// exemptCounted reports whether the metrics have gauges for exempt requests.
func (m *measurement) exemptCounted() bool {
	return m.release.Known && m.release.Value.Has(model.ExemptHasSeats) || m.limits[model.Exempt].Nominal.Known
}

// IsExempt goes by the name where the configuration is unknown.
func (l *Level) IsExempt() bool {
	return l.Type == model.TypeExempt || l.Type == "" && l.Name == model.Exempt
}

func (m *measurement) schemas(rows []observed.InflightRequest) []Schema {
	schemas := []Schema{}
	if m.config != nil {
		schemas = slices.Grow(schemas, len(m.config.Schemas))
		for _, schema := range m.config.Schemas {
			schemas = append(schemas, m.schema(schema.Name, schema.LevelName()))
		}
		return schemas
	}
	levelOf := map[string]string{}
	if metrics := m.metrics.value; metrics != nil {
		for _, series := range metrics.Schemas {
			if levelOf[series.Schema] == "" || series.Executing+series.Queued > 0 {
				levelOf[series.Schema] = series.Level
			}
		}
	}
	for i := range rows {
		levelOf[rows[i].Schema] = rows[i].Level
	}
	for _, name := range slices.Sorted(maps.Keys(levelOf)) {
		schemas = append(schemas, m.schema(name, levelOf[name]))
	}
	return schemas
}

func (m *measurement) schema(name, level string) Schema {
	schema := Schema{Name: name, Level: level, Activity: m.recent.of(m.recent.schemas, name)}
	if level == model.Exempt && !m.exemptCounted() {
		schema.Executing, schema.SeatsInUse = model.Maybe[int]{}, model.Maybe[int]{}
	}
	if m.rowsCurrent && m.requests.value.Untrusted == 0 {
		schema.Queued = model.Some(m.schemasHeld[name].queued)
	}
	m.settle(&schema.Activity, m.schemasHeld[name])
	return schema
}

// emptyQueues is shared by the levels in which nothing waits.
var emptyQueues [maxQueues]int

func countQueues(levels []Level, rows []observed.InflightRequest, held map[string]inflight) {
	queues := make(map[string][]int, len(levels))
	for i := range levels {
		if level := &levels[i]; level.Type == model.TypeQueue && level.Queuing.Queues <= maxQueues {
			if level.Queues = emptyQueues[:max(level.Queuing.Queues, 0)]; held[level.Name].queued > 0 {
				level.Queues = slices.Clone(level.Queues)
				queues[level.Name] = level.Queues
			}
		}
	}
	for i := range rows {
		r := &rows[i]
		if lengths := queues[r.Level]; !r.Executing && r.Queue >= 0 && r.Queue < len(lengths) {
			lengths[r.Queue]++
		}
	}
}
