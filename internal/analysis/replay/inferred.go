package replay

import (
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

const (
	// fewestSeats is how many requests any level is taken to run at once.
	fewestSeats = 2
	// A request up to so many times as slow as usual needs no queue to explain it, unless many are waiting.
	slowdown = 2
	// A backlog shorter than briefest is more likely a pause of the server's than a queue.
	briefest = time.Second
	// What a level was seen to run at once is halved after so long, since borrowing moves its limit.
	halfLife = model.AdjustmentPeriod
	// proofs is how many requests in a row must pass straight through to show that none waits.
	proofs = 3
)

// inferredLimit finds queues in a level whose limit is unknown. A request waited if more were in
// flight than the level has been seen to run at once, and it took much longer than its sort does.
type inferredLimit struct {
	// proven is the most requests seen to run at once at their usual speed.
	proven   int
	provenAt int64
	// backlog are the requests taken to wait since the level last had room.
	backlog     []*flight
	backlogFrom int64
	// backlogLists counts the lists among them, which may be too wide for a gap that others pass through.
	backlogLists int
	passed       int
	sawQueue     bool
}

// fullByLatency reports whether an arrival may have had to wait, and whether it surely did not.
func (l *level) fullByLatency(now int64) (full, roomy bool) {
	if age := now - l.provenAt; age > halfLife.Microseconds() || age < 0 {
		l.proven, l.provenAt = l.proven>>max(age/halfLife.Microseconds(), 0), now
	}
	// Half leaves a margin, or a queue that grows slowly would pass for the usual speed.
	return l.requests > max(l.proven, fewestSeats), l.requests <= max(l.proven/2, fewestSeats)
}

func (l *level) waitsByLatency(f *flight) bool {
	if running := l.requests - l.queued; f.latency <= f.usual+f.usual/10 && running >= l.proven {
		l.proven, l.provenAt = running, f.arrived
	}
	if f.latency <= f.usual || f.latency <= slowdown*f.usual && l.queued <= l.proven {
		return false
	}
	if len(l.backlog) == 0 {
		l.backlogFrom = f.arrived
	}
	if f.subject.list {
		l.backlogLists++
	}
	f.wait, l.backlog = f.latency-f.usual, append(l.backlog, f)
	return true
}

func (l *level) completeByLatency(f *flight, now int64) {
	if len(l.backlog) == 0 {
		return
	}
	// Only a completion frees a seat, so a request that saw none did not wait, and nor did others as narrow.
	if l.passed++; f.completions != l.completions || !f.ran {
		l.passed = 0
	}
	switch {
	case l.requests <= fewestSeats:
		l.endBacklog(now)
	case l.passed >= proofs && (l.backlogLists == 0 || f.subject.list):
		l.endBacklog(f.arrived)
	}
}

// endBacklog has those that were taken to wait dispatched by then at the latest.
func (l *level) endBacklog(by int64) {
	lasted := microseconds(by-l.backlogFrom) >= briefest
	for _, f := range l.backlog {
		if f.wait = min(f.wait, microseconds(max(by-f.arrived, 0))); !lasted {
			f.wait = 0
		}
	}
	l.backlog, l.backlogLists, l.sawQueue = l.backlog[:0], 0, l.sawQueue || lasted
}
