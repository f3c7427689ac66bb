package evidence

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
	"github.com/kubectlapf/kubectl-apf/internal/source/auditlog"
	"github.com/kubectlapf/kubectl-apf/internal/source/serverlog"
)

// requestsCompared is how many of a log's first requests are looked for in another.
const requestsCompared = 500

// endings are when requests ended, by audit ID.
type endings map[string]time.Time

// dateServerLogs gives a year and a zone to the logs that have none. Of two
// logs that overlap, one starts within the other, so both ways are tried.
func (f *Files) dateServerLogs(ctx context.Context) {
	undated := slices.DeleteFunc(slices.Clone(f.ServerLogs), func(log *serverlog.File) bool { return log.Dating == serverlog.Own })
	if len(undated) == 0 {
		return
	}
	audited, near := endings{}, f.knownTime()
	for _, head := range f.auditHeads {
		left := requestsCompared
		eachEnding(ctx, []auditlog.File{head}, func(id string, at time.Time) bool {
			audited[id], near, left = at, at, left-1
			return left > 0
		})
	}
	type loggedEnding struct {
		log *serverlog.File
		at  time.Time
	}
	logged := map[string]loggedEnding{}
	for _, log := range undated {
		if log.DateNear(near); len(audited) == 0 {
			continue
		}
		first := endings{}
		for entry, err := range (serverlog.Logs{log}).Entries(ctx) {
			if err != nil || entry.AuditID == "" && len(first) == 0 { // Before 1.22 there are no IDs.
				break
			}
			if at, found := audited[entry.AuditID]; found {
				log.DateBy(entry.Ended, at)
				clear(first)
				break
			}
			if len(first) < requestsCompared {
				first[strings.Clone(entry.AuditID)] = entry.Ended
			}
		}
		for id, at := range first {
			logged[id] = loggedEnding{log, at}
		}
	}
	stored := slices.DeleteFunc(slices.Clone(f.AuditLogs), func(log auditlog.File) bool { return log.Stream != nil })
	if len(logged) == 0 || len(stored) == 0 {
		return
	}
	eachEnding(ctx, stored, func(id string, at time.Time) bool {
		l, found := logged[id]
		if found {
			l.log.DateBy(l.at, at)
		}
		return !found || slices.ContainsFunc(undated, func(log *serverlog.File) bool { return log.Dating > serverlog.ByRequest })
	})
}

// knownTime is one at which the evidence was being gathered, or zero.
func (f *Files) knownTime() time.Time {
	if len(f.Recordings) > 0 {
		return f.Recordings[0].Start
	}
	for _, log := range f.ServerLogs {
		if log.Dating == serverlog.Own {
			return log.Start()
		}
	}
	return time.Time{}
}

// eachEnding visits completed requests until visit returns false. Faults are left to the reading that counts the requests.
func eachEnding(ctx context.Context, files []auditlog.File, visit func(id string, at time.Time) bool) {
	type ending struct {
		id string
		at time.Time
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	_, _ = auditlog.Read(ctx, auditlog.Of(files), func(events []observed.AuditEvent) (ended []ending) {
		for i := range events {
			if e := &events[i]; e.Stage == observed.StageComplete && e.AuditID != "" && !e.Logged.IsZero() {
				ended = append(ended, ending{strings.Clone(e.AuditID), e.Logged})
			}
		}
		return ended
	}, func(ended []ending) {
		for _, e := range ended {
			if ctx.Err() == nil && !visit(e.id, e.at) {
				stop()
			}
		}
	})
}
