//go:build e2e

package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/kubectlapf/kubectl-apf/test/lab"
)

// A window is one interval between scrapes of a calm server.
const overheadRounds, overheadSeconds = 2, 20

// BenchmarkTopAgainstScraping compares the apiserver's processor time that a running top or
// monitor adds with what "kubectl get --raw /metrics" once a second adds. They take turns on
// one server. The observer may not watch, and each window has a list, so this is their costliest calm.
func BenchmarkTopAgainstScraping(b *testing.B) {
	const limit = 0.12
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
	// The recording shows when the start is over, and that the polls were made.
	whileRecording := func(dir string, stop func()) float64 {
		var paths []string
		eventually(b, func() error {
			if paths, _ = filepath.Glob(filepath.Join(dir, "*.gz")); len(paths) == 0 {
				return errors.New("there is no recording in " + dir)
			}
			return nil
		})
		waitForTwo(b, paths[0], recorded.isScrape)
		seconds := window(nothing)
		stop()
		if dumps := countRecorded(paths[0], recorded.isDump); dumps < overheadSeconds*3/4 {
			b.Fatalf("only %d dumps were taken in %d seconds", dumps, overheadSeconds)
		}
		return seconds
	}
	window(nothing) // A server that has just started is still busy.

	var idle, top, monitor, scraping float64
	for range overheadRounds {
		idle += window(nothing)

		dir := b.TempDir()
		terminal, err := lab.StartTerminal(observer.command(b.Context(), "top", "--record", filepath.Join(dir, "top.apf.gz")), smallScreen)
		must(b, err)
		top += whileRecording(dir, func() { terminal.Close() })

		dir = b.TempDir()
		process := observer.command(b.Context(), "monitor", "--dir", dir)
		must(b, process.Start())
		monitor += whileRecording(dir, func() {
			must(b, process.Process.Signal(os.Interrupt))
			must(b, process.Wait())
		})

		scraping += window(func() { kubectl.run(b, "get", "--raw", "/metrics") })
	}

	for name, seconds := range map[string]float64{"top": top, "monitor": monitor} {
		ratio := (seconds - idle) / (scraping - idle)
		// Only a benchmark that has sub-benchmarks is run once whatever -benchtime says.
		b.Run(name, func(b *testing.B) {
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(1000*idle, "idle-cpu-ms/s")
			b.ReportMetric(1000*(seconds-idle), name+"-cpu-ms/s")
			b.ReportMetric(1000*(scraping-idle), "kubectl-cpu-ms/s")
			b.ReportMetric(ratio, "ratio")
		})
		if scraping <= idle || ratio > limit {
			b.Errorf("%s added %.1f ms of processor time a second and kubectl %.1f ms, and the limit of their ratio is %.2f",
				name, 1000*(seconds-idle), 1000*(scraping-idle), limit)
		}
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
