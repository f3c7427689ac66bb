package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/lint"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/suggest"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
	"github.com/kubectlapf/kubectl-apf/internal/words"
)

// Never is the threshold that no finding reaches.
const Never lint.Severity = "never"

// Lint checks the configuration, or with files only what they contain or cause.
func (a *App) Lint(ctx context.Context, config ConfigOptions, ignore []lint.Rule, failOn lint.Severity) (*Result[*lint.Report], error) {
	o, err := a.open(config)
	if err != nil {
		return nil, err
	}
	o.lenient = true
	c, err := a.read(ctx, o, WithMetrics) // They give the total seats.
	if err != nil {
		return nil, err
	}
	options := lint.Options{OnlyChange: config.HasFiles(), Ignore: ignore, ClusterFlags: a.ClusterFlags}
	var notes []string
	if c.client != nil {
		notes = askCluster(ctx, c, &options)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	report := lint.Check(c.Change, options)
	report.Notes = append(report.Notes, notes...)
	return &Result[*lint.Report]{
		Report: report, Source: c.sourceAndSeats(), Warnings: suggest.SizeWarnings(c.Config, c.Change.Manifests), Notes: report.Notes,
		Verdict: failOn != Never && report.Reaches(failOn),
	}, nil
}

// askCluster gets the facts that some rules need, if the configuration gives cause.
func askCluster(ctx context.Context, c *Config, options *lint.Options) (notes []string) {
	if lint.NamesExtensions(c.Config) {
		options.Types, _ = c.client.Types(ctx) // A type that is not known is given the benefit of the doubt.
	}
	lookup := c.client.FindAccounts(ctx, slices.DeleteFunc(lint.NamedAccounts(c.Change, *options), c.files.CreatesAccount))
	options.MissingAccounts = lookup.Missing
	if len(lookup.Unchecked) == 0 {
		return nil
	}
	why := "the server did not answer; try again"
	if lookup.Cause == observed.Forbidden {
		why = "you may not look; ask for list on serviceaccounts"
	}
	return []string{fmt.Sprintf("%s is skipped for %s: %s", lint.UnknownSubject, words.Count(len(lookup.Unchecked), "service account"), why)}
}
