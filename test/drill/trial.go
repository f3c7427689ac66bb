package drill

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kubectlapf/kubectl-apf/test/lab"
)

// FixScenarios are those that a fix is proved on.
var FixScenarios = []Scenario{{"flood", false, flood}, {"crowd", false, crowd}, {"lease", false, starvedLease}}

// The files in a trial's directory. The evidence ends before the first fix.
const (
	TrialRecording = "recording.apf.gz"
	TrialAuditLog  = "audit.log"
	TrialResult    = "trial.json"
)

const (
	trialCalm     = 5 * time.Second
	trialOverload = 30 * time.Second
	trialMeasured = 10 * time.Second
	// afterBacklog is left out of a measurement too.
	afterBacklog = 2 * time.Second
)

// Trial is what the clients measured before an incident, during it, and under each fix.
type Trial struct {
	Scenario    string      `json:"scenario"`
	Seed        uint64      `json:"seed"`
	KubeVersion string      `json:"kubeVersion"`
	Culprit     string      `json:"culprit"`
	Workers     int         `json:"culpritWorkers"`
	Calm        Measurement `json:"calm"`
	Incident    Measurement `json:"incident"`
	// Suggested is absent from a trial of sizes. Its manifest, if it has one, is that of the only outcome.
	Suggested *Suggestion `json:"suggested,omitempty"`
	Outcomes  []Outcome   `json:"outcomes"`
}

// Measurement is of one period.
type Measurement struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	// Victims are the steady clients, by user.
	Victims map[string]Latency `json:"victims"`
	// Throughput is the culprit's successful requests a second.
	Throughput float64 `json:"culpritThroughput"`
	// Limits are each level's seats at the end.
	Limits map[string]float64 `json:"limits"`
}

// Outcome is a manifest, and what was measured while it was in force.
type Outcome struct {
	// Seats, in a trial of sizes, is what suggest isolate was asked for.
	Seats    uint64      `json:"seats,omitempty"`
	Manifest string      `json:"manifest"`
	Measured Measurement `json:"measured"`
}

// TrialOptions say which fixes to apply, one after another.
type TrialOptions struct {
	// Dir receives the evidence.
	Dir string
	// Sizes, if any, are seats to isolate the culprit in, in place of what suggest fix prints.
	Sizes []uint64
}

// Try stages an incident, and applies fixes while its load goes on. The server is of no further use.
func (c *Cluster) Try(ctx context.Context, scenario Scenario, seed uint64, options TrialOptions) (_ Trial, err error) {
	plan, err := c.Prepare(ctx, scenario, seed)
	if err != nil {
		return Trial{}, err
	}
	defer func() { err = errors.Join(err, plan.Close(ctx)) }()
	phase := plan.Phases[0]
	t := Trial{Scenario: scenario.Name, Seed: seed, KubeVersion: c.Release.Version.String(), Culprit: phase.Causes[0].Culprit}
	for _, load := range phase.Loads {
		t.Workers += load.Workers
	}
	for _, seats := range options.Sizes {
		manifest, err := c.Plugin(ctx, "suggest", "isolate", subjectFlag(t.Culprit), fmt.Sprint("--seats=", seats))
		if err != nil {
			return t, err
		}
		t.Outcomes = append(t.Outcomes, Outcome{Seats: seats, Manifest: manifest})
	}
	if err := c.playTrial(ctx, &t, plan, options); err != nil {
		return t, err
	}
	// Only now have the slowest requests been answered.
	t.Calm.count(plan)
	t.Incident.count(plan)
	for i := range t.Outcomes {
		t.Outcomes[i].Measured.count(plan)
	}
	return t, nil
}

func subjectFlag(culprit string) string {
	if accounts, ok := strings.CutSuffix(culprit, ":*"); ok {
		return "--as-group=" + strings.Replace(accounts, ":serviceaccount:", ":serviceaccounts:", 1)
	}
	return "--as=" + culprit
}

func (c *Cluster) playTrial(ctx context.Context, t *Trial, plan *Plan, options TrialOptions) (err error) {
	defer start(ctx, plan.Steady)()
	stopRecording, err := c.Record(ctx, filepath.Join(options.Dir, TrialRecording))
	if err != nil {
		return err
	}
	if t.Calm, err = c.measure(ctx, trialCalm); err != nil {
		return errors.Join(err, stopRecording())
	}
	defer plan.Phases[0].begin(ctx)()
	sleep(ctx, settling)
	t.Incident, err = c.measure(ctx, trialOverload-settling)
	if err := errors.Join(err, stopRecording(), c.SaveLogs(options.Dir), c.SaveMetrics(ctx, filepath.Join(options.Dir, "metrics.txt"))); err != nil {
		return err
	}
	if len(options.Sizes) == 0 {
		suggested, err := SuggestFix(ctx, c.plugin, filepath.Join(options.Dir, TrialRecording))
		if t.Suggested = &suggested; err != nil || suggested.Manifest == "" {
			return err
		}
		t.Outcomes = []Outcome{{Manifest: suggested.Manifest}}
	}
	for i := range t.Outcomes {
		outcome := &t.Outcomes[i]
		if err := c.ApplyYAML(ctx, outcome.Manifest); err != nil {
			return err
		}
		// Queued requests stay in the level that they came to. Another size of the same level moves none.
		if i == 0 {
			if err := awaitBacklog(ctx, slices.Concat(plan.Steady, plan.Phases[0].Loads)); err != nil {
				return err
			}
		}
		sleep(ctx, afterBacklog)
		if outcome.Measured, err = c.measure(ctx, trialMeasured); err != nil {
			return err
		}
	}
	return nil
}

func awaitBacklog(ctx context.Context, loads []*Load) error {
	applied := time.Now()
	return lab.Until(ctx, func(context.Context) error {
		if slices.ContainsFunc(loads, func(l *Load) bool { return l.awaits(applied) }) {
			return errors.New("requests from before the fix are still unanswered")
		}
		return nil
	})
}

// measure lets a period pass, which is counted later.
func (c *Cluster) measure(ctx context.Context, length time.Duration) (Measurement, error) {
	m := Measurement{Start: time.Now()}
	sleep(ctx, length)
	m.End = time.Now()
	metrics, err := c.Metrics(ctx)
	m.Limits = metrics.ByLevel("current_limit_seats")
	return m, err
}

func (m *Measurement) count(plan *Plan) {
	m.Victims = map[string]Latency{}
	for _, load := range plan.Steady {
		m.Victims[load.Client.User] = load.Latency(m.Start, m.End)
	}
	for _, load := range plan.Phases[0].Loads {
		m.Throughput += load.throughput(m.Start, m.End)
	}
}

// Write saves the trial as JSON.
func (t Trial) Write(dir string) error { return writeJSON(filepath.Join(dir, TrialResult), t) }

// ReadTrial reads what Write wrote.
func ReadTrial(dir string) (Trial, error) { return readJSON[Trial](filepath.Join(dir, TrialResult)) }
