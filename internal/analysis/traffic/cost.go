package traffic

import (
	"cmp"
	"math"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/replay"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// Counts are requests that APF classified, and those of them that it rejected.
type Counts struct {
	Requests  int `json:"requests"`
	Throttled int `json:"throttled"`
}

func (c Counts) plus(other Counts) Counts {
	return Counts{c.Requests + other.Requests, c.Throttled + other.Throttled}
}

// heavierFirst orders by requests, and then by 429s.
func heavierFirst(a, b Counts) int {
	return cmp.Or(cmp.Compare(b.Requests, a.Requests), cmp.Compare(b.Throttled, a.Throttled))
}

// Cost is what some requests took from the server, and how long they took.
type Cost struct {
	// SeatSeconds is unknown if the log times none of the requests.
	SeatSeconds model.Maybe[float64] `json:"seatSeconds"`
	Latency     Latency              `json:"latencySeconds"`
}

// Rejections divide APF's 429s, as far as the log tells them apart.
type Rejections struct {
	// Refused on arrival, TimedOut in a queue, or the client GaveUp waiting.
	Refused  int `json:"refused"`
	TimedOut int `json:"timedOut"`
	GaveUp   int `json:"gaveUp"`
}

func (r *Rejections) add(outcome replay.Outcome) {
	switch outcome {
	case replay.Refused:
		r.Refused++
	case replay.TimedOut:
		r.TimedOut++
	case replay.GaveUp:
		r.GaveUp++
	default:
	}
}

// charge is a request with what every table needs of it, worked out once.
type charge struct {
	*replay.Request
	amount
	kind *kindRow
	// waited is the time that it spent in a queue.
	waited time.Duration
}

func chargeOf(r *replay.Request) charge {
	c := charge{Request: r, amount: amount{weight{Counts{Requests: 1}, r.SeatSeconds()}, r.Latency.Known}, waited: r.Wait}
	if r.Outcome.Throttled() {
		c.Throttled, c.waited = 1, max(r.Wait, r.Latency.Value)
	}
	return c
}

// amount is a weight that knows whether the log timed any of its requests.
type amount struct {
	weight
	timed bool
}

func (a *amount) add(other amount) { *a = amount{a.plus(other.weight), a.timed || other.timed} }

func (a *amount) knownSeatSeconds() model.Maybe[float64] {
	return model.Maybe[float64]{Value: math.Round(a.seatSeconds*1e6) / 1e6, Known: a.timed}
}

// spending is an amount with its latencies.
type spending struct {
	amount
	latencies Histogram
}

func (s *spending) charge(c *charge) {
	if s.add(c.amount); c.timed && c.Throttled == 0 {
		s.latencies.Add(max(c.Latency.Value, 0))
	}
}

func (s *spending) merge(other *spending) {
	s.add(other.amount)
	s.latencies.merge(&other.latencies)
}

func (s *spending) cost() Cost { return Cost{s.knownSeatSeconds(), s.latencies.Latency()} }

// BasisShare is the part of the cost that rests on one basis.
type BasisShare struct {
	Basis       replay.Basis `json:"basis"`
	Requests    int          `json:"requests"`
	SeatSeconds float64      `json:"seatSeconds"`
}

// bases are few, so a search beats a map.
type bases []BasisShare

func (b *bases) charge(c *charge) {
	if !c.timed || c.Throttled > 0 {
		return
	}
	for i := range *b {
		if share := &(*b)[i]; share.Basis == c.Basis {
			share.Requests++
			share.SeatSeconds += c.seatSeconds
			return
		}
	}
	*b = append(*b, BasisShare{c.Basis, 1, c.seatSeconds})
}
