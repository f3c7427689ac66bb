//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/kubectlapf/kubectl-apf/test/lab"
)

func TestLocalKnowsEveryServedType(t *testing.T) {
	onSharedServers(t, func(t *testing.T, server *lab.Server) {
		apf := local(t, server).with("--as=x", "-o", "json")
		// This shows what the check below would see.
		wantMentions(t, apf.run(t, "explain", "list", "podz").stderr, "warning", "pods")

		for name, want := range servedTypes(t, server) {
			out := apf.run(t, "explain", "list", name)
			equal(t, name, decode[explanation](t, out).Request, want)
			if mentions(out.stderr, "warning") {
				t.Errorf("%s: %s", name, out.stderr)
			}
		}
	})
}

func TestLocalKnowsEveryServedSubresource(t *testing.T) {
	onSharedServers(t, func(t *testing.T, server *lab.Server) {
		apf := local(t, server).with("--as=x")
		// This shows what the check below would see.
		wantMentions(t, apf.run(t, "explain", "get", "pods/a", "--subresource=logs").stderr, "warning", `"log"`)

		var served []string
		for _, list := range discover(t, server) {
			for _, resource := range list.APIResources {
				if plural, subresource, is := strings.Cut(resource.Name, "/"); is {
					prefix := map[bool]string{true: "/api/", false: "/apis/"}[list.GroupVersion == "v1"]
					served = append(served, prefix+list.GroupVersion+"/"+plural+"/a/"+subresource)
				}
			}
		}
		equal(t, "pods/log, in discovery", slices.Contains(served, "/api/v1/pods/a/log"), true)
		for _, url := range served {
			if out := apf.run(t, "explain", "GET", url); mentions(out.stderr, "warning") {
				t.Errorf("%s: %s", url, out.stderr)
			}
		}
	})
}

// discover lists the server's types in its order of preference.
func discover(t *testing.T, server *lab.Server) []*metav1.APIResourceList {
	t.Helper()
	client, err := discovery.NewDiscoveryClientForConfig(server.RESTConfig())
	must(t, err)
	groups, lists, err := client.ServerGroupsAndResources()
	must(t, err)
	// Only the groups come in the server's order.
	rank := map[string]int{}
	for _, group := range groups {
		for _, version := range group.Versions {
			rank[version.GroupVersion] = len(rank)
		}
	}
	slices.SortFunc(lists, func(a, b *metav1.APIResourceList) int { return rank[a.GroupVersion] - rank[b.GroupVersion] })
	return lists
}

// servedTypes maps each plural, qualified and short name to its type. As in
// kubectl, a name that two groups share belongs to the first.
func servedTypes(t *testing.T, server *lab.Server) map[string]requestType {
	t.Helper()
	types := map[string]requestType{}
	for _, list := range discover(t, server) {
		gv, err := schema.ParseGroupVersion(list.GroupVersion)
		must(t, err)
		for _, resource := range list.APIResources {
			if strings.Contains(resource.Name, "/") {
				continue
			}
			qualified := gv.WithResource(resource.Name).GroupResource().String()
			for _, name := range append([]string{resource.Name, qualified}, resource.ShortNames...) {
				if _, taken := types[name]; !taken {
					types[name] = requestType{gv.Group, resource.Name}
				}
			}
		}
	}
	equal(t, "deploy, in discovery", types["deploy"], requestType{"apps", "deployments"})
	return types
}
