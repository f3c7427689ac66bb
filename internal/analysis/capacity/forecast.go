package capacity

import (
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/fit"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/postmortem"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/simulate"
	"github.com/kubectlapf/kubectl-apf/internal/loadspec"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// Forecast is a simulation, with what was done to its workload and any evidence that it was fitted to.
type Forecast struct {
	// Report has no client and no level if the fit is in doubt.
	*simulate.Report
	// Fit is nil for a workload from a file.
	Fit       *Fit        `json:"fit"`
	Scaled    []Scale     `json:"scaled"`
	Restarted []Restarted `json:"restarted"`
	// FirstToFill is known for evidence of a period with no incident. It is about the load as it was seen.
	FirstToFill model.Maybe[Fill] `json:"firstToFill"`
}

// Fit is the evidence beside its replay under the configuration of the time.
type Fit struct {
	Start   time.Time      `json:"start"`
	End     time.Time      `json:"end"`
	Clients []FittedClient `json:"clients"`
	Doubts  []fit.Doubt    `json:"doubts"`

	// Incident is nil for a normal period.
	Incident *postmortem.Incident `json:"-"`
	Evidence postmortem.Evidence  `json:"-"`
}

// FittedClient is one row of a Fit.
type FittedClient struct {
	Name      string       `json:"name"`
	Role      fit.Role     `json:"role"`
	Request   string       `json:"request"`
	Users     int          `json:"users"`
	Observed  fit.Behavior `json:"observed"`
	Simulated fit.Behavior `json:"simulated"`
	// Minor is set for a client that is exempt or sent nothing, and is neither cause nor victim.
	Minor bool `json:"-"`
}

// FitOf is what a report tells of a model.
func FitOf(m *fit.Model) *Fit {
	f := &Fit{Start: m.Start, End: m.End, Clients: []FittedClient{}, Doubts: append([]fit.Doubt{}, m.Doubts...)}
	for i, c := range m.Clients {
		spec := &m.Workload.Clients[i]
		schema, o := m.Config.Classify(spec.Copies[0], &spec.Request), c.Observed
		exempt := schema != nil && schema.Level != nil && schema.Level.Type() == model.TypeExempt
		silent := o.ServedPerSecond.Value+o.RejectedPerSecond.Value+o.MeanSeats.Value+o.MeanQueued.Value == 0
		minor := (exempt || silent) && c.Role != fit.RoleCulprit && c.Role != fit.RoleVictim
		f.Clients = append(f.Clients, FittedClient{c.Name, c.Role, spec.Request.Kind().String(), len(spec.Copies), c.Observed, c.Simulated, minor})
	}
	return f
}

// Growth is what to add to a workload.
type Growth struct {
	Scales   []Scale
	Restarts []Restart
}

// Apply restarts after it scales, so that no restart is multiplied.
func (g Growth) Apply(load *loadspec.Workload) (_ *loadspec.Workload, restarted []Restarted, err error) {
	for _, scale := range g.Scales {
		if load, err = scale.Apply(load); err != nil {
			return nil, nil, err
		}
	}
	restarted = make([]Restarted, len(g.Restarts))
	for i, restart := range g.Restarts {
		if load, restarted[i], err = restart.Apply(load); err != nil {
			return nil, nil, err
		}
	}
	return load, restarted, load.Check()
}
