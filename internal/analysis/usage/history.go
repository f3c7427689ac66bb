package usage

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// HistorySpan is how far back a History goes.
const HistorySpan = 15 * time.Minute

// Series is a number that a History holds.
type Series int

// The series of a History. Waits are in seconds.
const (
	SeriesSeats Series = iota
	SeriesLimit
	SeriesQueued
	SeriesWaitP50
	SeriesWaitP99
	SeriesRejectedPerSecond
	SeriesOldestWait
	seriesCount
)

// maxHolders is how many of a level's clients a point names.
const maxHolders = 4

// History is a level over the last HistorySpan, one point a second at most. Of several servers it gives the highest.
type History struct{ servers []timeline }

// timeline is one server's points. Copies share them, and they are only ever appended to.
type timeline struct {
	points []point
	// open gathers the peaks of the present second.
	open point
}

// point holds from its time until the next point, but not past its expiry.
type point struct {
	at, expires time.Time
	// values are NaN where unknown.
	values [seriesCount]float32
	// holders had most seats. One with no name stands for all the others. It is nil if users are unknown.
	holders []holder
}

type holder struct {
	name  string
	seats int
}

func pointOf(level *Level, at, expires time.Time, usersKnown bool) point {
	p := point{at: at, expires: expires}
	for series, value := range [...]model.Maybe[float64]{
		SeriesSeats: float(level.SeatsInUse), SeriesLimit: float(level.SeatLimit), SeriesQueued: float(level.Queued),
		SeriesWaitP50: level.WaitP50, SeriesWaitP99: level.WaitP99, SeriesRejectedPerSecond: level.RejectedPerSecond,
		SeriesOldestWait: when(usersKnown, level.OldestWait.Seconds()),
	} {
		p.values[series] = float32(value.Or(model.Some(math.NaN())).Value)
	}
	if usersKnown && !level.Clients.WaitingOnly {
		p.holders = []holder{}
		for _, flow := range level.Clients.Flows {
			switch seats := flow.SeatsInUse.Value; {
			case seats == 0:
			case len(p.holders) < maxHolders:
				p.holders = append(p.holders, holder{flow.Name(), seats})
			case len(p.holders) == maxHolders:
				p.holders = append(p.holders, holder{"", seats})
			default:
				p.holders[maxHolders].seats += seats
			}
		}
	}
	return p
}

func float(n model.Maybe[int]) model.Maybe[float64] {
	return model.Maybe[float64]{Value: float64(n.Value), Known: n.Known}
}

func (t *timeline) add(p point) {
	switch {
	case t.open.at.IsZero():
	case t.open.at.Unix() == p.at.Unix():
		for i, earlier := range t.open.values {
			if earlier > p.values[i] || math.IsNaN(float64(p.values[i])) {
				p.values[i] = earlier
			}
		}
		p.at = t.open.at
	default:
		t.points = append(t.points, t.open)
		for len(t.points) > 0 && p.at.Sub(t.points[0].at) > HistorySpan {
			t.points = t.points[1:]
		}
	}
	t.open = p
}

// peak is zero if nothing is known since then.
func (t *timeline) peak(series Series, since time.Time) float64 {
	var peak float32
	for i, p := len(t.points), &t.open; p.at.After(since); i, p = i-1, &t.points[i-1] {
		if p.values[series] > peak {
			peak = p.values[series]
		}
		if i == 0 {
			break
		}
	}
	return float64(peak)
}

// Previous is a series at one server's point before the latest, and how much earlier that was.
// It is unknown if a gap parts the two.
func (h History) Previous(series Series) (value model.Maybe[float64], earlier time.Duration) {
	t := &h.servers[0]
	if len(t.points) == 0 || t.points[len(t.points)-1].expires.Before(t.open.at) {
		return value, 0
	}
	last := &t.points[len(t.points)-1]
	return when(!math.IsNaN(float64(last.values[series])), float64(last.values[series])), t.open.at.Sub(last.at)
}

