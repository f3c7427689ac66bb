package expect

import (
	"slices"
	"strings"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/kubectlapf/kubectl-apf/internal/explain"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/requestset"
	"github.com/kubectlapf/kubectl-apf/internal/testspec"
	"github.com/kubectlapf/kubectl-apf/internal/words"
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

// extraGroups are those that the identity's name does not imply.
func extraGroups(id model.Identity) []string {
	return slices.DeleteFunc(slices.Clone(id.Groups), model.Authenticated(id.User).InGroup)
}

// builtinGroups decide much, so a slip in one is worth a warning.
var builtinGroups = []string{user.NodesGroup, user.SystemPrivilegedGroup, user.AllAuthenticated, user.AllUnauthenticated, serviceaccount.AllServiceAccountsGroup}

// warnOfNames points out the names that are valid, but probably not what was meant.
func (r *run) warnOfNames(client testspec.Client) {
	if id, err := explain.ParseIdentity(client.User); err == nil && id.User != client.User && model.ShortUser(id.User) == client.User {
		r.warn("%s is an ordinary user's name. The ServiceAccount is %s", client.User, id.User)
	}
	if meant := r.likelyAccount(client.User); meant != "" {
		r.warn("No FlowSchema names %s, but one names %s. Check the spelling", client.User, meant)
	}
	for _, group := range append([]string{client.Group}, client.Groups...) {
		_, name, _ := strings.Cut(group, ":")
		nearest, _ := words.Nearest(group, builtinGroups)
		if _, close := words.Nearest(name, []string{strings.TrimPrefix(nearest, "system:")}); close && nearest != group && isOpen(group) {
			r.warn("%s is an ordinary group's name. The built-in group is %s", group, nearest)
		}
	}
}

// likelyAccount is a ServiceAccount of the same namespace that a FlowSchema names, and that this one may be a slip for.
// Numbers are left out of the comparison, since accounts often differ in nothing else.
func (r *run) likelyAccount(name string) string {
	family := model.FamilyOf(name)
	namespace := family.Namespace()
	if namespace == "" {
		return ""
	}
	stem := func(user string) string {
		return strings.TrimRight(strings.TrimPrefix(user, string(family)), "0123456789")
	}
	meant := ""
	for _, schema := range r.Config.Schemas {
		for i := range schema.Spec.Rules {
			for _, subject := range schema.Spec.Rules[i].Subjects {
				account := subject.ServiceAccount
				if account == nil || account.Namespace != namespace || account.Name == model.Wildcard {
					continue
				}
				if stem(account.Name) == stem(name) {
					return ""
				}
				if _, close := words.Nearest(stem(name), []string{stem(account.Name)}); close {
					meant = string(family) + account.Name
				}
			}
		}
	}
	return meant
}
