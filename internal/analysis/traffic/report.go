package traffic

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/replay"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// requestKindsKept is how many kinds of request are reported, of the costliest.
const requestKindsKept = 100

// Report is what a log's requests come to. Its lists have the heaviest first.
type Report struct {
	Counts
	// Bypassed, Refused and FilteredOut are not among Requests.
	Bypassed    int `json:"bypassed"`
	Refused     int `json:"refused"`
	FilteredOut int `json:"filteredOut"`
	// Other429s came from something other than APF.
	Other429s int `json:"other429s"`
	// Unanswered are those Requests of which the log has only the arrival.
	Unanswered     int `json:"unanswered"`
	RepeatedEvents int `json:"repeatedEvents"`
	// WithoutGroups are those Requests whose groups the log lacks, so that their user's name implied them.
	WithoutGroups int `json:"withoutGroups"`
	// CountedTwice estimates the requests that came again after they were forgotten.
	CountedTwice int `json:"countedTwiceEstimate"`
	// Approximate is true if counts by user are lower bounds, since there were too many to keep.
	Approximate bool `json:"usersApproximate"`

	// Period is that of the requests that the filter kept, and LogPeriod that of all.
	Period    *Period `json:"period"`
	LogPeriod *Period `json:"logPeriod"`

	// SeatSeconds is the cost of all requests. Basis is that of most of it, and Bases has each, the largest first.
	SeatSeconds model.Maybe[float64] `json:"seatSeconds"`
	Basis       replay.Basis         `json:"seatSecondsBasis"`
	Bases       []BasisShare         `json:"seatSecondsBases"`
	// LowerBound is set if seats were unknown, for want of object counts.
	LowerBound bool       `json:"seatSecondsLowerBound"`
	Rejections Rejections `json:"rejections"`

	Levels    []Level  `json:"levels"`
	Schemas   []Schema `json:"flowSchemas"`
	Unmatched []string `json:"unmatchedFlowSchemas"`
	Users     []Client `json:"users"`
	// Groups are empty if By is ByUser.
	By     Grouping `json:"by"`
	Groups []Client `json:"groups"`
	Kinds  []Kind   `json:"requestKinds"`
	// Minutes are those with a request, in order of time.
	Minutes []Minute `json:"minutes"`
	Moves   []Move   `json:"moves"`
}

// Period runs from the arrival of one request to that of another.
type Period = replay.Period

// Share is the requests of something with a name.
type Share struct {
	Name string `json:"name"`
	Counts
}

func (s Share) rank() rank  { return rank{Share: s} }
func (l Level) rank() rank  { return rank{l.Share, l.SeatSeconds.Value} }
func (s Schema) rank() rank { return rank{s.Share, s.SeatSeconds.Value} }

// Level is the requests of a priority level.
type Level struct {
	Share
	Cost
	QueueWait *Wait `json:"queueWait"`
}

// Schema is the requests of a FlowSchema.
type Schema struct {
	Share
	Cost
	PriorityLevel string `json:"priorityLevel"`
	QueueWait     *Wait  `json:"queueWait"`
}

// Wait covers the requests whose queue wait was logged. The server logs it only for slow ones.
type Wait struct {
	Requests    int     `json:"requests"`
	MeanSeconds float64 `json:"meanSeconds"`
	MaxSeconds  float64 `json:"maxSeconds"`
}

// Minute is the requests that arrived in one minute.
type Minute struct {
	Start time.Time `json:"start"`
	Counts
}

// Move is the requests that a change sends to another schema or level.
type Move struct {
	From      string `json:"from"`
	To        string `json:"to"`
	FromLevel string `json:"fromPriorityLevel"`
	ToLevel   string `json:"toPriorityLevel"`
	Counts
	Users []Share `json:"users"`
}

// Report ends the count.
func (t *Tally) Report(s *replay.Summary) *Report {
	r := &Report{
		Bypassed: s.Bypassed, Refused: s.Refused, FilteredOut: s.FilteredOut,
		Other429s: s.Other429s, Unanswered: s.Unanswered, RepeatedEvents: s.RepeatedEvents, CountedTwice: s.CountedTwice,
		Approximate:   t.users.lossy() || t.groups.lossy() || t.kinds.lossy || t.movers.lossy,
		WithoutGroups: s.WithoutGroups,
		Period:        s.Period, LogPeriod: s.LogPeriod,
		Minutes: []Minute{}, Unmatched: []string{},
		LowerBound: t.seatsUnknown, Rejections: t.rejections, By: ByUser, Groups: []Client{},
	}
	r.Users, r.Kinds, r.Moves = t.users.report(&t.reads), t.costliestKinds(), t.moves()
	// The server's own log names no user, and its programs tell more than one nameless client would.
	if t.regrouped || len(r.Users) == 1 && r.Users[0].Name == "" {
		r.By, r.Groups = t.groups.by, t.groups.report(&t.reads)
	}
	t.fillBases(r)
	t.fillConfiguration(r)
	for _, minute := range slices.Sorted(maps.Keys(t.minutes)) {
		r.Minutes = append(r.Minutes, Minute{time.Unix(minute, 0).UTC(), t.minutes[minute]})
	}
	return r
}