// timelines are those of the levels that still exist.
type timelines map[string]*timeline

// update gives each level its history, with a new point if there is news.
// The levels' numbers hold until they expire; if they already have, a gap starts.
func (old timelines) update(levels []Level, now, expires time.Time, hasNews, usersKnown bool) timelines {
	updated, own := make(timelines, len(levels)), make([]timeline, len(levels))
	for i := range levels {
		t := &own[i]
		if before := old[levels[i].Name]; before != nil {
			*t = *before // Snapshots still hold the old one.
		}
		switch expired := expires.Before(now); {
		case expired && t.open.expires.After(now):
			t.open.expires = now
		case !expired && hasNews:
			t.add(pointOf(&levels[i], now, expires, usersKnown))
		}
		updated[levels[i].Name], levels[i].History = t, History{own[i : i+1 : i+1]}
	}
	return updated
}

// Start is the time of the oldest point, or zero if there is none.
func (h History) Start() (start time.Time) {
	for _, t := range h.servers {
		first := t.open.at
		if len(t.points) > 0 {
			first = t.points[0].at
		}
		if start.IsZero() || !first.IsZero() && first.Before(start) {
			start = first
		}
	}
	return start
}

// Columns divides a period, both ends included, into n columns, and gives a
// series' peak in each. It is unknown where no sample tells.
func (h History) Columns(series Series, from, to time.Time, n int) []model.Maybe[float64] {
	return h.columns(from, to, n, func(p *point) float64 { return float64(p.values[series]) })
}

// HeldBy is as Columns, for the seats of the clients wanted. They are known by Flow.Name, and the lightest by an empty one.
func (h History) HeldBy(wanted func(name string) bool, from, to time.Time, n int) []model.Maybe[float64] {
	return h.columns(from, to, n, func(p *point) (seats float64) {
		if p.holders == nil {
			return math.NaN()
		}
		for _, holder := range p.holders {
			if wanted(holder.name) {
				seats += float64(holder.seats)
			}
		}
		return seats
	})
}

// Holders names the clients that have held seats since a time, those with most seat-time first.
func (h History) Holders(since time.Time) (names []string) {
	seats := map[string]int{}
	for _, t := range h.servers {
		for _, p := range append(t.points[t.after(since):len(t.points):len(t.points)], t.open) {
			for _, holder := range p.holders {
				if holder.name != "" && seats[holder.name] == 0 {
					names = append(names, holder.name)
				}
				seats[holder.name] += holder.seats
			}
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return seats[b] - seats[a] })
	return names
}

func (t *timeline) after(at time.Time) int {
	return sort.Search(len(t.points), func(i int) bool { return t.points[i].at.After(at) })
}

func (h History) columns(from, to time.Time, n int, valueOf func(*point) float64) []model.Maybe[float64] {
	columns := make([]model.Maybe[float64], max(n, 0))
	if n <= 0 || !to.After(from) {
		return columns
	}
	column := func(t time.Time) int {
		return min(max(int(t.Sub(from)*time.Duration(n)/to.Sub(from)), 0), n-1)
	}
	draw := func(p *point, next time.Time) {
		last := slices.MinFunc([]time.Time{p.expires, next}, time.Time.Compare).Add(-1)
		if last.Before(p.at) {
			last = p.at
		}
		value := valueOf(p)
		if math.IsNaN(value) || last.Before(from) || p.at.After(to) {
			return
		}
		for i := column(p.at); i <= column(last); i++ {
			columns[i] = model.Some(max(columns[i].Value, value))
		}
	}
	for _, t := range h.servers {
		for i := max(t.after(from)-1, 0); i < len(t.points); i++ {
			next := t.open.at
			if i+1 < len(t.points) {
				next = t.points[i+1].at
			}
			draw(&t.points[i], next)
		}
		draw(&t.open, t.open.expires)
	}
	return columns
}
