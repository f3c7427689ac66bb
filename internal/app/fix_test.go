package app

import (
	"slices"
	"testing"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/fix"
)

func fixOf(t *testing.T, name string) *fix.Result {
	t.Helper()
	a := &App{}
	t.Cleanup(func() { a.Close() })
	r, err := a.SuggestFix(t.Context(), FixOptions{From: []string{"../../test/drill/testdata/" + name + ".apf.gz"}})
	if err != nil {
		t.Fatal(err)
	}
	if r.Verdict != (r.Report.Plan == nil) {
		t.Errorf("%s: the verdict is %v with the outcome %s", name, r.Verdict, r.Report.Outcome)
	}
	return r.Report
}

func TestNoManifestWhereAPFIsNotTheRemedy(t *testing.T) {
	for name, want := range map[string]fix.Outcome{
		"webhook-1": fix.NotAPF, "exempt-1": fix.NotAPF, "contained-1": fix.Contained, "healthy-1": fix.NoIncident, "flood-v1.25.3-1": fix.Doubtful,
	} {
		if r := fixOf(t, name); r.Outcome != want || r.Plan != nil {
			t.Errorf("%s: got %s, want %s", name, r.Outcome, want)
		}
	}
}

// top cannot simulate every second, so it sizes a cap by a rule. That must stay within a factor of two of the search.
func TestTheQuickRuleAgreesWithTheSearch(t *testing.T) {
	for _, name := range []string{"flood-1", "request-crowd-1", "write-flood-1", "write-flood-2"} {
		r := fixOf(t, name)
		if r.Outcome != fix.Met {
			t.Errorf("%s: the outcome is %s", name, r.Outcome)
			continue
		}
		quick, found := r.Incident.Diagnosis.Isolation, r.Best.Steps[0]
		if quick.User != found.Client.User || quick.Seats > 2*found.Seats || found.Seats > 2*quick.Seats {
			t.Errorf("%s: the rule gives %+v, and the search %+v", name, quick, found)
		}
	}
}

func TestAnIncidentThatWasFixedIsPassedOver(t *testing.T) {
	a := &App{}
	t.Cleanup(func() { a.Close() })
	o := FixOptions{From: []string{drillData + "night/night.apf.gz"}}
	r, err := a.SuggestFix(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	// The night has a slow webhook, and ends with a flood that was capped while it lasted.
	var passed []fix.Outcome
	for _, other := range r.Report.Others {
		if out := fix.RuledOut(other, o.Goal); out != nil {
			passed = append(passed, out.Outcome)
		}
	}
	if r.Report.Plan == nil || !slices.Contains(passed, fix.NotAPF) || !slices.Contains(passed, fix.Fixed) {
		t.Errorf("got %s, and passed over %v", r.Report.Outcome, passed)
	}
	o.Within.Start = time.Date(2026, 12, 29, 2, 43, 10, 0, time.UTC)
	if r, err = a.SuggestFix(t.Context(), o); err != nil || r.Report.Outcome != fix.Fixed || r.Report.Plan != nil {
		t.Errorf("the last flood gives %+v, %v", r, err)
	}
}
