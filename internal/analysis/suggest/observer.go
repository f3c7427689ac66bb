package suggest

import (
	"cmp"
	"fmt"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	rbac "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// observerPrecedence is early, since an observer may be in groups that nobody mentioned.
const observerPrecedence = 50

// Observer lets a client run the plugin, and sends what top reads to a level, by default exempt.
func Observer(config *model.Config, c Client, level string) (*Plan, error) {
	d, r, err := start("observer", config, c, "", cmp.Or(level, model.Exempt))
	if err != nil {
		return nil, err
	}
	if c.Identity().InGroup(user.AllUnauthenticated) {
		return nil, errAnonymous
	}
	var (
		read, get   = []string{"list", "watch"}, []string{"get"}
		groups      = []string{model.APIGroup}
		resources   = []string{"flowschemas", "prioritylevelconfigurations"}
		metricsURLs = []string{"/metrics", "/debug/api_priority_and_fairness/*"}
	)
	d.grant(c, rbac.PolicyRule{Verbs: read, APIGroups: groups, Resources: resources}, rbac.PolicyRule{Verbs: get, NonResourceURLs: metricsURLs})
	r.latest, r.wanted = observerPrecedence, rule{
		ResourceRules:    []flowcontrol.ResourcePolicyRule{{Verbs: read, APIGroups: groups, Resources: resources, ClusterScope: true}},
		NonResourceRules: []flowcontrol.NonResourcePolicyRule{{Verbs: get, NonResourceURLs: append([]string{"/version", "/api", "/apis"}, metricsURLs...)}},
	}
	d.Summary = fmt.Sprintf("Lets %s run kubectl apf, and sends the reads of top to %s.", c, r.level)
	if d.base.Level(r.level).Type() != model.TypeExempt {
		d.warn("top will still wait whenever %s is full.", r.level)
	} else if c.User == "" {
		d.warn("Nothing limits these reads, and /metrics is costly, so keep the group small.")
	}
	return checked(d.finishRoute(r))
}

func (d *draft) grant(c Client, rules ...rbac.PolicyRule) {
	name := "kubectl-apf-" + d.Name
	subject := rbac.Subject{APIGroup: rbac.GroupName, Kind: string(c.subject().Kind), Name: c.name()}
	if account := c.subject().ServiceAccount; account != nil {
		subject = rbac.Subject{Kind: rbac.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}
	}
	role := &rbac.ClusterRole{TypeMeta: rbacType("ClusterRole"), ObjectMeta: d.meta(name), Rules: rules}
	d.Objects = append(d.Objects,
		Object{Role: role, Comments: []string{"The least that the plugin needs. Every user may read /version and discovery already. " +
			"The dumps show the user names, namespaces and object names of other people's requests."}},
		Object{Binding: &rbac.ClusterRoleBinding{
			TypeMeta: rbacType("ClusterRoleBinding"), ObjectMeta: d.meta(name),
			RoleRef: rbac.RoleRef{APIGroup: rbac.GroupName, Kind: role.Kind, Name: name}, Subjects: []rbac.Subject{subject},
		}})
}

func rbacType(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: rbac.SchemeGroupVersion.String(), Kind: kind}
}
