package app

import (
	"context"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/capacity"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/postmortem"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/suggest"
)

// SharesResult is a review of the levels, with the plan that it calls for.
type SharesResult struct {
	*capacity.Review
	// Plan is nil if there is nothing to apply.
	Plan *suggest.Plan
}

// SuggestShares reviews the normal part of some evidence. It needs no cluster.
func (a *App) SuggestShares(ctx context.Context, paths []string, o ReportOptions) (*Result[SharesResult], error) {
	e, err := a.OpenEvidence(ctx, paths)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	demand := map[postmortem.Origin]*capacity.Demand{postmortem.FromSamples: {}, postmortem.FromLogs: {}}
	r, err := a.followSteps(ctx, e, o, func(from postmortem.Origin, step *diagnose.Step) { demand[from].Observe(step) })
	if err != nil {
		return nil, err
	}
	// Samples show the server's real queues, so logs stand in only where they cover far more.
	from := postmortem.FromSamples
	if demand[postmortem.FromLogs].Seconds() > 2*demand[from].Seconds() {
		from = postmortem.FromLogs
	}
	result := &Result[SharesResult]{Report: SharesResult{Review: demand[from].Review(r.Report, from)}}
	result.Warnings, result.Notes = r.messages()
	if from == postmortem.FromSamples && o.Config.Given() {
		result.Warnings = append(result.Warnings, "the recording's own configuration is reviewed: -f, --kube-version and --server-concurrency apply only to logs")
	}
	if review := result.Report.Review; review.Verdict == capacity.Rebalance {
		if result.Report.Plan, err = suggest.SetShares(review.Config, review.Proposed()); err != nil {
			return nil, err
		}
		result.Warnings = append(result.Warnings, result.Report.Plan.Warnings...)
		if settings := e.Settings(); len(settings) > 1 && settings[len(settings)-1].Since.After(review.Period.End) {
			result.Warnings = append(result.Warnings, "the configuration changed after this period, and the manifest may undo that. Check it with: kubectl apf diff -f FILE")
		}
	}
	return result, nil
}
