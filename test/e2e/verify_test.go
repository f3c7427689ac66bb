//go:build e2e

package e2e

import (
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectlapf/kubectl-apf/test/lab"
)

func TestVerifyLeavesObjectsAlone(t *testing.T) {
	const (
		collection = "/api/v1/namespaces/default/configmaps"
		object     = collection + "/keep"
	)
	// This identity may delete, so only the probe's design protects the object.
	root := lab.Identity{As: "root", AsGroups: []string{"system:masters"}}

	onSharedServers(t, func(t *testing.T, server *lab.Server) {
		must(t, server.Apply(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "keep"}}))
		before, err := server.Get(t.Context(), object)
		must(t, err)

		for _, request := range []string{
			"delete configmaps/keep -n default",
			"deletecollection configmaps -n default",
			"DELETE " + object,
			"DELETE " + collection,
			"patch configmaps/keep -n default",
		} {
			got := report[explanation](t, plugin(t, server).with("--verify"), asking(root, strings.Fields(request)...)...)
			equal(t, request+": verified", got.Verified, new(true))
			after, err := server.Get(t.Context(), object)
			must(t, err)
			equal(t, request+": the object", string(after), string(before))
		}

		equal(t, "the status of a real delete", classify(t, server, root, http.MethodDelete, object).Status, http.StatusOK)
	})
}

func TestVerifyNeedsOnlyImpersonation(t *testing.T) {
	args := asking(operator, "list", "deployments", "-n", "shop", "--verify")
	onSharedServers(t, func(t *testing.T, server *lab.Server) {
		got := report[explanation](t, plugin(t, server).with("--context=verifier"), args...)
		equal(t, "verified", got.Verified, new(true))
		wantMentions(t, plugin(t, server).with("--context=lister").exit(t, 2, args...).stderr, "impersonate")
	})
}
