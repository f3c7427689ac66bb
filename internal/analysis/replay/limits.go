package replay

import (
	"math"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// No log tells when the server's periods of borrowing begin. So limits are worked out for several phases, and averaged.
const (
	phases = 5
	tick   = model.AdjustmentPeriod / phases
)

// limits follows the server's division of its seats. That depends only on demand, which is
// the seats of the requests in flight, whether they wait or execute: so the log has it.
type limits struct {
	config *model.Config
	// byPhase are in the order of the configuration's levels.
	byPhase [phases][]*model.Borrower
	turn    int
}

// configure divides the seats anew, as the server does when its configuration changes.
func (m *limits) configure(config *model.Config, levelNamed func(string) *level) {
	m.config = config
	for phase := range m.byPhase {
		borrowers := make([]*model.Borrower, len(config.Levels))
		for i, configured := range config.Levels {
			b := &levelNamed(configured.Name).byPhase[phase]
			b.Type, b.Bounds, borrowers[i] = configured.Type(), configured.Seats, b
		}
		m.byPhase[phase] = borrowers
		m.adjust(phase)
	}
}

func (m *limits) adjust(phase int) {
	if m.config.Version.Has(model.Borrowing) {
		model.AdjustLimits(m.byPhase[phase], m.config.Version)
		return
	}
	for _, b := range m.byPhase[phase] {
		b.Limit = b.Bounds.Value.Nominal
	}
}

// advance ends the period of the next phase.
func (m *limits) advance(levels []*level) {
	for _, l := range levels {
		for phase := range l.byPhase {
			l.byPhase[phase].Demand.Extend(l.demand)
		}
		l.demand = model.Demand{}
		l.demand.Reach(l.seats)
	}
	m.turn = (m.turn + 1) % phases
	m.adjust(m.turn)
}

// readLimit takes the least of the phases' limits, and their geometric mean, which is off by the smallest ratio.
func (l *level) readLimit() {
	product := 1.0
	l.leastLimit = math.MaxInt
	for phase := range l.byPhase {
		limit := max(l.byPhase[phase].Limit, 1)
		product, l.leastLimit = product*float64(limit), min(l.leastLimit, limit)
	}
	// Rounding must not leave a whole number just short.
	l.limit = math.Round(100*math.Pow(product, 1.0/phases)) / 100
}

func microseconds(n int64) time.Duration { return time.Duration(n) * time.Microsecond }
