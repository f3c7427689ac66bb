package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/expect"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/replay"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/source/testfile"
	"github.com/kubectlapf/kubectl-apf/internal/testspec"
	"github.com/kubectlapf/kubectl-apf/internal/words"
)

// TestOptions say which tests are run, and on what.
type TestOptions struct {
	Config ConfigOptions
	// Files are the test files.
	Files []string
	// From is the evidence for budgets, and Filter narrows it.
	From     []string
	Filter   replay.Filter
	Progress Progress
}

// Test holds the configuration, and any evidence, to the tests in some files.
func (a *App) Test(ctx context.Context, t TestOptions) (*Result[*expect.Report], error) {
	var files []*testspec.File
	for _, path := range t.Files {
		file, err := readOnce(a, "tests "+path, func(a *App) (*testspec.File, error) { return testfile.Read(path, a.Stdin) })
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	needs, err := expect.Validate(files)
	if err != nil {
		return nil, err
	}
	measure := needs.Usage && len(t.From) > 0
	c, err := a.LoadConfig(ctx, t.Config, needs.Seats || measure)
	if err != nil {
		return nil, err
	}
	options, result := c.testOptions(ctx, needs.Types), &Result[*expect.Report]{Source: c.Source()}
	if needs.Seats {
		result.Source = c.sourceAndSeats()
	}
	if measure {
		if options.Usage, err = a.measureUsage(ctx, t, files, c, result); err != nil {
			return nil, err
		}
	} else if len(t.From) > 0 {
		result.Notes = append(result.Notes, "no test has a budget, so --from is not read")
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	result.Report = expect.Run(files, options)
	result.Warnings, result.Verdict = append(result.Warnings, abridged(result.Report.Warnings)...), result.Report.Failed > 0
	return result, nil
}

// testOptions asks a cluster for its types only if need be.
func (c *Config) testOptions(ctx context.Context, discover bool) expect.Options {
	options := expect.Options{Config: c.Config, Manifests: c.Change.Manifests, Types: model.BuiltinTypes(c.Version)}
	if discover && c.client != nil {
		options.Types, options.AllTypes = c.types(ctx)
	}
	return options
}

// measureUsage costs the requests as traffic does, and adds to the result what makes the costs doubtful.
func (a *App) measureUsage(ctx context.Context, t TestOptions, files []*testspec.File, c *Config, result *Result[*expect.Report]) (*expect.Usage, error) {
	e, err := a.OpenEvidence(ctx, t.From)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	if !e.HasRequests() {
		return nil, errors.New("budgets count a client's requests, and there is no audit log among the evidence\nAdd one with --from")
	}
	recorded := false
	if c.client == nil || len(e.Settings()) > 0 { // The evidence may know its server better.
		t.Config.read = c.files
		if c, recorded, err = a.configOfEvidence(ctx, e, t.Config); err != nil {
			return nil, err
		}
	}
	replayer, usage := e.replayer(c, recorded, t.Config), expect.NewUsage(files, c.Config)
	replayer.Filter = t.Filter
	read, err := e.Requests(ctx, replayer, t.Progress, usage.Add)
	if err != nil {
		return nil, err
	}
	usage.Summary = read.Summary
	warnings, notes := read.leftOut()
	result.Warnings, result.Notes = append(e.Warnings(), warnings...), append(e.Notes(), notes...)
	return usage, nil
}

// InitialTests is a test file that the configuration passes.
func (a *App) InitialTests(ctx context.Context, config ConfigOptions) ([]byte, error) {
	c, err := a.LoadConfig(ctx, config, WithoutMetrics)
	if err != nil {
		return nil, err
	}
	file, untested := expect.Initial(c.testOptions(ctx, true))
	if len(untested) > 0 {
		a.Note(fmt.Sprintf("there is no test of %s, since no request was found to reach them; kubectl apf lint may say why", words.List(untested, namesShown)))
	}
	return testfile.Encode(file)
}
