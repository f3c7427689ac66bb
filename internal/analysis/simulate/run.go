// Package simulate runs a workload against an APF configuration in virtual
// time, doing with each request what one kube-apiserver would.
package simulate

import (
	"context"
	"fmt"
	"math"

	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/kubectlapf/kubectl-apf/internal/loadspec"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// Progress is told now and then how much of a run is done, from 0 to 1. It may be nil.
type Progress func(done float64)

// Run simulates the workload on a server that has this configuration and was idle before.
func Run(ctx context.Context, config *model.Config, workload *loadspec.Workload, progress Progress) (*Result, error) {
	s, err := withAPF(ctx, config, workload)
	if err != nil {
		return nil, err
	}
	return s.run(ctx, progress)
}

func withAPF(ctx context.Context, config *model.Config, workload *loadspec.Workload) (*simulation, error) {
	if err := workload.Check(); err != nil {
		return nil, err
	}
	s := &simulation{version: config.Version, duration: workload.Duration, cpu: cpu{Contention: workload.Contention}}
	levels := make(map[*model.Level]*level, len(config.Levels))
	for _, l := range config.Levels {
		levels[l] = &level{
			name: l.Name, Borrower: model.Borrower{Type: l.Type(), Bounds: l.Seats, Limit: l.Seats.Value.Nominal},
			queuing: l.Queuing(), queues: map[int]*queue{}, refusal: model.ConcurrencyLimit,
		}
		s.levels = append(s.levels, levels[l])
	}
	for i := range workload.Clients {
		c := newClient(&workload.Clients[i], workload)
		for _, id := range c.Copies {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			f := flow{client: c, seats: int32(c.Seats)}
			if schema := config.Classify(id, &c.Request); schema != nil {
				if f.level = levels[schema.Level]; workload.CapSeats {
					f.seats = min(f.seats, int32(SeatCap(config, schema.Level)))
				}
				f.hand = f.level.hand(f.level.queuing.Hand(schema.Name, schema.Distinguisher(id.User, c.Request.Namespace)))
				if f.level.Type == model.TypeQueue && len(f.hand) == 0 {
					return nil, fmt.Errorf("level %q has queues from which no hand can be dealt; run lint", f.level.name)
				}
				c.addRoute(schema.Name, f.level.name)
			}
			c.flows = append(c.flows, f)
		}
		s.clients = append(s.clients, c)
	}
	if workload.WarmStart {
		s.assumePastDemand()
	}
	return s, nil
}

// assumePastDemand gives the first adjustment a period of the demand of the clients that send from the start.
func (s *simulation) assumePastDemand() {
	demand := map[*level]float64{}
	for _, c := range s.clients {
		for _, f := range c.flows {
			if c.Start == 0 {
				demand[f.level] += (c.Rate*c.ServiceTime.Seconds() + float64(c.Concurrency)) * float64(f.seats)
			}
		}
	}
	for _, l := range s.levels {
		seats := int(math.Ceil(demand[l]))
		l.Demand.Add(seats, model.AdjustmentPeriod)
		l.Demand.Reach(seats)
	}
}

// SeatCap is the most seats that the server charges a request in a level.
func SeatCap(config *model.Config, level *model.Level) int {
	return model.WorkEstimator{Version: config.Version}.Estimate(&model.Request{}, level).Cap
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
func RunLegacy(ctx context.Context, limits LegacyLimits, workload *loadspec.Workload, progress Progress) (*Result, error) {
	if err := workload.Check(); err != nil {
		return nil, err
	}
	readOnly, mutating := legacyLevel(ReadOnly, limits.ReadOnly), legacyLevel(Mutating, limits.Mutating)
	s := &simulation{duration: workload.Duration, cpu: cpu{Contention: workload.Contention}, levels: []*level{readOnly, mutating}}
	for i := range workload.Clients {
		c := newClient(&workload.Clients[i], workload)
		var limit *level
		switch verb := c.Request.Verb; {
		case isLongRunning(&c.Request):
		case verb == "get" || verb == "list":
			limit = readOnly
		default:
			limit = mutating
		}
		for _, id := range c.Copies {
			// The limits count requests, whatever they cost.
			c.flows = append(c.flows, flow{client: c, level: limit, seats: 1, privileged: id.InGroup(user.SystemPrivilegedGroup)})
			if limit != nil {
				c.addRoute("", limit.name)
			}
		}
		s.clients = append(s.clients, c)
	}
	return s.run(ctx, progress)
}

func legacyLevel(name string, limit int) *level {
	if limit == 0 {
		return &level{name: name, Borrower: model.Borrower{Type: model.TypeExempt}}
	}
	bounds := model.Seats{Nominal: limit, Lower: limit, Upper: limit}
	return &level{name: name, Borrower: model.Borrower{Type: model.TypeReject, Bounds: model.Some(bounds), Limit: limit}, refusal: MaxInflight}
}
