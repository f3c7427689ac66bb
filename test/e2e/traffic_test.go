//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectlapf/kubectl-apf/test/lab"
)

// auditPolicy leaves out the requests that the test does not count: the server's own, and the lab's.
const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
rules:
- {level: None, users: [system:apiserver, ` + lab.Admin + `]}
- {level: RequestResponse, resources: [{group: "", resources: [pods/eviction]}]}
- {level: Metadata}
`

type replayCounts struct{ Requests, Throttled int }

type replayShare struct {
	Name string
	replayCounts
}

type replayMove struct {
	From, To string
	Requests int
}

type replay struct {
	replayCounts
	Bypassed, Refused, Other429s, Unanswered, SkippedLines int
	Levels, FlowSchemas, Users                             []replayShare
	Moves                                                  []replayMove
}

// shares are counts by name, without the zeros.
type shares map[string]replayCounts

func (s shares) add(name string, counts replayCounts) {
	if counts.Requests > 0 {
		s[name] = replayCounts{s[name].Requests + counts.Requests, s[name].Throttled + counts.Throttled}
	}
}

func sharesOf(list []replayShare) shares {
	s := shares{}
	for _, share := range list {
		s.add(share.Name, share.replayCounts)
	}
	return s
}

// headerCount counts requests as their responses' headers tell.
type headerCount struct {
	server                 *lab.Server
	levels, schemas, users shares
	total                  replayCounts
}

func (w *headerCount) saw(user string, verdict lab.Verdict, counts replayCounts) {
	w.levels.add(verdict.PriorityLevel, counts)
	w.schemas.add(verdict.FlowSchema, counts)
	w.users.add(user, counts)
	w.total = replayCounts{w.total.Requests + counts.Requests, w.total.Throttled + counts.Throttled}
}

func (w *headerCount) send(t *testing.T, id lab.Identity, method, url string) lab.Verdict {
	t.Helper()
	verdict := classify(t, w.server, id, method, url)
	if verdict.FlowSchema != "" {
		counts, user := replayCounts{Requests: 1}, id.As
		if verdict.Status == http.StatusTooManyRequests {
			counts.Throttled = 1
		}
		if user == "" {
			user = id.Context
		}
		w.saw(user, verdict, counts)
	}
	return verdict
}

func wantStatus(t *testing.T, server *lab.Server, id lab.Identity, method, url, body string, status int) {
	t.Helper()
	resp, err := server.Do(t.Context(), id, method, url, strings.NewReader(body))
	must(t, err)
	resp.Body.Close()
	equal(t, method+" "+url, resp.StatusCode, status)
}

// guardPod makes a running pod, with a budget that allows no eviction.
func guardPod(t *testing.T, server *lab.Server) (url string) {
	const (
		pods   = "/api/v1/namespaces/default/pods"
		pod    = `{"metadata":{"name":"db","labels":{"app":"db"}},"spec":{"containers":[{"name":"db","image":"db"}]},"status":{"phase":"Running"}}`
		budget = `{"metadata":{"name":"db"},"spec":{"minAvailable":1,"selector":{"matchLabels":{"app":"db"}}}}`
	)
	admin := lab.Identity{}
	wantStatus(t, server, admin, http.MethodPost, pods, pod, http.StatusCreated)
	wantStatus(t, server, admin, http.MethodPut, pods+"/db/status", pod, http.StatusOK)
	wantStatus(t, server, admin, http.MethodPost, "/apis/policy/v1/namespaces/default/poddisruptionbudgets", budget, http.StatusCreated)
	return pods + "/db"
}

func TestTrafficReplaysToTheHeaders(t *testing.T) {
	onEachRelease(t, func(t *testing.T, release lab.Release) {
		policy, log := filepath.Join(t.TempDir(), "policy.yaml"), filepath.Join(t.TempDir(), "audit.log")
		must(t, os.WriteFile(policy, []byte(auditPolicy), 0o600))
		server := ownCluster(t, release, "--audit-policy-file="+policy, "--audit-log-path="+log).Server
		must(t, server.ApplyYAML(t.Context(), pinned))
		pod := guardPod(t, server)
		apf := plugin(t, server)
		must(t, os.Truncate(log, 0)) // Starting the cluster tried the users' rights.

		w := &headerCount{server: server, levels: shares{}, schemas: shares{}, users: shares{}}
		as := func(user string, groups ...string) lab.Identity {
			return lab.Identity{Context: "verifier", As: user, AsGroups: groups}
		}
		root, bob, account := as("carol", "system:masters"), lab.Identity{Context: "bob"}, as("system:serviceaccount:shop:operator")
		for _, id := range []lab.Identity{{Context: "alice"}, account, as("system:node:n1", "system:nodes"), as("system:kube-scheduler")} {
			for _, line := range []string{
				"GET /healthz", "HEAD /version", "GET /api/v1/nodes?limit=5", "GET /api/v1/namespaces/shop", "PATCH /api/v1/nodes/n1/status",
				"PUT /apis/coordination.k8s.io/v1/namespaces/kube-system/leases/x", "GET /api/v1/pods?watch=1",
			} {
				method, url, _ := strings.Cut(line, " ")
				w.send(t, id, method, url)
			}
		}
		const lists = 12
		for range lists {
			w.send(t, account, http.MethodGet, "/api/v1/namespaces/shop/configmaps")
		}

		// One watch stays open, and the same request, which ends, tells its schema.
		const watch = "/api/v1/namespaces/default/configmaps?watch=true"
		open, err := server.Do(t.Context(), root, http.MethodGet, watch, nil)
		must(t, err)
		defer open.Body.Close()
		exempt := w.send(t, root, http.MethodGet, watch)
		w.saw(root.As, exempt, replayCounts{Requests: 1})

		wantStatus(t, server, root, http.MethodPost, pod+"/eviction", `{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":"db"}}`, http.StatusTooManyRequests)
		w.saw(root.As, exempt, replayCounts{Requests: 1})

		// Two requests bypass APF, and three are refused before it.
		equal(t, "the schema of a log", w.send(t, root, http.MethodGet, pod+"/log").FlowSchema, "")
		equal(t, "the schema of an exec", w.send(t, bob, http.MethodPost, pod+"/exec").FlowSchema, "")
		equal(t, "the schema of a forbidden impersonation", w.send(t, lab.Identity{Context: "bob", As: "carol"}, http.MethodGet, "/api").FlowSchema, "")
		equal(t, "the schema of a group with no user", w.send(t, as("", "dev"), http.MethodGet, "/api").FlowSchema, "")
		if out, err := (program{path: release.Kubectl, kubeconfig: server.Kubeconfig}).command(t.Context(), "get", "--raw=/api", "--token=wrong").CombinedOutput(); err == nil {
			t.Fatalf("a wrong token was accepted: %s", out)
		}

		// With bob's level full, APF rejects his requests, a watch among them.
		metrics, err := server.Metrics(t.Context())
		must(t, err)
		seats := int(metrics.NominalSeats()["refusing"])
		held := hold(t, server, "bob", lab.Counts{Executing: seats, Rejected: excess})
		var full lab.Verdict
		for _, url := range []string{"/api/v1/nodes", "/api/v1/nodes?watch=true"} {
			full = w.send(t, bob, http.MethodGet, url)
			equal(t, "the status of "+url, full.Status, http.StatusTooManyRequests)
		}
		w.saw("bob", full, replayCounts{seats + excess, excess})
		must(t, held.Release())

		var got replay
		must(t, lab.Until(t.Context(), func(context.Context) error { // An event is written after its response.
			if got = report[replay](t, apf, "traffic", log); got.Unanswered > 0 {
				return fmt.Errorf("%d requests have no response in the log", got.Unanswered)
			}
			return nil
		}))
		equal(t, "requests and 429s", got.replayCounts, w.total)
		equal(t, "by schema", sharesOf(got.FlowSchemas), w.schemas)
		equal(t, "by level", sharesOf(got.Levels), w.levels)
		equal(t, "by user", sharesOf(got.Users), w.users)
		equal(t, "bypassed, refused, other 429s and skipped lines", []int{got.Bypassed, got.Refused, got.Other429s, got.SkippedLines}, []int{2, 3, 1, 0})

		// The operator's lists are those of ConfigMaps, and one of nodes.
		tried := report[replay](t, apf, "traffic", log, "-f", "../../examples/operator.yaml")
		equal(t, "moves", tried.Moves, []replayMove{{"service-accounts", "operator-lists", lists + 1}})
		equal(t, "bob's alone", report[replay](t, apf, "traffic", log, "--as=bob").replayCounts, w.users["bob"])
	})
}
