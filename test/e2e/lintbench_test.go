//go:build e2e && linux

package e2e

import (
	"fmt"
	"syscall"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectlapf/kubectl-apf/internal/modeltest"
)

// BenchmarkLintOf500Tenants measures the whole process, and fails if it needs 200 MB.
func BenchmarkLintOf500Tenants(b *testing.B) {
	for _, tenancy := range modeltest.Tenancies {
		schemas := modeltest.Tenants(500, tenancy)
		objects := make([]runtime.Object, len(schemas))
		for i := range schemas {
			objects[i] = &schemas[i]
		}
		b.Run(fmt.Sprint(tenancy), func(b *testing.B) {
			file, peak := asFile(b, releases[0], objects), 0.0
			for b.Loop() {
				cmd := offline(b).command(b.Context(), "lint", "--local", "--fail-on=error", "-f", file)
				must(b, cmd.Run())
				peak = max(peak, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6)
			}
			if b.ReportMetric(peak, "peak-MB"); peak >= 200 {
				b.Errorf("it took %.0f MB", peak)
			}
		})
	}
}
