package cluster

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// Protobuf costs the server about half the CPU that text does.
var acceptMetrics = string(expfmt.NewFormat(expfmt.TypeProtoDelim)) + ", text/plain;q=0.5"

func (c *Client) metrics(ctx context.Context) (*model.Metrics, reply, error) {
	return fetch(ctx, c, request{path: "/metrics", accept: acceptMetrics, limit: maxMetricsBytes}, decodeMetrics)
}

func decodeMetrics(body io.Reader, r reply) (*model.Metrics, error) {
	selectFamilies := selectText
	if expfmt.ResponseFormat(r.header).FormatType() == expfmt.TypeProtoDelim {
		selectFamilies = selectProtobuf
	}
	families, err := selectFamilies(body, wantedFamilies)
	if err != nil {
		return nil, err
	}
	if len(families) == 0 {
		return nil, errors.New("it holds none of kube-apiserver's metrics")
	}
	s := scrape{Metrics: model.Metrics{Limits: map[string]model.Limits{}}, schemas: map[[2]string]*model.SchemaMetrics{}}
	for _, family := range families {
		if reader, ok := wantedFamilies[family.GetName()]; ok {
			for _, metric := range family.GetMetric() {
				reader.read(&s, series{metric})
			}
		}
	}
	for _, schema := range s.schemas {
		s.Schemas = append(s.Schemas, *schema)
	}
	slices.SortFunc(s.Schemas, func(a, b model.SchemaMetrics) int {
		return cmp.Or(cmp.Compare(a.Level, b.Level), cmp.Compare(a.Schema, b.Schema))
	})
	if !s.hasSeats {
		s.Missing = append(s.Missing, model.FamilySeats)
	}
	return &s.Metrics, nil
}

// scrape gathers series into Metrics.
type scrape struct {
	model.Metrics
	schemas  map[[2]string]*model.SchemaMetrics
	hasSeats bool
}

type familyReader struct {
	selection
	read func(*scrape, series)
}

const apf = "apiserver_flowcontrol_"

var totalsOnly = selection{noBuckets: true}

// wantedFamilies are the families to decode, and where each goes.
// Where two names fill one field, releases that have both agree on it.
var wantedFamilies = map[string]familyReader{
	apf + "nominal_limit_seats":       limit(func(l *model.Limits) *model.Maybe[int] { return &l.Nominal }),
	apf + "request_concurrency_limit": {read: (*scrape).readLegacyLimit},
	apf + "lower_limit_seats":         limit(func(l *model.Limits) *model.Maybe[int] { return &l.Lower }),
	apf + "upper_limit_seats":         limit(func(l *model.Limits) *model.Maybe[int] { return &l.Upper }),
	apf + "current_limit_seats":       limit(func(l *model.Limits) *model.Maybe[int] { return &l.Current }),

	apf + "current_executing_seats":    {read: (*scrape).readSeats},
	apf + "request_concurrency_in_use": {read: (*scrape).readSeats},
	apf + "current_executing_requests": {read: func(s *scrape, m series) { s.schema(m).Executing = int(m.value()) }},
	apf + "current_inqueue_requests":   {read: func(s *scrape, m series) { s.schema(m).Queued = int(m.value()) }},
	apf + "dispatched_requests_total":  {read: func(s *scrape, m series) { s.schema(m).Dispatched = m.value() }},
	apf + "rejected_requests_total": {read: func(s *scrape, m series) {
		addTo(&s.schema(m).Rejected, model.Reason(m.label("reason")), m.value())
	}},
	apf + "request_wait_duration_seconds": {read: (*scrape).readWait},
	apf + "work_estimated_seats":          {totalsOnly, func(s *scrape, m series) { s.schema(m).Width = m.total() }},
	apf + "request_execution_seconds": {totalsOnly, func(s *scrape, m series) {
		if m.label("type") != "watch" {
			s.schema(m).Execution = m.total()
		}
	}},

	"apiserver_request_total": {selection{containing: []byte("429")}, func(s *scrape, m series) {
		if m.label("code") == "429" {
			addTo(&s.TooManyRequests, m.resource(), m.value())
		}
	}},
	"apiserver_current_inflight_requests": {read: (*scrape).readInflight},
	"etcd_request_duration_seconds":       {totalsOnly, func(s *scrape, m series) { s.Etcd = s.Etcd.Plus(m.total()) }},
	"process_start_time_seconds":          {read: func(s *scrape, m series) { s.StartTime = m.value() }},
	"kubernetes_build_info": {read: func(s *scrape, m series) {
		s.Version = cmp.Or(m.label("git_version"), m.label("gitVersion"))
	}},
}

