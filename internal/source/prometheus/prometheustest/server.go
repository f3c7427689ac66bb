// Package prometheustest is a stand-in for Prometheus. It does not evaluate PromQL:
// it knows the plugin's two queries, and ignores their selectors. It is as strict as the
// strictest service: it takes no pattern for a metric's name nor a query over 16 KiB, and has the
// functions of native histograms only if it stores some.
package prometheustest

import (
	"encoding/json"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	prom "github.com/prometheus/common/model"
)

// The metrics of every target's one busy level, workload-low.
const (
	Limit, Executing  = 20, 7
	RejectedPerSecond = 3
	// These are the means of a Native target.
	ExecutionSeconds, EtcdSeconds, WebhookSeconds = 0.5, 0.125, 0.25
)

// AKSMinimalProfile is what AKS keeps by default, of the series that the plugin reads.
var AKSMinimalProfile = []string{
	"apiserver_flowcontrol_current_limit_seats", "apiserver_flowcontrol_demand_seats_average", "apiserver_request_total", "process_start_time_seconds",
}

// Target is an apiserver as one job scrapes it.
type Target struct {
	Labels   prom.LabelSet
	Interval time.Duration
	// Started is when the first scrape is. Counters begin again at Restarted, if that is set.
	Started, Restarted time.Time
	// Ended is when scrapes stop. If the series linger, they do so for five minutes.
	Ended  time.Time
	Linger bool
	// Aggregated targets do not serve FlowSchemas.
	Aggregated bool
	// Dropped are parts of the names of series that are left out.
	Dropped []string
	// QueueGrowth is in requests a second.
	QueueGrowth float64
	// Native targets have their histograms stored only as native ones.
	Native bool
	// Demand is the busy level's mean demand. The series is left out if it is zero.
	Demand float64
	// Kept are the names of the only series that are stored, if it is set.
	Kept []string
}

// Incident is a series of kubectl_apf_incident, which is there from a time on.
type Incident struct {
	Labels prom.LabelSet
	Opened time.Time
}

// Server is an http.Handler.
type Server struct {
	Targets   []Target
	Incidents []Incident
	Warnings  []string
	// Down are the labels of targets whose every scrape fails.
	Down []prom.LabelSet
	// NeedsSigV4 refuses unsigned requests, as Amazon's service does.
	NeedsSigV4 bool

	mu      sync.Mutex
	now     time.Time
	queries []string
}

// SetTime stops the server's clock at a moment.
func (s *Server) SetTime(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.now = now
}

// Queries are those received so far.
func (s *Server) Queries() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.queries)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	query := r.FormValue("query")
	s.queries = append(s.queries, query)
	if s.refuses(w, r) {
		return
	}
	streams := map[prom.Fingerprint]*prom.SampleStream{}
	clock := &prom.SampleStream{Metric: prom.Metric{"apf_part": "clock"}}
	matrix := prom.Matrix{clock}
	for _, at := range s.times(r) {
		clock.Values = append(clock.Values, prom.SamplePair{Timestamp: prom.Time(at.UnixMilli()), Value: 1})
		for _, target := range s.Targets {
			for _, series := range target.at(at, query) {
				labels := prom.Metric(target.Labels.Merge(series.labels))
				key := labels.Fingerprint()
				if streams[key] == nil {
					streams[key] = &prom.SampleStream{Metric: labels}
					matrix = append(matrix, streams[key])
				}
				streams[key].Values = append(streams[key].Values, prom.SamplePair{Timestamp: prom.Time(at.UnixMilli()), Value: prom.SampleValue(series.value)})
			}
		}
	}
	for _, labels := range s.Down {
		matrix = append(matrix, &prom.SampleStream{Metric: prom.Metric(labels.Merge(prom.LabelSet{"apf_part": "down"})), Values: clock.Values})
	}
	for _, incident := range s.Incidents {
		open := slices.DeleteFunc(slices.Clone(clock.Values), func(p prom.SamplePair) bool { return p.Timestamp.Time().Before(incident.Opened) })
		if len(open) > 0 && strings.Contains(query, "kubectl_apf_incident{") {
			matrix = append(matrix, &prom.SampleStream{Metric: prom.Metric(incident.Labels.Merge(prom.LabelSet{"apf_part": "incident"})), Values: open})
		}
	}
	_ = json.NewEncoder(w).Encode(map[string]any{
		"status": "success", "warnings": s.Warnings, "data": map[string]any{"resultType": "matrix", "result": matrix},
	})
}

var namePattern = regexp.MustCompile(`__name__"?\s*(=~|!~|!=)`)

func (s *Server) refuses(w http.ResponseWriter, r *http.Request) bool {
	badData := func(why string) {
		w.WriteHeader(http.StatusBadRequest)
		_ = json.NewEncoder(w).Encode(map[string]string{"status": "error", "errorType": "bad_data", "error": why})
	}
	switch query := r.FormValue("query"); {
	case s.NeedsSigV4 && !strings.HasPrefix(r.Header.Get("Authorization"), "AWS4-HMAC-SHA256 "):
		w.Header().Set("x-amzn-RequestId", "1")
		http.Error(w, `{"message":"Missing Authentication Token"}`, http.StatusForbidden)
	case len(query) > 16<<10:
		badData("too long query")
	case namePattern.MatchString(query):
		badData("=~ is an unsupported matchtype for the __name__ label")
	case strings.Contains(query, "histogram_") && !slices.ContainsFunc(s.Targets, func(t Target) bool { return t.Native }):
		badData("unknown function")
	default:
		return false
	}
	return true
}

