// Package exporter is the view for Prometheus: a monitor's status as metrics, and the server of them.
package exporter

import (
	"cmp"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/monitoring"
	"github.com/kubectlapf/kubectl-apf/internal/buildinfo"
)

// Source gives the values of a scrape. Any goroutine may call its functions.
type Source struct {
	Status func() monitoring.Status
	// DroppedEvents counts those that standard output did not take.
	DroppedEvents func() int64
}

type collector struct {
	Source
	build buildinfo.Info

	incident, incidents, seatSeconds, waitSeconds, seen, lastSample, recording, recordingBytes, dropped, buildInfo *prometheus.Desc
}

func newCollector(source Source) *collector {
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc("kubectl_apf_"+name, help, labels, nil)
	}
	return &collector{
		Source: source, build: buildinfo.Get(),
		incident:       describe("incident", "1 for each open incident.", "kind", "severity", "priority_level", "culprit"),
		incidents:      describe("incidents_total", "Incidents, by the kind that they opened with.", "kind"),
		seatSeconds:    describe("client_seat_seconds_total", "Seats that a client held, times the time, sampled from the dumps.", "priority_level", "user"),
		waitSeconds:    describe("client_wait_seconds_total", "Time that a client's requests spent in queues, sampled from the dumps.", "priority_level", "user"),
		seen:           describe("apiserver_seen", "1 if the apiserver's queues are known now, and 0 if not.", "apiserver"),
		lastSample:     describe("last_sample_timestamp_seconds", "When an apiserver last gave a dump or its metrics, or 0 if none has."),
		recording:      describe("recording", "1 if samples are being saved, and 0 if not."),
		recordingBytes: describe("recording_bytes", "Size of the recordings in the directory."),
		dropped:        describe("events_dropped_total", "Events that standard output did not take."),
		buildInfo:      describe("build_info", "1, with the version of the plugin.", "version", "revision", "goversion"),
	}
}

// Describe sends nothing, since which metrics there are depends on the status.
func (*collector) Describe(chan<- *prometheus.Desc) {}

func (c *collector) Collect(metrics chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	counter := func(desc *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, value, labels...)
	}
	s := c.Status()
	sent := map[monitoring.Alert]bool{} // Two incidents can have the same labels, and a series may come only once.
	for _, a := range s.Alerts {
		if !sent[a] {
			gauge(c.incident, 1, string(a.Kind), string(a.Severity), a.Level, a.Culprit)
		}
		sent[a] = true
	}
	for _, kind := range diagnose.TroubleKinds { // From zero, so that increase() sees the first.
		counter(c.incidents, float64(s.Opened[kind]), string(kind))
	}
	for _, t := range s.Totals {
		if t.SeatSeconds.Known {
			counter(c.seatSeconds, t.SeatSeconds.Value, t.Level, t.User)
		}
		counter(c.waitSeconds, t.WaitSeconds, t.Level, t.User)
	}
	for _, server := range s.Servers {
		gauge(c.seen, oneIf(server.Seen), monitoring.Label(server.Name))
	}
	gauge(c.lastSample, max(float64(s.LastSample.UnixMilli())/1000, 0))
	if s.Recording.Known {
		gauge(c.recording, oneIf(s.Recording.Value.Failure == nil))
		gauge(c.recordingBytes, float64(s.Recording.Value.Bytes))
	}
	counter(c.dropped, float64(c.DroppedEvents()))
	unknown := new("unknown")
	gauge(c.buildInfo, 1, *cmp.Or(c.build.Version, unknown), *cmp.Or(c.build.Commit, unknown), c.build.GoVersion)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
