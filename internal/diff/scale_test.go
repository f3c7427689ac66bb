package diff_test

import (
	"fmt"
	"testing"

	flowcontrol "k8s.io/api/flowcontrol/v1"

	"github.com/kubectlapf/kubectl-apf/internal/diff"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/modeltest"
)

// tenants have a schema each, for their accounts' requests, for anyone's requests in their namespace, or for both.
func tenants(n int, byAccount, byNamespace bool) (schemas []flowcontrol.FlowSchema) {
	for i := range n {
		name := fmt.Sprint("tenant-", i)
		schema := modeltest.Schema(name, 1000, "workload-high")
		if byAccount {
			schema.Spec.Rules = append(schema.Spec.Rules, modeltest.Rule(model.AccountSubject(name, "*")))
		}
		if byNamespace {
			schema.Spec.Rules = append(schema.Spec.Rules, modeltest.Rule(anyone, modeltest.Resources("get,list", "", "pods", name)))
		}
		schemas = append(schemas, schema)
	}
	return schemas
}

// All that is left to service-accounts has more pieces than a set may hold.
func TestAMoveIsFoundPastThousandsOfTenants(t *testing.T) {
	before := with(tenants(2000, false, true)...)
	after := model.NewConfig(diff.Without(before.Objects, []model.Ref{{Kind: model.KindSchema, Name: "service-accounts"}}), model.Newest, model.DefaultConcurrency)
	report := diff.Compare(before, after)
	confirmedMoves(t, before, after, report)
	wantMoves(t, report.Moves, "service-accounts>global-default")
	wantMoves(t, report.Undecided)
}

func TestIdentitiesPastTheLimitAreUndecided(t *testing.T) {
	// Each of 1,000 tenants has 1,000 schemas on each side. The last one's accounts lose a schema.
	schemas := tenants(1000, true, true)
	before, after := with(append(schemas, modeltest.Schema("last", 900, "system", modeltest.Rule(model.AccountSubject("tenant-999", "*"))))...), with(schemas...)
	if report := diff.Compare(before, after); len(report.UndecidedIdentities) == 0 || len(report.Moves) > 0 || report.Schemas[0].Inert || !report.Different {
		t.Errorf("%d identities are undecided, with %d moves and the schemas %+v", len(report.UndecidedIdentities), len(report.Moves), report.Schemas)
	}
	if report := diff.CompareFor(before, after, model.Impersonated("system:serviceaccount:tenant-999:app")); len(report.Moves) != 1000 {
		t.Errorf("one identity has %d moves, want one to each tenant", len(report.Moves))
	}
}

func BenchmarkNewTenants(b *testing.B) {
	for _, shape := range []struct {
		name                   string
		byAccount, byNamespace bool
		movesEach              int
	}{{"accounts", true, false, 1}, {"namespaces", false, true, 2}, {"both", true, true, 2}} {
		for _, n := range []int{500, 5000} {
			b.Run(fmt.Sprint(shape.name, "/", n), func(b *testing.B) {
				after := with(tenants(n, shape.byAccount, shape.byNamespace)...)
				for b.Loop() {
					if moves := len(diff.Compare(defaults, after).Moves); moves != n*shape.movesEach {
						b.Fatalf("%d moves", moves)
					}
				}
			})
		}
	}
}
