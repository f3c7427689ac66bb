package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/replay"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/traffic"
	"github.com/kubectlapf/kubectl-apf/internal/explain"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/source/auditlog"
	"github.com/kubectlapf/kubectl-apf/internal/words"
)

// TrafficOptions say which requests are replayed, and through what.
type TrafficOptions struct {
	Config   ConfigOptions
	Filter   replay.Filter
	By       traffic.Grouping
	Progress Progress
}

// TrafficReport is a replay, with what the reading left out.
type TrafficReport struct {
	*traffic.Report
	SkippedLines int             `json:"skippedLines"`
	Skipped      []auditlog.Skip `json:"skipped"`
	// Changed is set if files change the configuration.
	Changed bool `json:"-"`
}

// Traffic replays audit logs through the classifier.
func (a *App) Traffic(ctx context.Context, paths []string, t TrafficOptions) (*Result[TrafficReport], error) {
	logs, err := auditlog.Find(paths, a.Stdin)
	if err != nil {
		return nil, err
	}
	c, err := a.LoadConfig(ctx, t.Config, WithoutMetrics)
	if err != nil {
		return nil, err
	}
	tally := traffic.NewTally(c.Change.After)
	tally.GroupBy(cmp.Or(t.By, traffic.ByUser))
	replayer := &replay.Replayer{Before: c.Change.Before, After: c.Change.After, Estimator: model.WorkEstimator{Version: c.Change.After.Version}, Filter: t.Filter}
	read, err := StreamRequests(ctx, logs, replayer, t.Progress, tally.Add)
	if err != nil {
		return nil, err
	}
	summary := read.Files

	report := TrafficReport{tally.Report(read.Summary), summary.SkippedLines, append([]auditlog.Skip{}, summary.Skipped...), len(c.files.ChangeNames()) > 0}
	result := &Result[TrafficReport]{Report: report, Source: c.Source()}
	result.Warnings, result.Notes = leftOut(summary)
	// The report abbreviates a ServiceAccount, and someone may have copied it from there.
	name := t.Filter.User
	if id, err := explain.ParseIdentity(name); report.Period == nil && name != "" && err == nil && id.User != name && model.ShortUser(id.User) == name {
		result.Warnings = slices.Insert(result.Warnings, 0, fmt.Sprintf("%s is an ordinary user's name. The service account is --as=%s", name, id.User))
	}
	return result, nil
}

func leftOut(s *auditlog.Summary) (warnings, notes []string) {
	const linesShown = 10
	for _, skip := range s.Skipped[:min(len(s.Skipped), linesShown)] {
		warnings = append(warnings, fmt.Sprintf("%s: line %d is skipped: %s", skip.File, skip.Line, skip.Reason))
	}
	if s.SkippedLines > 1 {
		warnings = append(warnings, fmt.Sprintf("%d lines are skipped in all", s.SkippedLines))
	}
	if len(s.Partial) > 0 {
		warnings = append(warnings, "the query behind "+words.List(s.Partial, namesShown)+" found more entries than were saved. Unless other files hold the rest, export shorter periods")
	}
	if s.OtherEntries > 0 {
		notes = append(notes, fmt.Sprintf("entries of other logs were passed over: %d", s.OtherEntries))
	}
	if len(s.OtherFiles) > 0 {
		notes = append(notes, "there is no audit event in "+words.List(s.OtherFiles, namesShown))
	}
	if len(s.Subdirectories) > 0 {
		notes = append(notes, "subfolders are read only if named: "+words.List(s.Subdirectories, namesShown))
	}
	return warnings, notes
}
