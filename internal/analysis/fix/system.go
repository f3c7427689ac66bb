package fix

import (
	"time"

	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/kubectlapf/kubectl-apf/internal/loadspec"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// systemTraffic is a light client for each level of the control plane. It is simulated
// beside the fitted clients, since evidence often misses requests that are so short.
func systemTraffic() (clients []loadspec.Client) {
	const node, coordination = model.NodePrefix + "any", "coordination.k8s.io"
	add := func(name, verb, group, resource, namespace string) {
		request := model.Request{IsResource: true, Verb: verb, APIGroup: group, Resource: resource, Namespace: namespace, Name: "any"}
		clients = append(clients, loadspec.Client{
			Name: name + " " + request.Kind().String(), Copies: []model.Identity{model.Authenticated(name)}, Request: request,
			Rate: 2, ServiceTime: 5 * time.Millisecond,
		})
	}
	add(node, "update", coordination, "leases", "kube-node-lease")
	add(node, "get", "", "pods", "default")
	add(user.KubeControllerManager, "update", coordination, "leases", "kube-system")
	add(user.KubeScheduler, "get", "", "pods", "default")
	add(serviceaccount.MakeUsername("kube-system", "replicaset-controller"), "update", "apps", "replicasets", "default")
	return clients
}

// isMoved reports whether a client's requests land in another level after a change.
func isMoved(c *loadspec.Client, before, after *model.Config) bool {
	was, is := before.Classify(c.Copies[0], &c.Request), after.Classify(c.Copies[0], &c.Request)
	return was != nil && is != nil && was.LevelName() != is.LevelName()
}
