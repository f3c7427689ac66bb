package drill

import (
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// Client is one process: a user with a token and connections of its own.
type Client struct {
	User, Namespace      string
	server, token, agent string
	http                 *http.Client
}

// Request is what a client sends.
type Request struct {
	Method, URL, Body string
	// JSON asks for what kubectl does, which costs the server more than protobuf.
	JSON bool
}

func (c *Client) open(ctx context.Context, r Request) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, r.Method, c.server+r.URL, strings.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+c.token)
	req.Header.Set("User-Agent", c.agent)
	req.Header.Set("Content-Type", "application/json")
	if !r.JSON {
		req.Header.Set("Accept", "application/vnd.kubernetes.protobuf")
	}
	return c.http.Do(req)
}

// send returns the status, or 0 if there was no whole answer.
func (c *Client) send(ctx context.Context, r Request) int {
	resp, err := c.open(ctx, r)
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	if _, err := io.Copy(io.Discard, resp.Body); err != nil {
		return 0
	}
	return resp.StatusCode
}

// Load is one client's traffic.
type Load struct {
	Client *Client
	// Requests are sent in turn.
	Requests []Request
	// Workers each send a request once their last is answered. With a Rate, they only bound those in flight.
	Workers int
	// Rate, if set, is requests a second, sent whether or not the earlier ones are answered.
	Rate float64
	// Watch, if set, is a URL that a worker opens after each answer and keeps open, as an informer does.
	Watch string
	// Send, if set, replaces Requests, and returns a status.
	Send func(context.Context) int

	mu sync.Mutex
	// unanswered is when each request in flight was sent.
	unanswered []time.Time
	answers    []answer
}

type answer struct {
	sent    time.Time
	latency time.Duration
	status  int
}

// watchesPerWorker bounds the open watches.
const watchesPerWorker = 8

// Run sends until ctx ends. Requests sent at a Rate are then still awaited, so that the slowest count too.
func (l *Load) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	if l.Rate == 0 {
		for worker := range l.Workers {
			running.Go(func() { l.work(ctx, worker) })
		}
		return
	}
	inflight := make(chan struct{}, l.Workers)
	interval := time.Duration(float64(time.Second) / l.Rate)
	// Clients with the same rate should not send in step.
	due := time.Now().Add(rand.N(interval))
	for i := 0; sleep(ctx, time.Until(due)); i, due = i+1, due.Add(interval) {
		select {
		case inflight <- struct{}{}:
			running.Go(func() {
				l.send(context.WithoutCancel(ctx), i)
				<-inflight
			})
		default:
		}
	}
}

func (l *Load) work(ctx context.Context, first int) {
	for i, watches := first, 0; ctx.Err() == nil; i++ {
		if status := l.send(ctx, i); status/100 != 2 {
			sleep(ctx, time.Second) // As client-go does after a 429.
		} else if l.Watch != "" && watches < watchesPerWorker {
			if resp, err := l.Client.open(ctx, Request{Method: http.MethodGet, URL: l.Watch}); err == nil {
				watches++
				defer resp.Body.Close()
			}
		}
	}
}

func (l *Load) send(ctx context.Context, i int) (status int) {
	l.mu.Lock()
	sent := time.Now()
	l.unanswered = append(l.unanswered, sent)
	l.mu.Unlock()
	if l.Send != nil {
		status = l.Send(ctx)
	} else {
		status = l.Client.send(ctx, l.Requests[i%len(l.Requests)])
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	at := slices.Index(l.unanswered, sent)
	l.unanswered = slices.Delete(l.unanswered, at, at+1)
	if ctx.Err() == nil {
		l.answers = append(l.answers, answer{sent, time.Since(sent), status})
	}
	return status
}

// awaits reports whether a request that was sent before a moment is still unanswered.
func (l *Load) awaits(before time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.unanswered) > 0 && l.unanswered[0].Before(before)
}

// throughput is the successful answers a second that arrived in a period.
func (l *Load) throughput(from, to time.Time) float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	var served float64
	for _, a := range l.answers {
		if a.status/100 == 2 && within(a.sent.Add(a.latency), from, to) {
			served++
		}
	}
	return served / to.Sub(from).Seconds()
}

// Latency is as a client saw it, in seconds. Failed requests count too.
type Latency struct {
	Requests int     `json:"requests"`
	Failed   int     `json:"failed"`
	P50      float64 `json:"p50"`
	P99      float64 `json:"p99"`
}

// Latency covers the requests sent in a period.
func (l *Load) Latency(from, to time.Time) (result Latency) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var seconds []float64
	for _, a := range l.answers {
		if within(a.sent, from, to) {
			seconds = append(seconds, a.latency.Seconds())
			if a.status/100 != 2 {
				result.Failed++
			}
		}
	}
	if n := len(seconds); n > 0 {
		slices.Sort(seconds)
		result.Requests, result.P50, result.P99 = n, seconds[n/2], seconds[n*99/100]
	}
	return result
}

// start runs loads until stop is called, which waits for them.
func start(ctx context.Context, loads []*Load) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, load := range loads {
		running.Go(func() { load.Run(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// sleep reports false if the context ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
