//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/kubectlapf/kubectl-apf/test/lab"
)

var (
	operator  = lab.Identity{As: "system:serviceaccount:shop:operator"}
	scheduler = lab.Identity{As: "system:kube-scheduler"}
	node      = lab.Identity{As: "system:node:n1", AsGroups: []string{"system:nodes"}}
)

func TestExplainEqualsHeaders(t *testing.T) {
	const leases = "/apis/coordination.k8s.io/v1/namespaces/"
	tests := []struct {
		id          lab.Identity
		words       string // the request in can-i's grammar
		method, url string // the same on the wire
	}{
		{operator, "list cm -A", "GET", "/api/v1/configmaps"},
		{operator, "update leases/x -n shop", "PUT", leases + "shop/leases/x"},
		{operator, "get /healthz", "GET", "/healthz"},
		{scheduler, "update Lease/x -n kube-system", "PUT", leases + "kube-system/leases/x"},
		{scheduler, "list leases.coordination.k8s.io -n kube-system", "GET", leases + "kube-system/leases"},
		{node, "patch no/n1 --subresource=status", "PATCH", "/api/v1/nodes/n1/status"},
		{node, "get po/x -n shop", "GET", "/api/v1/namespaces/shop/pods/x"},
		{lab.Identity{As: node.As}, "get nodes/n1", "GET", "/api/v1/nodes/n1"},
		{lab.Identity{As: operator.As, AsGroups: []string{"dev"}}, "list pods -A", "GET", "/api/v1/pods"},
		{lab.Identity{As: "root", AsGroups: []string{"system:masters"}}, "list ns", "GET", "/api/v1/namespaces"},
		{lab.Identity{As: "system:anonymous"}, "get /version", "GET", "/version"},
		{operator, "get pods/x -n shop --subresource=log", "GET", "/api/v1/namespaces/shop/pods/x/log"},
		{operator, "create pods/x -n shop --subresource=exec", "POST", "/api/v1/namespaces/shop/pods/x/exec"},
		{operator, "create pods/x -n shop --subresource=attach", "POST", "/api/v1/namespaces/shop/pods/x/attach"},
		{operator, "create pods/x -n shop --subresource=portforward", "POST", "/api/v1/namespaces/shop/pods/x/portforward"},
		{operator, "get svc/x -n shop --subresource=proxy", "GET", "/api/v1/namespaces/shop/services/x/proxy"},
	}
	onSharedServers(t, func(t *testing.T, server *lab.Server) {
		for _, test := range tests {
			want := classify(t, server, test.id, test.method, test.url)
			for _, args := range [][]string{
				asking(test.id, strings.Fields(test.words)...),
				asking(test.id, test.method, test.url),
			} {
				got := report[explanation](t, plugin(t, server), args...)
				wantVerdict(t, args, got, want)
				equal(t, "verified, without --verify", got.Verified, nil)
			}
		}
	})
}

func TestExplainRoutes(t *testing.T) {
	more := []lab.Identity{
		scheduler,
		{As: "system:kube-controller-manager"},
		{As: "system:serviceaccount:kube-system:endpoint-controller"},
		{As: "system:serviceaccount:kube-system:coredns"},
	}
	onSharedServers(t, func(t *testing.T, server *lab.Server) {
		for _, id := range slices.Concat(identities, more) {
			confirmedRoutes(t, server, id)
		}
		equal(t, "an ordinary account's routes", confirmedRoutes(t, server, operator), []string{
			classify(t, server, operator, http.MethodGet, "/healthz").FlowSchema,
			classify(t, server, operator, http.MethodGet, "/api/v1/pods").FlowSchema,
		})
	})
}

func TestExplainDefaultsToTheCaller(t *testing.T) {
	onSharedServers(t, func(t *testing.T, server *lab.Server) {
		apf := plugin(t, server).with("--context=lister")
		args := []string{"explain", "GET", "/api/v1/pods"}
		if !server.Release.AtLeast(27) {
			wantMentions(t, apf.exit(t, 2, args...).stderr, "--as")
			return
		}
		got := report[explanation](t, apf, args...)
		wantVerdict(t, args, got, classify(t, server, lab.Identity{Context: "lister"}, http.MethodGet, "/api/v1/pods"))
		equal(t, "user", got.User, "lister")
		equal(t, "groups", slices.Sorted(slices.Values(got.Groups)), []string{"may-list", "system:authenticated"})
	})
}

func classify(t *testing.T, server *lab.Server, id lab.Identity, method, url string) lab.Verdict {
	t.Helper()
	verdict, err := server.Classify(t.Context(), id, method, url)
	must(t, err)
	if verdict.Status == http.StatusUnauthorized {
		t.Fatalf("%+v was not authenticated, so %s %s never reached APF", id, method, url)
	}
	return verdict
}

func wantVerdict(t *testing.T, args []string, got explanation, verdict lab.Verdict) {
	t.Helper()
	type landing struct {
		FlowSchema, PriorityLevel *string
		BypassesAPF               bool
	}
	want := landing{BypassesAPF: true}
	if verdict.FlowSchema != "" {
		want = landing{FlowSchema: &verdict.FlowSchema, PriorityLevel: &verdict.PriorityLevel}
	}
	equal(t, strings.Join(args, " "), landing{got.FlowSchema, got.PriorityLevel, got.BypassesAPF}, want)
}

// confirmedRoutes returns the schemas of an identity's routes, having checked
// their order, and that the server sends each route's example down that route.
func confirmedRoutes(t *testing.T, server *lab.Server, id lab.Identity) []string {
	t.Helper()
	var schemas []string
	for _, route := range report[routesReport](t, plugin(t, server), asking(id)...).Routes {
		verdict := classify(t, server, id, route.Example.Method, route.Example.URL)
		equal(t, fmt.Sprintf("the route of %+v for %v", id, route.Example),
			[]string{route.FlowSchema, route.PriorityLevel}, []string{verdict.FlowSchema, verdict.PriorityLevel})
		schemas = append(schemas, route.FlowSchema)
	}
	if len(schemas) == 0 {
		t.Errorf("%+v has no route", id)
	}
	var ordered []string
	for _, rung := range serverLadder(t, server).FlowSchemas {
		if slices.Contains(schemas, rung.Name) {
			ordered = append(ordered, rung.Name)
		}
	}
	equal(t, fmt.Sprintf("the order of the routes of %+v", id), schemas, ordered)
	return schemas
}
