// Package replay turns logged events into requests: classified, counted once, with their seats and the time that they held them.
package replay

import (
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// Request is one request that APF saw. Its strings are its own, but the value is used again: copy it to keep it.
type Request struct {
	// User is empty if only the server's own log has the request.
	User string
	// Program is the user agent up to its first space. Any of these is empty if the log lacks it.
	Program, Pod, Node, Address string

	Kind      model.RequestKind
	Namespace string
	Options   Options

	// Schema takes the request. Before is the one that took it before a change to try, or else the same.
	Schema, Before *model.Schema

	// Arrived is zero if the log has no times.
	Arrived time.Time
	// Latency includes the wait. That of a watch ends when it is established.
	Latency model.Maybe[time.Duration]
	// Wait is the part of Latency spent in a queue, logged or estimated as Basis says.
	Wait time.Duration
	// LoggedWait is the audit log's annotation.
	LoggedWait model.Maybe[time.Duration]
	// Webhooks and Etcd are the time spent in them, where the log has it.
	Webhooks, Etcd model.Maybe[time.Duration]
	// Seats is its width. It is a lower bound unless SeatsKnown.
	Seats      int
	SeatsKnown bool
	Basis      Basis
	Outcome    Outcome
}

// Execution is the time that it held its seats.
func (r *Request) Execution() time.Duration {
	if r.Outcome.Throttled() {
		return 0
	}
	return max(r.Latency.Value-r.Wait, 0)
}

// SeatSeconds is what it cost.
func (r *Request) SeatSeconds() float64 { return float64(r.Seats) * r.Execution().Seconds() }

// Options are what the query of a list or a watch asks for.
type Options struct {
	// Unknown is set if the log dropped the query. Then none of the rest is.
	Unknown bool
	// Paged is set if the server honoured a limit, and Continued on any page but the first.
	Paged, Continued bool
	// LimitIgnored is set for a limit with resourceVersion=0, which is how an informer starts.
	LimitIgnored bool
	// Selector is set for any label or field selector, and OneNode for one on spec.nodeName or metadata.name.
	Selector, OneNode bool
	// FromEtcd is set if the watch cache could not serve it.
	FromEtcd bool
	// InitialEvents marks a watch that begins by sending every object.
	InitialEvents bool
}

// Outcome is how a request ended.
type Outcome uint8

// The outcomes.
const (
	Served Outcome = iota
	// Unanswered requests have only their arrival in the log.
	Unanswered
	// Other429 is a 429 from something other than APF.
	Other429
	// The rest are APF's 429s. Rejected is one whose log does not tell which of the next three it was.
	Rejected
	// Refused on arrival, by a full queue or a level with none.
	Refused
	// TimedOut waited for as long as the server allows.
	TimedOut
	// GaveUp was cancelled by its client while it waited.
	GaveUp
)

// Throttled reports whether APF answered 429.
func (o Outcome) Throttled() bool { return o >= Rejected }

// Basis is how a request's wait was told from its execution.
type Basis string

// The bases, from the best.
const (
	BasisServerLog Basis = "server-log"
	BasisQueueWait Basis = "queue-wait-annotation"
	BasisEstimated Basis = "estimated-dispatch"
	BasisNone      Basis = "none"
)
