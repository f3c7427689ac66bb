package render

import (
	"fmt"
	"strings"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/expect"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/lint"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// Review is a command's result in the form that a CI system shows beside the files.
type Review struct {
	// Command tells apart the uploads of several commands.
	Command     string
	Annotations []Annotation
	Notes       []string
	Summary     string
}

// Annotation is one problem at one place. Its text is as it came, and each format cleans it.
type Annotation struct {
	Severity lint.Severity
	// Rule is the stable ID of the kind of problem, and RuleSummary says what that is.
	Rule, RuleSummary string
	// Subject names what has the problem, such as FlowSchema/shop.
	Subject string
	// Details are lines.
	Details string
	// File is empty for what came from a cluster or standard input. Line is zero if it is unknown.
	File string
	Line int
}

// at sets the place, if it is one that a CI system could open.
func (a Annotation) at(file string, line int) Annotation {
	if file != model.StdinName {
		a.File, a.Line = file, line
	}
	return a
}

// text starts with the subject, since there may be no file to show it.
func (a Annotation) text() string { return Clean(a.Subject) + ": " + CleanLines(a.Details) }

// FindingsReview has an annotation for each finding, and a warning for each undecided check.
func FindingsReview(report *lint.Report) Review {
	review := Review{Command: "lint", Notes: report.Notes, Summary: report.Summary()}
	about := func(s lint.Subject, severity lint.Severity, details ...string) Annotation {
		return Annotation{
			Severity: severity, Rule: string(s.Rule), RuleSummary: s.Rule.Summary(),
			Subject: fmt.Sprintf("%s/%s", s.Kind, s.Name), Details: strings.Join(details, "\n"),
		}
	}
	for i := range report.Findings {
		f := &report.Findings[i]
		details := []string{f.Message}
		if f.Example.Known {
			details = append(details, "Example: "+Clean(f.Example.Value.String()))
		}
		review.Annotations = append(review.Annotations, about(f.Subject, f.Severity, append(details, "Fix: "+f.Fix)...).at(f.File.Value, f.Line.Value))
	}
	for _, check := range report.Undecided {
		review.Annotations = append(review.Annotations, about(check, lint.Warning, "This check is undecided. "+Undecided))
	}
	return review
}

// TestsReview has an error for each failed test.
func TestsReview(report *expect.Report) Review {
	review := Review{Command: "test", Notes: report.Warnings, Summary: report.Summary()}
	for i := range report.Tests {
		if test := &report.Tests[i]; !test.Passed {
			review.Annotations = append(review.Annotations, Annotation{
				Severity: lint.Error, Rule: "failed-test", RuleSummary: "A test's expectation is not met", Subject: test.Name, Details: test.Message,
			}.at(test.File, test.Line))
		}
	}
	return review
}
