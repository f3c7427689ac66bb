// Package loadspec describes a load to simulate, whatever it was read from.
package loadspec

import (
	"fmt"
	"math"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// The limits of a run.
const (
	// MaxRequests bounds the Requests of all clients together.
	MaxRequests = 10_000_000
	// MaxSenders bounds the copies of all clients together, counting each worker of a copy.
	MaxSenders = 1_000_000
	// MaxDuration bounds the duration, and every other time in a workload.
	MaxDuration = 24 * time.Hour
	// MaxSeats bounds the seats of one request.
	MaxSeats = 1000
)

// ClientGoRetries is how often client-go retries a 429 unless told otherwise.
const ClientGoRetries = 10

// Workload is the load to simulate.
type Workload struct {
	// Duration is when arrivals stop. The run goes on until every request has ended.
	Duration time.Duration
	Seed     uint64
	Clients  []Client
	// Contention is nil if service times ignore the load.
	Contention *Contention
	// CapSeats applies the cap of each request's level to its Seats, so that one workload serves any configuration.
	CapSeats bool
	// WarmStart begins with the limits that the load would have led to, and not with those of an idle server.
	WarmStart bool
}

// Arrivals is how the requests of a client with a rate are spaced.
type Arrivals string

// The spacings. The zero value means Poisson.
const (
	Poisson Arrivals = "poisson"
	Even    Arrivals = "even"
)

// Client sends one request again and again.
type Client struct {
	// Name also picks the client's random arrivals, so other clients do not alter them.
	Name string
	// Copies each send the whole rate or concurrency. There is at least one.
	Copies  []model.Identity
	Request model.Request

	// Rate is requests a second, sent whatever becomes of them. It excludes Concurrency.
	Rate     float64
	Arrivals Arrivals
	// Concurrency is a number of workers, each of which sends a request when its last has ended.
	Concurrency int

	// ServiceTime is that on an idle server.
	ServiceTime time.Duration
	// Cores is how many a request keeps busy meanwhile. It matters only with Contention.
	Cores float64
	// Seats is used as it is, unless the workload has CapSeats. Zero means one.
	Seats int

	// Start and Stop bound the arrivals. A Stop of zero is the workload's duration.
	Start, Stop time.Duration
	// Timeout is client-go's: it is sent to the server, and spans the retries. Zero is none.
	// A timeout in the request's URL is only sent to the server.
	Timeout time.Duration
	// Retries is how often a 429 is retried, after the server's Retry-After.
	Retries int
}

// End is when the client's arrivals end.
func (c *Client) End(duration time.Duration) time.Duration {
	if c.Stop > 0 {
		return min(c.Stop, duration)
	}
	return duration
}

// Pause is how long a worker rests after a request that failed. Without one
// it would be rejected for ever in no time.
func (c *Client) Pause() time.Duration { return min(c.ServiceTime, time.Second) }

// Requests is how many requests the client sends in a workload of that duration, retries
// aside: the mean for a rate, and the most that workers could send.
func (c *Client) Requests(duration time.Duration) float64 {
	active := max(c.End(duration)-c.Start, 0).Seconds()
	each := c.Rate * active
	if c.Concurrency > 0 {
		each = float64(c.Concurrency) * math.Ceil(active/c.Pause().Seconds())
	}
	return each * float64(len(c.Copies))
}

// Check refuses a workload that cannot be run, or is too large. Every run starts with it.
func (w *Workload) Check() error {
	if w.Duration <= 0 || w.Duration > MaxDuration {
		return fmt.Errorf("the duration must be above zero and at most %s", MaxDuration)
	}
	if err := w.Contention.check(); err != nil {
		return err
	}
	var busiest *Client
	requests, senders := 0.0, 0.0
	for i := range w.Clients {
		c := &w.Clients[i]
		if problem := c.problem(); problem != "" {
			return fmt.Errorf("client %q: %s", c.Name, problem)
		}
		if busiest == nil || w.requests(c) > w.requests(busiest) {
			busiest = c
		}
		requests += w.requests(c)
		senders += float64(len(c.Copies)) * float64(max(c.Concurrency, 1))
	}
	if requests > MaxRequests {
		return fmt.Errorf("the workload sends up to %.0f requests, and the limit is %d; shorten the duration, or lower the load of client %q",
			requests, MaxRequests, busiest.Name)
	}
	if senders > MaxSenders {
		return fmt.Errorf("the workload has %.0f copies and workers, and the limit is %d; lower the copies or the concurrency", senders, MaxSenders)
	}
	return nil
}

func (c *Client) problem() string {
	times := []time.Duration{c.ServiceTime, c.Start, c.Stop, c.Timeout}
	for _, t := range times {
		if t < 0 || t > MaxDuration {
			return fmt.Sprintf("%s is not between zero and %s", t, MaxDuration)
		}
	}
	switch {
	case len(c.Copies) == 0:
		return "it needs a user"
	case !(c.Rate >= 0) || math.IsInf(c.Rate, 0) || c.Concurrency < 0 || c.Rate > 0 && c.Concurrency > 0:
		return "it needs either a rate or a concurrency, not below zero"
	case c.ServiceTime == 0:
		return "it needs a service time"
	case !(c.Cores >= 0 && c.Cores <= MaxCores):
		return fmt.Sprintf("its cores must be between 0 and %d", MaxCores)
	case c.Seats > MaxSeats:
		return fmt.Sprintf("a request takes at most %d seats", MaxSeats)
	case c.Retries > ClientGoRetries:
		return fmt.Sprintf("client-go retries at most %d times", ClientGoRetries)
	}
	return ""
}
