//go:build e2e && linux

package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

// BenchmarkTrafficExports replays one log as single JSON documents, each far larger than the memory allowed.
func BenchmarkTrafficExports(b *testing.B) {
	const limitMB = 100
	apf, m := offline(b).with("--local"), newMeter(b)
	log, copies := longLog(b, benchLogBytes)
	want := copies * report[replay](b, apf, "traffic", exampleLog).Requests
	for _, form := range []struct {
		name, before, after string
		entry               func(line []byte) ([]byte, error)
	}{
		{"array-on-one-line", "[", "]", func(line []byte) ([]byte, error) { return line, nil }},
		{"eks-on-one-line", `{"events":[`, "]}", func(line []byte) ([]byte, error) {
			return json.Marshal(map[string]string{"message": string(line)})
		}},
		{"hits-indented", "{\n \"hits\": {\n  \"hits\": [\n", "\n  ]\n }\n}\n", func(line []byte) ([]byte, error) {
			return json.MarshalIndent(map[string]json.RawMessage{"_source": line}, "   ", " ")
		}},
	} {
		b.Run(form.name, func(b *testing.B) {
			export := wrapLog(b, log, form.before, form.after, form.entry)
			var ratios []float64
			var peak float64
			for b.Loop() {
				plain, _ := m.run(b, apf.command(b.Context(), "traffic", log, "-o", "json"), 0)
				var out bytes.Buffer
				cmd := apf.command(b.Context(), "traffic", export, "-o", "json")
				cmd.Stdout = &out
				seconds, megabytes := m.run(b, cmd, 0)
				equal(b, "requests", decode[replay](b, output{stdout: out.String()}).Requests, want)
				ratios, peak = append(ratios, seconds/plain), max(peak, megabytes)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(ratios), "times-plain")
			if b.ReportMetric(peak, "peak-MB"); peak >= limitMB {
				b.Errorf("it took %.0f MB, and the limit is %d", peak, limitMB)
			}
		})
	}
}

// wrapLog writes a log again, with each line as an entry of one document.
func wrapLog(b *testing.B, log, before, after string, entry func(line []byte) ([]byte, error)) string {
	in, err := os.Open(log)
	must(b, err)
	defer in.Close()
	file, err := os.Create(filepath.Join(b.TempDir(), "export.json"))
	must(b, err)
	out, lines := bufio.NewWriter(file), bufio.NewScanner(in)
	for ; lines.Scan(); before = "," {
		text, err := entry(lines.Bytes())
		must(b, err)
		_, _ = out.WriteString(before) // Flush reports any error.
		_, _ = out.Write(text)
	}
	_, _ = out.WriteString(after)
	must(b, lines.Err())
	must(b, out.Flush())
	must(b, file.Close())
	return file.Name()
}
