package lint

import (
	"fmt"
	"slices"
	"strings"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/requestset"
)

// misfit is a value that no real request has.
type misfit struct {
	// why completes "… never matches: ", and fix is a sentence.
	why, fix string
	// meant is what to write instead, where one value will do.
	meant model.Maybe[string]
}

func misspelt(why, value, meant string) *misfit {
	return &misfit{why, fmt.Sprintf("Write %q for %q.", meant, value), model.Some(meant)}
}

// checkValues reports all of a schema's unmatchable values in one finding.
func (c *checker) checkValues(schema *model.Schema) {
	var messages, fixes []string
	var example model.Maybe[Example]
	note := func(field, value string, m *misfit) {
		if m == nil {
			return
		}
		if message := fmt.Sprintf("%q in %s never matches: %s.", value, field, m.why); !slices.Contains(messages, message) {
			messages, fixes = append(messages, message), append(fixes, m.fix)
		}
	}
	for i := range schema.Spec.Rules {
		rule := &schema.Spec.Rules[i]
		seek := func(m *misfit, meant func(value []string) flowcontrol.ResourcePolicyRule) {
			if m != nil && m.meant.Known && !example.Known {
				example, _ = c.escape(schema, rule, meant([]string{m.meant.Value}))
			}
		}
		for _, subject := range rule.Subjects {
			if subject.User != nil {
				note("subjects", subject.User.Name, userMisfit(subject.User.Name))
			} else if subject.Group != nil {
				note("subjects", subject.Group.Name, userGroupMisfit(subject.Group.Name))
			}
		}
		for _, covered := range rule.ResourceRules {
			for _, group := range covered.APIGroups {
				m := c.apiGroupMisfit(group)
				note("apiGroups", group, m)
				seek(m, func(value []string) flowcontrol.ResourcePolicyRule {
					meant := covered
					meant.APIGroups = value
					return meant
				})
			}
			for _, resource := range covered.Resources {
				m := c.resourceMisfit(resource, &covered)
				note("resources", resource, m)
				seek(m, func(value []string) flowcontrol.ResourcePolicyRule {
					meant := covered
					meant.Resources = value
					return meant
				})
			}
		}
		for _, covered := range rule.NonResourceRules {
			note("verbs", strings.Join(covered.Verbs, ", "), methodsMisfit(covered.Verbs))
			for _, url := range covered.NonResourceURLs {
				note("nonResourceURLs", url, urlMisfit(url))
			}
		}
	}
	if len(messages) > 0 {
		c.flag(UnmatchableValue, schemaRef(schema), Finding{Message: strings.Join(messages, "\n"), Example: example, Fix: strings.Join(slices.Compact(fixes), "\n")})
	}
}

func partialWildcard(name string) *misfit {
	if name == model.Wildcard || !strings.Contains(name, model.Wildcard) {
		return nil
	}
	return &misfit{
		why: "a star is a wildcard only when it is the whole name",
		fix: `Name each subject, or a group. For all accounts of a namespace, use kind: ServiceAccount with name: "*".`,
	}
}

func userMisfit(name string) *misfit {
	if name == serviceaccount.AllServiceAccountsGroup || strings.HasPrefix(name, serviceaccount.ServiceAccountGroupPrefix) {
		return &misfit{why: "no user has such a name", fix: "Use kind: ServiceAccount for one account, or kind: Group for a group of them."}
	}
	return partialWildcard(name)
}

func userGroupMisfit(name string) *misfit {
	namespace, isAccountGroup := strings.CutPrefix(name, serviceaccount.ServiceAccountGroupPrefix)
	if strings.HasPrefix(name+":", serviceaccount.ServiceAccountUsernamePrefix) || isAccountGroup && strings.Contains(namespace, ":") {
		return &misfit{
			why: "an account's groups are system:serviceaccounts and system:serviceaccounts:NAMESPACE",
			fix: "Name one of those groups, or use kind: ServiceAccount for one account.",
		}
	}
	return partialWildcard(name)
}

// methodsMisfit lets a needless list or watch pass, as long as some verb of the rule is real.
func methodsMisfit(verbs []string) *misfit {
	if model.IsWildcard(verbs) || slices.ContainsFunc(verbs, func(verb string) bool { return slices.Contains(model.NonResourceVerbs, verb) }) {
		return nil
	}
	return &misfit{why: "the verb of a non-resource request is its HTTP method", fix: `Write "get", or "*" for any method.`}
}

func urlMisfit(url string) *misfit {
	rule := flowcontrol.PolicyRulesWithSubjects{NonResourceRules: []flowcontrol.NonResourcePolicyRule{{Verbs: all, NonResourceURLs: []string{url}}}}
	switch {
	case !requestset.OfRule(&rule, model.Newest).IsEmpty():
		return nil
	case strings.HasPrefix(url, "/api"):
		return &misfit{why: "requests there are resource requests", fix: fmt.Sprintf("Cover %q under resourceRules.", url)}
	}
	return bypassing(url)
}

func bypassing(value string) *misfit {
	return &misfit{why: "such requests bypass APF", fix: fmt.Sprintf("Remove %q: no schema can limit it.", value)}
}
