//go:build e2e

package e2e

import (
	"slices"
	"testing"
	"time"
)

// BenchmarkExplainAgainstKubectl times a live explain, and kubectl fetching
// the same objects, in pairs, so that both meet the same noise.
func BenchmarkExplainAgainstKubectl(b *testing.B) {
	const limit = 0.75
	server := sharedServer(b, releases[0])
	contenders := [2]program{
		plugin(b, server).with(asking(operator, "list", "pods", "-n", "shop")...),
		{
			path: server.Release.Kubectl, kubeconfig: server.Kubeconfig,
			args: []string{"get", "flowschemas,prioritylevelconfigurations", "-o", "json"},
		},
	}
	for _, contender := range contenders {
		contender.run(b) // Fills the discovery cache, as any earlier use would have.
	}

	var millis [2][]float64
	var ratios []float64
	for b.Loop() {
		pair := len(ratios)
		for turn := range contenders {
			i := (pair + turn) % 2 // They take turns at going first.
			start := time.Now()
			contenders[i].run(b)
			millis[i] = append(millis[i], time.Since(start).Seconds()*1000)
		}
		ratios = append(ratios, millis[0][pair]/millis[1][pair])
	}

	b.ReportMetric(0, "ns/op") // Hides the time of a whole pair, which means nothing.
	b.ReportMetric(median(millis[0]), "explain-ms")
	b.ReportMetric(median(millis[1]), "kubectl-ms")
	b.ReportMetric(median(ratios), "ratio")
	if median(ratios) > limit {
		b.Errorf("explain took %.2f times as long as kubectl (%.0f ms against %.0f ms), and the limit is %.2f",
			median(ratios), median(millis[0]), median(millis[1]), limit)
	}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
