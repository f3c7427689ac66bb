package simulate

import (
	"math"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// finestBucket doubles into whole seconds.
const finestBucket = time.Second / 64

// gauges are a level's numbers at one moment, or their integrals over seconds.
type gauges struct{ seats, limit, queued float64 }

func (f *gauges) add(other gauges, times float64) {
	f.seats += other.seats * times
	f.limit += other.limit * times
	f.queued += other.queued * times
}

// timeline integrates gauges into MaxBuckets, whose width doubles whenever the run outgrows them.
type timeline struct {
	buckets               [MaxBuckets]gauges
	doublings             int
	peakSeats, peakQueued int
}

func (t *timeline) width() time.Duration { return finestBucket << t.doublings }

func (t *timeline) add(from, to time.Duration, values gauges) {
	for to > t.width()*MaxBuckets {
		var merged [MaxBuckets]gauges
		for i, bucket := range t.buckets {
			merged[i/2].add(bucket, 1)
		}
		t.buckets = merged
		t.doublings++
	}
	for i := from / t.width(); from < to; i++ {
		until := min(to, (i+1)*t.width())
		t.buckets[i].add(values, (until - from).Seconds())
		from = until
	}
}

// result needs the level advanced to the end of the run.
func (l *level) result() LevelResult {
	t := &l.timeline
	result := LevelResult{
		Name: l.name, Type: l.Type, NominalSeats: model.Maybe[int]{Value: l.Bounds.Value.Nominal, Known: l.Bounds.Known},
		Requests: l.attempts, PeakSeatsInUse: t.peakSeats, PeakQueued: t.peakQueued,
	}
	for from := time.Duration(0); from < l.now; from += t.width() {
		sums, seconds := t.buckets[from/t.width()], min(t.width(), l.now-from).Seconds()
		mean := func(sum float64) float64 { return math.Round(sum/seconds*1000) / 1000 }
		bucket := Bucket{SeatsInUse: mean(sums.seats), Queued: mean(sums.queued)}
		if l.Type != model.TypeExempt {
			bucket.SeatLimit = model.Some(mean(sums.limit))
		}
		result.Timeline = append(result.Timeline, bucket)
	}
	return result
}
