package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/lint"
)

// Findings writes a paragraph for each finding, or with NoHeaders a row.
func (p *Page) Findings(report *lint.Report) {
	if p.NoHeaders {
		p.findingRows(report)
		return
	}
	for i := range report.Findings {
		p.gapLine()
		p.finding(&report.Findings[i])
	}
	for _, check := range report.Undecided {
		p.gapLine()
		p.line("undecided %s: %s %s", check.Rule, check.Kind, check.Name)
		p.hang(gap, Undecided)
	}
	p.gapLine()
	p.line("Result: %s", report.Summary())
	p.sourceCaption()
}

// Undecided explains a check that met the limit on work.
const Undecided = "The rules around it are too many or too intricate to tell. For one request, explain gives an exact answer."

func (p *Page) finding(f *lint.Finding) {
	p.line("%s %s: %s %s", f.Severity, f.Rule, f.Kind, f.Name)
	labelled := func(label, text string) {
		for paragraph := range strings.SplitSeq(text, "\n") {
			p.hang(fmt.Sprintf("%s%-9s", gap, label), Clean(paragraph))
			label = ""
		}
	}
	if f.File.Known {
		labelled("File", Clean(f.Place()))
	}
	labelled("Problem", f.Message)
	if f.Example.Known {
		labelled("Example", Clean(f.Example.Value.String()))
		if p.Wide {
			labelled("See why", Clean(f.Example.Value.Command()+p.clusterFlags))
		}
	}
	labelled("Fix", f.Fix)
}

func (p *Page) findingRows(report *lint.Report) {
	var t table
	for i := range report.Findings {
		f := &report.Findings[i]
		t.add(string(f.Severity), string(f.Rule), string(f.Kind)+"/"+f.Name, cmp.Or(f.Place(), None), f.OneLine())
	}
	for _, check := range report.Undecided {
		t.add("undecided", string(check.Rule), string(check.Kind)+"/"+check.Name, None, Undecided)
	}
	p.table(t)
}
