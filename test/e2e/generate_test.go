//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"path"
	"slices"

	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectlapf/kubectl-apf/test/lab"
)

// None of these has an RBAC grant, so their writes change nothing.
var identities = []lab.Identity{
	{As: "alice"},
	{As: "bob", AsGroups: []string{"dev"}},
	{As: "system:anonymous"},
	{As: "system:node:n1", AsGroups: []string{"system:nodes"}},
	{As: "system:serviceaccount:shop:operator"},
	{As: "system:serviceaccount:shop:operator", AsGroups: []string{"dev"}},
	{As: "system:serviceaccount:bank:teller"},
}

// generator draws schemas and requests from vocabularies small enough that
// overlaps, ties and near misses are common.
type generator struct{ *rand.Rand }

func newGenerator(seed uint64) generator { return generator{rand.New(rand.NewPCG(seed, 0))} }

func oneOf[T any](g generator, values ...T) T { return values[g.IntN(len(values))] }

// some returns the wildcard, or up to three of values.
func (g generator) some(values ...string) []string {
	if g.IntN(5) < 2 {
		return []string{"*"}
	}
	var chosen []string
	for _, i := range g.Perm(len(values))[:1+g.IntN(min(3, len(values)))] {
		chosen = append(chosen, values[i])
	}
	return chosen
}

func (g generator) schemas(n int) []runtime.Object {
	var schemas []runtime.Object
	// Creation order must not pass for the name's part in breaking a tie.
	for _, i := range g.Perm(n) {
		spec := flowcontrolv1.FlowSchemaSpec{
			MatchingPrecedence: oneOf[int32](g, 2, 450, 450, 500, 850, 9000, 9900),
			PriorityLevelConfiguration: flowcontrolv1.PriorityLevelConfigurationReference{
				Name: oneOf(g, "system", "workload-high", "leader-election", "catch-all", "exempt", "missing"),
			},
		}
		for range 1 + g.IntN(2) {
			spec.Rules = append(spec.Rules, g.rule())
		}
		// The letters sort on both sides of the default schemas' names.
		name := fmt.Sprintf("%s-generated-%d", oneOf(g, "a", "q", "z"), i)
		schemas = append(schemas, &flowcontrolv1.FlowSchema{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec})
	}
	return schemas
}

func (g generator) rule() flowcontrolv1.PolicyRulesWithSubjects {
	rule := flowcontrolv1.PolicyRulesWithSubjects{Subjects: []flowcontrolv1.Subject{g.subject(), g.subject()}}
	if g.IntN(3) == 0 {
		rule.NonResourceRules = []flowcontrolv1.NonResourcePolicyRule{{
			Verbs:           g.some("get", "patch"),
			NonResourceURLs: g.some("/foo", "/foo/*", "/foo/", "/healthz", "/apis/*"),
		}}
		return rule
	}
	resources := flowcontrolv1.ResourcePolicyRule{
		Verbs:        g.some("get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"),
		APIGroups:    g.some("", "apps", "coordination.k8s.io"),
		Resources:    g.some("pods", "pods/status", "pods/*", "*/status", "deployments", "leases", "nodes", "namespaces"),
		ClusterScope: true,
	}
	if g.IntN(4) > 0 {
		resources.Namespaces = g.some("shop", "bank")
		resources.ClusterScope = g.IntN(2) == 0
	}
	rule.ResourceRules = []flowcontrolv1.ResourcePolicyRule{resources}
	return rule
}

func (g generator) subject() flowcontrolv1.Subject {
	switch g.IntN(3) {
	case 0:
		return flowcontrolv1.Subject{Kind: flowcontrolv1.SubjectKindUser, User: &flowcontrolv1.UserSubject{
			Name: oneOf(g, "alice", "bob", "system:serviceaccount:bank:teller", "*"),
		}}
	case 1:
		return flowcontrolv1.Subject{Kind: flowcontrolv1.SubjectKindGroup, Group: &flowcontrolv1.GroupSubject{
			Name: oneOf(g, "dev", "system:nodes", "system:serviceaccounts", "system:serviceaccounts:shop",
				"system:authenticated", "system:unauthenticated", "*"),
		}}
	default:
		return flowcontrolv1.Subject{Kind: flowcontrolv1.SubjectKindServiceAccount, ServiceAccount: &flowcontrolv1.ServiceAccountSubject{
			Namespace: oneOf(g, "shop", "bank"), Name: oneOf(g, "operator", "teller", "*"),
		}}
	}
}

func (g generator) request() (method, url string) {
	method = oneOf(g, http.MethodGet, http.MethodGet, http.MethodGet,
		http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete)
	if g.IntN(4) == 0 {
		return method, oneOf(g, "/foo", "/foo/bar", "/foobar", "/healthz", "/healthz/etcd", "/apis/apps/v1")
	}
	kind := oneOf(g, [][2]string{
		{"/api/v1", "pods"}, {"/api/v1", "nodes"}, {"/api/v1", "namespaces"},
		{"/apis/apps/v1", "deployments"}, {"/apis/coordination.k8s.io/v1", "leases"},
	}...)
	root, resource := kind[0], kind[1]
	if !slices.Contains([]string{"nodes", "namespaces"}, resource) {
		root += oneOf(g, "", "/namespaces/shop", "/namespaces/bank", "/namespaces/other")
	}
	return method, path.Join(root, resource, oneOf(g, "", "", "shop", "shop/status")) +
		oneOf(g, "", "", "", "?watch=true", "?watch=0", "?fieldSelector=metadata.name%3Dshop")
}
