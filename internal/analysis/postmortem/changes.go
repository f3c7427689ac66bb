package postmortem

import (
	"slices"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/diff"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

const (
	// sameChange is the time within which edits count as one change: kubectl applies objects one by one.
	sameChange = 10 * time.Second
	// settleTime is how long a change takes to show: queues drain, limits are adjusted, and the window moves on.
	settleTime = 30 * time.Second
)

// changeLog keeps each change of configuration, with the victims' waits around it.
type changeLog struct {
	config  *model.Config
	changes []loggedChange
	// seen is the latest change that the snapshots have reported, and wait the victims' longest at the last step.
	seen time.Time
	wait model.Maybe[float64]
}

type loggedChange struct {
	Attempt
	// before is kept only while more edits may join the change.
	before *model.Config
}

func (l *changeLog) observe(step *diagnose.Step, since time.Time) {
	var latest *loggedChange
	if len(l.changes) > 0 {
		latest = &l.changes[len(l.changes)-1]
	}
	if n := len(step.ConfigChanges); n > 0 && step.ConfigChanges[n-1].After(l.seen) && l.config != nil {
		l.seen = step.ConfigChanges[n-1]
		switch {
		case l.seen.Before(since):
		case latest != nil && l.seen.Sub(latest.Time) < sameChange:
			latest.Edits = diff.Edits(latest.before, step.Config)
		default:
			if latest != nil {
				latest.before = nil
			}
			l.changes = append(l.changes, loggedChange{Attempt{Change: Change{l.seen, diff.Edits(l.config, step.Config)}, WaitBefore: l.wait}, l.config})
			latest = nil
		}
	}
	l.config, l.wait = step.Config, victimsWait(step)
	if latest != nil && !latest.WaitAfter.Known && step.Time.Sub(latest.Time) >= settleTime && step.Elapsed > 0 {
		latest.WaitAfter = l.wait
	}
}

func victimsWait(step *diagnose.Step) (seconds model.Maybe[float64]) {
	seconds.Known = step.Seen && step.WindowSeconds.Known
	for _, victim := range step.Diagnosis.Victims {
		seconds.Value = max(seconds.Value, victim.Mean.LongestWait.Seconds())
	}
	return seconds
}

// list leaves out objects that were only created again, or edited and put back.
func (l *changeLog) list() (changes []Change) {
	l.changes = slices.DeleteFunc(l.changes, func(c loggedChange) bool { return len(c.Edits) == 0 })
	for _, c := range l.changes {
		changes = append(changes, c.Change)
	}
	return changes
}

// during includes a change that was noticed just after the end, since the configuration is read less often than the queues.
func (l *changeLog) during(i *Incident, evidenceEnds time.Time) (attempts []Attempt) {
	for n, c := range l.changes {
		if !(Period{i.Start, i.End.Add(sameChange)}).has(c.Time) {
			continue
		}
		a, settled := c.Attempt, c.Time.Add(settleTime)
		superseded := n+1 < len(l.changes) && l.changes[n+1].Time.Before(settled) && l.changes[n+1].Time.Before(i.End)
		switch endedSoon := i.End.Before(settled) && !i.Ongoing && !i.EndUnseen; {
		case superseded:
			a.Effect, a.WaitAfter = EffectUnknown, model.Maybe[float64]{}
		case endedSoon && i.Contained:
			a.Effect = EffectHelped
		case endedSoon:
			a.Effect = EffectEnded
		case i.End.Before(settled) || evidenceEnds.Before(settled):
			a.Effect = EffectUnknown
		case a.WaitAfter.Known && 2*a.WaitAfter.Value < a.WaitBefore.Value:
			a.Effect = EffectEased
		default:
			a.Effect = EffectNone
		}
		attempts = append(attempts, a)
	}
	return attempts
}
