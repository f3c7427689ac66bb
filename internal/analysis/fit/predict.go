package fit

import (
	"context"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/simulate"
	"github.com/kubectlapf/kubectl-apf/internal/loadspec"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

const (
	// WarmUp is left out of a prediction. The limits of an idle server take this long to follow a load.
	WarmUp = 3 * model.AdjustmentPeriod
	// runFor is the duration of a fitted workload.
	runFor = WarmUp + 30*time.Second
)

// Predict is how each of the Clients would fare in a configuration, once queues and limits have settled.
// It changes nothing, so several may run at once.
func (m *Model) Predict(ctx context.Context, config *model.Config) ([]Behavior, error) {
	return Predict(ctx, config, &m.Workload)
}

// Predict is as Model.Predict, for a workload that was changed after its fit.
func Predict(ctx context.Context, config *model.Config, workload *loadspec.Workload) ([]Behavior, error) {
	steady, err := simulate.RunSteady(ctx, config, workload, min(WarmUp, workload.Duration/2))
	if err != nil {
		return nil, err
	}
	behaviors := make([]Behavior, len(steady))
	for i, s := range steady {
		behaviors[i] = Behavior{
			ServedPerSecond: model.Some(s.ServedPerSecond), RejectedPerSecond: model.Some(s.RejectedPerSecond),
			MeanSeats: model.Some(s.MeanSeats), MeanQueued: model.Some(s.MeanQueued), LatencyP50: s.LatencyP50,
			MeanCores: s.MeanRunning * workload.Clients[i].Cores,
		}
	}
	return behaviors, nil
}
