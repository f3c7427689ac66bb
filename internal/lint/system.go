package lint

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/requestset"
)

const (
	// kubeSystemAccounts is the default that serves the built-in controllers, and any add-on beside them.
	kubeSystemAccounts = "kube-system-service-accounts"
	elections          = "leader election"
)

// systemTraffic says what each default that serves the control plane carries.
var systemTraffic = map[string]string{
	"system-leader-election": elections, "workload-leader-election": elections,
	"system-node-high": "the nodes' heartbeats", "system-nodes": "the nodes",
	"kube-controller-manager": "the controller manager", "kube-scheduler": "the scheduler",
	"endpoint-controller": "the endpoint controllers", kubeSystemAccounts: "the built-in controllers",
}

// controllerAccounts are those in kube-system that the controller manager acts as.
var controllerAccounts = strings.Fields(`
	attachdetach-controller bootstrap-signer certificate-controller clusterrole-aggregation-controller cronjob-controller
	daemon-set-controller deployment-controller disruption-controller endpoint-controller endpointslice-controller
	endpointslicemirroring-controller ephemeral-volume-controller expand-controller generic-garbage-collector
	horizontal-pod-autoscaler job-controller legacy-service-account-token-cleaner namespace-controller node-controller
	persistent-volume-binder pod-garbage-collector pv-protection-controller pvc-protection-controller replicaset-controller
	replication-controller resource-claim-controller resourcequota-controller root-ca-cert-publisher route-controller
	selinux-warning-controller service-account-controller service-cidrs-controller service-controller statefulset-controller
	token-cleaner ttl-after-finished-controller ttl-controller validatingadmissionpolicy-status-controller
	volumeattributesclass-protection-controller`)

// checkSystemTraffic follows what a schema wins to the defaults that would otherwise get it.
func (c *checker) checkSystemTraffic(r route) {
	ref, later := schemaRef(r.Schema), r.claims[r.place+1:]
	if c.found(OverridesSystemTraffic, ref) || !slices.ContainsFunc(later, func(claim requestset.Claim) bool { return systemTraffic[claim.Schema.Name] != "" }) {
		return
	}
	rest := r.Won
	if r.Schema.Level.Type() == model.TypeExempt {
		rest = rest.Subtract(fitForExempt)
	}
	for _, claim := range later {
		builtin := claim.Schema
		if builtin.Dangling() || c.pristine.Schema(builtin.Name) == nil {
			continue
		}
		if taken := rest.Intersect(claim.Matched); c.overrides(r, builtin) && c.inhabited(OverridesSystemTraffic, r.Schema, taken) {
			c.flag(OverridesSystemTraffic, ref, Finding{
				Message: fmt.Sprintf("It takes requests of %s from the default schema %s, and so from their own flows in %s. "+
					"The cluster's health then depends on how %s copes.", systemTraffic[builtin.Name], builtin.Name, builtin.LevelName(), r.Schema.LevelName()),
				Example: r.example(taken),
				Fix:     fmt.Sprintf("Set its matchingPrecedence above %d, or narrow its subjects.", c.lastSystemPrecedence()),
			})
			return
		}
		rest = rest.Subtract(claim.Matched)
	}
}

// overrides reports whether it matters that the route's schema takes requests from a default.
func (c *checker) overrides(r route, builtin *model.Schema) bool {
	carries := systemTraffic[builtin.Name]
	if carries == "" || r.Schema.Level == builtin.Level && r.Schema.DistinguisherMethod() == builtin.DistinguisherMethod() {
		return false
	}
	// An edited default that has always come first takes nothing new.
	if original := c.pristine.Schema(r.Schema.Name); original != nil && precedes(original, c.pristine.Schema(builtin.Name)) {
		return false
	}
	// To single out an add-on in kube-system is sound, as long as its leases stay where they are.
	namespace, name, _ := r.who.ServiceAccount()
	isAddOn := namespace == metav1.NamespaceSystem && !slices.Contains(controllerAccounts, name) && !slices.ContainsFunc(r.subjects(), namesMany)
	return !isAddOn || builtin.Name != kubeSystemAccounts
}

func (c *checker) lastSystemPrecedence() (last int) {
	for name := range systemTraffic {
		if schema := c.config.Schema(name); schema != nil {
			last = max(last, schema.Precedence())
		}
	}
	return last
}
