//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"k8s.io/client-go/discovery"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

	"github.com/kubectlapf/kubectl-apf/test/lab"
)

type logReport struct {
	Complaints []struct {
		Kind  string
		Count int
	}
	UIDs []struct{ Name string }
}

func explainLog(t *testing.T, apf program, log string) (counts map[string]int, names []string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "client.log")
	must(t, os.WriteFile(path, []byte(log), 0o600))
	got := report[logReport](t, apf, "explain", "--log", path)
	counts = map[string]int{}
	for _, complaint := range got.Complaints {
		counts[complaint.Kind] = complaint.Count
	}
	for _, uid := range got.UIDs {
		names = append(names, uid.Name)
	}
	return counts, names
}

func kubectlOf(server *lab.Server) program {
	return program{path: server.Release.Kubectl, kubeconfig: server.Kubeconfig}
}

func TestClientLogOfAFullLevel(t *testing.T) {
	onEachRelease(t, func(t *testing.T, release lab.Release) {
		server := ownCluster(t, release).Server
		must(t, server.ApplyYAML(t.Context(), pinned))
		metrics, err := server.Metrics(t.Context())
		must(t, err)
		hold(t, server, "bob", lab.Counts{Executing: int(metrics.NominalSeats()["refusing"])})

		log := kubectlOf(server).exit(t, 1, "get", "--raw=/api/v1/nodes", "--context=bob", "-v=8").stderr
		metrics, err = server.Metrics(t.Context())
		must(t, err)
		rejected := int(metrics.ByLevel("rejected_requests_total")["refusing"])
		counts, names := explainLog(t, plugin(t, server), log)
		equal(t, "complaints", counts, map[string]int{"apf": rejected})
		equal(t, "names", names, []string{"from-bob", "refusing"})

		server.Kill()
		counts, names = explainLog(t, plugin(t, server), log)
		equal(t, "complaints with the server down", counts, map[string]int{"apf": rejected})
		equal(t, "names with the server down", names, []string{"", ""})
	})
}

const guardedPod = `
apiVersion: v1
kind: Pod
metadata: {name: guarded, namespace: default, labels: {app: guarded}}
spec: {containers: [{name: main, image: none}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: guarded, namespace: default}
spec: {minAvailable: 1, selector: {matchLabels: {app: guarded}}}
`

func TestClientLogOfABlockedEviction(t *testing.T) {
	onEachRelease(t, func(t *testing.T, release lab.Release) {
		server := ownCluster(t, release).Server
		must(t, server.ApplyYAML(t.Context(), guardedPod))
		kubectl := kubectlOf(server)
		// No kubelet or controller runs here to write these.
		for kind, status := range map[string]string{
			"pod": `{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}`,
			"pdb": `{"observedGeneration":1,"disruptionsAllowed":0,"currentHealthy":1,"desiredHealthy":1,"expectedPods":1}`,
		} {
			kubectl.run(t, "patch", kind, "guarded", "-n", "default", "--subresource=status", "--type=merge", "-p", `{"status":`+status+`}`)
		}
		body := filepath.Join(t.TempDir(), "eviction.json")
		must(t, os.WriteFile(body, []byte(`{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":"guarded"}}`), 0o600))

		for _, verbosity := range []int{0, 6, 7, 8, 9} {
			level := fmt.Sprint("-v=", verbosity)
			log := kubectl.exit(t, 1, "create", "--raw=/api/v1/namespaces/default/pods/guarded/eviction", "-f", body, level).stderr
			counts, _ := explainLog(t, plugin(t, server), log)
			equal(t, "complaints at "+level, counts, map[string]int{"eviction-blocked": 1})
		}

		counts, names := explainLog(t, plugin(t, server), kubectl.run(t, "get", "pods", "-v=8").stderr)
		equal(t, "complaints of a served request", counts, map[string]int{})
		equal(t, "its names", names, []string{"exempt", "exempt"})
	})
}

func TestClientLogOfTheClientsOwnLimiter(t *testing.T) {
	config := sharedServer(t, releases[0]).RESTConfig()
	config.QPS, config.Burst = 0.7, 1
	client, err := discovery.NewDiscoveryClientForConfig(config)
	must(t, err)
	var log bytes.Buffer
	ctx := klog.NewContext(t.Context(), textlogger.NewLogger(textlogger.NewConfig(textlogger.Verbosity(3), textlogger.Output(&log))))
	for range 3 { // All but the first wait.
		must(t, client.RESTClient().Get().AbsPath("/version").Do(ctx).Error())
	}
	counts, _ := explainLog(t, offline(t), log.String())
	equal(t, "complaints", counts, map[string]int{"client-side": 2})
}
