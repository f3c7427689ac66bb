//go:build e2e && linux

package e2e

import (
	"syscall"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectlapf/kubectl-apf/internal/modeltest"
)

// BenchmarkDiffOf500Tenants measures the whole process, from reading the file to printing.
func BenchmarkDiffOf500Tenants(b *testing.B) {
	for _, tenancy := range modeltest.Tenancies {
		b.Run(string(tenancy), func(b *testing.B) {
			var objects []runtime.Object
			for _, schema := range modeltest.Tenants(500, tenancy) {
				objects = append(objects, &schema)
			}
			p := offline(b).with("diff", "--local", "-f", asFile(b, releases[0], objects))
			var peakKiB int64
			for b.Loop() {
				cmd := p.command(b.Context())
				if out, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 1 {
					b.Fatalf("%v\n%s", err, out)
				}
				peakKiB = max(peakKiB, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
			}
			b.ReportMetric(float64(peakKiB)/1024, "peak-MiB")
		})
	}
}
