package auditlog

import (
	"bytes"
	"os"
	"testing"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// BenchmarkRead is the reader alone, on a real server's log.
func BenchmarkRead(b *testing.B) {
	example, err := os.ReadFile("../../../examples/audit.log")
	if err != nil {
		b.Fatal(err)
	}
	log := bytes.Repeat(example, 20<<20/len(example))
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		logs := Of([]File{{Path: Stdin, Stream: bytes.NewReader(log)}})
		if _, err := Read(b.Context(), logs, func(run []observed.AuditEvent) int { return len(run) }, func(int) {}); err != nil {
			b.Fatal(err)
		}
	}
}