func (t *Tally) fillBases(r *Report) {
	r.Basis, r.Bases = replay.BasisNone, append([]BasisShare{}, t.bases...)
	slices.SortFunc(r.Bases, func(a, b BasisShare) int {
		return cmp.Or(cmp.Compare(b.SeatSeconds, a.SeatSeconds), cmp.Compare(a.Basis, b.Basis))
	})
	if len(r.Bases) > 0 {
		r.Basis = r.Bases[0].Basis
	}
}

// fillConfiguration goes by name, since the configuration may have changed during the log.
func (t *Tally) fillConfiguration(r *Report) {
	type placed struct{ schema, level string }
	var total amount
	bySchema, byLevel, matched := map[placed]routeRow{}, map[string]routeRow{}, map[string]bool{}
	for way, row := range t.routes {
		key := placed{way.to.Name, way.to.LevelName()}
		schema, level := bySchema[key], byLevel[key.level]
		schema.merge(row)
		level.merge(row)
		bySchema[key], byLevel[key.level], matched[key.schema] = schema, level, true
		total.add(row.amount)
	}
	r.Counts, r.SeatSeconds = total.Counts, total.knownSeatSeconds()

	var idle routeRow
	idle.timed = true
	for _, schema := range t.config.Schemas {
		if !matched[schema.Name] {
			bySchema[placed{schema.Name, schema.LevelName()}], r.Unmatched = idle, append(r.Unmatched, schema.Name)
		}
	}
	for _, level := range t.config.Levels {
		if _, used := byLevel[level.Name]; !used {
			byLevel[level.Name] = idle
		}
	}
	for key, row := range bySchema {
		r.Schemas = append(r.Schemas, Schema{Share{key.schema, row.Counts}, row.cost(), key.level, row.waits.summary()})
	}
	for name, row := range byLevel {
		r.Levels = append(r.Levels, Level{Share{name, row.Counts}, row.cost(), row.waits.summary()})
	}
	r.Schemas, r.Levels = sorted(r.Schemas, MostRequests), sorted(r.Levels, MostRequests)
}

func (t *Tally) costliestKinds() []Kind {
	kinds := make([]Kind, 0, len(t.kinds.rows))
	for _, row := range t.kinds.rows {
		kinds = append(kinds, Kind{Share: Share{row.text, row.Counts}, Cost: row.cost()})
	}
	return slices.Clone(sorted(kinds, Costliest)[:min(len(kinds), requestKindsKept)])
}

func (t *Tally) moves() []Move {
	users := map[route][]Share{}
	for key, row := range t.movers.rows {
		users[key.way] = append(users[key.way], Share{key.user, row.Counts})
	}
	moves := []Move{}
	for way, row := range t.routes {
		if way.moves() {
			moves = append(moves, Move{way.from.Name, way.to.Name, way.from.LevelName(), way.to.LevelName(), row.Counts, sorted(users[way], MostRequests)})
		}
	}
	slices.SortFunc(moves, func(a, b Move) int {
		return cmp.Or(heavierFirst(a.Counts, b.Counts), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
	})
	return moves
}

func (w waits) summary() *Wait {
	if w.requests == 0 {
		return nil
	}
	return &Wait{w.requests, w.sum.Seconds() / float64(w.requests), w.longest.Seconds()}
}

// Clients are the groups if there are any, and otherwise the users.
func (r *Report) Clients() []Client {
	if r.By == ByUser {
		return r.Users
	}
	return r.Groups
}

// Busiest are the n minutes with the most requests.
func (r *Report) Busiest(n int) []Minute {
	minutes := slices.Clone(r.Minutes)
	slices.SortStableFunc(minutes, func(a, b Minute) int { return heavierFirst(a.Counts, b.Counts) })
	return minutes[:min(len(minutes), n)]
}

// Timeline divides the minutes, with the quiet ones between, into at most so many
// columns of one width. Each has the highest counts of any minute in it.
func (r *Report) Timeline(columns int) (peaks []Counts, minutesEach int) {
	if len(r.Minutes) == 0 {
		return nil, 0
	}
	offset := func(m Minute) int { return int((m.Start.Unix() - r.Minutes[0].Start.Unix()) / 60) }
	last := offset(r.Minutes[len(r.Minutes)-1])
	minutesEach = last/columns + 1
	peaks = make([]Counts, last/minutesEach+1)
	for _, m := range r.Minutes {
		peak := &peaks[offset(m)/minutesEach]
		*peak = Counts{max(peak.Requests, m.Requests), max(peak.Throttled, m.Throttled)}
	}
	return peaks, minutesEach
}
