//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/kubectlapf/kubectl-apf/test/lab"
)

// declared leaves most fields to the server, and overrides one field of a default.
const declared = `apiVersion: flowcontrol.apiserver.k8s.io/%[1]s
kind: PriorityLevelConfiguration
metadata: {name: team}
spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {queues: 16}}}}
---
apiVersion: flowcontrol.apiserver.k8s.io/%[1]s
kind: FlowSchema
metadata: {name: team}
spec:
  priorityLevelConfiguration: {name: team}
  rules:
  - subjects: [{kind: User, user: {name: alice}}]
    nonResourceRules: [{verbs: [get], nonResourceURLs: ["*"]}]
---
apiVersion: flowcontrol.apiserver.k8s.io/%[1]s
kind: PriorityLevelConfiguration
metadata:
  name: workload-low
  annotations: {apf.kubernetes.io/autoupdate-spec: "false"}
spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {queueLengthLimit: 70}}}}
`

const stray = `apiVersion: flowcontrol.apiserver.k8s.io/%s
kind: FlowSchema
metadata: {name: stray, labels: {owner: cloud}}
spec:
  priorityLevelConfiguration: {name: exempt}
  rules:
  - subjects: [{kind: User, user: {name: bob}}]
    nonResourceRules: [{verbs: [get], nonResourceURLs: [/version]}]
`

// The servers are its own, since it edits their defaults.
func TestDriftIsWhatWasDoneByHand(t *testing.T) {
	onEachRelease(t, func(t *testing.T, release lab.Release) {
		t.Parallel()
		server, apiVersion := ownCluster(t, release).Server, "v1beta2"
		if release.AtLeast(29) {
			apiVersion = "v1"
		} else if !release.AtLeast(23) {
			apiVersion = "v1beta1"
		}
		kubectl := program{path: release.Kubectl, kubeconfig: server.Kubeconfig}
		file, p := saved(t, "apf.yaml", fmt.Sprintf(declared, apiVersion)), plugin(t, server)
		wantDrift := func(want []string, flags ...string) {
			t.Helper()
			var got []string
			out := p.with(flags...).exit(t, min(len(want), 1), "diff", "--prune", "-f", file, "-o", "json")
			for _, d := range decode[struct {
				Drift []struct {
					Name, State   string
					FieldManagers []string
				}
			}](t, out).Drift {
				got = append(got, fmt.Sprint(d.State, " ", d.Name, " ", d.FieldManagers))
			}
			equal(t, fmt.Sprint("drift with ", flags), got, want)
		}

		p.run(t, "diff", "--prune", "-f", t.TempDir())
		wantDrift([]string{"missing team []", "missing team []", "edited workload-low []"})
		kubectl.run(t, "apply", "-f", file, "--field-manager=ci")
		wantDrift(nil)

		kubectl.run(t, "create", "-f", saved(t, "stray.yaml", fmt.Sprintf(stray, apiVersion)), "--field-manager=cloud")
		wantDrift([]string{"stray stray [cloud]"})
		wantDrift(nil, "--ignore-manager=cloud")
		wantDrift(nil, "--ignore-label=owner=cloud")
		must(t, server.Sync(t.Context()))
		verdict := classify(t, server, lab.Identity{As: "bob"}, "GET", "/version")
		equal(t, "where the stray's requests are now", diffOf(t, p, "--prune", "-f", file).Moves[0].From, place{verdict.FlowSchema, verdict.PriorityLevel})

		// The first field is one that the file omits.
		kubectl.run(t, "patch", "flowschema/team", "--field-manager=hand", "--type=merge", "-p", `{"spec": {"matchingPrecedence": 700}}`)
		kubectl.run(t, "patch", "flowschema/service-accounts", "--field-manager=hand", "--type=merge", "-p",
			`{"metadata": {"annotations": {"apf.kubernetes.io/autoupdate-spec": "false"}}, "spec": {"matchingPrecedence": 8000}}`)
		wantDrift([]string{"edited service-accounts [hand]", "edited team [ci hand]"}, "--ignore-manager=cloud")
	})
}
