package expect

import (
	"slices"
	"strings"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/requestset"
	"github.com/kubectlapf/kubectl-apf/internal/testspec"
)

// representatives stand for everyone whom the configuration or the clients tell apart.
func representatives(config *model.Config, clients []testspec.Client) (identities []model.Identity) {
	var rule flowcontrol.PolicyRulesWithSubjects
	for _, client := range clients {
		if client.Group != "" {
			rule.Subjects = append(rule.Subjects, model.GroupSubject(client.Group))
		}
		for _, group := range client.ExceptGroups {
			rule.Subjects = append(rule.Subjects, model.GroupSubject(group))
		}
		for _, name := range client.ExceptUsers {
			rule.Subjects = append(rule.Subjects, model.UserSubject(name))
		}
	}
	naming := model.NewSchema("", 0, "", "", rule)
	for _, id := range requestset.RepresentativeIdentities(config, &model.Config{Schemas: []*model.Schema{{FlowSchema: &naming}}}) {
		identities = append(identities, id.Identity)
	}
	return identities
}

// membersOf has an identity for each way in which FlowSchemas can tell a client's members apart.
func membersOf(client testspec.Client, everyone []model.Identity) (members []model.Identity) {
	if client.Group == "" {
		return []model.Identity{model.Authenticated(client.User, client.Groups...)}
	}
	var possible []model.Identity
	open := isOpen(client.Group)
	for _, id := range everyone {
		switch {
		case id.InGroup(client.Group):
			members = append(members, id)
		case open && isOrdinaryUser(id):
			possible = append(possible, model.Authenticated(id.User, client.Group))
		}
	}
	return slices.DeleteFunc(append(members, possible...), func(id model.Identity) bool { return isExcepted(client, id) })
}

func isExcepted(client testspec.Client, id model.Identity) bool {
	return slices.Contains(client.ExceptUsers, id.User) || slices.ContainsFunc(client.ExceptGroups, id.InGroup)
}

// isOpen reports whether only the authenticator knows a group's members, so that any ordinary user may be one.
func isOpen(group string) bool {
	return !strings.HasPrefix(group+":", serviceaccount.ServiceAccountGroupPrefix) &&
		!slices.Contains([]string{user.NodesGroup, user.AllAuthenticated, user.AllUnauthenticated}, group)
}

// isOrdinaryUser is false for those whose credentials Kubernetes issues, with groups that are fixed.
func isOrdinaryUser(id model.Identity) bool {
	return slices.Equal(id.Groups, []string{user.AllAuthenticated}) && !id.IsControlPlane() && !id.IsAddOn()
}
