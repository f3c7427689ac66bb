package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/monitoring"
	"github.com/kubectlapf/kubectl-apf/internal/app"
	"github.com/kubectlapf/kubectl-apf/internal/exporter"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
	"github.com/kubectlapf/kubectl-apf/internal/observed/observedtest"
)

// BenchmarkMonitorOfAWeek records a dump a second, with a new user every other second, a flood by
// a new one each hour, and a scrape every ten minutes. The peak is this process's, so run it alone.
func BenchmarkMonitorOfAWeek(b *testing.B) {
	const low = observedtest.Low
	var heapMB []float64
	week := func(m *app.Monitor, _ context.Context, s *observedtest.Server, emit func(observed.Sample)) {
		handler := exporter.Handler(exporter.Source{Status: m.Status, DroppedEvents: func() int64 { return 0 }})
		for hour := range 7 * 24 {
			for second := 0; second < 3600-30; second += 2 {
				s.Calm()
				s.Hold(low, fmt.Sprint("user-", hour, "-", second), 1, 0, 1)
				if s.Run(emit, 2); second%600 == 0 {
					handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/metrics", nil))
				}
			}
			if hour%24 == 23 {
				var stats runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&stats)
				heapMB = append(heapMB, float64(stats.HeapAlloc)/1e6)
			}
			culprit := fmt.Sprint("flood-", hour)
			s.Hold(low, culprit, 244, 100, 1)
			s.Crowd(low, fmt.Sprint("victim-", hour, "-"), 50, 0, 1)
			s.Run(emit, 5)
			if !slices.ContainsFunc(m.Status().Totals, func(t monitoring.Total) bool { return t.User == culprit }) {
				b.Errorf("%s has no series after 5 s", culprit)
			}
			s.Run(emit, 25)
		}
	}
	for b.Loop() {
		monitor, err := followFake(b, io.Discard, b.TempDir(), week)
		if opened := monitor.Status().Opened; err != nil || opened["flood"] != 7*24 {
			b.Errorf("%v: %v", err, opened)
		}
	}
	self, err := procfs.Self()
	if err != nil {
		b.Fatal(err)
	}
	status, err := self.NewStatus()
	peakMB, second, last := float64(status.VmHWM)/1e6, heapMB[1], heapMB[6]
	b.ReportMetric(peakMB, "peak-MB")
	b.ReportMetric(second, "heap-MB-day-2")
	b.ReportMetric(last, "heap-MB-day-7")
	if err != nil || peakMB > 60 || last > second+1 {
		b.Errorf("%v: a peak of %.0f MB, and by day a heap of %.1f MB", err, peakMB, heapMB)
	}
}
