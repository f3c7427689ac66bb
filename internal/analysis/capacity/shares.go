package capacity

import (
	"math"
	"slices"
	"strings"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/lint"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/suggest"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

const (
	// margin is how many seats a level is given for each that it needs.
	margin = 1.25
	// leastGain is the smallest growth that is worth an edit, unless it is all that the level needs.
	leastGain = 0.1
)

// isSized reports whether a recipe gave the level the size that somebody asked for. A recording keeps no labels, so the name tells too.
func isSized(l *model.Level) bool {
	return l.Labels[suggest.RecipeLabel] != "" || strings.HasPrefix(l.Name, "isolate-") || strings.HasPrefix(l.Name, "reserve-") || strings.HasPrefix(l.Name, "tenant-")
}

// isCap reports whether the level is there to hold its clients back.
func isCap(l *model.Level) bool {
	return l.Name == model.CatchAll || l.Shares() == 0 || isSized(l) && l.BorrowingLimitPercent() == model.Some(0)
}

// propose moves shares from levels with room to those without. Their sum stays the same, so no other level loses a seat.
func (r *Review) propose() Verdict {
	wanted, spare := make([]int, len(r.Levels)), make([]int, len(r.Levels))
	for i := range r.Levels {
		if l := &r.Levels[i]; l.Short {
			wanted[i] = max(r.sharesFor(math.Ceil(margin*max(l.SustainedNeed, float64(l.NominalSeats.Value))))-l.Shares, 1)
		} else {
			spare[i] = r.spareShares(l)
		}
	}
	if sum(wanted) == 0 {
		return Enough
	}
	gains := apportion(min(sum(wanted), sum(spare)), wanted)
	for i, gain := range gains {
		if gain < wanted[i] && float64(gain) < leastGain*float64(r.Levels[i].Shares) {
			gains[i] = 0
		}
	}
	if sum(gains) == 0 {
		return NoSpare
	}
	for i, loss := range apportion(sum(gains), spare) {
		l := &r.Levels[i]
		l.ProposedShares = model.Maybe[int]{Value: l.Shares + gains[i] - loss, Known: gains[i] != loss}
		l.StaysShort = l.Short && float64(model.NominalSeats(r.Config.Concurrency.Seats, l.ProposedShares.Value, r.Config.TotalShares())) < l.SustainedNeed
	}
	return Rebalance
}

// spareShares leaves a level half of its seats, twice its peak, and what lint asks for.
// The control plane gives none, since a normal period does not show what it needs after a failure.
func (r *Review) spareShares(l *Level) int {
	level := r.Config.Level(l.Name)
	if l.Exempt || slices.Contains(suggest.ControlPlaneLevels, l.Name) || l.Cap || isSized(level) {
		return 0
	}
	forQueues := float64(level.Queuing().FlowCapacity()) / float64(lint.QueuePerSeat)
	kept := max(float64(l.NominalSeats.Value)/2, float64(2*l.PeakDemand), lint.MinSeats, forQueues)
	return max(l.Shares-r.sharesFor(math.Ceil(kept)), 0)
}

// sharesFor is the shares whose part of the server is at least so many seats.
func (r *Review) sharesFor(seats float64) int {
	return int(math.Ceil(seats * float64(r.Config.TotalShares()) / float64(r.Config.Concurrency.Seats)))
}

// Proposed are the shares of the levels that would change.
func (r *Review) Proposed() map[string]int {
	shares := map[string]int{}
	for _, l := range r.Levels {
		if l.ProposedShares.Known {
			shares[l.Name] = l.ProposedShares.Value
		}
	}
	return shares
}

// apportion divides a total, which is at most the sum of the weights, in proportion to them.
func apportion(total int, weights []int) []int {
	parts, left := make([]int, len(weights)), sum(weights)
	for i, weight := range weights {
		if weight > 0 {
			parts[i] = int(math.Round(float64(total) * float64(weight) / float64(left)))
			total, left = total-parts[i], left-weight
		}
	}
	return parts
}

func sum(numbers []int) (total int) {
	for _, n := range numbers {
		total += n
	}
	return total
}
