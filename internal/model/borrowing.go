package model

import (
	"math"
	"time"
)

const (
	// AdjustmentPeriod is how often the server divides its seats anew.
	AdjustmentPeriod = 10 * time.Second
	// demandMemory is the part of past demand that a level still claims one period later.
	demandMemory = 0.977
	// leastTarget gives a level that wants nothing a claim on seats that nobody else may take.
	leastTarget = 0.001
)

// Demand follows the seats that a level's requests hold or wait for, over a period.
type Demand struct {
	seconds, sum, squares float64
	peak                  int
}

// Add notes that the demand stood at so many seats for some time.
func (d *Demand) Add(seats int, elapsed time.Duration) {
	x, dt := float64(seats), elapsed.Seconds()
	d.seconds += dt
	d.sum += x * dt
	d.squares += x * x * dt
}

// Reach notes a demand that may not have lasted.
func (d *Demand) Reach(seats int) { d.peak = max(d.peak, seats) }

// Extend adds a part of the period.
func (d *Demand) Extend(part Demand) {
	*d = Demand{d.seconds + part.seconds, d.sum + part.sum, d.squares + part.squares, max(d.peak, part.peak)}
}

// Borrower is a level as the division of seats sees it.
type Borrower struct {
	Type   LevelType
	Bounds Maybe[Seats]
	// Demand covers the current period, and Limit follows from those before.
	Demand Demand
	Limit  int

	smoothed float64
}

// endPeriod returns the period's peak. The smoothed demand rises at once, and falls slowly.
func (b *Borrower) endPeriod() (peak int) {
	d := b.Demand
	if d.seconds > 0 {
		mean := d.sum / d.seconds
		envelope := mean + math.Sqrt(max(d.squares/d.seconds-mean*mean, 0))
		b.smoothed = max(envelope, demandMemory*b.smoothed+(1-demandMemory)*envelope)
	}
	b.Demand = Demand{}
	return d.peak
}

// claim is a level's part in the division of seats.
type claim struct {
	level *Borrower
	// floor is what it gets back from its borrowers: its peak demand, within its lower and nominal seats.
	floor           int
	target, ceiling float64
}

// AdjustLimits sets each level's limit from its demand in the period that has ended.
func AdjustLimits(levels []*Borrower, version Version) {
	var claims []claim
	var total, exempt, lowers, floors int
	for _, l := range levels {
		if !l.Bounds.Known {
			continue
		}
		seats, peak := l.Bounds.Value, l.endPeriod()
		total += seats.Nominal
		if l.Type == TypeExempt && version.Has(ExemptDemandComesFirst) {
			exempt += max(seats.Lower, peak)
			continue
		}
		floor := max(seats.Lower, min(seats.Nominal, peak))
		claims = append(claims, claim{l, floor, max(float64(floor), l.smoothed, leastTarget), float64(seats.Upper)})
		lowers += seats.Lower
		floors += floor
	}

	left := total - exempt
	if left > floors {
		// Exempt demand is not taken off here: it counts only once it cuts into the floors.
		divide(float64(total), claims)
		return
	}
	part := 0.0
	if left > lowers {
		part = float64(left-lowers) / float64(floors-lowers)
	}
	for _, c := range claims {
		lower := c.level.Bounds.Value.Lower
		c.level.Limit = lower + int(math.Round(float64(c.floor-lower)*part))
	}
}

// divide shares seats in proportion to the targets, as far as floors and ceilings allow.
// Each round pins the claims on the side that is overstepped by more, since the rest can only move away from it.
func divide(seats float64, claims []claim) {
	for len(claims) > 0 {
		var targets, short, over float64
		for _, c := range claims {
			targets += c.target
		}
		proportion := seats / targets
		for _, c := range claims {
			short += max(float64(c.floor)-c.target*proportion, 0)
			over += max(c.target*proportion-c.ceiling, 0)
		}
		open := claims[:0]
		for _, c := range claims {
			share := c.target * proportion
			bounded := min(max(share, float64(c.floor)), c.ceiling)
			if short > over && bounded <= share || over > short && bounded >= share {
				open = append(open, c)
				continue
			}
			c.level.Limit = int(math.Round(bounded))
			seats -= bounded
		}
		claims = open
	}
}
