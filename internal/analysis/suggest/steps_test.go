package suggest_test

import (
	"strings"
	"testing"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/lint"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/suggest"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/source/manifest"
)

func TestCombinedStepsAreSizedBesideEachOther(t *testing.T) {
	one, other := account("ci/runner"), account("ci/scanner")
	steps := []suggest.Step{
		{Recipe: suggest.RecipeIsolate, Move: suggest.Move{Client: one, Seats: 100}},
		{Recipe: suggest.RecipeIsolate, Move: suggest.Move{Client: other, Seats: 20}},
		{Recipe: suggest.RecipeProtect, Move: suggest.Move{Client: operator}},
	}
	after, plan := apply(t, defaults, func(c *model.Config) (*suggest.Plan, error) { return suggest.Combine(c, steps) })
	preview, objects, err := suggest.Preview(defaults, steps)
	if err != nil || objects != len(plan.Objects) || preview.TotalShares() != after.TotalShares() {
		t.Fatalf("the preview has %d objects, the plan %d: %v", objects, len(plan.Objects), err)
	}
	// Sized alone, the first would be left with 97.
	if seats := after.Level(plan.Objects[0].Level.Name).Seats.Value.Nominal; seats < 99 || seats > 101 {
		t.Errorf("the first level has %d seats, want 100", seats)
	}
}

func TestAnEditToADefaultIsKept(t *testing.T) {
	plan, err := suggest.SetShares(defaults, map[string]int{"global-default": 60})
	if err != nil {
		t.Fatal(err)
	}
	files, err := manifest.Parse("plan.yaml", printed(t, plan))
	if err != nil {
		t.Fatal(err)
	}
	objects, manifests := files.Apply(defaults.Objects, defaults.Version)
	after := model.NewConfig(objects, defaults.Version, defaults.Concurrency)
	// 600 × 60 / (245 + 40), rounded up.
	if level := after.Level("global-default"); level.Seats.Value.Nominal != 127 || model.AutoUpdates(level) != model.Some(false) {
		t.Errorf("got %+v with %v", level.Seats, level.Annotations)
	}
	if found := lint.Check(model.Change{Before: defaults, After: after, Manifests: manifests}, lint.Options{OnlyChange: true}).Findings; len(found) > 0 {
		t.Errorf("lint finds %+v", found)
	}
}

func TestSharesThatCannotBeSet(t *testing.T) {
	for level, want := range map[string]string{"catch-all": "cannot be changed", "workload-low": "starve the control plane", "nowhere": "there is no level"} {
		if _, err := suggest.SetShares(defaults, map[string]int{level: 1000}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", level, err, want)
		}
	}
}
