package capacity

import (
	"context"
	"math"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/simulate"
	"github.com/kubectlapf/kubectl-apf/internal/loadspec"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

const (
	// fullAt is the part of its limit that a full level's demand reaches. Waits grow fast from there.
	fullAt = 0.9
	// maxMultiple and maxRequests end the search. No evidence says much of a load so far beyond it.
	maxMultiple = 128
	maxRequests = 1_000_000
	// precision is the ratio within which the multiple is found.
	precision = 1.05
)

// Fill is the level that fills first as the whole load grows.
type Fill struct {
	// Level is unknown if none is full at Multiple, which is then the most that was tried.
	Level model.Maybe[string] `json:"priorityLevel"`
	// Multiple is 1 if the level is full already.
	Multiple float64 `json:"multiple"`
}

// FirstToFill searches in the simulator, so borrowing and contention count.
func FirstToFill(ctx context.Context, config *model.Config, load *loadspec.Workload) (Fill, error) {
	// The level of full is not full at the multiple of room.
	room, full := 0.0, Fill{Multiple: math.Inf(1)}
	for multiple := 1.0; full.Multiple > max(room*precision, 1); multiple = min(2*room, math.Sqrt(room*full.Multiple)) {
		grown, err := Scale{Factor: multiple}.Apply(load)
		if err != nil {
			return Fill{}, err
		}
		if !full.Level.Known && room > 0 && (multiple > maxMultiple || tooLarge(grown)) {
			return Fill{Multiple: room}, nil
		}
		result, err := simulate.Run(ctx, config, grown, nil)
		if err != nil {
			return Fill{}, err
		}
		if level := fullest(result, load.Duration.Seconds()); level.Known {
			full = Fill{level, multiple}
		} else {
			room = multiple
		}
	}
	return full, nil
}

func tooLarge(load *loadspec.Workload) bool {
	requests := 0.0
	for i := range load.Clients {
		requests += load.Clients[i].Requests(load.Duration)
	}
	return requests > maxRequests || load.Check() != nil
}

// fullest looks at the second half of the arrivals, when the limits have settled. It is unknown if no level is full.
func fullest(r *simulate.Result, duration float64) (name model.Maybe[string]) {
	most := fullAt
	for _, l := range r.Levels {
		var demand, limit float64
		for _, b := range l.Timeline[int(duration/2/r.BucketSeconds):int(duration/r.BucketSeconds)] {
			// A level can take back what it has lent.
			demand, limit = demand+b.SeatsInUse+b.Queued, limit+max(b.SeatLimit.Value, float64(l.NominalSeats.Value), 1)
		}
		if l.Type != model.TypeExempt && demand/limit >= most {
			name, most = model.Some(l.Name), demand/limit
		}
	}
	return name
}