func limit(field func(*model.Limits) *model.Maybe[int]) familyReader {
	return familyReader{read: func(s *scrape, m series) {
		limits := s.Limits[m.level()]
		*field(&limits) = model.Some(int(m.value()))
		s.Limits[m.level()] = limits
	}}
}

func (s *scrape) readLegacyLimit(m series) {
	limits := s.Limits[m.level()]
	limits.Nominal = limits.Nominal.Or(model.Some(int(m.value())))
	s.Limits[m.level()] = limits
}

func (s *scrape) schema(m series) *model.SchemaMetrics {
	key := [2]string{m.level(), m.label("flow_schema")}
	if s.schemas[key] == nil {
		s.schemas[key] = &model.SchemaMetrics{Level: key[0], Schema: key[1]}
	}
	return s.schemas[key]
}

func (s *scrape) readSeats(m series) {
	s.schema(m).Seats, s.hasSeats = int(m.value()), true
}

func (s *scrape) readWait(m series) {
	if m.label("execute") != "true" {
		return
	}
	var wait model.Buckets
	s.WaitBounds = nil
	for _, bucket := range m.GetHistogram().GetBucket() {
		if bound := bucket.GetUpperBound(); !math.IsInf(bound, 0) && !math.IsNaN(bound) {
			s.WaitBounds = append(s.WaitBounds, bound)
			wait = append(wait, finite(max(float64(bucket.GetCumulativeCount()), bucket.GetCumulativeCountFloat())))
		}
	}
	wait = append(wait, m.total().Count)
	s.schema(m).Wait = wait
}

func (s *scrape) readInflight(m series) {
	s.Inflight.Known = true
	if cmp.Or(m.label("request_kind"), m.label("requestKind")) == "mutating" {
		s.Inflight.Value.Mutating = int(m.value())
	} else {
		s.Inflight.Value.ReadOnly = int(m.value())
	}
}

func addTo[K comparable](counts *map[K]float64, key K, value float64) {
	if *counts == nil {
		*counts = map[K]float64{}
	}
	(*counts)[key] += value
}

type series struct{ *dto.Metric }

func (m series) label(name string) string {
	for _, pair := range m.GetLabel() {
		if pair.GetName() == name {
			return pair.GetValue()
		}
	}
	return ""
}

func (m series) level() string { return m.label("priority_level") }

// resource is "pods" or "pods/eviction". A non-resource request has its path as its subresource.
func (m series) resource() string {
	resource, subresource := m.label("resource"), m.label("subresource")
	if resource == "" {
		return cmp.Or(subresource, "other URLs")
	}
	return strings.TrimSuffix(resource+"/"+subresource, "/")
}

func (m series) value() float64 { return finite(m.GetGauge().GetValue() + m.GetCounter().GetValue()) }

func (m series) total() model.Total {
	h := m.GetHistogram()
	return model.Total{Sum: finite(h.GetSampleSum()), Count: finite(max(float64(h.GetSampleCount()), h.GetSampleCountFloat()))}
}

// finite keeps NaN and infinity, which JSON cannot hold, out of samples.
func finite(value float64) float64 {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return 0
	}
	return value
}
