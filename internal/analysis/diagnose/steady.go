package diagnose

import (
	"maps"
	"slices"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/usage"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

const (
	// holdFor is how long trouble stays on show after its evidence, and switchAfter how long before another cause replaces it.
	holdFor     = 5 * time.Second
	switchAfter = 2 * time.Second
	// settlingSamples are two dumps and two scrapes, each of which tells more than those before.
	settlingSamples = 4
)

// span is when a level's trouble was first and last seen.
type span struct{ first, last time.Time }

func (s span) until(now time.Time) span {
	if s.first.IsZero() {
		s.first = now
	}
	return span{s.first, now}
}

// follower keeps one server's diagnosis from flickering.
type follower struct {
	Assessment
	// confirmed is when the evidence last gave the cause on show, and severe when it last gave its severity.
	confirmed, severe time.Time
	troubled          map[string]span
	samples           int
}

func sameCause(a, b *Diagnosis) bool {
	return a.Kind == b.Kind && a.LevelName() == b.LevelName() && (len(a.Culprits) == 0) == (len(b.Culprits) == 0) &&
		(len(a.Culprits) == 0 || slices.ContainsFunc(a.Culprits, func(c Culprit) bool { return b.Blames(c.Flow) }))
}

// explains reports whether it is trouble with a cause.
func (d *Diagnosis) explains() bool { return d.Severity.IsTrouble() && d.Kind != KindBusy }

func (f *follower) follow(server *usage.Server, config *model.Config) {
	shown, now := f.Diagnosis, server.DepthsAt
	if f.troubled == nil {
		f.troubled = map[string]span{}
	}
	e := evidence{Server: server, config: config, troubled: f.troubled, lastLevel: shown.LevelName()}
	if len(shown.Culprits) > 0 {
		e.lastCulprit = shown.Culprits[0].Name()
	}
	f.Assessment = e.assess()
	f.Diagnosis.At = now
	for i := range f.Others {
		f.Others[i].At = now
	}
	maps.DeleteFunc(f.troubled, func(_ string, s span) bool { return now.Sub(s.last) >= holdFor })
	if server.Updated.Known {
		f.samples++
	}

	d, hold := &f.Diagnosis, holdFor
	switch {
	case sameCause(d, &shown):
		if f.confirmed = now; d.rank() >= shown.rank() || now.Sub(f.severe) >= holdFor {
			f.severe = now
		} else {
			d.Severity = shown.Severity
		}
		return
	case d.Kind == KindUnknown, f.samples <= settlingSamples, shown.Level != nil && server.Level(shown.Level.Name) == nil,
		shown.Kind == KindHealthy, !shown.explains() && (d.rank() > shown.rank() || d.explains()),
		d.explains() && d.rank() > shown.rank(), d.Severity.IsTrouble() && d.rank() > shown.rank() && d.LevelName() != shown.LevelName():
		hold = 0
	case d.explains():
		hold = switchAfter
	}
	if now.Sub(f.confirmed) >= hold {
		f.confirmed, f.severe = now, now
		return
	}
	if d.Severity.IsTrouble() && d.LevelName() != shown.LevelName() {
		f.Others = slices.Insert(f.Others, 0, *d)
	}
	f.Others = slices.DeleteFunc(f.Others, func(other Diagnosis) bool { return other.LevelName() == shown.LevelName() })
	f.Diagnosis = shown
}

// asOf is the assessment at a time that other servers' samples may have moved on.
func (f *follower) asOf(server *usage.Server) Assessment {
	a := f.Assessment
	switch trouble := a.Diagnosis.Severity.IsTrouble(); {
	case server.Stale: // The last trouble is kept, and old numbers never read as healthy.
		a.severities = maps.Clone(a.severities)
		maps.DeleteFunc(a.severities, func(_ string, s Severity) bool { return s == SeverityOK })
		if a.Diagnosis.LastSeen = true; !trouble {
			a.Diagnosis = unknown(OutOfDate, server.StaleFor)
		}
	case server.PollOverdue && !trouble: // A flood since the last dump would look just so.
		if a.Diagnosis = unknown(PollOverdue, nil); server.Polls.Value.Throttled {
			a.Diagnosis.OwnLevel = server.Polls.Value.Level
		}
	}
	return a
}
