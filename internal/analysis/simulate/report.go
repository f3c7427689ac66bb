package simulate

import (
	"github.com/kubectlapf/kubectl-apf/internal/loadspec"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// Report is the runs of one workload. Its own Result is that of the configuration with any files applied.
type Report struct {
	*Result
	// Before is nil unless files change the configuration.
	Before *Result `json:"before"`
	// Legacy is nil unless it was asked for.
	Legacy *LegacyResult `json:"legacy"`

	DurationSeconds   float64 `json:"durationSeconds"`
	Seed              uint64  `json:"seed"`
	ServerConcurrency int     `json:"serverConcurrency"`
	// Contention is set if service times grow with the load.
	Contention bool `json:"contention"`
	// SeatsAssumed names the clients whose seats neither the workload nor the estimate could give.
	SeatsAssumed []string `json:"seatsAssumed"`
}

// LegacyResult is a run with APF turned off.
type LegacyResult struct {
	Limits LegacyLimits `json:"limits"`
	*Result
}

// WorkEstimate is the width of a client's request in one configuration.
type WorkEstimate struct {
	Seats int
	// Most is how many seats the request may really take. It is above Seats only if they are assumed.
	Most int
	// Cap is the most that the server charges any request in the level, or zero if it bypasses APF.
	Cap int
}

// EstimateWork estimates a client's seats where its first copy lands, unless it has them already.
// A request of unknown width is taken at its narrowest.
func EstimateWork(config *model.Config, estimator model.WorkEstimator, client *loadspec.Client) WorkEstimate {
	work := WorkEstimate{Seats: max(client.Seats, 1)}
	if schema := config.Classify(client.Copies[0], &client.Request); schema != nil {
		cost := estimator.Estimate(&client.Request, schema.Level)
		if work.Cap = estimator.Estimate(&model.Request{}, schema.Level).Cap; client.Seats == 0 {
			work.Seats, work.Most = max(cost.Least, 1), cost.Most
		}
	}
	return work
}
