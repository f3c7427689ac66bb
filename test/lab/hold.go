package lab

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
)

// HeldURL is what held requests POST to. Every version serves it, it needs no
// RBAC grant, and it stores nothing.
const HeldURL = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"

const heldBody = `{"apiVersion":"authorization.k8s.io/v1","kind":"SelfSubjectAccessReview",` +
	`"spec":{"nonResourceAttributes":{"verb":"get","path":"/version"}}}`

// Counts says where the requests of a Load are.
type Counts struct {
	Queued, Executing, Rejected, Served int
}

// Load is a set of requests that keep their seats, or their places in a queue,
// until released.
type Load struct {
	released chan struct{}
	release  func()
	abort    context.CancelFunc
	requests sync.WaitGroup

	mu     sync.Mutex
	counts Counts
	err    error
}

// Hold sends n one-seat requests, and returns when each of them is executing,
// queued or rejected. For exact counts, keep the level from lending and
// borrowing. Cancelling ctx drops the requests.
//
// The server ends a request after its --request-timeout, a minute by default,
// and rejects a queued one after a quarter of that, at most a minute.
func (s *Server) Hold(ctx context.Context, id Identity, n int) (*Load, error) {
	waiting := func(ctx context.Context) (int, error) {
		rows, err := s.Waiting(ctx, id.user())
		if errors.Is(err, ErrNotFound) {
			return 0, nil // APF is off, so nothing queues.
		}
		return len(rows), err
	}
	before, err := waiting(ctx)
	if err != nil {
		return nil, err
	}

	ctx, abort := context.WithCancel(ctx)
	l := &Load{released: make(chan struct{}), abort: abort, counts: Counts{Queued: n}}
	l.release = sync.OnceFunc(func() { close(l.released) })
	for range n {
		l.requests.Go(func() {
			if err := l.send(ctx, s, id); err != nil {
				l.mu.Lock()
				defer l.mu.Unlock()
				l.err = err
			}
		})
	}

	// A queued request hears nothing, so only the server can confirm it.
	err = Until(ctx, func(ctx context.Context) error {
		counts, err := l.state()
		if err != nil {
			return hopeless{err}
		}
		now, err := waiting(ctx)
		if err == nil && now-before != counts.Queued {
			return fmt.Errorf("%d requests have no answer, but the server has queued %d", counts.Queued, now-before)
		}
		return err
	})
	if err != nil {
		abort()
		l.requests.Wait()
		return nil, fmt.Errorf("holding seats as %s: %w", id.user(), err)
	}
	return l, nil
}

// Counts returns where the requests are now.
func (l *Load) Counts() Counts {
	counts, _ := l.state()
	return counts
}

// Release lets every request finish, and waits until they have. Requests that
// are queued behind another Load finish only once that is released too.
func (l *Load) Release() error {
	l.release()
	defer l.abort()
	defer time.AfterFunc(patience, l.abort).Stop()
	l.requests.Wait()
	_, err := l.state()
	return err
}

func (l *Load) state() (Counts, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.counts, l.err
}

func (l *Load) move(from, to *int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	*from--
	*to++
}

func (l *Load) send(ctx context.Context, s *Server, id Identity) error {
	served, err := s.keepSeat(ctx, id, func(time.Duration) <-chan struct{} {
		l.move(&l.counts.Queued, &l.counts.Executing)
		return l.released
	})
	switch {
	case err != nil:
		return err
	case served:
		l.move(&l.counts.Executing, &l.counts.Served)
	default:
		l.move(&l.counts.Queued, &l.counts.Rejected)
	}
	return nil
}

// Stay is what became of a request that Occupy sent. It is zero after a 429.
type Stay struct {
	Dispatched time.Time
	// Held runs from the dispatch to the answer, which a busy machine delays.
	Waited, Held time.Duration
}

// Occupy sends one request that keeps its seat for the service time.
func (s *Server) Occupy(ctx context.Context, id Identity, service time.Duration) (stay Stay, served bool, err error) {
	served, err = s.keepSeat(ctx, id, func(waited time.Duration) <-chan struct{} {
		stay = Stay{Dispatched: time.Now(), Waited: waited}
		over := make(chan struct{})
		time.AfterFunc(service, func() { close(over) })
		return over
	})
	if served {
		stay.Held = time.Since(stay.Dispatched)
	}
	return stay, served, err
}

// keepSeat keeps the body back until the channel from dispatched closes. The server says "100 Continue"
// at the moment that it dispatches the request, and the seat stays taken until the body arrives.
func (s *Server) keepSeat(ctx context.Context, id Identity, dispatched func(waited time.Duration) <-chan struct{}) (served bool, err error) {
	req, err := s.newRequest(ctx, id, http.MethodPost, HeldURL, http.NoBody)
	if err != nil {
		return false, err
	}
	conn, err := (&tls.Dialer{Config: s.tls}).DialContext(ctx, "tcp", s.address)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	head := bufio.NewWriter(conn)
	fmt.Fprintf(head, "POST %s HTTP/1.1\r\nHost: %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n",
		HeldURL, s.address, len(heldBody))
	_ = req.Header.Write(head) // Flush reports any error.
	fmt.Fprint(head, "\r\n")
	sent := time.Now()
	if err := head.Flush(); err != nil {
		return false, err
	}

	replies := bufio.NewReader(conn)
	switch status, err := readStatus(replies); {
	case err != nil || status == http.StatusTooManyRequests:
		return false, err
	case status != http.StatusContinue:
		return false, fmt.Errorf("a held request got status %d instead of a seat", status)
	}

	select {
	case <-dispatched(time.Since(sent)):
	case <-ctx.Done():
		return false, ctx.Err()
	}
	if _, err := io.WriteString(conn, heldBody); err != nil {
		return false, err
	}
	switch status, err := readStatus(replies); {
	case err != nil:
		return false, err
	case status != http.StatusCreated:
		return false, fmt.Errorf("a released request got status %d", status)
	}
	return true, nil
}

func readStatus(r *bufio.Reader) (int, error) {
	resp, err := http.ReadResponse(r, nil)
	if err != nil {
		return 0, err
	}
	return resp.StatusCode, resp.Body.Close()
}
