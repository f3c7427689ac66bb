package render

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/fit"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/fix"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/suggest"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/words"
)

// FixManifest is the plan's, with the incident and the prediction in its opening comment.
func FixManifest(r *fix.Result) ([]byte, error) {
	plan := *r.Plan
	plan.Summary += fmt.Sprintf(" It is sized for the incident of %s UTC: %s. Predicted: %s.",
		r.Incident.Start.UTC().Format(time.DateTime), incidentTitle(&r.Incident.Diagnosis), inBrief(r.Best))
	if r.Outcome == fix.Missed {
		plan.Summary += " That misses the goal."
	}
	return Manifest(&plan)
}

// Fix writes a search's prediction, or why there is none. The flags are those that name the cluster.
func (p *Page) Fix(r *fix.Result, flags string) {
	p.line("%s", fixSummary(r))
	if r.Plan == nil {
		next, command := nextWithoutFix(r, flags)
		p.line("%s", next)
		p.commands(command)
		return
	}
	p.gapLine()
	p.predictions(r.Best)
	p.gapLine()
	if r.Outcome == fix.Missed {
		p.line("No candidate %s. This one comes nearest, of %d.", goalText(r.Goal), r.Tried)
	}
	if r.Next != nil {
		p.line("Next best (%s):", inBrief(r.Next))
		p.commands(stepCommands(r.Next.Steps, flags)...)
	}
	if p.Wide {
		p.gapLine()
		p.Diff(r.Plan.Effect)
	}
}

// commands are never wrapped, so that they can be pasted.
func (p *Page) commands(commands ...string) {
	for _, command := range commands {
		if command != "" {
			p.text.WriteString(gap + Clean(command) + "\n")
		}
	}
}

func (p *Page) predictions(o *fix.Option) {
	t := table{headers: []string{"CLIENT", "", "BEFORE", "AFTER", "PREDICTION"}}
	if p.Wide {
		t.headers = []string{"CLIENT", "", "REQUEST", "CALM", "OBSERVED", "BEFORE", "AFTER", "PREDICTION"}
	}
	add := func(c *fix.Prediction, what, calm string, figure func(fit.Behavior) string, change string) {
		row := []string{model.ShortUser(c.Name), what}
		if p.Wide {
			row = append(row, c.Request.String(), calm, figure(c.Observed))
		} else if countFunc(slices.Concat(o.Victims, o.Culprits), func(other fix.Prediction) bool { return other.Name == c.Name }) > 1 {
			row[0] += " (" + c.Request.String() + ")"
		}
		t.add(append(row, figure(c.Before), figure(c.After), change)...)
	}
	const most = 5
	for i := range o.Victims[:min(len(o.Victims), p.atMost(most))] {
		v := &o.Victims[i]
		add(v, "median latency", words.Seconds(v.CalmLatency), func(b fit.Behavior) string { return Seconds(b.LatencyP50) }, victimChange(v))
	}
	for i := range o.Culprits[:min(len(o.Culprits), p.atMost(most))] {
		c, change := &o.Culprits[i], ""
		if kept := c.Kept(); kept.Known {
			change = "keeps " + percent(min(kept.Value, 1))
		}
		if c.After.RejectedPerSecond.Value >= 0.05 {
			change += ", 429s " + Rate(c.After.RejectedPerSecond) + "/s"
		}
		add(c, "requests/s", None, func(b fit.Behavior) string { return Rate(b.ServedPerSecond) }, strings.TrimPrefix(change, ", "))
	}
	p.table(t)
	if more := len(o.Victims) + len(o.Culprits) - len(t.rows); more > 0 {
		p.line("and %d more; -o wide lists all", more)
	}
}

func victimChange(v *fix.Prediction) string {
	var parts []string
	if removed := v.Removed(); removed.Known {
		parts = append(parts, percent(max(removed.Value, 0))+" of the delay gone")
	}
	if before, after := v.Before.RejectedPerSecond, v.After.RejectedPerSecond; before.Value+after.Value > 0 {
		parts = append(parts, fmt.Sprintf("429s from %s to %s/s", Rate(before), Rate(after)))
	}
	return strings.Join(parts, ", ")
}

