//go:build e2e && linux

package e2e

import (
	"bytes"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
	"github.com/kubectlapf/kubectl-apf/internal/source/recording"
)

// drilled is the samples of a real recording, by what they hold.
func drilled(b *testing.B, name string) (config observed.Sample, dumps, scrapes []observed.Sample) {
	file, err := recording.Open("../drill/testdata/" + name + ".apf.gz")
	must(b, err)
	defer file.Close()
	must(b, file.Run(b.Context(), func(s observed.Sample) {
		switch {
		case s.Config != nil:
			config = s
		case s.Dump != nil:
			dumps = append(dumps, s)
		case s.Metrics != nil:
			scrapes = append(scrapes, s)
		}
	}))
	return config, dumps, scrapes
}

// dayOfFloods repeats a real server's calm for a day, with two minutes of a real crowd in each hour.
func dayOfFloods(b *testing.B) (path string) {
	config, calm, scrapes := drilled(b, "healthy-1")
	_, crowd, _ := drilled(b, "crowd-1")
	crowd = crowd[len(crowd)/2:]
	path = filepath.Join(b.TempDir(), "day.apf.gz")
	writer, err := recording.Create(path)
	must(b, err)
	must(b, writer.Write(config))
	for second := range 24 * 3600 {
		dump := calm[second%len(calm)]
		if second%3600/120 == 15 {
			dump = crowd[second%len(crowd)]
		}
		samples := []observed.Sample{dump}
		if second%10 == 0 {
			samples = slices.Insert(samples, 0, scrapes[second/10%len(scrapes)])
		}
		for _, s := range samples {
			s.Time, s.Server = config.Time.Add(time.Duration(second)*time.Second), config.Server
			must(b, writer.Write(s))
		}
	}
	must(b, writer.Close())
	return path
}

func BenchmarkReportOfADay(b *testing.B) {
	const limitSeconds, limitMB = 10, 200
	path, m := dayOfFloods(b), newMeter(b)
	var times []float64
	var peak float64
	for b.Loop() {
		var out bytes.Buffer
		cmd := offline(b).command(b.Context(), "report", path, "-o", "json")
		cmd.Stdout = &out
		seconds, megabytes := m.run(b, cmd, 0)
		equal(b, "incidents", len(decode[struct{ Incidents []struct{} }](b, output{stdout: out.String()}).Incidents), 24)
		times, peak = append(times, seconds), max(peak, megabytes)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times), "report-s")
	if b.ReportMetric(peak, "peak-MB"); median(times) >= limitSeconds || peak >= limitMB {
		b.Errorf("it took %.1f s and %.0f MB, and the limits are %d and %d", median(times), peak, limitSeconds, limitMB)
	}
}
