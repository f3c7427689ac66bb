package suggest

import (
	"slices"
	"strings"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// Recipe names one that a Step can run.
type Recipe string

// The recipes of a Step.
const (
	RecipeIsolate Recipe = "isolate"
	RecipeReserve Recipe = "reserve"
	RecipeProtect Recipe = "protect"
	RecipeShares  Recipe = "shares"
)

// Step is one run of a recipe. RecipeShares gives Shares to the Level. It has no client, and goes with no other step.
type Step struct {
	Recipe Recipe
	Move
	Shares int
}

func (s Step) draft(config *model.Config) (*draft, error) {
	switch s.Recipe {
	case RecipeIsolate:
		return isolate(config, s.Move)
	case RecipeReserve:
		return reserve(config, s.Move)
	case RecipeProtect:
		return protect(config, s.Client, s.Level)
	}
	return setShares(config, map[string]int{s.Level: s.Shares})
}

// Preview is the configuration after the steps, and how many objects they write. It leaves out
// lint and diff, which take most of a plan's time, so Combine may still refuse the steps.
func Preview(config *model.Config, steps []Step) (after *model.Config, objects int, err error) {
	if after, err = withRoomFor(config, steps); err != nil {
		return nil, 0, err
	}
	return draftAll(after, steps)
}

func draftAll(config *model.Config, steps []Step) (after *model.Config, objects int, err error) {
	for _, step := range steps {
		d, err := step.draft(config)
		if err != nil {
			return nil, 0, err
		}
		config, objects = d.appliedTo(config), objects+len(d.Objects)
	}
	return config, objects, nil
}

// withRoomFor applies several steps once, so that on a second run each is sized beside the others' shares.
func withRoomFor(config *model.Config, steps []Step) (_ *model.Config, err error) {
	if len(steps) > 1 {
		config, _, err = draftAll(config, steps)
	}
	return config, err
}

// Combine is one plan for all the steps, of which there is at least one.
func Combine(config *model.Config, steps []Step) (*Plan, error) {
	if len(steps) == 1 {
		return checked(steps[0].draft(config))
	}
	after, err := withRoomFor(config, steps)
	if err != nil {
		return nil, err
	}
	all := newDraft("fix", config, "")
	var summaries []string
	for _, step := range steps {
		plan, err := checked(step.draft(after))
		if err != nil {
			return nil, err
		}
		after, summaries = plan.After, append(summaries, plan.Summary)
		all.Objects, all.Unproved = append(all.Objects, plan.Objects...), append(all.Unproved, plan.Unproved...)
		for _, warning := range plan.Warnings {
			all.warn("%s", warning)
		}
	}
	all.Name, all.Summary, all.Unproved = all.recipe, strings.Join(summaries, " "), slices.Compact(all.Unproved)
	return all.withEffect(), nil
}
