package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/postmortem"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/replay"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/resample"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// ReportOptions narrow a post-mortem.
type ReportOptions struct {
	// Config classifies logged requests where the evidence has no configuration. It never names a cluster.
	Config ConfigOptions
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
	r, err := a.findIncidents(ctx, e, o)
	if err == nil && r.logs != nil {
		err = r.addLogged(ctx)
	}
	if err != nil {
		return nil, err
	}
	r.Evidence.Paths, r.Evidence.KubeVersion, r.Evidence.Concurrency = paths, o.Config.KubeVersion, o.Config.Concurrency
	r.Evidence.Users = r.Evidence.Users || e.AuditLogs != nil
	warnings, notes := r.messages()
	return &Result[*postmortem.Report]{Report: r.Report, Warnings: warnings, Notes: notes}, nil
}

// messages say what the evidence left out, once it has been read.
func (r *review) messages() (warnings, notes []string) {
	warnings, notes = r.evidence.Warnings(), r.evidence.Notes()
	if r.logs != nil {
		moreWarnings, moreNotes := r.logs.leftOut()
		warnings, notes = append(warnings, moreWarnings...), append(notes, moreNotes...)
	}
	return append(warnings, r.warnings...), notes
}

// review is a report in the making.
type review struct {
	*postmortem.Report
	ReportOptions
	evidence *Evidence
	// replayer and logs are nil if no request is logged.
	replayer *replay.Replayer
	logs     *RequestSummary
	// whole is the time of all the evidence, whatever period was asked for.
	whole    postmortem.Period
	warnings []string
	onStep   func(postmortem.Origin, *diagnose.Step)
}

// findIncidents reads the evidence once.
func (a *App) findIncidents(ctx context.Context, e *Evidence, o ReportOptions) (*review, error) {
	return a.followSteps(ctx, e, o, nil)
}

// followSteps is findIncidents for a caller that wants each moment too.
func (a *App) followSteps(ctx context.Context, e *Evidence, o ReportOptions, onStep func(postmortem.Origin, *diagnose.Step)) (*review, error) {
	if !e.HasSamples() && !e.HasRequests() {
		return nil, errors.New("these files hold a configuration, but nothing that happened\nAdd a recording, an audit log or a saved dump. To check the objects themselves, use lint")
	}
	r := &review{ReportOptions: o, evidence: e, onStep: onStep}
	sampled, configured := postmortem.NewTimeline(postmortem.FromSamples, o.Within), false
	restore := saveTime()
	sampled.OnStep = onStep
	err := e.Samples(ctx, func(s observed.Sample) {
		if configured = configured || s.Config != nil; s.Config == nil {
			r.whole.Cover(s.Time)
		}
		sampled.Observe(s)
	})
	restore()
	if err != nil {
		return nil, err
	}
	r.Report = sampled.Report()
	about := postmortem.Evidence{Files: e.Files, Sampled: !r.Period.Start.IsZero(), Users: r.Evidence.Users, Configured: configured}
	if e.HasRequests() {
		o.Config.Local = true
		c, recorded, err := a.configOfEvidence(ctx, e, o.Config)
		if err != nil {
			return nil, err
		}
		r.replayer = e.replayer(c, recorded, o.Config)
		if err := r.mergeLogs(ctx, c.settings()); err != nil {
			return nil, err
		}
		about.Configured, about.Basis, about.SeatsLowerBound = recorded || o.Config.HasFiles(), r.logs.Basis, r.logs.SeatsLowerBound
	}
	if r.Evidence = about; r.Period.Start.IsZero() {
		return nil, r.errNoMoment()
	}
	return r, nil
}

// mergeLogs rebuilds the queues from the logged requests, and diagnoses them as it does the samples.
func (r *review) mergeLogs(ctx context.Context, settings *observed.Settings) (err error) {
	if err := r.evidence.keepPipes(); err != nil {
		return err
	}
	timeline := postmortem.NewTimeline(postmortem.FromLogs, r.Within)
	timeline.OnStep = r.onStep
	resampler := resample.New(settings, timeline.Observe)
	if !r.Within.Start.IsZero() {
		r.replayer.Filter.Since = r.Within.Start.Add(-postmortem.WarmUp)
	}
	r.replayer.Filter.Until = r.Within.End
	if r.logs, err = r.evidence.Requests(ctx, r.replayer, r.Progress, resampler.Add); err != nil {
		return err
	}
	resampler.Flush()
	logged := timeline.Report()
	if r.evidence.AuditLogs == nil {
		logged.NamedByProgram()
	}
	r.Report = postmortem.Merge(r.Report, logged)
	if p := r.logs.LogPeriod; p != nil {
		r.whole.Cover(p.First)
		r.whole.Cover(p.Last)
	}
	if resampler.Late > 0 {
		r.warnings = append(r.warnings, fmt.Sprintf("%d requests are too far out of order to be placed in time, so incidents may be missed. Name one server's logs, oldest first, or narrow the period with --since and --until", resampler.Late))
	}
	if 2*resampler.Untimed > r.logs.Requests {
		r.warnings = append(r.warnings, fmt.Sprintf("%d of %d requests have no latency in the log, so their waits cannot be seen. It needs the ResponseComplete stage, with both timestamps", resampler.Untimed, r.logs.Requests))
	}
	return nil
}

// addLogged reads the logs again, now that the incidents are known.
func (r *review) addLogged(ctx context.Context) error {
	logged := postmortem.NewLogged(r.Report, r.replayer.After)
	r.replayer.Filter.Since = r.Within.Start
	read, err := r.evidence.Requests(ctx, r.replayer, r.Progress, logged.Add)
	if err == nil && read.Period != nil {
		logged.Finish(postmortem.Period{Start: read.Period.First, End: read.Period.Last})
	}
	return err
}

func (r *review) errNoMoment() error {
	switch {
	case !r.whole.Start.IsZero() && r.Within != (postmortem.Period{}):
		return fmt.Errorf("the evidence has nothing in that period\nIt runs from %s to %s: change --since or --until", r.whole.Start.UTC().Format(time.RFC3339), r.whole.End.UTC().Format(time.RFC3339))
	case len(r.evidence.Warnings()) > 0:
		return fmt.Errorf("no moment of the evidence can be read: %s\nAdd another copy of it, or the audit log of that time", r.evidence.Warnings()[0])
	case r.logs != nil:
		return errors.New("the logs do not say when their requests began and ended, so they show no queue\nTo see who sent the requests and who got 429, use traffic")
	}
	return errors.New("the evidence never shows the server's queues\nAdd the audit log of that time. To see why a recording lacks them, use top --play")
}
