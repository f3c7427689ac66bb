package app

import (
	"testing"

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
