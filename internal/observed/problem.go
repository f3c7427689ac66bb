package observed

import (
	"encoding/json"
	"strings"
)

// Part is one of the things that a source fetches.
type Part string

// The parts of a Sample.
const (
	PartConfig   Part = "configuration"
	PartLevels   Part = "queue depths"
	PartRequests Part = "users"
	PartMetrics  Part = "metrics"
)

// Unknown says that the part is missing.
func (p Part) Unknown() string {
	if p == PartConfig {
		return "the configuration is unknown"
	}
	return string(p) + " are unknown"
}

// Cause is why a part is missing.
type Cause string

// The causes of a Problem.
const (
	Unreachable  Cause = "unreachable"
	Unauthorized Cause = "unauthorized"
	Forbidden    Cause = "forbidden"
	NotServed    Cause = "not-served"
	Throttled    Cause = "throttled"
	Unreadable   Cause = "unreadable"
	// Delayed is a read that went unanswered by a server that had been reached.
	Delayed Cause = "delayed"
	// EtcdFailing is a delay for which the server's own health check blames etcd.
	EtcdFailing Cause = "etcd-failing"
)

// Lasting reports whether asking again soon is unlikely to help.
func (c Cause) Lasting() bool { return c == Forbidden || c == NotServed }

// Problem says why a part is missing.
type Problem struct {
	Part  Part  `json:"part"`
	Cause Cause `json:"cause"`
	// What happened, and the Next step. A recording has no Next.
	What string `json:"message"`
	Next string `json:"-"`
	// Quote is the part of What that the other end wrote. A proxy may repeat a credential in it.
	Quote string `json:"-"`
}

// Message is What and Next together.
func (p Problem) Message() string {
	if p.Next == "" {
		return p.What
	}
	return p.What + ". " + p.Next
}

// Unquoted is the Message without its Quote, for a log that others read.
func (p Problem) Unquoted() string {
	if p.Quote != "" {
		p.What = strings.TrimSuffix(p.What, ": "+p.Quote)
	}
	return p.Message()
}

// MarshalJSON writes the whole Message, as scripts expect.
func (p Problem) MarshalJSON() ([]byte, error) {
	type plain Problem
	return json.Marshal(plain{Part: p.Part, Cause: p.Cause, What: p.Message()})
}

// ObserverFix is the next step for someone whose own reads are throttled.
const ObserverFix = "Use an identity in system:masters, or have an administrator apply what kubectl apf suggest observer --as=YOU prints"

// APFDisabled reports whether what came back shows a server that runs without APF.
// Missing headers alone do not, since a proxy may strip them.
func APFDisabled(metrics *Metrics, dumpCause Cause, classified bool) bool {
	if metrics != nil {
		return len(metrics.Limits) == 0 && len(metrics.Schemas) == 0 && !classified
	}
	return dumpCause == NotServed && !classified
}
