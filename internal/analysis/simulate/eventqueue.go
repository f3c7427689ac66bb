package simulate

import (
	"container/heap"
	"time"
)

// stage is what a request is doing until its next event. Events of one instant
// happen in this order, so a seat that is freed then goes to a request that arrives then.
type stage uint8

const (
	executing stage = iota
	waiting
	due
)

// request is one request through all its attempts.
type request struct {
	flow *flow
	// sent is when its first attempt arrives, and since when its latest did.
	sent, since time.Duration
	retries     int32
	seats       int32
	// service and cores are set when it is dispatched.
	service time.Duration
	cores   float64

	// arrivalR is the level's virtual time when the request joined its queue.
	arrivalR      seatTime
	queue         *queue
	ahead, behind *request

	// A request has one event queued at most. Its slot is 0 if it has none.
	stage    stage
	slot     int32
	at       time.Duration
	sequence uint64
}

// eventQueue holds the requests that have not ended, soonest event first.
type eventQueue struct {
	requests     []*request
	lastSequence uint64
}

// set replaces the request's next event.
func (q *eventQueue) set(r *request, s stage, at time.Duration) {
	q.lastSequence++
	r.stage, r.at, r.sequence = s, at, q.lastSequence
	if r.slot == 0 {
		heap.Push(q, r)
	} else {
		heap.Fix(q, int(r.slot-1))
	}
}

func (q *eventQueue) drop(r *request) { heap.Remove(q, int(r.slot-1)) }

func (q *eventQueue) Len() int { return len(q.requests) }

func (q *eventQueue) Less(i, j int) bool {
	x, y := q.requests[i], q.requests[j]
	switch {
	case x.at != y.at:
		return x.at < y.at
	case x.stage != y.stage:
		return x.stage < y.stage
	}
	return x.sequence < y.sequence
}

func (q *eventQueue) Swap(i, j int) {
	x, y := q.requests[i], q.requests[j]
	q.requests[i], q.requests[j], x.slot, y.slot = y, x, y.slot, x.slot
}

func (q *eventQueue) Push(item any) {
	r := item.(*request)
	q.requests = append(q.requests, r)
	r.slot = int32(len(q.requests))
}

func (q *eventQueue) Pop() any {
	last := len(q.requests) - 1
	r := q.requests[last]
	q.requests[last], q.requests, r.slot = nil, q.requests[:last], 0
	return r
}
