package app

import (
	"context"
	"os"
	"runtime/debug"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/replay"
	"github.com/kubectlapf/kubectl-apf/internal/source/auditlog"
)

// RequestSummary is what a stream of requests left out.
type RequestSummary struct {
	*replay.Summary
	Files *auditlog.Summary
}

// StreamRequests hands each request of the logs to emit, once, from one goroutine and in no particular order.
// The replayer has the configuration, the object counts and the filter.
func StreamRequests(ctx context.Context, logs *auditlog.Logs, replayer *replay.Replayer, progress Progress, emit func(*replay.Request)) (*RequestSummary, error) {
	// Either setting would defeat the user's choice of the other, so both give way to it.
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		// Most of the heap is the stream's fixed tables, which need no room to double.
		defer debug.SetGCPercent(debug.SetGCPercent(40))
		// With the tables full, collecting sooner keeps the whole process under 100 MB. The limit is soft.
		defer debug.SetMemoryLimit(debug.SetMemoryLimit(66 << 20))
	}
	stream := replayer.NewStream(emit)
	defer progress.start(logs.Size, logs.BytesRead)()
	files, err := auditlog.Read(ctx, logs, replayer.Replay, stream.Add)
	if err != nil {
		return nil, err
	}
	return &RequestSummary{stream.Close(), files}, nil
}
