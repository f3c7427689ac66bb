package simulate

import (
	"context"
	"errors"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// Progress is told now and then how much of a run is done, from 0 to 1. It may be nil.
type Progress func(done float64)

// Run simulates the workload on a server that has this configuration and was idle before.
func Run(ctx context.Context, config *model.Config, workload *Workload, progress Progress) (*Result, error) {
	return nil, errors.ErrUnsupported
}

// The names of the two legacy limits among a Result's levels.
const (
	ReadOnly = "read-only"
	Mutating = "mutating"
)

// LegacyLimits are --max-requests-inflight and --max-mutating-requests-inflight. Zero is no limit.
type LegacyLimits struct {
	ReadOnly int `json:"readOnly"`
	Mutating int `json:"mutating"`
}

// SplitConcurrency divides a server's total as the defaults do, two to one. The server does not tell its own split.
func SplitConcurrency(seats int) LegacyLimits {
	mutating := max(seats/3, 1)
	return LegacyLimits{max(seats-mutating, 1), mutating}
}

// RunLegacy simulates the same arrivals on a server with APF turned off.
func RunLegacy(ctx context.Context, limits LegacyLimits, workload *Workload, progress Progress) (*Result, error) {
	return nil, errors.ErrUnsupported
}
