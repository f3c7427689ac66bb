package apiserver

import (
	"context"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// LivezTimeout is how long a server may take to show a sign of life.
const LivezTimeout = 3 * time.Second

// IsUnavailable tells silence, and credentials that nothing accepts, from the refusal of one path.
func IsUnavailable(err error) bool {
	return err != nil && (CauseOf(err) == observed.Unreachable || CauseOf(err) == observed.Unauthorized)
}

// Ping says why a server is unavailable, if it is. A refusal is an answer.
// It asks for what the default probes schema exempts, since in a full level anything else would queue.
func (c *Client) Ping(ctx context.Context) error {
	_, r, err := fetch(ctx, c, request{path: "/livez?exclude=etcd"}, discard)
	if IsUnavailable(err) && r.status != http.StatusInternalServerError { // A server that fails its checks is worth a look.
		return err
	}
	return nil
}

// Unresponsive reports whether the server is silent even to a request that APF does not queue.
func (c *Client) Unresponsive(ctx context.Context) bool {
	bounded, cancel := context.WithTimeout(ctx, LivezTimeout)
	defer cancel()
	var sent atomic.Bool // On a single HTTP/1 connection it waits behind the poll, which proves nothing.
	traced := httptrace.WithClientTrace(bounded, &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }})
	return c.Ping(traced) != nil && sent.Load() && bounded.Err() != nil && ctx.Err() == nil
}

// readyz leaves out one of the two checks of etcd, each of which gives up after 2 s.
func (c *Client) readyz(ctx context.Context) (Response, error) {
	ctx, cancel := context.WithTimeout(ctx, LivezTimeout)
	defer cancel()
	_, r, err := fetch(ctx, c, request{path: "/readyz?exclude=etcd-readiness"}, discard)
	return r, err
}

// EtcdInDoubt reports whether the server's health check blames etcd, or goes unanswered.
func (c *Client) EtcdInDoubt(ctx context.Context) bool {
	r, err := c.readyz(ctx)
	return err != nil && (r.status == 0 || AsError(err).etcdFailing)
}

// WhyListsWait asks the server's health checks, which APF exempts by default. It is nil if they are silent too.
func (c *Client) WhyListsWait(ctx context.Context) error {
	switch r, err := c.readyz(ctx); {
	case err == nil:
		return &Error{
			Cause: observed.Delayed, What: "the lists of the APF objects are late, though the server and etcd pass their health checks",
			Next: "They probably wait in a queue. " + observed.ObserverFix,
		}
	case AsError(err).etcdFailing:
		return &Error{
			Cause: observed.EtcdFailing, What: "etcd fails the server's health check, and the lists of the APF objects wait for it",
			Next: "Check etcd's members and disks",
		}
	case r.status != 0 && r.status <= http.StatusInternalServerError: // Any higher is a proxy's.
		return errListsLate
	}
	return nil
}

func discard(body io.Reader, _ Response) (int64, error) { return io.Copy(io.Discard, body) }