func (s *Server) times(r *http.Request) (times []time.Time) {
	millis := func(name string) int64 {
		seconds, _ := strconv.ParseFloat(r.FormValue(name), 64)
		return int64(math.Round(seconds * 1000))
	}
	switch {
	case millis("step") > 0:
		for at := millis("start"); at <= millis("end"); at += millis("step") {
			times = append(times, time.UnixMilli(at))
		}
		return times
	case millis("time") > 0:
		return []time.Time{time.UnixMilli(millis("time"))}
	case s.now.IsZero():
		return []time.Time{time.Now()}
	}
	return []time.Time{s.now}
}

type series struct {
	labels prom.LabelSet
	value  float64
}

func (t Target) at(at time.Time, query string) []series {
	if !t.Ended.IsZero() && at.After(t.Ended) {
		if !t.Linger || at.Sub(t.Ended) > 5*time.Minute {
			return nil
		}
		at = t.Ended
	}
	if at.Before(t.Started) {
		return nil
	}
	scraped, started := t.Started.Add(at.Sub(t.Started).Truncate(t.Interval)), t.Started
	if !t.Restarted.IsZero() && scraped.After(t.Restarted) {
		started = t.Restarted
	}
	part := func(name prom.LabelValue, value float64) series {
		return series{prom.LabelSet{"apf_part": name}, value}
	}
	metrics := t.metrics(scraped.Sub(started).Seconds(), float64(started.Unix()))
	answer := []series{part("stamp", float64(scraped.UnixMilli())/1000)}
	if !strings.Contains(query, `"size"`) {
		return append(answer, slices.DeleteFunc(metrics, func(s series) bool { return !t.answers(query, string(s.labels["apf_part"])) })...)
	}
	if t.Native {
		answer = append(answer, part("native", 1))
	}
	answer = append(answer, part("size", float64(len(metrics))))
	if !t.drops("process_start_time_seconds") {
		answer = append(answer, part("start", float64(started.Unix())))
	}
	if !t.Aggregated {
		answer = append(answer, part("kube", 1))
	}
	return answer
}

// answers reports whether a query asks for a series in the form in which it is stored.
func (t Target) answers(query, name string) bool {
	for suffix, function := range map[string]string{"_sum": `sum\(`, "_count": `count\(`, "_bucket": `fraction\([^{]*,`} {
		if family, ok := strings.CutSuffix(name, suffix); ok && t.Native {
			return regexp.MustCompile("histogram_" + function + family + `\{`).MatchString(query)
		}
	}
	return strings.Contains(query, name+"{")
}

func (t Target) metrics(uptime, started float64) (metrics []series) {
	add := func(name string, value float64, labels prom.LabelSet) {
		if !t.drops(name) {
			metrics = append(metrics, series{labels.Merge(prom.LabelSet{"apf_part": prom.LabelValue(name)}), value})
		}
	}
	const apf = "apiserver_flowcontrol_"
	level := prom.LabelSet{"priority_level": "workload-low"}
	schema := level.Merge(prom.LabelSet{"flow_schema": "service-accounts"})
	add("process_start_time_seconds", started, nil)
	add(apf+"nominal_limit_seats", 5, prom.LabelSet{"priority_level": "catch-all"})
	add(apf+"nominal_limit_seats", 2*Limit, level)
	add(apf+"current_limit_seats", Limit, level)
	add(apf+"current_executing_requests", Executing, schema)
	add(apf+"current_executing_seats", Executing, schema)
	add(apf+"current_inqueue_requests", t.QueueGrowth*uptime, schema)
	add(apf+"dispatched_requests_total", 10*uptime, schema)
	add(apf+"rejected_requests_total", RejectedPerSecond*uptime, schema.Merge(prom.LabelSet{"reason": "queue-full"}))
	add("apiserver_request_total", RejectedPerSecond*uptime, prom.LabelSet{"resource": "pods"})
	// Every request waits between 2 and 10 seconds.
	for bound, count := range map[prom.LabelValue]float64{"2.0": 0, "10": 10 * uptime, "+Inf": 10 * uptime} {
		add(apf+"request_wait_duration_seconds_bucket", count, schema.Merge(prom.LabelSet{"le": bound}))
	}
	if t.Demand > 0 {
		add(apf+"demand_seats_average", t.Demand, level)
	}
	if t.Native {
		for name, seconds := range map[string]float64{
			apf + "request_execution_seconds": ExecutionSeconds, "etcd_request_duration_seconds": EtcdSeconds,
			"apiserver_admission_webhook_admission_duration_seconds": WebhookSeconds,
		} {
			labels := schema.Merge(prom.LabelSet{"name": "policy", "operation": "get"})
			add(name+"_sum", 8*uptime*seconds, labels)
			add(name+"_count", 8*uptime, labels)
		}
	}
	return metrics
}

func (t Target) drops(name string) bool {
	return t.Kept != nil && !slices.Contains(t.Kept, name) || slices.ContainsFunc(t.Dropped, func(part string) bool { return strings.Contains(name, part) })
}
