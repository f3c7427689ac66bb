package traffic

import (
	"math"
	"slices"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// bucketShift keeps a float32's exponent and four bits more: 16 buckets to each doubling, whose middles are within 3.2%.
const bucketShift = 19

// Latency includes the wait in a queue. It leaves out APF's 429s, most of which come at once.
type Latency struct {
	P50 model.Maybe[float64] `json:"p50"`
	P99 model.Maybe[float64] `json:"p99"`
}

// bucket is small because every row has some. One that is full is followed by another with the same index.
type bucket struct{ index, count uint16 }

// Histogram holds latencies, in only the buckets that have any.
type Histogram struct {
	buckets     []bucket
	least, most time.Duration
}

// Add counts one request.
func (h *Histogram) Add(latency time.Duration) {
	h.insert(bucket{uint16(math.Float32bits(float32(latency)) >> bucketShift), 1}, latency, latency)
}

func (h *Histogram) merge(other *Histogram) {
	for _, b := range other.buckets {
		h.insert(b, other.least, other.most)
	}
}

func (h *Histogram) insert(b bucket, least, most time.Duration) {
	if len(h.buckets) == 0 {
		h.least = least
	}
	h.least, h.most = min(h.least, least), max(h.most, most)
	i, found := slices.BinarySearchFunc(h.buckets, b, func(x, y bucket) int { return int(x.index) - int(y.index) })
	if found && h.buckets[i].count <= math.MaxUint16-b.count {
		h.buckets[i].count += b.count
	} else {
		h.buckets = slices.Insert(h.buckets, i, b)
	}
}

// Latency gives the percentiles.
func (h *Histogram) Latency() Latency { return Latency{h.percentile(50), h.percentile(99)} }

// percentile is by nearest rank, in seconds.
func (h *Histogram) percentile(percent int) model.Maybe[float64] {
	total := 0
	for _, b := range h.buckets {
		total += int(b.count)
	}
	rank, seen := (total*percent+99)/100, 0
	for _, b := range h.buckets {
		if seen += int(b.count); seen < rank {
			continue
		}
		middle := time.Duration(math.Float32frombits(uint32(b.index)<<bucketShift | 1<<(bucketShift-1)))
		if rank == total {
			middle = h.most
		}
		return model.Some(min(max(middle, h.least), h.most).Round(time.Microsecond).Seconds())
	}
	return model.Maybe[float64]{}
}
