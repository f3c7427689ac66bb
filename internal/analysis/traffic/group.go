package traffic

import (
	"strings"

	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// Grouping is what makes several requests one client's.
type Grouping string

// The groupings. ByNamespace goes by the namespace of the ServiceAccount, not that of the request.
const (
	ByUser      Grouping = "user"
	ByProgram   Grouping = "program"
	ByPod       Grouping = "pod"
	ByNode      Grouping = "node"
	ByNamespace Grouping = "namespace"
	ByRequest   Grouping = "request"
)

// Groupings are all of them.
var Groupings = []Grouping{ByUser, ByProgram, ByPod, ByNode, ByNamespace, ByRequest}

// sender is the nearest that a log comes to naming one process.
type sender struct{ user, program, pod, node, address string }

// namespace is that of the sender's ServiceAccount, if it has one.
func (s *sender) namespace() string {
	account, ok := strings.CutPrefix(s.user, serviceaccount.ServiceAccountUsernamePrefix)
	if !ok {
		return ""
	}
	namespace, _, _ := strings.Cut(account, ":")
	return namespace
}

// host is the node that the sender runs on, if the log tells.
func (s *sender) host() string {
	if kubelet, ok := strings.CutPrefix(s.user, model.NodePrefix); ok {
		return kubelet
	}
	return s.node
}

// groupName is in two parts, since joining a pod's namespace to its name would allocate for each request.
type groupName struct{ namespace, name string }

func (n groupName) String() string {
	if n.namespace == "" {
		return n.name
	}
	return n.namespace + "/" + n.name
}

// of names the group of a request. The name is empty if the log lacks it.
func (g Grouping) of(s *sender, request string) groupName {
	switch {
	case g == ByUser:
		return groupName{name: s.user}
	case g == ByProgram:
		return groupName{name: s.program}
	case g == ByPod && s.pod != "":
		return groupName{s.namespace(), s.pod}
	case g == ByNode:
		return groupName{name: s.host()}
	case g == ByNamespace:
		return groupName{name: s.namespace()}
	case g == ByRequest:
		return groupName{name: request}
	}
	return groupName{}
}
