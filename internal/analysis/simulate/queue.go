package simulate

import (
	"container/heap"
	"math"
	"time"
)

// seatTime is work, or the virtual time of fair queuing, in units of ten
// seat-nanoseconds. They are the server's, so that ties fall as they do there.
type seatTime int64

func seatsFor(seats float64, d time.Duration) seatTime {
	return seatTime(math.Round(seats * float64(d) / 10))
}

// guessedService is what a queue is charged for a request until the true service time is known.
const guessedService = 3 * time.Millisecond

// queue is one of a level's queues.
type queue struct {
	index       int
	first, last *request
	length      int
	// work is the guessed work of those waiting.
	work      seatTime
	executing int
	// start is the virtual time at which the first request may begin, and finish that at which it would end.
	start, finish seatTime
	// slot is its place in the backlog, from 1, or 0 if nothing waits.
	slot int
}

func (q *queue) active() bool { return q.length > 0 || q.executing > 0 }

func (q *queue) push(r *request) {
	r.queue, r.ahead, r.behind = q, q.last, nil
	if q.last == nil {
		q.first = r
	} else {
		q.last.behind = r
	}
	q.last = r
	q.length++
	q.work += r.flow.guessedWork
}

func (q *queue) remove(r *request) {
	if r.ahead == nil {
		q.first = r.behind
	} else {
		r.ahead.behind = r.behind
	}
	if r.behind == nil {
		q.last = r.ahead
	} else {
		r.behind.ahead = r.ahead
	}
	r.ahead, r.behind = nil, nil
	q.length--
	q.work -= r.flow.guessedWork
}

// backlog is a heap of the queues in which something waits, by virtual finish time.
type backlog []*queue

// update follows any change to a queue. A queue earns no credit from before its first request came.
func (b *backlog) update(q *queue) {
	if q.first == nil {
		if q.slot != 0 {
			heap.Remove(b, q.slot-1)
		}
		return
	}
	q.start = max(q.start, q.first.arrivalR)
	q.finish = q.start + q.first.flow.guessedWork
	if q.slot == 0 {
		heap.Push(b, q)
	} else {
		heap.Fix(b, q.slot-1)
	}
}

// soonest is the queue that would finish first. Queues that tie take turns, going round from the one after last.
func (b backlog) soonest(last int) *queue { return b.amongTies(0, last, b[0]) }

func (b backlog) amongTies(i, last int, best *queue) *queue {
	if i >= len(b) || b[i].finish != best.finish {
		return best
	}
	// Indices up to last wrap around to the greatest distances.
	if uint(b[i].index-last-1) < uint(best.index-last-1) {
		best = b[i]
	}
	return b.amongTies(2*i+2, last, b.amongTies(2*i+1, last, best))
}

func (b backlog) Len() int           { return len(b) }
func (b backlog) Less(i, j int) bool { return b[i].finish < b[j].finish }

func (b backlog) Swap(i, j int) {
	b[i], b[j] = b[j], b[i]
	b[i].slot, b[j].slot = i+1, j+1
}

func (b *backlog) Push(item any) {
	q := item.(*queue)
	*b = append(*b, q)
	q.slot = len(*b)
}

func (b *backlog) Pop() any {
	q := (*b)[len(*b)-1]
	*b, q.slot = (*b)[:len(*b)-1], 0
	return q
}
