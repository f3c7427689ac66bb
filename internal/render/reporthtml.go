package render

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"golang.org/x/net/html"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/postmortem"
	"github.com/kubectlapf/kubectl-apf/internal/words"
)

const (
	maxLevelCharts = 12
	maxClientRows  = 20
)

// htmlReport is what the page lays out.
type htmlReport struct {
	reportText
	Fills   []fill
	Cards   []incidentCard
	Figures []levelFigure
	// Uncharted is how many more levels had trouble.
	Uncharted int
	Tables    []htmlTable
}

type incidentCard struct {
	incidentText
	Figure *figure
}

type levelFigure struct {
	Name, Summary string
	Figure        *figure
}

type htmlTable struct {
	Title   string
	Headers []htmlCell
	Rows    [][]htmlCell
}

type htmlCell struct {
	Text, Header string
	Numeric      bool
}

// ReportHTML writes a post-mortem as one page, which runs no script and loads nothing.
func ReportHTML(r *postmortem.Report) ([]byte, error) {
	var out bytes.Buffer
	err := html.Render(&out, new(newHTMLReport(r)).document())
	return out.Bytes(), err
}

func newHTMLReport(r *postmortem.Report) htmlReport {
	h := htmlReport{reportText: describeReport(r, false)}
	h.ClientTable = describeReport(r, true).ClientTable
	h.ClientTable.rows = h.ClientTable.rows[:min(len(h.ClientTable.rows), maxClientRows)]
	for _, section := range h.tables() {
		h.Tables = append(h.Tables, newHTMLTable(section))
	}

	charts := newChartSet(h.reportText)
	for _, incident := range h.Described {
		h.Cards = append(h.Cards, incidentCard{incident, charts.ofIncident(incident)})
	}
	levels := levelsThatMattered(r)
	h.Uncharted = max(len(levels)-maxLevelCharts, 0)
	for _, l := range levels[:len(levels)-h.Uncharted] {
		// In a short period, the chart of an only incident shows all there is of its level.
		repeats := len(r.Incidents) == 1 && r.Incidents[0].Diagnosis.LevelName() == l.Name &&
			r.Incidents[0].Chart.Width == l.Chart.Width && len(r.Incidents[0].Chart.Columns) == len(l.Chart.Columns)
		if f := charts.ofLevel(l); f != nil && !repeats {
			h.Figures = append(h.Figures, levelFigure{l.Name, levelSummary(l, charts.clock), f})
		}
	}
	h.Fills = charts.palette.fills
	return h
}

func newHTMLTable(t titledTable) htmlTable {
	h := htmlTable{Title: t.title, Rows: make([][]htmlCell, len(t.rows))}
	for i, header := range t.headers {
		numeric := t.numeric(i)
		h.Headers = append(h.Headers, htmlCell{Text: header, Numeric: numeric})
		for j, row := range t.rows {
			h.Rows[j] = append(h.Rows[j], htmlCell{row[i], header, numeric})
		}
	}
	return h
}

// levelsThatMattered had incidents, or else a queue or 429s. In a quiet period it is the busiest level.
func levelsThatMattered(r *postmortem.Report) (levels []postmortem.Level) {
	incidents := map[string]int{}
	for i := range r.Incidents {
		incidents[r.Incidents[i].Diagnosis.LevelName()]++
	}
	for _, l := range r.Levels {
		burst := slices.ContainsFunc(r.Bursts, func(b diagnose.Incident) bool { return b.Diagnosis.LevelName() == l.Name })
		if incidents[l.Name] > 0 || burst || l.PeakQueued > 0 || l.Rejected.Value > 0 {
			levels = append(levels, l)
		}
	}
	if len(levels) == 0 && len(r.Levels) > 0 && r.Levels[0].PeakDemand > 0 {
		return r.Levels[:1]
	}
	slices.SortStableFunc(levels, func(a, b postmortem.Level) int { return cmp.Compare(incidents[b.Name], incidents[a.Name]) })
	return levels
}

func levelSummary(l postmortem.Level, clock clock) string {
	summary := fmt.Sprintf("Demand peaked at %s at %s", words.Count(l.PeakDemand, "seat"), clock.at(l.PeakAt))
	switch {
	case l.Exempt:
		return summary + ". The level has no limit."
	case l.LimitAtPeak.Known:
		return fmt.Sprintf("%s, when the limit was %d.", summary, l.LimitAtPeak.Value)
	}
	return summary + "."
}
