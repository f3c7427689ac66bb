package observed

import (
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// AuditStage is how far a request had come when an event was logged.
type AuditStage string

// The stages. Only long-running requests and failed authentications have StageStarted.
const (
	StageReceived AuditStage = "RequestReceived"
	StageStarted  AuditStage = "ResponseStarted"
	StageComplete AuditStage = "ResponseComplete"
	StagePanic    AuditStage = "Panic"
)

// AuditEvent is what an audit log says of one request at one stage.
// Its strings and groups are in the reader's buffers, which are used again: clone any that you keep.
type AuditEvent struct {
	// Key is the same at every stage of a request, and differs between requests.
	Key   uint64
	Stage AuditStage
	// Received is when the request arrived, or zero if the log does not say.
	Received time.Time
	// Identity is the impersonated one, if any. It is empty if nobody was authenticated.
	Identity     model.Identity
	Impersonated bool
	Verb, URI    string
	// NoQuery is true if the log dropped the query from URI, as GKE's does. Paging and selectors are then unknown.
	NoQuery bool
	// Code and Reason are those of the response's status.
	Code   int
	Reason string
	// ReachedAuthorizer is true if the request came to the step that follows APF.
	ReachedAuthorizer bool
	QueueWait         model.Maybe[time.Duration]
	// AuditID joins the event to the server's own log. A client may choose it, and use it again.
	AuditID string
	// Logged is when the request reached this stage, or zero if the log does not say.
	Logged time.Time
	// Pod and Node are those that the request's token is bound to. Address is the client's, without a port.
	UserAgent, Pod, Node, Address string
	// Webhooks and Etcd are the time spent in them. Like QueueWait, they are logged only for slow requests.
	Webhooks, Etcd model.Maybe[time.Duration]
}

// ServerLogEntry is a request as kube-apiserver logs it at -v=3. It has no user.
// Its strings may be in the reader's buffers: clone any that you keep.
type ServerLogEntry struct {
	// Ended is the time of the line, and Latency runs from the request's arrival.
	Ended   time.Time
	Latency time.Duration
	// Verb is in lower case, as in an audit event: "list", "update".
	Verb, URI, AuditID, UserAgent, Address string
	Code                                   int
	// Level and Schema are empty if APF did not see the request.
	Level, Schema     string
	Seats, FinalSeats model.Maybe[int]
	AdditionalLatency time.Duration
	// Execution is unknown for a request that never ran, and on servers that do not log it.
	Execution model.Maybe[time.Duration]
}
