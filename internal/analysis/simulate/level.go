package simulate

import (
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// level is a priority level at work, or one of the legacy limits.
// Call advance before anything that changes it, and recordPeaks after.
type level struct {
	name string
	model.Borrower
	queuing model.Queuing
	// refusal is the reason that a Reject level gives.
	refusal model.Reason

	seatsInUse, executing int
	seatsWaiting, waiting int

	// queues holds only those in some flow's hand, since a level may have millions.
	queues       map[int]*queue
	backlog      backlog
	activeQueues int
	// r is virtual time: the work that each active queue would have got from perfectly fair service.
	r   seatTime
	now time.Duration
	// choices and lastServed rotate the ties between the queues of a hand, and of the level.
	choices, lastServed int

	retryAfter retryAfter
	timeline   timeline
	attempts   int
}

func (l *level) hand(indices []int) []*queue {
	hand := make([]*queue, len(indices))
	for i, index := range indices {
		if l.queues[index] == nil {
			l.queues[index] = &queue{index: index}
		}
		hand[i] = l.queues[index]
	}
	return hand
}

// advance accounts for the time since the last change.
func (l *level) advance(now time.Duration) {
	elapsed := now - l.now
	if elapsed == 0 {
		return
	}
	if l.activeQueues > 0 {
		l.r += seatsFor(float64(min(l.seatDemand(), l.Limit))/float64(l.activeQueues), elapsed)
	}
	l.Demand.Add(l.seatDemand(), elapsed)
	l.timeline.add(l.now, now, gauges{float64(l.seatsInUse), float64(l.Limit), float64(l.waiting)})
	l.now = now
}

func (l *level) seatDemand() int { return l.seatsInUse + l.seatsWaiting }

// recordPeaks follows every change to the level.
func (l *level) recordPeaks() {
	l.Demand.Reach(l.seatDemand())
	l.timeline.peakSeats = max(l.timeline.peakSeats, l.seatsInUse)
	l.timeline.peakQueued = max(l.timeline.peakQueued, l.waiting)
}

// hasRoom lets a request that is wider than the whole level run alone.
func (l *level) hasRoom(r *request) bool {
	switch seats := int(r.seats); {
	case l.Type == model.TypeExempt:
		return true
	case seats > l.Limit:
		return l.executing == 0
	default:
		return l.seatsInUse+seats <= l.Limit
	}
}

// choose picks the queue of a hand with the least work waiting.
func (l *level) choose(hand []*queue) *queue {
	offset := l.choices % len(hand)
	l.choices++
	best := hand[offset]
	for _, part := range [][]*queue{hand[offset+1:], hand[:offset]} {
		for _, q := range part {
			if q.work < best.work {
				best = q
			}
		}
	}
	return best
}

// enqueue fails if the queue is full. Like the server, it minds the length only while every seat is in use.
func (l *level) enqueue(q *queue, r *request) bool {
	if l.seatsInUse >= l.Limit && q.length >= l.queuing.QueueLengthLimit {
		return false
	}
	if !q.active() {
		q.start = l.r
		l.activeQueues++
	}
	r.arrivalR = l.r
	q.push(r)
	l.waiting++
	l.seatsWaiting += int(r.seats)
	l.backlog.update(q)
	l.Demand.Reach(l.seatDemand())
	return true
}

// dequeue takes a request out of its queue, to run or to be rejected.
func (l *level) dequeue(r *request) {
	r.queue.remove(r)
	l.waiting--
	l.seatsWaiting -= int(r.seats)
	l.settle(r.queue)
}

func (l *level) settle(q *queue) {
	l.backlog.update(q)
	if !q.active() {
		l.activeQueues--
	}
}

// next takes the request whose turn it is, if there is room for it. Narrower ones do not overtake it.
func (l *level) next() *request {
	if l.waiting == 0 || l.seatsInUse >= l.Limit {
		return nil
	}
	q := l.backlog.soonest(l.lastServed)
	r := q.first
	if !l.hasRoom(r) {
		return nil
	}
	l.lastServed = q.index
	q.executing++
	q.start += r.flow.guessedWork
	l.dequeue(r)
	return r
}

func (l *level) seat(r *request) {
	l.executing++
	l.seatsInUse += int(r.seats)
}

// finish frees the seats, and charges the request's queue for its true service time.
func (l *level) finish(r *request) {
	l.executing--
	l.seatsInUse -= int(r.seats)
	if q := r.queue; q != nil {
		q.executing--
		q.start += seatsFor(float64(r.seats), r.service-guessedService)
		l.settle(q)
	}
}
