//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/kubectlapf/kubectl-apf/test/lab"
)

// withoutItsLevel takes its annotations.
const withoutItsLevel = `apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: lost, annotations: {%s}}
spec:
  matchingPrecedence: 700
  priorityLevelConfiguration: {name: nowhere}
  rules: [{subjects: [{kind: User, user: {name: bob}}], nonResourceRules: [{verbs: [get], nonResourceURLs: [/metrics]}]}]`

func TestFindingsFollowTheCluster(t *testing.T) {
	cluster := ownCluster(t, releases[0])
	terminal := plugin(t, cluster.Server).onTerminal(t, lab.TerminalOptions{Width: 80, Height: 24}, "top")
	must(t, terminal.WaitFor(t.Context(), "5 Findings (0)"))
	must(t, terminal.Send("5"))

	must(t, cluster.ApplyYAML(t.Context(), fmt.Sprintf(withoutItsLevel, "")))
	must(t, terminal.WaitFor(t.Context(), "5 Findings (1)", "dangling-level", "schema lost"))

	// An annotation leaves the object's generation as it was.
	must(t, cluster.ApplyYAML(t.Context(), fmt.Sprintf(withoutItsLevel, "kubectl-apf/ignore: dangling-level")))
	must(t, terminal.WaitFor(t.Context(), "5 Findings (0)", "1 silenced"))
}

func TestFindingsOfFiles(t *testing.T) {
	file := filepath.Join(workDir, "lost.yaml")
	must(t, os.WriteFile(file, fmt.Appendf(nil, withoutItsLevel, ""), 0o600))
	terminal := offline(t).onTerminal(t, lab.TerminalOptions{Width: 200, Height: 24}, "top", "--local", "-f", file)
	must(t, terminal.WaitFor(t.Context(), "5 Findings (1)"))
	must(t, terminal.Send("5"))
	must(t, terminal.WaitFor(t.Context(), "dangling-level", "lost.yaml:1"))
}
