package testspec

import (
	"strings"

	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// Fault finds a name that would be tested as an ordinary one, where something else was meant.
// It completes a sentence that starts with the field, and is empty if there is none.
func (c Client) Fault() (field, fault string) {
	_, _, isAccount := model.Identity{User: c.User}.ServiceAccount()
	switch lower := strings.ToLower(c.User); {
	case strings.HasSuffix(c.User, model.Wildcard):
		return "user", "is one name, and takes no *\nFor many users write group, as in group: system:serviceaccounts:NAMESPACE"
	case !isAccount && (strings.HasPrefix(lower, "system:serviceaccount") || strings.HasPrefix(lower, "serviceaccount:")):
		return "user", "is not the name of a ServiceAccount\nWrite system:serviceaccount:NAMESPACE:NAME"
	}
	for _, group := range c.Groups {
		if fault := groupFault(group); fault != "" {
			return "groups", fault
		}
	}
	return "group", groupFault(c.Group)
}

func groupFault(name string) string {
	namespace, ofAccounts := strings.CutPrefix(name, serviceaccount.ServiceAccountGroupPrefix)
	_, _, validNamespace := model.Identity{User: serviceaccount.MakeUsername(namespace, "example")}.ServiceAccount()
	switch {
	case strings.HasSuffix(name, model.Wildcard):
		return "takes no *\nFor everyone who logs in, write system:authenticated"
	case ofAccounts && !validNamespace, strings.HasPrefix(name+":", serviceaccount.ServiceAccountUsernamePrefix):
		return "names no group of ServiceAccounts\nWrite system:serviceaccounts or system:serviceaccounts:NAMESPACE"
	}
	return ""
}