// inBrief has the worst-off victim, and the culprit that loses most.
func inBrief(o *fix.Option) string {
	v := &o.Victims[0]
	name := model.ShortUser(v.Name)
	if v.Request.Resource == "leases" {
		name += "'s lease"
	}
	text := fmt.Sprintf("%s from %s to %s", name, Seconds(v.Before.LatencyP50), Seconds(v.After.LatencyP50))
	if o.Kept.Known {
		text += ", the culprit keeps " + percent(o.Kept.Value)
	}
	return text
}

func goalText(g fix.Goal) string {
	if g.Target > 0 {
		return "brings the median latency down to " + g.Target.String()
	}
	return "removes three quarters of the delay and leaves a culprit a third of its throughput"
}

func fixSummary(r *fix.Result) string {
	if r.Incident == nil {
		return "No manifest: the evidence shows no incident."
	}
	d := atHeight(r.Incident)
	what := fmt.Sprintf("At %s UTC: %s.", r.Incident.Start.UTC().Format(time.TimeOnly), incidentTitle(d))
	switch r.Outcome {
	case fix.NotAPF:
		return what + " No manifest: APF is not the remedy. " + cause(d)
	case fix.Contained:
		return what + " No manifest: the overload is contained already."
	case fix.Doubtful:
		doubts, _ := describeDoubts(r.Doubts)
		return what + " No manifest: the evidence cannot support a prediction. " + doubts
	case fix.NoVictim:
		if len(r.Goal.Protect) > 0 || r.Goal.Target > 0 {
			return what + " No manifest: the goal is met already."
		}
		return what + " No manifest: no other client was seen to be slowed, so there is nothing to size a fix by."
	case fix.NothingHelps:
		if r.Tried == 0 {
			return what + " No manifest: no candidate can be written."
		}
		return fmt.Sprintf("%s No manifest: no candidate helps the victims without slowing another client (%d tried).", what, r.Tried)
	}
	return what + " " + r.Plan.Summary
}

// nextWithoutFix gives a sentence, and any command that follows it.
func nextWithoutFix(r *fix.Result, flags string) (next, command string) {
	if r.Incident == nil {
		return "Run this while clients are slow, or on evidence of that time. To review a normal period: kubectl apf suggest shares", ""
	}
	d := &r.Incident.Diagnosis
	_, wanted := describeDoubts(r.Doubts)
	switch command = Command(d, flags); {
	case r.Outcome == fix.Contained:
		return "If another client is still slow, state a goal with --protect=USER or --target=DURATION.", ""
	case r.Outcome == fix.Doubtful && command != "":
		return wanted + " If it cannot wait, this cap is a guess:", command
	case r.Outcome == fix.Doubtful:
		return wanted, ""
	case r.Outcome == fix.NoVictim && command != "":
		return "An audit log shows lighter clients than a recording does. To cap the culprit anyway, at a guessed size:", command
	case r.Outcome == fix.NothingHelps && r.Tried == 0 && r.Refusal != nil:
		return "The first was refused: " + strings.ReplaceAll(r.Refusal.Error(), "\n", ". "), ""
	case r.Outcome == fix.NothingHelps && r.Goal.Level != "":
		return "Name another level, or leave --level out. To see them all: kubectl apf levels", ""
	case r.Outcome == fix.NothingHelps:
		return "Cut what the clients send (kubectl apf traffic shows how), or give the apiserver more cores or seats.", ""
	}
	return NextStep(d, flags), ""
}

func stepCommands(steps []suggest.Step, flags string) (commands []string) {
	for _, s := range steps {
		target := diagnose.Isolation{User: s.Client.User, Groups: s.Client.Groups}
		if s.Request != nil {
			target.Request = model.Some(s.Request.Kind())
		}
		command := recipeCommand(s.Recipe, &target)
		if s.Level != "" {
			command += " --level=" + words.ShellQuote(s.Level)
		} else if s.Seats > 0 {
			command += fmt.Sprint(" --seats=", s.Seats)
		}
		commands = append(commands, command+flags)
	}
	return commands
}
