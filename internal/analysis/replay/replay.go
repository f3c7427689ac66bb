package replay

import (
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// Filter narrows a replay. Its zero value keeps everything.
type Filter struct {
	// A request is kept if it arrived at Since or later, and before Until.
	Since, Until time.Time
	// User, if set, is the one user to keep, and Groups are those that a user must all have.
	User   string
	Groups []string
}

func (f *Filter) keeps(e *observed.AuditEvent) bool {
	switch {
	case !f.Since.IsZero() && e.Received.Before(f.Since):
		return false
	case !f.Until.IsZero() && (e.Received.IsZero() || !e.Received.Before(f.Until)):
		return false
	case f.User != "" && e.Identity.User != f.User:
		return false
	}
	return !slices.ContainsFunc(f.Groups, func(group string) bool { return !e.Identity.InGroup(group) })
}

// ConfigSince is a configuration, and when it came into force.
type ConfigSince struct {
	Since  time.Time
	Config *model.Config
}

// Replayer classifies events. It is safe for concurrent use.
type Replayer struct {
	// Before and After are the same if there is no change to try.
	Before, After *model.Config
	// History, if there is one, is in order of time and stands in for both. Its first entry reaches back to any time.
	History   []ConfigSince
	Estimator model.WorkEstimator
	Filter    Filter

	scratches sync.Pool
}

// scratch is what one call of Replay hands on to a later one. No result depends on it.
type scratch struct {
	answered map[uint64]struct{}
	targets  targets
}

// disposition is what APF had to do with a request.
type disposition uint8

const (
	classified disposition = iota
	bypassed
	refused
	filteredOut
)

// Record is a classified event. It holds nothing of the event's memory.
type Record struct {
	key         uint64
	stage       stages
	longRunning bool
	groupless   bool
	disposition disposition
	// A 429 is either APF's, and so throttled, or another's.
	throttled, other429 bool
	received            time.Time
	wait                model.Maybe[time.Duration]
	before, after       *model.Schema
	user, namespace     string
	kind                model.RequestKind
	latency             model.Maybe[time.Duration]
}

// Replay classifies a run of events.
func (r *Replayer) Replay(events []observed.AuditEvent) []Record {
	s, ok := r.scratches.Get().(*scratch)
	if !ok {
		s = &scratch{map[uint64]struct{}{}, targets{}}
	}
	defer r.scratches.Put(s)

	// Most requests end within the run, which spares classifying their arrival too.
	answered := s.answered
	clear(answered)
	for i := range events {
		if events[i].Stage != observed.StageReceived {
			answered[events[i].Key] = struct{}{}
		}
	}
	records := make([]Record, 0, len(answered))
	for i := range events {
		e := &events[i]
		if _, ok := answered[e.Key]; !ok || e.Stage != observed.StageReceived {
			records = append(records, r.record(*e, s.targets.of(e)))
		}
	}
	return records
}

func (r *Replayer) record(e observed.AuditEvent, to *target) Record {
	groupless := e.Identity.User != "" && len(e.Identity.Groups) == 0
	if groupless {
		e.Identity = model.Authenticated(e.Identity.User)
	}
	request := &to.request
	bypasses := request.BypassesAPF(r.After.Version)
	o := Record{key: e.Key, stage: stageOf(e.Stage), longRunning: bypasses || request.Verb == "watch", received: e.Received, groupless: groupless}
	// APF answers in plain text, before the authorizer. A 429 relayed from an aggregated server has no reason either.
	o.throttled = e.Code == http.StatusTooManyRequests && e.Reason == "" && !e.ReachedAuthorizer && !bypasses
	o.other429 = e.Code == http.StatusTooManyRequests && !o.throttled
	switch {
	case !r.Filter.keeps(&e):
		o.disposition = filteredOut
	case refusedBeforeAPF(&e):
		o.disposition = refused
	case bypasses:
		o.disposition = bypassed
	default:
		o.after = r.After.Classify(e.Identity, request)
		if o.before = o.after; r.Before != r.After {
			o.before = r.Before.Classify(e.Identity, request)
		}
		if !e.Logged.IsZero() && !e.Received.IsZero() && o.stage != 0 && (!o.longRunning || o.stage == started) {
			o.latency = model.Some(e.Logged.Sub(e.Received))
		}
		o.wait, o.kind = e.QueueWait, to.kind
		o.user, o.namespace = truncated(e.Identity.User), to.namespace
	}
	return o
}

// refusedBeforeAPF finds failed authentication, and impersonation that is forbidden
// or malformed: a 400, or on older servers a 500.
func refusedBeforeAPF(e *observed.AuditEvent) bool {
	if e.ReachedAuthorizer || e.Impersonated || e.Stage == observed.StagePanic {
		return false
	}
	return e.Identity.User == "" || e.Code == http.StatusForbidden || e.Code == http.StatusBadRequest || e.Code == http.StatusInternalServerError
}
