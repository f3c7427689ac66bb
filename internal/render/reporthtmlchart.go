package render

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/postmortem"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/words"
)

// The heights of a figure's parts, in pixels.
const (
	markLane    = 20
	titleLane   = 28
	seatsHeight = 120
	lowerHeight = 36
	axisLane    = 22
)

// figure is a level's chart, ready to be drawn. It has either panels over time, or the bar of one moment.
type figure struct {
	Description, Caption string
	// Bottom is where the panels end and the time axis begins.
	Height, Bottom int
	Panels         []panel
	Ticks          []tick
	Incidents      []incidentMark
	Gaps, Changes  []mark
	Moment         *momentBar

	Layers []layer
	// Rest names the seats that are in no layer. It is empty if there are none.
	Rest    string
	Limited bool
}

// Marked is the height that an incident's mark shades.
func (f *figure) Marked() int { return f.Bottom - markLane }

// panel is one plot of a figure. One with nothing to draw has only its title.
type panel struct {
	Title     string
	Y, Height int
	Grid      []gridLine
	// Bands all start at zero, so each is drawn over the taller one before it.
	Bands []band
	Area  string
	Class string
	Limit string
}

type gridLine struct {
	Y     int
	Label string
}

type band struct {
	layer
	Path string
}

type mark struct {
	X, Width across
	Title    string
}

type incidentMark struct {
	mark
	Number   int
	Severity diagnose.Severity
	Middle   across
	// Numbered is unset where numbers would overlap, and Minor is set where they would on a narrow page.
	Numbered, Minor bool
}

// momentBar is seats side by side, against the limit.
type momentBar struct {
	Title        string
	Total, Limit across
	Parts        []barPart
}

type barPart struct {
	layer
	X, Width across
	Seats    int
}

// chartSet draws the figures of one report.
type chartSet struct {
	reportText
	clock   clock
	palette *palette
}

func newChartSet(t reportText) chartSet { return chartSet{t, clockFor(t.Period), newPalette(t.Report)} }

func (s chartSet) ofIncident(incident incidentText) *figure {
	chart := incident.Chart
	if len(chart.Columns) == 0 {
		return nil
	}
	scale := timeScale{chart.Columns[0].Start, chart.Columns[len(chart.Columns)-1].Start.Add(chart.Width)}
	return s.draw(incident.Diagnosis.LevelName(), chart, scale, []incidentText{incident})
}

func (s chartSet) ofLevel(l postmortem.Level) *figure {
	if len(l.Chart.Columns) == 0 {
		return nil
	}
	scale := timeScale{s.Period.Start.Truncate(l.Chart.Width), s.Period.End.Truncate(l.Chart.Width).Add(l.Chart.Width)}
	// An incident with no level concerns the whole server.
	return s.draw(l.Name, l.Chart, scale, slices.DeleteFunc(slices.Clone(s.Described), func(i incidentText) bool {
		return i.Diagnosis.Level != nil && i.Diagnosis.Level.Name != l.Name
	}))
}

func (s chartSet) draw(level string, chart postmortem.Chart, scale timeScale, incidents []incidentText) *figure {
	culprits := map[string]bool{}
	for _, incident := range incidents {
		for _, c := range incident.Diagnosis.Culprits {
			culprits[c.Name()] = true
		}
	}
	exempt := slices.ContainsFunc(s.Levels, func(l postmortem.Level) bool { return l.Name == level && l.Exempt })
	f := &figure{Layers: s.palette.layers(chart.Columns, culprits), Limited: !exempt && highest(chart.Columns, seatLimit).Known}
	if slices.ContainsFunc(chart.Columns, func(c postmortem.Column) bool { return c.Seats.Value > stacked(c, f.Layers) }) {
		f.Rest = "others"
		if len(f.Layers) == 0 {
			f.Rest = "clients unknown"
		}
	}
	if scale.End.Sub(scale.Start) <= chart.Width {
		if len(f.Layers) == 0 && !f.Limited {
			return nil // A bar with neither clients nor a limit would show nothing.
		}
		f.addMoment(level, chart.Columns[0])
		return f
	}
	f.addPanels(chart.Columns, scale.place(chart, s.Gaps), exempt)
	f.Ticks, f.Incidents = scale.ticks(), markIncidents(scale, incidents)
	for _, gap := range s.Gaps {
		if x, width, ok := scale.extent(betweenColumns(gap, chart.Width)); ok {
			f.Gaps = append(f.Gaps, mark{x, width, "No evidence from " + s.clock.at(gap.Start) + " to " + s.clock.at(gap.End)})
		}
	}
	for _, change := range s.Changes {
		if x, _, ok := scale.extent(postmortem.Period{Start: change.Time, End: change.Time}); ok {
			f.Changes = append(f.Changes, mark{X: x, Title: s.clock.at(change.Time) + " " + edits(change)})
		}
	}
	f.Description = fmt.Sprintf("Chart of %s from %s to %s UTC.", level, s.clock.at(scale.Start), s.clock.at(scale.End))
	for _, p := range f.Panels {
		f.Description += " " + p.Title + "."
	}
	if f.Caption = "Level " + level + ", with times in UTC."; chart.Width > time.Second {
		f.Caption += fmt.Sprintf(" Each step is the busiest moment in %s.", chart.Width)
	}
	if f.Limited && slices.ContainsFunc(chart.Columns, func(c postmortem.Column) bool { return c.Limit.Known && c.Seats.Value > c.Limit.Value }) {
		f.Caption += " Seats can show above the limit, which is read less often and stops no request that is already running."
	}
	return f
}

