package auditlog

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/goccy/go-json"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// Why a line is skipped.
var (
	errBroken  = errors.New("it is cut off, or is not valid JSON")
	errForeign = errors.New("it is not an audit event")
	errTime    = errors.New("its requestReceivedTimestamp is not in RFC 3339, as 2026-01-31T02:00:00Z is")
)

// inPlace leaves strings in the text, which spares a dozen allocations an event.
var inPlace = []json.DecodeOptionFunc{json.DecodeNoCopyString()}

// wireEvent is an Event of audit.k8s.io, or with Items an EventList.
type wireEvent struct {
	Kind         string              `json:"kind"`
	AuditID      string              `json:"auditID"`
	Stage        observed.AuditStage `json:"stage"`
	RequestURI   string              `json:"requestURI"`
	Verb         string              `json:"verb"`
	User         wireUser            `json:"user"`
	Impersonated wireUser            `json:"impersonatedUser"`
	Status       struct {
		Code   int    `json:"code"`
		Reason string `json:"reason"`
	} `json:"responseStatus"`
	SourceIPs   []string `json:"sourceIPs"`
	UserAgent   string   `json:"userAgent"`
	Logged      string   `json:"stageTimestamp"`
	Received    string   `json:"requestReceivedTimestamp"`
	Annotations struct {
		Decision string `json:"authorization.k8s.io/decision"`
		// Reason stands alone when the authorizer itself fails.
		Reason     string `json:"authorization.k8s.io/reason"`
		QueueWait  string `json:"apiserver.latency.k8s.io/apf-queue-wait"`
		Mutating   string `json:"apiserver.latency.k8s.io/mutating-webhook"`
		Validating string `json:"apiserver.latency.k8s.io/validating-webhook"`
		Etcd       string `json:"apiserver.latency.k8s.io/etcd"`
	} `json:"annotations"`
	Items []wireEvent `json:"items"`
}

type wireUser struct {
	Name   string   `json:"username"`
	Groups []string `json:"groups"`
	Extra  struct {
		Pod  [1]string `json:"authentication.kubernetes.io/pod-name"`
		Node [1]string `json:"authentication.kubernetes.io/node-name"`
	} `json:"extra"`
}

// decoder keeps its scratch space from one record to the next.
type decoder struct {
	wire wireEvent
	key  []byte
	// groups holds those of every event of a chunk.
	groups []string
}

// decode appends the events of one record. With an error, it may still have found some.
func (d *decoder) decode(events []observed.AuditEvent, record []byte) ([]observed.AuditEvent, error) {
	start := bytes.IndexByte(record, '{')
	if start < 0 {
		return events, errForeign
	}
	d.wire = wireEvent{SourceIPs: d.wire.SourceIPs[:0], User: wireUser{Groups: d.wire.User.Groups[:0]}, Impersonated: wireUser{Groups: d.wire.Impersonated.Groups[:0]}}
	var err error
	if string(bytes.TrimSpace(record[:start])) == "[" && bytes.HasSuffix(record, []byte("]")) {
		err = json.UnmarshalWithOption(record, &d.wire.Items, inPlace...)
	} else {
		// What comes before is a prefix, such as a node's name. A comma follows an item of an array.
		err = json.UnmarshalWithOption(bytes.TrimSuffix(record[start:], []byte(",")), &d.wire, inPlace...)
	}
	switch {
	case err != nil && bytes.Contains(record, []byte(`"kind"`)) && !json.Valid(record[start:]):
		return events, errBroken
	case err != nil:
		return events, errForeign
	case len(d.wire.Items) == 0 && d.wire.Kind != "EventList":
		return d.convert(events, &d.wire)
	}
	for i := range d.wire.Items {
		var itemErr error
		if events, itemErr = d.convert(events, &d.wire.Items[i]); itemErr != nil {
			err = itemErr
		}
	}
	return events, err
}

// total adds up the durations that are logged.
func total(durations ...string) (sum model.Maybe[time.Duration]) {
	for _, text := range durations {
		if text == "" {
			continue
		}
		if d, err := time.ParseDuration(text); err == nil {
			sum = model.Some(sum.Value + d)
		}
	}
	return sum
}

func (d *decoder) convert(events []observed.AuditEvent, w *wireEvent) ([]observed.AuditEvent, error) {
	switch w.Stage {
	case observed.StageReceived, observed.StageStarted, observed.StageComplete, observed.StagePanic:
	default:
		return events, errForeign
	}
	if w.AuditID == "" || w.RequestURI == "" {
		return events, errForeign
	}
	who := w.User
	if w.Impersonated.Name != "" {
		who = w.Impersonated
	}
	first := len(d.groups)
	d.groups = append(d.groups, who.Groups...)
	event := observed.AuditEvent{
		Stage: w.Stage, Identity: model.Identity{User: who.Name, Groups: slices.Clip(d.groups[first:])}, Impersonated: w.Impersonated.Name != "",
		Verb: w.Verb, URI: w.RequestURI, Code: w.Status.Code, Reason: w.Status.Reason,
		ReachedAuthorizer: w.Annotations.Decision != "" || w.Annotations.Reason != "",
		AuditID:           w.AuditID, UserAgent: w.UserAgent, Pod: w.User.Extra.Pod[0], Node: w.User.Extra.Node[0],
		QueueWait: total(w.Annotations.QueueWait), Webhooks: total(w.Annotations.Mutating, w.Annotations.Validating), Etcd: total(w.Annotations.Etcd),
	}
	if len(w.SourceIPs) > 0 { // The rest are proxies.
		event.Address = w.SourceIPs[0]
	}
	if w.Logged != "" {
		event.Logged, _ = time.Parse(time.RFC3339Nano, w.Logged)
	}
	if w.Received != "" {
		var err error
		if event.Received, err = time.Parse(time.RFC3339Nano, w.Received); err != nil {
			return events, errTime
		}
	}
	// A client may choose its audit ID, and use it again, so the ID alone is no key.
	d.key = d.key[:0]
	for _, part := range [...]string{w.AuditID, w.Received, w.User.Name, w.Verb, w.RequestURI} {
		d.key = append(append(d.key, part...), 0)
	}
	event.Key = xxhash.Sum64(d.key)
	return append(events, event), nil
}
