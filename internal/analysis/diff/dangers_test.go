package diff_test

import (
	"slices"
	"testing"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diff"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/model/modeltest"
	"github.com/kubectlapf/kubectl-apf/internal/requestset"
)

func TestMovedLeasesAgreeWithTheMatcher(t *testing.T) {
	var renewals []*model.Request
	for _, namespace := range []string{"default", "kube-system", "kube-node-lease", "unnamed"} {
		leases := "/apis/coordination.k8s.io/v1/namespaces/" + namespace + "/leases"
		renewals = append(renewals, modeltest.Request("GET "+leases+"/x"), modeltest.Request("PUT "+leases+"/x"), modeltest.Request("POST "+leases))
	}
	moved := 0
	for seed := range 120 {
		before, after := generatedChange(seed)
		harms := func(p pair) bool {
			return !slices.Contains([]string{p.from.PriorityLevel, model.LeaderElection, model.Exempt}, p.to.PriorityLevel)
		}
		reported := map[pair]bool{}
		for _, d := range diff.Compare(before, after).Dangers {
			if d.Kind != diff.DangerLeases {
				continue
			}
			claimed, request := pair{*d.From, *d.To}, modeltest.Request(d.Example.String())
			if reported[claimed] = true; !harms(claimed) || !request.IsLeaseRenewal() || landing(before, after, d.Example.Identity, request) != claimed {
				t.Errorf("seed %d: %+v does not show %v", seed, *d.Example, claimed)
			}
		}
		for _, id := range requestset.RepresentativeIdentities(before, after) {
			for _, request := range renewals {
				if got := landing(before, after, id.Identity, request); harms(got) {
					if moved++; !reported[got] {
						t.Fatalf("seed %d: %v of %s goes %v, which is missed", seed, request.Example(), id.Who, got)
					}
				}
			}
		}
	}
	if moved < 100 {
		t.Errorf("only %d renewals moved, too few to prove much", moved)
	}
}

func TestWhatIsUndecidedIsADanger(t *testing.T) {
	if report := diff.CompareOutOfBudget(defaults, with(modeltest.Tenants(2, modeltest.ByAccount)...)); !report.Endangers([]diff.DangerKind{diff.DangerSeats}) {
		t.Errorf("it passes, with %+v", report.Dangers)
	}
}
