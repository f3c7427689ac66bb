package app

import (
	"context"
	"fmt"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/capacity"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/fit"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/source/workload"
	"github.com/kubectlapf/kubectl-apf/internal/words"
)

// SimulateEvidence fits a workload to evidence, and runs it unless the fit is in doubt.
func (a *App) SimulateEvidence(ctx context.Context, s SimulateOptions) (*Result[*capacity.Forecast], error) {
	e, err := a.OpenEvidence(ctx, s.From)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	if s.Config.read, err = a.readFiles(s.Config); err != nil {
		return nil, err
	}
	f, err := a.Fit(ctx, e, FitOptions{Config: s.Config.withoutChanges(), Within: s.Within, Progress: s.Reading})
	if err != nil {
		return nil, err
	}
	m := f.Model
	c, err := a.configAt(ctx, e, s.Config, middle(m))
	if err != nil {
		return nil, err
	}
	m.Workload.Seed, m.Workload.WarmStart = uint64(s.Seed), true
	plan := &simulationPlan{after: &m.Workload, assumed: []string{}}
	if len(c.files.ChangeNames()) > 0 {
		plan.before = plan.after
	}
	result := &Result[*capacity.Forecast]{Report: plan.forecast(c), Source: c.sourceAndSeats(), Warnings: f.Warnings, Notes: f.Notes}
	if len(m.Doubts) == 0 {
		if result.Report, err = a.runPlan(ctx, s, plan, c); err != nil {
			return nil, err
		}
		if f.Incident == nil {
			fill, err := capacity.FirstToFill(ctx, c.Config, &m.Workload)
			if err != nil {
				return nil, err
			}
			result.Report.FirstToFill = model.Some(fill)
		}
	}
	result.Report.Fit = capacity.FitOf(m)
	f.Evidence.Paths, f.Evidence.Users = s.From, f.Evidence.Users || e.AuditLogs != nil
	result.Report.Fit.Incident, result.Report.Fit.Evidence = f.Incident, f.Evidence
	if s.SaveTo != "" {
		if err := saveWorkload(m, s); err != nil {
			return nil, err
		}
		result.Notes = append(result.Notes, "the workload is saved. To run it: "+rerun(m, s))
	}
	return result, nil
}

func middle(m *fit.Model) time.Time { return m.Start.Add(m.End.Sub(m.Start) / 2) }

// withoutChanges keeps the files, which have been read, only if they describe the server.
func (f ConfigOptions) withoutChanges() ConfigOptions {
	if f.read.HasExport() {
		return f
	}
	return ConfigOptions{KubeVersion: f.KubeVersion, Concurrency: f.Concurrency}
}

// saveWorkload writes only what simulate can read back.
func saveWorkload(m *fit.Model, s SimulateOptions) error {
	comments := workload.Comments{Head: []string{
		fmt.Sprintf("Fitted by kubectl apf to the evidence from %s to %s.", m.Start.UTC().Format(time.RFC3339), m.End.UTC().Format(time.RFC3339)),
		"To run it under the configuration of that time:", rerun(m, s),
	}}
	if len(m.Doubts) > 0 {
		comments.Head = append(comments.Head, "THE FIT IS IN DOUBT: check these numbers before you rely on a result.")
	}
	for _, c := range m.Clients {
		comments.Clients = append(comments.Clients, observedComment(c))
	}
	data, err := workload.Encode(&m.Workload, comments)
	if err != nil {
		return err
	}
	file, err := workload.Parse(s.SaveTo, data)
	if err == nil {
		err = checkWorkload(file)
	}
	if err != nil {
		return fmt.Errorf("the workload is not saved, since it could not be read back: %s\nChoose another period with --since and --until", firstLine(err))
	}
	return workload.Create(s.SaveTo, data)
}

func observedComment(c fit.Client) string {
	text := "Role: " + string(c.Role) + "."
	if served := c.Observed.ServedPerSecond; served.Known {
		text += " Observed: " + words.Rate(served.Value) + " served a second."
	}
	if latency := c.Observed.LatencyP50; latency.Known {
		text += " Median latency: " + words.Seconds(latency.Value) + "."
	}
	return text
}

// rerun is the command that runs a saved workload.
func rerun(m *fit.Model, s SimulateOptions) string {
	command := "kubectl apf simulate " + words.ShellQuote(s.SaveTo)
	for _, path := range s.From {
		command += " --from " + words.ShellQuote(path)
	}
	server := s.Config.withoutChanges()
	for _, path := range server.Files.Filenames {
		command += " -f " + words.ShellQuote(path)
	}
	if server.KubeVersion.Known {
		command += " --kube-version=" + words.ShellQuote(server.KubeVersion.Value)
	}
	if server.Concurrency.Known {
		command += fmt.Sprintf(" --server-concurrency=%d", server.Concurrency.Value)
	}
	return command + " --since=" + middle(m).UTC().Format(time.RFC3339)
}
