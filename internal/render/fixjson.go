package render

import (
	"encoding/json"
	"strings"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/fit"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/fix"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/suggest"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// fixJSON is a List, as the other recipes print, with the search's result beside the items.
type fixJSON struct {
	objectList
	Outcome    fix.Outcome         `json:"outcome"`
	Summary    string              `json:"summary"`
	NextStep   model.Maybe[string] `json:"nextStep"`
	Incident   *IncidentJSON       `json:"incident"`
	Doubts     []fit.Doubt         `json:"doubts"`
	Tried      int                 `json:"candidatesTried"`
	Prediction *optionJSON         `json:"prediction"`
	NextBest   *optionJSON         `json:"nextBest"`
	Manifest   model.Maybe[string] `json:"manifest"`
}

type optionJSON struct {
	MeetsGoal bool             `json:"meetsGoal"`
	Steps     []stepJSON       `json:"steps"`
	Victims   []predictionJSON `json:"victims"`
	Culprits  []predictionJSON `json:"culprits"`
}

type stepJSON struct {
	Recipe  suggest.Recipe      `json:"recipe"`
	Seats   model.Maybe[int]    `json:"seats"`
	Shares  model.Maybe[int]    `json:"shares"`
	Level   model.Maybe[string] `json:"priorityLevel"`
	Command model.Maybe[string] `json:"command"`
}

type predictionJSON struct {
	User     string               `json:"user"`
	Request  string               `json:"request"`
	Calm     float64              `json:"calmLatencySeconds"`
	Observed fit.Behavior         `json:"observed"`
	Before   fit.Behavior         `json:"before"`
	After    fit.Behavior         `json:"after"`
	Removed  model.Maybe[float64] `json:"addedLatencyRemoved"`
	Kept     model.Maybe[float64] `json:"throughputKept"`
}

// FixJSON takes the flags that name the cluster, for the commands.
func FixJSON(r *fix.Result, flags string) (_ []byte, err error) {
	j := fixJSON{
		Outcome: r.Outcome, Summary: fixSummary(r), Doubts: append([]fit.Doubt{}, r.Doubts...), Tried: r.Tried,
		Prediction: newOptionJSON(r.Best, recipeFlags(r, flags)), NextBest: newOptionJSON(r.Next, recipeFlags(r, flags)),
	}
	if r.Incident != nil {
		j.Incident = new(NewIncidentJSON(r.Incident, flags))
	}
	if r.Plan == nil {
		next, command := nextWithoutFix(r, flags)
		j.objectList, j.NextStep = objectList{"v1", "List", []json.RawMessage{}}, model.Some(strings.TrimSpace(next+" "+command))
		return JSON(j)
	}
	if j.objectList, err = listOf(r.Plan); err != nil {
		return nil, err
	}
	manifest, err := FixManifest(r)
	if err != nil {
		return nil, err
	}
	j.Manifest = model.Some(string(manifest))
	return JSON(j)
}

func newOptionJSON(o *fix.Option, flags string) *optionJSON {
	if o == nil {
		return nil
	}
	j := &optionJSON{MeetsGoal: o.MeetsGoal, Victims: predictionsJSON(o.Victims), Culprits: predictionsJSON(o.Culprits)}
	for i, command := range stepCommands(o.Steps, flags) {
		s := o.Steps[i]
		j.Steps = append(j.Steps, stepJSON{
			Recipe: s.Recipe, Seats: model.Maybe[int]{Value: s.Seats, Known: s.Seats > 0}, Shares: model.Maybe[int]{Value: s.Shares, Known: s.Shares > 0},
			Level: model.Maybe[string]{Value: s.Level, Known: s.Level != ""}, Command: model.Maybe[string]{Value: command, Known: s.Recipe != suggest.RecipeShares},
		})
	}
	return j
}

func predictionsJSON(predictions []fix.Prediction) []predictionJSON {
	all := make([]predictionJSON, len(predictions))
	for i, p := range predictions {
		all[i] = predictionJSON{p.Name, p.Request.String(), p.CalmLatency, p.Observed, p.Before, p.After, p.Removed(), p.Kept()}
	}
	return all
}
