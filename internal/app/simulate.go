package app

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/capacity"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/postmortem"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/simulate"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// SimulateOptions say how a workload is run.
type SimulateOptions struct {
	Config  ConfigOptions
	Objects Objects
	// Namespace is that of the requests that name none.
	Namespace string
	Seed      int64
	// Legacy adds a run with APF turned off, under the ReadOnly and Mutating limits.
	Legacy             bool
	ReadOnly, Mutating model.Maybe[int]
	Growth             capacity.Growth
	// From is evidence. Beside a workload's file it gives only the configuration.
	From   []string
	Within postmortem.Period
	// SaveTo is a new file for the workload that is fitted.
	SaveTo string
	// Progress is that of the runs, and Reading that of the evidence.
	Progress, Reading Progress
}

// Simulate runs the workload in a file, or with - that on standard input.
func (a *App) Simulate(ctx context.Context, path string, s SimulateOptions) (*Result[*capacity.Forecast], error) {
	file, err := a.readWorkload(path)
	if err != nil {
		return nil, err
	}
	c, err := a.configFrom(ctx, s.Config, s.From, s.Within)
	if err != nil {
		return nil, err
	}
	plan, err := a.plan(ctx, s, file, c)
	if err != nil {
		return nil, err
	}
	forecast, err := a.runPlan(ctx, s, plan, c)
	if err != nil {
		return nil, err
	}
	return &Result[*capacity.Forecast]{Report: forecast, Source: c.sourceAndSeats(), Warnings: abridged(plan.warnings), Notes: plan.assumptions()}, nil
}

// forecast has no run yet.
func (p *simulationPlan) forecast(c *Config) *capacity.Forecast {
	return &capacity.Forecast{Scaled: []capacity.Scale{}, Restarted: []capacity.Restarted{}, Report: &simulate.Report{
		Result:          &simulate.Result{Clients: []simulate.ClientResult{}, Levels: []simulate.LevelResult{}},
		DurationSeconds: p.after.Duration.Seconds(), Seed: p.after.Seed, Contention: p.after.Contention != nil,
		ServerConcurrency: c.Concurrency.Seats, SeatsAssumed: p.assumed,
	}}
}

func (a *App) runPlan(ctx context.Context, s SimulateOptions, plan *simulationPlan, c *Config) (_ *capacity.Forecast, err error) {
	forecast := plan.forecast(c)
	forecast.Scaled = append(forecast.Scaled, s.Growth.Scales...)
	if plan.after, forecast.Restarted, err = s.Growth.Apply(plan.after); err == nil && plan.before != nil {
		plan.before, _, err = s.Growth.Apply(plan.before)
	}
	if err != nil {
		return nil, err
	}
	report := forecast.Report
	runs := 1
	if plan.before != nil {
		runs++
	}
	if s.Legacy {
		report.Legacy, runs = &simulate.LegacyResult{Limits: a.legacyLimits(s, c.Concurrency.Seats)}, runs+1
	}
	var percent atomic.Int64
	progressOf := func(run int) simulate.Progress {
		return func(done float64) { percent.Store(int64(100 * (float64(run) + done) / float64(runs))) }
	}
	defer s.Progress.start(100, percent.Load)()

	// The runs come one after another, so that memory is that of one.
	report.Result, err = simulate.Run(ctx, c.Config, plan.after, progressOf(0))
	if err == nil && plan.before != nil {
		report.Before, err = simulate.Run(ctx, c.Change.Before, plan.before, progressOf(1))
	}
	if err == nil && s.Legacy {
		report.Legacy.Result, err = simulate.RunLegacy(ctx, report.Legacy.Limits, plan.after, progressOf(runs-1))
	}
	return forecast, err
}

// legacyLimits fills in those that are not given, from the total that APF divides.
func (a *App) legacyLimits(s SimulateOptions, seats int) simulate.LegacyLimits {
	limits := simulate.SplitConcurrency(seats)
	limits.ReadOnly, limits.Mutating = s.ReadOnly.Or(model.Some(limits.ReadOnly)).Value, s.Mutating.Or(model.Some(limits.Mutating)).Value
	if sum := limits.ReadOnly + limits.Mutating; (s.ReadOnly.Known || s.Mutating.Known) && min(limits.ReadOnly, limits.Mutating) > 0 && sum != seats {
		a.Note(fmt.Sprintf("the legacy limits add up to %d, and APF has %d seats; --server-concurrency=%[1]d compares like with like", sum, seats))
	}
	return limits
}
