package simulate

import (
	"context"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// stepsPerReport is how often a run reports progress and looks for cancellation.
const stepsPerReport = 1 << 14

// simulation is one server and its clients.
type simulation struct {
	// version is zero for the legacy limits, which have none of APF's features.
	version  model.Version
	duration time.Duration
	levels   []*level
	clients  []*client
	cpu      cpu

	now    time.Duration
	events eventQueue
	// observer, if there is one, is told of every attempt.
	observer observer
}

type observer interface {
	arrived(r *request)
	// decided has no reason for an attempt that is dispatched.
	decided(r *request, reason model.Reason)
}

func (s *simulation) run(ctx context.Context, progress Progress) (*Result, error) {
	if progress == nil {
		progress = func(float64) {}
	}
	for _, c := range s.clients {
		s.begin(c)
	}
	adjustment := never
	if s.version.Has(model.Borrowing) {
		adjustment = 0
	}
	for steps := 0; s.events.Len() > 0 || adjustment < s.duration; steps++ {
		if steps >= stepsPerReport {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			progress(min(float64(s.now)/float64(s.duration), 1))
			steps = 0
		}
		if s.events.Len() > 0 && s.events.requests[0].at < adjustment {
			s.step(s.events.requests[0])
			continue
		}
		s.now, adjustment = adjustment, adjustment+model.AdjustmentPeriod
		s.adjust()
		steps += len(s.levels)
	}
	progress(1)
	return s.result(), nil
}

func (s *simulation) begin(c *client) {
	for i := range c.flows {
		c.flows[i].guessedWork = seatsFor(float64(c.flows[i].seats), guessedService)
	}
	if c.Rate > 0 {
		s.send(c.nextArrival())
	}
	for range c.Concurrency {
		for i := range c.flows {
			s.send(&c.flows[i], c.Start)
		}
	}
}

// send plans a new request, unless its client has stopped by then.
func (s *simulation) send(f *flow, at time.Duration) {
	if c := f.client; at < c.end {
		c.tally.Sent++
		s.events.set(&request{flow: f, sent: at, seats: f.seats}, due, at)
	}
}

func (s *simulation) adjust() {
	borrowers := make([]*model.Borrower, len(s.levels))
	for i, l := range s.levels {
		l.advance(s.now)
		borrowers[i] = &l.Borrower
	}
	model.AdjustLimits(borrowers, s.version)
	for _, l := range s.levels {
		l.Demand.Reach(l.seatDemand())
		s.dispatch(l)
		l.recordPeaks()
	}
}

// step handles a request's event, and either gives it another or drops it.
func (s *simulation) step(r *request) {
	s.now = r.at
	l := r.flow.level
	if l != nil {
		l.advance(s.now)
		defer l.recordPeaks()
	}
	switch r.stage {
	case due:
		s.arrive(r, l)
	case waiting:
		s.expire(r, l)
	case executing:
		s.finish(r, l)
	}
}

func (s *simulation) arrive(r *request, l *level) {
	r.since = s.now
	if c := r.flow.client; r.retries == 0 && c.Rate > 0 {
		s.send(c.nextArrival())
	}
	if s.observer != nil {
		s.observer.arrived(r)
	}
	if l == nil {
		s.execute(r)
		return
	}
	l.attempts++
	switch {
	case l.Type == model.TypeQueue:
		s.join(r, l)
	case l.hasRoom(r):
		l.seat(r)
		s.execute(r)
	case r.flow.privileged:
		r.seats = 0
		l.seat(r)
		s.execute(r)
	default:
		s.reject(r, l.refusal)
	}
}

func (s *simulation) join(r *request, l *level) {
	q, waitLimit := l.choose(r.flow.hand), r.flow.client.attemptTimeout
	if s.version.Has(model.WaitLimitFromTimeout) {
		waitLimit /= 4
	} else {
		// These releases look for requests past the wait limit only in a queue that another is about to join.
		for q.first != nil && s.now-q.first.since > serverTimeout/4 {
			overdue := q.first
			l.dequeue(overdue)
			s.reject(overdue, model.TimeOut)
		}
	}
	if !l.enqueue(q, r) {
		s.reject(r, model.QueueFull)
		return
	}
	s.events.set(r, waiting, min(s.now+waitLimit, r.deadline()))
	s.dispatch(l)
}

// expire ends a wait. The server dispatches nothing then, even if the request was holding up narrower ones.
func (s *simulation) expire(r *request, l *level) {
	l.dequeue(r)
	if s.version.Has(model.WaitLimitFromTimeout) {
		s.reject(r, model.TimeOut)
	} else {
		s.reject(r, model.Cancelled)
	}
}

func (s *simulation) dispatch(l *level) {
	for r := l.next(); r != nil; r = l.next() {
		l.seat(r)
		s.execute(r)
	}
}

func (s *simulation) execute(r *request) {
	s.cpu.start(r)
	if s.observer != nil {
		s.observer.decided(r, "")
	}
	c := r.flow.client
	c.tally.Served++
	if wait := s.now - r.sent; wait > 0 {
		c.waits = append(c.waits, wait)
	}
	end := s.now + r.service
	if s.cpu.Contention != nil {
		c.latencies = append(c.latencies, end-r.sent)
	}
	if end > r.deadline() || end > r.since+c.attemptTimeout && !isLongRunning(&c.Request) {
		c.tally.Late++
	}
	s.events.set(r, executing, end)
}

func (s *simulation) finish(r *request, l *level) {
	if r.flow.client.Concurrency > 0 {
		s.send(r.flow, s.now)
	}
	s.events.drop(r)
	s.cpu.finish(r)
	if l != nil {
		l.finish(r)
		s.dispatch(l)
	}
}

// reject ends an attempt. A cancelled one got no 429, so client-go does not retry it.
func (s *simulation) reject(r *request, reason model.Reason) {
	if s.observer != nil {
		s.observer.decided(r, reason)
	}
	c, delay, givesUp := r.flow.client, time.Second, s.now
	if s.version.Has(model.GrowingRetryAfter) {
		delay = r.flow.level.retryAfter.reject(s.now)
	}
	if int(r.retries) < c.Retries && reason != model.Cancelled {
		if s.now+delay < r.deadline() {
			r.retries++
			c.tally.Retries++
			s.events.set(r, due, s.now+delay)
			return
		}
		givesUp = r.deadline()
	}
	c.tally.Rejected[reason]++
	s.events.drop(r)
	if c.Concurrency > 0 {
		s.send(r.flow, max(givesUp, s.now+c.Pause()))
	}
}

func (s *simulation) result() *Result {
	end := max(s.now, s.duration)
	result := &Result{Clients: []ClientResult{}, EndSeconds: end.Seconds()}
	for _, c := range s.clients {
		result.Clients = append(result.Clients, c.result())
	}
	for _, l := range s.levels {
		l.advance(end)
		result.Levels = append(result.Levels, l.result())
		result.BucketSeconds = l.timeline.width().Seconds()
	}
	return result
}
