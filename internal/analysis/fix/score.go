package fix

import (
	"cmp"
	"math"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/fit"
	"github.com/kubectlapf/kubectl-apf/internal/loadspec"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// The default goal: the part of each victim's added latency to remove, and of the culprit's throughput to keep.
const (
	removeAtLeast = 0.75
	keepAtLeast   = 1.0 / 3
)

const (
	// With a margin for error, a fix removes 91% and keeps 37%. The victims' margin is
	// the wider, since a client also waits outside APF, where no evidence shows it.
	victimMargin, culpritMargin = 0.35, 0.9
	// noticeable is the least latency, in seconds, that counts as added.
	noticeable = 0.002
	// fewRejected is the part of a client's attempts that may get 429 without counting.
	fewRejected = 0.01
	// A fix that misses the goal is offered only if it leaves a victim no more than this part of its trouble.
	worthApplying = 0.75
)

// score has the parts of the goal's allowances that a candidate uses up. Above one, it misses the goal.
type score struct {
	victims, culprit float64
	// victims is that of the worst off. allVictims is a sum, so that one who cannot be helped does not hide the rest.
	allVictims float64
}

func (s score) meets() bool { return s.victims <= 1 && s.culprit <= 1 }

func (s score) meetsWithMargin() bool {
	return s.victims <= victimMargin && s.culprit <= culpritMargin
}

// tier is 0 with a margin, 1 without, and 2 for a miss.
func (s score) tier() int {
	switch {
	case s.meetsWithMargin():
		return 0
	case s.meets():
		return 1
	}
	return 2
}

// steps counts in tenths, since smaller differences are noise.
func steps(ratio float64) float64 { return math.Round(math.Log(ratio) / math.Log(1.1)) }

// risk is how far a candidate is from the next tier.
func (s score) risk() float64 {
	switch s.tier() {
	case 0:
		return 0
	case 1:
		return steps(max(s.victims/victimMargin, s.culprit/culpritMargin))
	}
	return steps(max(s.victims, s.culprit))
}

// tenthsKept stops at nine: the last tenth of its throughput is not worth a larger level, in which errors of the model weigh more.
func (c *candidate) tenthsKept() float64 { return min(math.Round(10*c.Kept.Value), 9) }

// better puts first the safer candidate, then the smaller kind of change, and then the one that costs the culprit less.
func better(a, b *candidate) int {
	return cmp.Or(cmp.Compare(a.tier(), b.tier()), cmp.Compare(a.risk(), b.risk()), cmp.Compare(steps(a.allVictims), steps(b.allVictims)),
		cmp.Compare(a.family, b.family), cmp.Compare(b.tenthsKept(), a.tenthsKept()), cmp.Compare(a.size, b.size))
}

// unseenDelay, in seconds, is what a victim may still lose if LISTs leave no core free: one time slice of Go's scheduler.
// It is spent before APF and in the client, so no evidence shows it. It decides only mild incidents, which add little more.
func unseenDelay(workload *loadspec.Workload, after []fit.Behavior) float64 {
	const timeSlice, mostOfACore = 0.01, 0.75
	busy := 0.0
	for i, b := range after {
		if workload.Clients[i].Request.Verb == "list" { // Other requests soon give their core up.
			busy += b.MeanCores
		}
	}
	if contention := workload.Contention; contention == nil || contention.Cores < 2 || contention.Cores-busy >= mostOfACore {
		return 0
	}
	return timeSlice
}

func (g Goal) scoreOf(o *Option, unseenDelay float64) score {
	var s score
	for _, victim := range o.Victims {
		if after := &victim.After.LatencyP50; g.Target == 0 && after.Known {
			after.Value = max(after.Value, victim.CalmLatency+unseenDelay)
		}
		used := g.allowanceUsed(&victim)
		s.victims, s.allVictims = max(s.victims, used), s.allVictims+max(used, 1)
	}
	if g.Target == 0 && o.Kept.Known {
		s.culprit = keepAtLeast / o.Kept.Value
	}
	return s
}

// leastKept adds up the kinds of request of each culprit, weighed by the seats that they held.
func leastKept(culprits []Prediction) (least model.Maybe[float64]) {
	for _, culprit := range culprits {
		var kept, seats float64
		for _, p := range culprits {
			if p.Name == culprit.Name && p.Kept().Known {
				kept, seats = kept+min(p.Kept().Value, 1)*p.Before.MeanSeats.Value, seats+p.Before.MeanSeats.Value
			}
		}
		if seats > 0 && (!least.Known || kept/seats < least.Value) {
			least = model.Some(kept / seats)
		}
	}
	return least
}

// allowanceUsed counts 429s as it does latency, since a level that rejects makes nobody wait.
func (g Goal) allowanceUsed(p *Prediction) float64 {
	after := latency(p.After)
	rejections := rejectedPart(p.After) / max((1-removeAtLeast)*rejectedPart(p.Before), fewRejected)
	if g.Target > 0 {
		return max(rejections, after/g.Target.Seconds())
	}
	added := min(latency(p.Before), longestWait) - p.CalmLatency
	return max(rejections, (after-p.CalmLatency)/max((1-removeAtLeast)*added, noticeable/2))
}

// longestWait, in seconds, stands for the latency of a client that is never served.
const longestWait = 60

func latency(b fit.Behavior) float64 {
	if !b.LatencyP50.Known && b.RejectedPerSecond.Value+b.MeanQueued.Value > 0 {
		return longestWait
	}
	return b.LatencyP50.Value
}

func rejectedPart(b fit.Behavior) float64 {
	if b.RejectedPerSecond.Value == 0 {
		return 0
	}
	return b.RejectedPerSecond.Value / (b.RejectedPerSecond.Value + b.ServedPerSecond.Value)
}

// suffers reports whether the incident costs the client anything.
func (p *Prediction) suffers() bool {
	return latency(p.Before)-p.CalmLatency >= noticeable || rejectedPart(p.Before) > fewRejected
}

func (p *Prediction) isHelped() bool {
	return p.suffers() && latency(p.After)-p.CalmLatency <= worthApplying*(latency(p.Before)-p.CalmLatency) ||
		rejectedPart(p.Before) > fewRejected && rejectedPart(p.After) <= worthApplying*rejectedPart(p.Before)
}

// isHarmed allows for the noise in the median of a light client, and least for the control plane.
func isHarmed(c *loadspec.Client, before, after fit.Behavior) bool {
	allowed := 1.25
	if c.Copies[0].IsControlPlane() {
		allowed = 1.05
	}
	return latency(after) > allowed*latency(before)+noticeable || rejectedPart(after) > rejectedPart(before)+fewRejected
}
