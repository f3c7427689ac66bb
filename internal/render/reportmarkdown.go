package render

import (
	"fmt"
	"strings"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/postmortem"
)

// ReportMarkdown writes a post-mortem for a ticket.
func ReportMarkdown(r *postmortem.Report) []byte {
	t := describeReport(r, false)
	var m markdown
	m.heading(2, "API Priority and Fairness: "+strings.TrimSuffix(t.Headline, "."))
	for _, remark := range t.Remarks {
		m.paragraph(remark)
	}
	for _, incident := range t.Described {
		m.heading(3, fmt.Sprintf("%d. %s", incident.Number, incident.What))
		items, commands := []labelled{{"When", []string{incident.When}}, {"Severity", []string{string(incident.Diagnosis.Severity)}}}, []string{}
		for _, f := range incident.Facts {
			if f.Label != "" {
				items = append(items, labelled{Label: f.Label})
			}
			if last := &items[len(items)-1]; f.Text != "" {
				last.Lines = append(last.Lines, f.Text)
			}
			if f.Command != "" {
				commands = append(commands, f.Command)
			}
		}
		m.list(items)
		for _, command := range commands {
			m.command(command)
		}
	}
	for _, section := range t.tables() {
		m.heading(3, section.title)
		m.table(section.table)
	}
	m.paragraph(strings.Join(t.Sources, " "))
	return m.bytes()
}

type titledTable struct {
	title string
	table
}

// tables are those with rows, for the formats that have headings.
func (t reportText) tables() (tables []titledTable) {
	for _, section := range []titledTable{{"Costliest clients", t.ClientTable}, {"Peak demand, in seats", t.LevelTable}} {
		if len(section.rows) > 0 {
			tables = append(tables, section)
		}
	}
	return tables
}
