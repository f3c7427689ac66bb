//go:build e2e

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/kubectlapf/kubectl-apf/test/lab"
)

// Apiservers share their configuration, but each has its own seats.
func TestTwoServersAndARestart(t *testing.T) {
	cluster := ownCluster(t, releases[0])
	must(t, cluster.ApplyYAML(t.Context(), pinned))
	second, err := cluster.Join(t.Context())
	must(t, err)
	executing := func(server *lab.Server) *int {
		return report[topReport](t, plugin(t, server), "top", "--once").byName()["queuing"].Executing
	}

	hold(t, cluster.Server, "alice", lab.Counts{Executing: 1})
	hold(t, second, "alice", lab.Counts{Executing: 2})
	equal(t, "executing on the first server", executing(cluster.Server), new(1))
	equal(t, "executing on the second", executing(second), new(2))

	second.Kill()
	for _, args := range everyCommand {
		wantMentions(t, plugin(t, second).exit(t, 2, args...).stderr, strings.TrimPrefix(second.URL, "https://"))
	}

	must(t, second.Restart(t.Context()))
	equal(t, "executing after the restart", executing(second), new(0))
	equal(t, "alice's schema after the restart",
		classify(t, second, lab.Identity{Context: "alice"}, http.MethodGet, "/api/v1/nodes").FlowSchema, "from-alice")
}
