//go:build e2e

package e2e

import (
	"cmp"
	"slices"
	"testing"

	flowcontrolv1 "k8s.io/api/flowcontrol/v1"

	"github.com/kubectlapf/kubectl-apf/test/lab"
)

func TestLadderEqualsAFreshServer(t *testing.T) {
	onSharedServers(t, func(t *testing.T, server *lab.Server) {
		want := serverLadder(t, server)
		equal(t, "live", report[ladderReport](t, plugin(t, server), "ladder"), want)
		equal(t, "--local", report[ladderReport](t, local(t, server), "ladder"), want)
	})
}

// local returns the plugin with no cluster, on the defaults of server's version.
func local(t *testing.T, server *lab.Server) program {
	t.Helper()
	return offline(t).with("--local", "--kube-version="+server.Release.Minor())
}

// serverLadder takes dangling from the status that the server has written.
func serverLadder(t *testing.T, server *lab.Server) ladderReport {
	t.Helper()
	schemas, _, err := server.Config(t.Context())
	must(t, err)
	var rungs []rung
	for _, schema := range schemas {
		rungs = append(rungs, rung{
			Name:          schema.Name,
			Precedence:    schema.Spec.MatchingPrecedence,
			PriorityLevel: schema.Spec.PriorityLevelConfiguration.Name,
			Dangling: slices.ContainsFunc(schema.Status.Conditions, func(c flowcontrolv1.FlowSchemaCondition) bool {
				return c.Type == flowcontrolv1.FlowSchemaConditionDangling && c.Status == flowcontrolv1.ConditionTrue
			}),
		})
	}
	slices.SortFunc(rungs, func(a, b rung) int {
		return cmp.Or(cmp.Compare(a.Precedence, b.Precedence), cmp.Compare(a.Name, b.Name))
	})
	return ladderReport{rungs}
}
