package render

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/postmortem"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// plotWidth is in the units of a path, which the browser stretches to the page. Heights are in pixels.
const plotWidth = 1000

// across is a distance in a plot's width. It prints as a percentage, which places text without stretching it.
type across int

func (a across) String() string { return fmt.Sprintf("%g%%", float64(a)*100/plotWidth) }

// timeScale lays a period across a plot.
type timeScale postmortem.Period

func (s timeScale) x(at time.Time) across {
	share := at.Sub(s.Start).Seconds() / s.End.Sub(s.Start).Seconds()
	return across(math.Round(plotWidth * min(max(share, 0), 1)))
}

// extent is wide enough to be seen. It is not ok if the period lies outside the scale.
func (s timeScale) extent(p postmortem.Period) (x, width across, ok bool) {
	const least = 2
	x = min(s.x(p.Start), plotWidth-least)
	return x, max(s.x(p.End)-x, least), p.Start.Before(s.End) && !p.End.Before(s.Start)
}

type tick struct {
	X     across
	Label string
	// Minor ticks are hidden on a narrow page.
	Minor bool
}

// ticks are at round times in UTC.
func (s timeScale) ticks() (ticks []tick) {
	const most, day, edge = 8, 24 * time.Hour, 25
	span := s.End.Sub(s.Start)
	step := (span/most/day + 1) * day
	for _, seconds := range []time.Duration{1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 2 * 3600, 3 * 3600, 6 * 3600, 12 * 3600} {
		if span <= most*seconds*time.Second {
			step = seconds * time.Second
			break
		}
	}
	for at := s.Start.UTC().Truncate(step); at.Before(s.End); at = at.Add(step) {
		layout := "15:04"
		if step < time.Minute {
			layout = time.TimeOnly
		} else if at.Equal(at.Truncate(day)) {
			layout = "Jan 2"
		}
		if x := s.x(at); !at.Before(s.Start) && x <= plotWidth-edge {
			ticks = append(ticks, tick{x, at.Format(layout), span > most/2*step && !at.Equal(at.Truncate(2*step))})
		}
	}
	return ticks
}

// placedColumn is a column with its left and right edges.
type placedColumn struct {
	postmortem.Column
	left, right across
}

// place lets a column last until the next where samples are merely sparser than columns. It never crosses a gap.
func (s timeScale) place(chart postmortem.Chart, gaps []postmortem.Period) []placedColumn {
	placed, usual := make([]placedColumn, len(chart.Columns)), usualSpacing(chart)
	for i, column := range chart.Columns {
		end := column.Start.Add(chart.Width)
		if i+1 < len(chart.Columns) {
			next := chart.Columns[i+1].Start
			broken := func(gap postmortem.Period) bool { return gap.Start.Before(next) && gap.End.After(end) }
			if next.Sub(column.Start) <= 5*usual && !slices.ContainsFunc(gaps, broken) {
				end = next
			}
		}
		placed[i] = placedColumn{column, s.x(column.Start), s.x(end)}
	}
	return placed
}

// usualSpacing is the median time from one column to the next.
func usualSpacing(chart postmortem.Chart) time.Duration {
	spacings := []time.Duration{chart.Width}
	for i := 1; i < len(chart.Columns); i++ {
		spacings = append(spacings, chart.Columns[i].Start.Sub(chart.Columns[i-1].Start))
	}
	slices.Sort(spacings)
	return spacings[len(spacings)/2]
}

// measure is one of a column's numbers.
type measure func(postmortem.Column) model.Maybe[float64]

func measured(n model.Maybe[int]) model.Maybe[float64] {
	return model.Maybe[float64]{Value: float64(n.Value), Known: n.Known}
}

// highest is unknown if every value is.
func highest(columns []postmortem.Column, value measure) (peak model.Maybe[float64]) {
	for _, column := range columns {
		if v := value(column); v.Known {
			peak = model.Some(max(peak.Value, v.Value))
		}
	}
	return peak
}

// roundUp gives a top for an axis, whose half is a whole number.
func roundUp(value float64) float64 {
	for power := 1.0; ; power *= 10 {
		for _, top := range []float64{2, 3, 4, 5, 6, 8, 10, 12, 16} {
			if top *= power; top >= value && math.Mod(top, 2) == 0 || math.IsInf(top, 0) {
				return top
			}
		}
	}
}

// plot draws columns as steps, from zero at its bottom to top at its top.
type plot struct {
	columns []placedColumn
	height  int
	top     float64
}

// y gives anything above zero at least a pixel.
func (p plot) y(value float64) int {
	if value <= 0 {
		return p.height
	}
	return p.height - max(int(math.Round(value/p.top*float64(p.height))), 1)
}

// area is a path around what lies below the values.
func (p plot) area(value measure) string {
	return p.steps(value, func(x across, y int) string { return fmt.Sprintf("M%d %dV%d", x, p.height, y) }, fmt.Sprintf("V%dZ", p.height))
}

// line is a path along the values.
func (p plot) line(value measure) string {
	return p.steps(value, func(x across, y int) string { return fmt.Sprintf("M%d %d", x, y) }, "")
}

// steps opens and ends a path for each run of adjacent columns whose values are known.
func (p plot) steps(value measure, open func(x across, y int) string, end string) string {
	var path strings.Builder
	drawing, right, level := false, across(0), 0
	stop := func() {
		if drawing {
			fmt.Fprintf(&path, "H%d%s", right, end)
		}
		drawing = false
	}
	for _, column := range p.columns {
		v := value(column.Column)
		if !v.Known || column.left > right {
			stop()
		}
		if !v.Known {
			continue
		}
		y := p.y(v.Value)
		if !drawing {
			path.WriteString(open(column.left, y))
		} else if y != level {
			fmt.Fprintf(&path, "H%dV%d", column.left, y)
		}
		drawing, right, level = true, column.right, y
	}
	stop()
	return path.String()
}