// betweenColumns spares the columns that hold the samples on either side of a gap, unless nothing of it would be left.
func betweenColumns(gap postmortem.Period, width time.Duration) postmortem.Period {
	if inner := (postmortem.Period{Start: gap.Start.Truncate(width).Add(width), End: gap.End.Truncate(width)}); inner.Duration() > 0 {
		return inner
	}
	return gap
}

// seatsHeld is at least the holders' seats, since the total can come from a slightly different moment.
func seatsHeld(c postmortem.Column) model.Maybe[float64] {
	held := 0
	for _, holder := range c.Holders {
		held += holder.Seats
	}
	return model.Maybe[float64]{Value: float64(max(held, c.Seats.Value)), Known: c.Seats.Known || held > 0}
}

func seatLimit(c postmortem.Column) model.Maybe[float64] { return measured(c.Limit) }

func (f *figure) addPanels(columns []postmortem.Column, placed []placedColumn, exempt bool) {
	f.Bottom = markLane
	add := func(title, class string, height int, value measure, least float64) (*panel, plot) {
		peak := highest(columns, value)
		p, drawn := panel{Class: class, Y: f.Bottom + titleLane}, plot{placed, height, roundUp(max(peak.Value, least))}
		switch {
		case !peak.Known:
			p.Title = title + ": unknown"
		case peak.Value == 0:
			p.Title = title + ": none"
		default:
			p.Title = title + ": up to " + words.Rate(peak.Value)
		}
		if peak.Value > 0 || least > 0 {
			p.Height, p.Area = height, drawn.area(value)
			p.Grid = []gridLine{{0, words.Rate(drawn.top)}, {height, "0"}}
		}
		f.Panels, f.Bottom = append(f.Panels, p), p.Y+p.Height
		return &f.Panels[len(f.Panels)-1], drawn
	}

	limit := 0.0
	if f.Limited {
		limit = highest(columns, seatLimit).Value
	}
	seats, drawn := add("Seats in use", "rest", seatsHeight, seatsHeld, limit)
	if seats.Height > 0 {
		seats.Grid = append(seats.Grid, gridLine{seatsHeight / 2, words.Rate(drawn.top / 2)})
	}
	for i, l := range slices.Backward(f.Layers) {
		seats.Bands = append(seats.Bands, band{l, drawn.area(func(c postmortem.Column) model.Maybe[float64] {
			return model.Some(float64(stacked(c, f.Layers[:i+1])))
		})})
	}
	if f.Limited {
		seats.Limit = drawn.line(seatLimit)
	}
	if !exempt {
		add("Requests waiting", "queue", lowerHeight, func(c postmortem.Column) model.Maybe[float64] { return model.Some(float64(c.Queued)) }, 0)
		add("429s a second", "rejected", lowerHeight, func(c postmortem.Column) model.Maybe[float64] { return c.RejectedPerSecond }, 0)
	}
	if f.Panels[len(f.Panels)-1].Height == 0 {
		f.Bottom += 2
	}
	f.Height = f.Bottom + axisLane
}

func (f *figure) addMoment(level string, c postmortem.Column) {
	seats := seatsHeld(c)
	bar, top := &momentBar{Title: "Seats in use in " + level + ": " + Rate(seats)}, max(seats.Value, 1)
	if f.Limited {
		bar.Title, top = fmt.Sprintf("%s of %d", bar.Title, c.Limit.Value), max(top, float64(c.Limit.Value))
	}
	if c.Queued > 0 {
		bar.Title += ", with " + words.Count(c.Queued, "request") + " waiting"
	}
	x := func(seats int) across { return across(float64(seats) * plotWidth / top) }
	bar.Total, bar.Limit = x(int(seats.Value)), x(c.Limit.Value)
	for i, l := range f.Layers {
		from, to := stacked(c, f.Layers[:i]), stacked(c, f.Layers[:i+1])
		bar.Parts = append(bar.Parts, barPart{l, x(from), x(to) - x(from), to - from})
	}
	f.Moment, f.Description = bar, bar.Title
}

// markIncidents numbers as many as have room: first on a narrow page, and then between those on a wide one.
func markIncidents(scale timeScale, incidents []incidentText) (marks []incidentMark) {
	for _, i := range incidents {
		if x, width, ok := scale.extent(i.Period()); ok {
			title := fmt.Sprintf("%d. %s: %s", i.Number, i.When, i.What)
			marks = append(marks, incidentMark{mark: mark{x, width, title}, Number: i.Number, Severity: i.Diagnosis.Severity, Middle: x + width/2})
		}
	}
	const narrowPixels, widePixels, digitPixels = 290, 630, 9
	for _, pixels := range []int{narrowPixels, widePixels} {
		for i := range marks {
			m := &marks[i]
			room := across((len(strconv.Itoa(m.Number)) + 1) * digitPixels * plotWidth / pixels)
			if !slices.ContainsFunc(marks, func(o incidentMark) bool { return o.Numbered && max(o.Middle-m.Middle, m.Middle-o.Middle) < room }) {
				m.Numbered, m.Minor = true, pixels == widePixels
			}
		}
	}
	return marks
}

// Label is the name that the tables use.
func (l layer) Label() string { return model.ShortUser(l.Name) }
