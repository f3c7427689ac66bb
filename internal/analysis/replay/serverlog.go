package replay

import (
	"cmp"
	"iter"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	flowcontrol "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

const (
	// pageLines of the server's log are read at a time, and two pages are kept.
	pageLines = 100_000
	// lag is how long after its audit event a request's line may be written.
	lag = 5 * time.Second
	// maxRewinds bounds the work for audit logs that go back in time.
	maxRewinds = 32
)

// joinKey has the URL in it, since a client may use one audit ID again.
func joinKey(auditID, uri string) uint64 {
	return mix(xxhash.Sum64String(auditID), xxhash.Sum64String(uri))
}

// line is what the server says of a request.
type line struct {
	// execution is unknown and seats are zero if it does not say.
	execution time.Duration
	schema    *model.Schema
	seats     int16
	// abandoned is set if the client left, or the time ran out, before the request ended.
	abandoned bool
}

type page struct {
	lines map[uint64]line
	span
}

// serverLog keeps the lines around the time that the audit log has reached.
type serverLog struct {
	replayer *Replayer
	next     func() (*observed.ServerLogEntry, error, bool)
	stop     func()
	err      error
	// pages has the older first. Some were dropped if turns is over two.
	pages          [2]page
	turns, rewinds int
	ended          bool
	unconfigured   map[[2]string]*model.Schema
}

func newServerLog(r *Replayer) *serverLog {
	return &serverLog{replayer: r, stop: func() {}, unconfigured: map[[2]string]*model.Schema{}}
}

func (s *serverLog) join(o *Record) {
	if o.joinKey == 0 || o.joined {
		return
	}
	s.seek(o.received.Add(max(o.latency, 0)))
	l, ok := s.pages[1].lines[o.joinKey]
	if !ok {
		l, ok = s.pages[0].lines[o.joinKey]
	}
	if ok {
		l.apply(o)
	}
}

func (l line) apply(o *Record) {
	if o.before == o.after { // Or else the question is what a change would do.
		o.before, o.after = l.schema, l.schema
	}
	if l.abandoned && o.outcome.Throttled() && o.outcome != TimedOut {
		o.outcome = GaveUp
	}
	if l.seats > 0 {
		o.seats, o.known = l.seats, true
	}
	if o.joined = l.execution != unknown || o.outcome.Throttled(); l.execution != unknown {
		o.latency = max(o.latency, l.execution)
		o.wait, o.ran = o.latency-l.execution, true
	}
}

func (s *serverLog) seek(t time.Time) {
	if s.next == nil || s.turns > 2 && t.Before(s.pages[0].first) && s.rewinds < maxRewinds {
		s.stop()
		s.next, s.stop = iter.Pull2(s.replayer.ServerLog)
		s.turns, s.rewinds, s.ended = 0, s.rewinds+1, false
	}
	for !s.ended && (s.turns < 2 || t.Add(lag).After(s.pages[1].last)) {
		s.turnPage()
	}
}

func (s *serverLog) turnPage() {
	p := page{lines: s.pages[0].lines}
	if clear(p.lines); p.lines == nil {
		p.lines = map[uint64]line{}
	}
	for len(p.lines) < pageLines {
		e, err, ok := s.next()
		if s.ended = !ok || err != nil; s.ended {
			s.err = cmp.Or(s.err, err)
			break
		}
		if e.Level != "" {
			p.cover(e.Ended)
			p.lines[joinKey(e.AuditID, e.URI)] = s.lineOf(e)
		}
	}
	s.pages, s.turns = [2]page{s.pages[1], p}, s.turns+1
}

func (s *serverLog) lineOf(e *observed.ServerLogEntry) line {
	return line{orUnknown(e.Execution), s.schemaOf(e), int16(min(e.Seats.Value, math.MaxInt16)), e.Code == http.StatusGatewayTimeout}
}

// schemaOf believes the server over the configuration, which may be the default or of another day.
func (s *serverLog) schemaOf(e *observed.ServerLogEntry) *model.Schema {
	_, config := s.replayer.configsAt(e.Ended.Add(-e.Latency))
	if schema := config.Schema(e.Schema); schema != nil && schema.Level != nil && schema.Level.Name == e.Level {
		return schema
	}
	if schema := s.unconfigured[[2]string{e.Schema, e.Level}]; schema != nil {
		return schema
	}
	name, levelName := truncated(e.Schema), truncated(e.Level)
	schema := &model.Schema{FlowSchema: &flowcontrol.FlowSchema{ObjectMeta: metav1.ObjectMeta{Name: name}}, Level: config.Level(levelName)}
	schema.Spec.PriorityLevelConfiguration.Name = levelName
	for _, other := range s.unconfigured {
		if schema.Level == nil && other.Level.Name == levelName {
			schema.Level = other.Level
		}
	}
	if schema.Level == nil {
		schema.Level = unconfiguredLevel(levelName)
	}
	remember(s.unconfigured, [2]string{name, levelName}, schema)
	return schema
}

// unconfiguredLevel has unknown seats, and is taken to queue, as most do.
func unconfiguredLevel(name string) *model.Level {
	return &model.Level{PriorityLevelConfiguration: &flowcontrol.PriorityLevelConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: flowcontrol.PriorityLevelConfigurationSpec{
			Type: flowcontrol.PriorityLevelEnablementLimited,
			Limited: &flowcontrol.LimitedPriorityLevelConfiguration{
				LimitResponse: flowcontrol.LimitResponse{Type: flowcontrol.LimitResponseTypeQueue, Queuing: &flowcontrol.QueuingConfiguration{}},
			},
		},
	}}
}

// AddServerLog takes the requests from the server's log, where there is no audit log. They have no user.
func (s *Stream) AddServerLog() {
	scratch, o := newScratch(), new(Record)
	for e, err := range s.replayer.ServerLog {
		if s.serverLog.err = err; err != nil {
			return
		}
		*o = s.serverLog.recordOf(e, scratch)
		s.deduplicator.add(o)
	}
}

func (s *serverLog) recordOf(e *observed.ServerLogEntry, scratch *scratch) Record {
	r := s.replayer
	path, query, _ := strings.Cut(e.URI, "?")
	to := scratch.targets.of(e.Verb, path)
	o := Record{
		key: mix(joinKey(e.AuditID, e.URI), uint64(e.Latency)), stage: ended, received: e.Ended.Add(-e.Latency),
		latency: e.Latency, wait: unknown, loggedWait: unknown, webhooks: unknown, etcd: unknown,
	}
	o.filteredOut = !r.Filter.keeps(o.received, model.Identity{})
	_, config := r.configsAt(o.received)
	if e.Level == "" {
		if o.disposition = refused; to.request.BypassesAPF(config.Version) || e.Code < http.StatusBadRequest {
			o.disposition = bypassed
		}
		return o
	}
	l := s.lineOf(e)
	o.before, o.after, o.subject = l.schema, l.schema, to.subject
	o.client = scratch.clients.of(&observed.AuditEvent{UserAgent: e.UserAgent, Address: e.Address})
	o.width = scratch.widthOf(&r.Estimator, to, l.schema.Level, query)
	switch o.ran = e.Code != http.StatusTooManyRequests || e.Execution.Known; {
	case !o.ran:
		o.outcome = rejection(&o, query, config.Version)
	case e.Code == http.StatusTooManyRequests:
		o.outcome = Other429
	}
	if to.watch && o.ran {
		o.latency = unknown // The line has the time that it stayed open.
	}
	o.abandoned = l.abandoned && l.seats > 0 && l.execution == unknown
	l.apply(&o)
	return o
}
