//go:build e2e

package e2e

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/kubectlapf/kubectl-apf/test/lab"
)

// A window is a whole number of top's intervals between scrapes.
const overheadRounds, overheadSeconds = 3, 20

// BenchmarkTopAgainstScraping compares the apiserver's processor time that a
// running top adds with what "kubectl get --raw /metrics" once a second adds.
// Idle, top and kubectl take turns on one server.
func BenchmarkTopAgainstScraping(b *testing.B) {
	const limit = 0.25
	cluster := startCluster(b, releases[0])
	defer cluster.Close()
	server := cluster.Server
	observer := plugin(b, server).with("--context=observer")
	kubectl := program{path: server.Release.Kubectl, kubeconfig: server.Kubeconfig}.with("--context=observer")

	window := func(eachSecond func()) float64 {
		before := cpuSeconds(b, server)
		ticker := time.NewTicker(time.Second)
		defer ticker.Stop()
		for range overheadSeconds {
			eachSecond()
			<-ticker.C
		}
		return (cpuSeconds(b, server) - before) / (overheadRounds * overheadSeconds)
	}
	nothing := func() {}
	window(nothing) // A server that has just started is still busy.

	var idle, top, scraping float64
	for range overheadRounds {
		idle += window(nothing)

		// The recording shows when the start is over, and that top did its work.
		path := filepath.Join(b.TempDir(), "recording")
		terminal, err := lab.StartTerminal(observer.command(b.Context(), "top", "--record", path), smallScreen)
		must(b, err)
		waitForTwo(b, path, recorded.isScrape)
		top += window(nothing)
		terminal.Close()
		if dumps := countRecorded(path, recorded.isDump); dumps < overheadSeconds*3/4 {
			b.Fatalf("top took only %d dumps in %d seconds", dumps, overheadSeconds)
		}

		scraping += window(func() { kubectl.run(b, "get", "--raw", "/metrics") })
	}

	ratio := (top - idle) / (scraping - idle)
	// Only a benchmark that has sub-benchmarks is run once whatever -benchtime says.
	b.Run("apiserver", func(b *testing.B) {
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(1000*idle, "idle-cpu-ms/s")
		b.ReportMetric(1000*(top-idle), "top-cpu-ms/s")
		b.ReportMetric(1000*(scraping-idle), "kubectl-cpu-ms/s")
		b.ReportMetric(ratio, "ratio")
	})
	if scraping <= idle || ratio > limit {
		b.Errorf("top added %.1f ms of processor time a second and kubectl %.1f ms, and the limit of their ratio is %.2f",
			1000*(top-idle), 1000*(scraping-idle), limit)
	}
}

// cpuSeconds costs a scrape, which every window has, and so idle cancels.
func cpuSeconds(b *testing.B, server *lab.Server) float64 {
	b.Helper()
	metrics, err := server.Metrics(b.Context())
	must(b, err)
	series := metrics["process_cpu_seconds_total"].GetMetric()
	if len(series) != 1 {
		b.Fatal("the server does not report its processor time")
	}
	return series[0].GetCounter().GetValue()
}
