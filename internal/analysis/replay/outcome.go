package replay

import (
	"net/url"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

const (
	// serverTimeout is the default of --request-timeout, which no log shows.
	serverTimeout = time.Minute
	// A busy server is slow even to refuse, so a 429 between these two may or may not have waited.
	atOnce, surelyWaited = 50 * time.Millisecond, 500 * time.Millisecond
)

// rejection tells APF's 429s apart by how long they took, since no log has the reason.
func rejection(r *Record, query string, version model.Version) Outcome {
	if r.after.Level.Type() == model.TypeReject && r.before == r.after && r.latency < surelyWaited {
		return Refused
	}
	waited, limit := r.latency, serverTimeout/4
	if r.loggedWait != unknown {
		waited = r.loggedWait
	}
	if waited >= atOnce && !r.subject.watch && version.Has(model.WaitLimitFromTimeout) {
		values, _ := url.ParseQuery(query)
		if timeout, err := time.ParseDuration(values.Get("timeout")); err == nil && timeout > 0 {
			limit = min(limit, timeout/4)
		}
	}
	switch {
	case waited == unknown:
		return Rejected
	case waited < atOnce:
		return Refused
	case r.latency >= limit:
		return TimedOut
	case waited >= surelyWaited:
		return GaveUp
	}
	return Rejected
}
