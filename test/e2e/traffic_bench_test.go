//go:build e2e && linux

package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	benchLogBytes = 150e6
	exampleLog    = "../../examples/audit.log"
)

// longLog repeats the example twice a second, with audit IDs of its own each time, and says how often.
// Its clients get client-go's user agent, and its ServiceAccount's requests come from 200 pods, one on each node.
func longLog(b *testing.B, size int) (path string, copies int) {
	const (
		pods      = 200
		userAgent = `"userAgent":"operator/v1.4.2 (linux/amd64) kubernetes/df11db1"`
		extra     = `"extra":{"authentication.kubernetes.io/node-name":["node-000"],"authentication.kubernetes.io/pod-name":["operator-000"]},`
		account   = `"username":"system:serviceaccount:`
	)
	example, err := os.ReadFile(exampleLog)
	must(b, err)
	example = []byte(strings.NewReplacer(`"userAgent":"Go-http-client/2.0"`, userAgent, account, extra+account).Replace(string(example)))
	find := func(pattern string) [][]int { return regexp.MustCompile(pattern).FindAllSubmatchIndex(example, -1) }
	ids, names, stamps := find(`"auditID":"([0-9a-f]{8})`), find(`-(000)"]`), find(`Timestamp":"([^"]+)"`)
	times := make([]time.Time, len(stamps))
	for i, at := range stamps {
		times[i], err = time.Parse(time.RFC3339, string(example[at[2]:at[3]]))
		must(b, err)
	}
	file, err := os.Create(filepath.Join(b.TempDir(), "audit.log"))
	must(b, err)
	out := bufio.NewWriter(file)
	for ; copies*len(example) < size; copies++ {
		for _, id := range ids {
			copy(example[id[2]:id[3]], fmt.Sprintf("%08x", copies))
		}
		for _, name := range names {
			copy(example[name[2]:name[3]], fmt.Sprintf("%03d", copies%pods))
		}
		for i, at := range stamps {
			copy(example[at[2]:at[3]], times[i].Add(time.Duration(copies)*time.Second/2).Format(metav1.RFC3339Micro))
		}
		_, _ = out.Write(example) // Flush reports any error.
	}
	must(b, out.Flush())
	must(b, file.Close())
	return file.Name(), copies
}

// replaying gives a function that measures the replay of a long log, and checks its count.
func replaying(b *testing.B, size int) (log string, run func() (seconds, peakMB float64)) {
	apf, m := offline(b).with("--local"), newMeter(b)
	log, copies := longLog(b, size)
	want := copies * report[replay](b, apf, "traffic", exampleLog).Requests
	return log, func() (float64, float64) {
		var out bytes.Buffer
		cmd := apf.command(b.Context(), "traffic", log, "-o", "json")
		cmd.Stdout = &out
		seconds, peak := m.run(b, cmd, 0)
		equal(b, "requests", decode[replay](b, output{stdout: out.String()}).Requests, want)
		return seconds, peak
	}
}

// BenchmarkTrafficAgainstJQ times a whole replay, and jq picking two fields from the same log, in pairs.
func BenchmarkTrafficAgainstJQ(b *testing.B) {
	const (
		leastRatio, limitMB = 6, 100
		filter              = `select(.stage=="ResponseComplete")|[.user.username,.responseStatus.code]|@tsv`
	)
	jq, m := condaTool(b, "jq", "1.8.1"), newMeter(b)
	log, run := replaying(b, benchLogBytes)
	var ours, ratios []float64
	var peak float64
	for b.Loop() {
		theirs, _ := m.run(b, exec.CommandContext(b.Context(), jq, "-r", filter, log), 0)
		seconds, megabytes := run()
		ours, ratios, peak = append(ours, seconds), append(ratios, theirs/seconds), max(peak, megabytes)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "traffic-s")
	b.ReportMetric(median(ratios), "times-jq")
	if b.ReportMetric(peak, "peak-MB"); median(ratios) < leastRatio || peak >= limitMB {
		b.Errorf("it was %.1f times as fast as jq in %.0f MB, and must be %d times in under %d", median(ratios), peak, leastRatio, limitMB)
	}
}

// BenchmarkTrafficTenTimes compares a log with one ten times as long.
func BenchmarkTrafficTenTimes(b *testing.B) {
	const timeLimit, memoryLimit = 12, 1.25
	_, short := replaying(b, benchLogBytes)
	_, long := replaying(b, 10*benchLogBytes)
	var times, memories []float64
	for b.Loop() {
		shortSeconds, shortMB := short()
		longSeconds, longMB := long()
		times, memories = append(times, longSeconds/shortSeconds), append(memories, longMB/shortMB)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times), "time-ratio")
	if b.ReportMetric(median(memories), "memory-ratio"); median(times) > timeLimit || median(memories) > memoryLimit {
		b.Errorf("it took %.1f times the time and %.2f times the memory, and the limits are %d and %.2f", median(times), median(memories), timeLimit, memoryLimit)
	}
}

// BenchmarkTrafficAsYAML compares the two formats on a log with a request in each of 200,000 minutes.
func BenchmarkTrafficAsYAML(b *testing.B) {
	const (
		minutes, limit = 200_000, 1.5
		event          = `{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"%d","stage":"ResponseComplete","requestURI":"/api/v1/pods","verb":"list",` +
			`"user":{"username":"alice","groups":["system:authenticated"]},"responseStatus":{"code":200},"requestReceivedTimestamp":%q}` + "\n"
	)
	var events []byte
	for i := range minutes {
		events = fmt.Appendf(events, event, i, time.Date(2026, 1, 1, 0, i, 0, 0, time.UTC).Format("2006-01-02T15:04:05.000000Z"))
	}
	log, m := filepath.Join(b.TempDir(), "audit.log"), newMeter(b)
	must(b, os.WriteFile(log, events, 0o600))
	peak := func(format string) float64 {
		var out bytes.Buffer
		cmd := offline(b).command(b.Context(), "traffic", log, "--local", "-o", format)
		cmd.Stdout = &out
		_, megabytes := m.run(b, cmd, 0)
		equal(b, "minutes", bytes.Count(out.Bytes(), []byte("start")), minutes)
		return megabytes
	}
	var asJSON, asYAML []float64
	for b.Loop() {
		asJSON, asYAML = append(asJSON, peak("json")), append(asYAML, peak("yaml"))
	}
	ratio := median(asYAML) / median(asJSON)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(asYAML), "peak-MB")
	if b.ReportMetric(ratio, "memory-ratio"); ratio > limit {
		b.Errorf("YAML took %.2f times the memory of JSON, and the limit is %.1f", ratio, limit)
	}
}
