package traffic

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/replay"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// commonestKept is how many kinds of request are reported for each user.
const commonestKept = 5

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

	Levels    []Level  `json:"levels"`
	Schemas   []Schema `json:"flowSchemas"`
	Unmatched []string `json:"unmatchedFlowSchemas"`
	Users     []User   `json:"users"`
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

func (s Share) share() Share { return s }

// Level is the requests of a priority level.
type Level struct {
	Share
	QueueWait *Wait `json:"queueWait"`
}

// Schema is the requests of a FlowSchema.
type Schema struct {
	Share
	PriorityLevel string `json:"priorityLevel"`
	QueueWait     *Wait  `json:"queueWait"`
}

// Wait covers the requests whose queue wait was logged. The server logs it only for slow ones.
type Wait struct {
	Requests    int     `json:"requests"`
	MeanSeconds float64 `json:"meanSeconds"`
	MaxSeconds  float64 `json:"maxSeconds"`
}

// User is the requests of one user.
type User struct {
	Share
	Levels []Share `json:"levels"`
	// Commonest are named as explain takes them, without the names of objects.
	Commonest []Share `json:"commonest"`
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
		Approximate:   t.users.lossy || t.kinds.lossy || t.places.lossy || t.movers.lossy,
		WithoutGroups: s.WithoutGroups,
		Period:        s.Period, LogPeriod: s.LogPeriod,
		Minutes: []Minute{}, Unmatched: []string{},
	}
	r.Users, r.Moves = t.byUser(), t.moves()
	t.fillConfiguration(r)
	for _, minute := range slices.Sorted(maps.Keys(t.minutes)) {
		r.Minutes = append(r.Minutes, Minute{time.Unix(minute, 0).UTC(), t.minutes[minute]})
	}
	return r
}

func (t *Tally) fillConfiguration(r *Report) {
	bySchema, byLevel, levelWaits := map[*model.Schema]Counts{}, map[*model.Level]Counts{}, map[*model.Level]waits{}
	for way, counts := range t.routes {
		r.Counts = r.plus(counts)
		bySchema[way.to] = bySchema[way.to].plus(counts)
		byLevel[way.to.Level] = byLevel[way.to.Level].plus(counts)
	}
	for _, schema := range t.config.Schemas {
		r.Schemas = append(r.Schemas, Schema{Share{schema.Name, bySchema[schema]}, schema.LevelName(), t.waits[schema].summary()})
		levelWaits[schema.Level] = levelWaits[schema.Level].plus(t.waits[schema])
		if bySchema[schema].Requests == 0 {
			r.Unmatched = append(r.Unmatched, schema.Name)
		}
	}
	for _, level := range t.config.Levels {
		r.Levels = append(r.Levels, Level{Share{level.Name, byLevel[level]}, levelWaits[level].summary()})
	}
	r.Schemas, r.Levels = ranked(r.Schemas), ranked(r.Levels)
}

func (t *Tally) byUser() []User {
	kinds := sharesByUser(t.kinds.rows, func(key ofUser[kind], r *row) string { return key.what.describe(r) })
	levels := sharesByUser(t.places.rows, func(key ofUser[*model.Level], _ *row) string { return key.what.Name })
	var users []User
	for name, r := range t.users.rows {
		commonest := ranked(kinds[name])
		users = append(users, User{Share{name, r.Counts}, ranked(levels[name]), commonest[:min(len(commonest), commonestKept)]})
	}
	return ranked(users)
}

func sharesByUser[T comparable](rows map[ofUser[T]]*row, name func(ofUser[T], *row) string) map[string][]Share {
	shares := map[string][]Share{}
	for key, r := range rows {
		shares[key.user] = append(shares[key.user], Share{name(key, r), r.Counts})
	}
	return shares
}

func (t *Tally) moves() []Move {
	users := map[route][]Share{}
	for key, r := range t.movers.rows {
		users[key.what] = append(users[key.what], Share{key.user, r.Counts})
	}
	moves := []Move{}
	for way, counts := range t.routes {
		if way.moves() {
			moves = append(moves, Move{way.from.Name, way.to.Name, way.from.LevelName(), way.to.LevelName(), counts, ranked(users[way])})
		}
	}
	slices.SortFunc(moves, func(a, b Move) int {
		return cmp.Or(heavierFirst(a.Counts, b.Counts), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
	})
	return moves
}

// ranked sorts in place, and never returns nil.
func ranked[T interface{ share() Share }](items []T) []T {
	if items == nil {
		return []T{}
	}
	slices.SortFunc(items, func(a, b T) int {
		return cmp.Or(heavierFirst(a.share().Counts, b.share().Counts), cmp.Compare(a.share().Name, b.share().Name))
	})
	return items
}

func (k kind) describe(r *row) string {
	text := k.CanI("")
	switch {
	case !k.Namespaced():
		return text
	case k.noNamespace:
		return text + " -A"
	case r.manyNamespaces:
		return text + " in several namespaces"
	}
	return text + " -n " + r.namespace
}

func (w waits) summary() *Wait {
	if w.requests == 0 {
		return nil
	}
	return &Wait{w.requests, w.sum.Seconds() / float64(w.requests), w.longest.Seconds()}
}

// MostThrottled are at most n users, those that APF rejected most often.
func (r *Report) MostThrottled(n int) []User {
	users := slices.DeleteFunc(slices.Clone(r.Users), func(u User) bool { return u.Throttled == 0 })
	slices.SortStableFunc(users, func(a, b User) int { return cmp.Compare(b.Throttled, a.Throttled) })
	return users[:min(len(users), n)]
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
