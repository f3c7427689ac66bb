package model

import (
	"slices"
	"strings"

	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
)

// Identity is who a request comes from, after authentication and impersonation.
type Identity struct {
	User   string   `json:"user"`
	Groups []string `json:"groups"`
}

// Impersonated is the identity that `--as=name --as-group=…` yields on the server.
func Impersonated(name string, groups ...string) Identity {
	id := Identity{User: name, Groups: slices.Clone(groups)}
	if namespace, _, ok := id.ServiceAccount(); ok && len(groups) == 0 {
		id.Groups = serviceaccount.MakeGroupNames(namespace)
	}
	switch {
	case id.InGroup(user.AllUnauthenticated):
	case name == user.Anonymous:
		id.Groups = append(id.Groups, user.AllUnauthenticated)
	case !id.InGroup(user.AllAuthenticated):
		id.Groups = append(id.Groups, user.AllAuthenticated)
	}
	return id
}

// ServiceAccount splits the user name of a service account.
func (id Identity) ServiceAccount() (namespace, name string, ok bool) {
	namespace, name, err := serviceaccount.SplitUsername(id.User)
	return namespace, name, err == nil
}

// InGroup reports whether the identity has that group.
func (id Identity) InGroup(group string) bool { return slices.Contains(id.Groups, group) }

// NodePrefix starts the user name of every kubelet.
const NodePrefix = "system:node:"

// ShortUser abbreviates a service account to NAMESPACE/NAME, for narrow columns.
func ShortUser(name string) string {
	if account, ok := strings.CutPrefix(name, serviceaccount.ServiceAccountUsernamePrefix); ok {
		return strings.Replace(account, ":", "/", 1)
	}
	return name
}
