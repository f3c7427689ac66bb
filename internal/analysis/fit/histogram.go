package fit

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// bucketsPerDoubling puts a median within 5% of the truth.
const bucketsPerDoubling = 8

// histogram counts durations, and gives the same whatever their order.
type histogram map[int16]int32

func (h *histogram) add(d time.Duration) {
	if *h == nil {
		*h = histogram{}
	}
	(*h)[int16(math.Round(bucketsPerDoubling*math.Log2(float64(max(d, 1)))))]++
}

func (h *histogram) include(other histogram) {
	if *h == nil {
		*h = histogram{}
	}
	for bucket, n := range other {
		(*h)[bucket] += n
	}
}

func (h histogram) count() (n int) {
	for _, in := range h {
		n += int(in)
	}
	return n
}

// quantile is in seconds.
func (h histogram) quantile(q float64) model.Maybe[float64] {
	left := q * float64(h.count())
	for _, bucket := range slices.Sorted(maps.Keys(h)) {
		if left -= float64(h[bucket]); left <= 0 {
			return model.Some(math.Exp2(float64(bucket)/bucketsPerDoubling) / float64(time.Second))
		}
	}
	return model.Maybe[float64]{}
}

func (h histogram) median() model.Maybe[float64] { return h.quantile(0.5) }
