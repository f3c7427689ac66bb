package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/postmortem"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// ReportOptions narrow a post-mortem.
type ReportOptions struct {
	// Within has a zero for an end that is open.
	Within   postmortem.Period
	Progress Progress
}

// Report lists what happened in the period that some evidence covers. It needs no cluster.
func (a *App) Report(ctx context.Context, paths []string, o ReportOptions) (*Result[*postmortem.Report], error) {
	e, err := a.OpenEvidence(ctx, paths)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	if !e.HasSamples() && !e.HasRequests() {
		return nil, errors.New("these files hold a configuration, but nothing that happened\nAdd a recording, an audit log or a saved dump. To check the objects themselves, use lint")
	}
	timeline, whole := postmortem.NewTimeline(postmortem.FromSamples, o.Within), postmortem.Period{}
	err = e.Samples(ctx, func(s observed.Sample) {
		timeline.Observe(s)
	})
	if err != nil {
		return nil, err
	}
	report := timeline.Report()
	report.Evidence = postmortem.Evidence{Files: e.Files, Sampled: e.HasSamples(), Users: len(report.Clients) > 0, Configured: len(e.Settings()) > 0}
	if report.Period.Start.IsZero() {
		return nil, fmt.Errorf("nothing from %s", whole.Start.Format(time.RFC3339))
	}
	return &Result[*postmortem.Report]{Report: report, Warnings: e.Warnings(), Notes: e.Notes()}, nil
}
