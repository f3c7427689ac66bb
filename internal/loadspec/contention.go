package loadspec

import (
	"errors"
	"fmt"
	"time"
)

// MaxCores bounds the cores of a server, and those that one request keeps busy.
const MaxCores = 1024

// Contention makes service times grow with the work that runs at once. The
// server's load is the Cores of the requests that are running, over its own.
// A request takes its stretched time or its delayed time, whichever is longer.
type Contention struct {
	// Cores is the knee. Past a load of one, requests that use CPU slow down in proportion.
	Cores float64
	// Delay is what a request loses waiting for a core when other clients make a load of one.
	// It grows with the square of their load up to there, and then in proportion.
	Delay time.Duration
	// Spread varies each service time evenly, by up to this part of it either way. It is below one.
	Spread float64
}

// Stretch is how many times longer a request that uses CPU takes, while all running requests want so many cores.
func (c *Contention) Stretch(wanted float64) float64 { return max(1, wanted/c.Cores) }

// Delays is how many times a request loses Delay, while other clients' requests want so many cores.
func (c *Contention) Delays(wanted float64) float64 {
	load := max(wanted, 0) / c.Cores
	return load * min(load, 1)
}

func (c *Contention) check() error {
	switch {
	case c == nil:
	case !(c.Cores > 0 && c.Cores <= MaxCores):
		return fmt.Errorf("contention: the cores must be above zero and at most %d", MaxCores)
	case c.Delay < 0 || c.Delay > MaxDuration:
		return fmt.Errorf("contention: the delay must be between zero and %s", MaxDuration)
	case !(c.Spread >= 0 && c.Spread < 1):
		return errors.New("contention: the spread must be at least 0 and below 1")
	}
	return nil
}

// requests is Client.Requests, but for workers that the server's cores hold back.
func (w *Workload) requests(c *Client) float64 {
	most := c.Requests(w.Duration)
	if w.Contention == nil || c.Concurrency == 0 || c.Cores == 0 || c.Retries == 0 {
		return most // Without Retry-After to wait for, a worker may be rejected at its full pace.
	}
	served := w.Duration.Seconds() * w.Contention.Cores / (c.Cores * c.ServiceTime.Seconds())
	return min(most, served+w.Duration.Seconds()*float64(c.Concurrency*len(c.Copies)))
}
