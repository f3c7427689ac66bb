package expect

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/requestset"
	"github.com/kubectlapf/kubectl-apf/internal/words"
)

var builtinTypes = slices.Concat(model.BuiltinTypes(model.Newest), model.BuiltinTypes(model.Oldest))

// mayBeCustom reports whether an extension could serve a group. That of a custom resource has a dot.
func mayBeCustom(group string) bool {
	return strings.Contains(group, ".") && !slices.ContainsFunc(builtinTypes, func(t model.ResourceType) bool { return t.Group == group })
}

// mayBeMisspelt reports whether a type is a built-in one but for a slip in its group.
func mayBeMisspelt(t model.ResourceType) bool {
	return slices.ContainsFunc(builtinTypes, func(builtin model.ResourceType) bool {
		_, close := words.Nearest(t.Group, []string{builtin.Group})
		return builtin.Resource == t.Resource && close
	})
}

// typesInRules are the types that FlowSchemas name, as RESOURCE.GROUP, and their groups, as *.GROUP.
func typesInRules(config *model.Config) sets.Set[string] {
	names := sets.New[string]()
	for _, schema := range config.Schemas {
		for _, rule := range schema.Spec.Rules {
			for _, covered := range rule.ResourceRules {
				for _, group := range covered.APIGroups {
					names.Insert("*." + group)
					for _, resource := range covered.Resources {
						resource, _, _ = strings.Cut(resource, "/")
						names.Insert(resource + "." + group)
					}
				}
			}
		}
	}
	return names
}

// checkType fails a test whose type does not exist, and warns if there is no telling.
func (r *run) checkType(t namedType) {
	name := t.FullName()
	declared := slices.ContainsFunc(r.file.CustomResources, func(custom string) bool {
		_, group, _ := strings.Cut(custom, ".")
		return custom == name || "*."+group == name
	})
	possible := mayBeCustom(t.Group) && requestset.PossibleGroup(t.Group) && (t.Resource == model.Wildcard || requestset.PossibleResource(t.Resource))
	switch {
	case t.LacksSubresource(t.subresource):
		r.fail("%s have no subresource %q.%s", t.Resource, t.subresource, nearestHint(t.subresource, t.Subresources()))
	case t.known, declared && !r.AllTypes:
	case declared:
		r.warn("the cluster does not serve %s, which customResources lists", name)
	case r.AllTypes || !possible || mayBeMisspelt(t.ResourceType):
		r.fail("There is no type %q.%s Write a custom resource as RESOURCE.GROUP, and list it under customResources.", name, nearestHint(name, r.typeNames(t.Group != "")))
	case !r.inRules().Has(name):
		r.warn("cannot tell whether the type %s exists. Check its spelling, and list it under customResources", name)
	}
}

func (r *run) typeNames(withGroup bool) []string {
	names := slices.Clone(r.file.CustomResources)
	for _, t := range r.Types {
		if !withGroup {
			t.Group = ""
		}
		names = append(names, t.FullName())
	}
	return names
}

func nearestHint(name string, candidates []string) string {
	if nearest, close := words.Nearest(name, candidates); close {
		return fmt.Sprintf(" The nearest is %q.", nearest)
	}
	return ""
}
