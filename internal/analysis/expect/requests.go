package expect

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	"k8s.io/apimachinery/pkg/api/validation"

	"github.com/kubectlapf/kubectl-apf/internal/explain"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/requestset"
)

// maxCombinations bounds the verbs times the types of one set.
const maxCombinations = 1000

var anything = []string{model.Wildcard}

// requests are one request, or a set.
type requests struct {
	// one is nil for a set.
	one *model.Request
	// rule covers them, whoever sends them.
	rule flowcontrol.PolicyRulesWithSubjects
	// named are the types that were written, with * as the resource for a whole group.
	named []namedType
	// warnings are about the reading of the line.
	warnings []string
}

type namedType struct {
	model.ResourceType
	subresource string
	known       bool
}

// parseRequests reads explain's grammar, with stars and commas for sets. Only a line that no cluster could accept is an error.
func parseRequests(line string, types model.Types) (*requests, error) {
	phrase, err := explain.SplitLine(line)
	if err != nil {
		return nil, err
	}
	if err := checkNamespaces(phrase.Namespace); err != nil {
		return nil, err
	}
	r, typed := &requests{}, phrase.Words
	if len(typed) == 1 && strings.HasPrefix(typed[0], "/") {
		typed = []string{"GET", typed[0]}
	}
	switch {
	case len(typed) != 2:
	case strings.HasPrefix(typed[1], "/") && (strings.ContainsAny(typed[0], "*,") || strings.HasSuffix(typed[1], model.Wildcard)):
		return r, r.addURLs(typed[0], typed[1], phrase)
	case !strings.HasPrefix(typed[1], "/") && !strings.Contains(typed[1], "://") && strings.ContainsAny(typed[0]+typed[1]+phrase.Namespace, "*,"):
		return r, r.addResources(typed[0], typed[1], phrase, types)
	}
	if strings.ContainsAny(phrase.Namespace, "*,") {
		return nil, errors.New("a set is VERB TYPE, such as \"list pods -n a,b\"")
	}
	one, known, err := r.parseOne(phrase, types)
	switch {
	case err != nil:
		return nil, err
	case strings.Contains(one.Path, model.Wildcard):
		return nil, errors.New("a * within a URL is no wildcard; write the set as VERB TYPE, such as \"list pods -n *\"")
	case !one.IsResource:
		r.one = &one
	case one.Path == "" && one.Name == "" && one.NeedsName() && isNamespaces(&one): // Its name would be its namespace.
		r.cover(&one, anything, false)
	case one.Path == "" && !known && phrase.Namespace == "" && !phrase.AllNamespaces: // It may be of either scope.
		r.cover(&one, []string{one.Namespace}, true)
	default:
		r.one = &one
		r.cover(&one, []string{one.Namespace}, one.Namespace == "")
	}
	return r, nil
}

func checkNamespaces(list string) error {
	if list == "" || list == model.Wildcard {
		return nil
	}
	for name := range strings.SplitSeq(list, ",") {
		if validation.ValidateNamespaceName(name, false) != nil {
			return fmt.Errorf("%q is not a namespace's name; write names with commas between them, or * with no quotes of its own", name)
		}
	}
	return nil
}

func isNamespaces(r *model.Request) bool { return r.APIGroup == "" && r.Resource == "namespaces" }

// parseOne also notes the type that the request names.
func (r *requests) parseOne(phrase explain.Phrase, types model.Types) (_ model.Request, known bool, err error) {
	parsed, err := phrase.Parse(types)
	if err != nil {
		return model.Request{}, false, err
	}
	named := namedType{model.ResourceType{Group: parsed.APIGroup, Resource: parsed.Resource}, parsed.Subresource, !parsed.UnknownType}
	if parsed.IsResource {
		r.named = append(r.named, named)
	}
	if named.known && !named.LacksSubresource(named.subresource) { // The check of types has its own words for those.
		r.warnings = append(r.warnings, parsed.Warnings...)
	}
	return parsed.Request, named.known, nil
}

func (r *requests) cover(like *model.Request, namespaces []string, clusterScope bool) {
	r.rule.ResourceRules = append(r.rule.ResourceRules, flowcontrol.ResourcePolicyRule{
		Verbs: []string{like.Verb}, APIGroups: []string{like.APIGroup}, Resources: []string{like.FullResource()},
		Namespaces: namespaces, ClusterScope: clusterScope,
	})
}

func verbsOf(list string, all []string) ([]string, error) {
	if list == model.Wildcard {
		return slices.Clone(all), nil
	}
	verbs := strings.Split(strings.ToLower(list), ",")
	for _, verb := range verbs {
		if !slices.Contains(all, verb) {
			return nil, fmt.Errorf("no request has the verb %q; write * or some of %s", verb, strings.Join(all, ", "))
		}
	}
	return verbs, nil
}

func (r *requests) addURLs(methods, pattern string, phrase explain.Phrase) error {
	verbs, err := verbsOf(methods, model.NonResourceVerbs)
	if err != nil {
		return err
	}
	stem := model.URLStem(pattern)
	below, err := model.ParseURL("GET", stem+"/example")
	switch {
	case phrase.Namespace != "" || phrase.AllNamespaces || phrase.Subresource != "":
		return errors.New("a URL takes no -n, -A or --subresource")
	case strings.ContainsAny(stem, "*?") || strings.HasSuffix(pattern, model.Wildcard) && !strings.HasSuffix(pattern, "/*"):
		return errors.New("a set of URLs is a path, which may end in /*")
	case err != nil || below.IsResource || stem == "/api" || strings.HasPrefix(stem+"/", "/apis/"):
		return errors.New("a set of URLs holds no resource requests; write those as VERB TYPE, such as \"* pods\"")
	}
	r.rule.NonResourceRules = []flowcontrol.NonResourcePolicyRule{{Verbs: verbs, NonResourceURLs: []string{pattern}}}
	return nil
}

func (r *requests) addResources(verbList, typeList string, phrase explain.Phrase, types model.Types) error {
	verbs, err := verbsOf(verbList, model.ResourceVerbs)
	if err != nil {
		return err
	}
	if verbList == model.Wildcard && phrase.Subresource != "" {
		verbs = slices.DeleteFunc(verbs, model.IsCollectionVerb)
	}
	targets, namespaces, anyScope := strings.Split(typeList, ","), anything, phrase.Namespace == ""
	switch {
	case len(verbs)*len(targets) > maxCombinations:
		return fmt.Errorf("its verbs and types make more than the limit of %d combinations; split it into several tests", maxCombinations)
	case phrase.AllNamespaces && !anyScope:
		return errors.New("-n and -A contradict each other; give one of them")
	case phrase.AllNamespaces:
		namespaces = nil
	case !anyScope:
		namespaces = strings.Split(phrase.Namespace, ",")
	}
	for _, target := range targets {
		if group, whole := strings.CutPrefix(target, "*."); whole || target == model.Wildcard {
			if phrase.Subresource != "" || whole && (group == "" || !requestset.PossibleGroup(group)) {
				return errors.New("every type is written as * or *.GROUP, with no --subresource")
			}
			if whole {
				served := slices.ContainsFunc(types, func(t model.ResourceType) bool { return t.Group == group })
				r.named = append(r.named, namedType{ResourceType: model.ResourceType{Group: group, Resource: model.Wildcard}, known: served})
			}
			r.rule.ResourceRules = append(r.rule.ResourceRules, flowcontrol.ResourcePolicyRule{
				Verbs: verbs, APIGroups: []string{group}, Resources: anything, Namespaces: namespaces, ClusterScope: anyScope,
			})
			continue
		}
		candidates := types
		if t, known := types.Resolve(target); known { // One search serves every verb.
			candidates = model.Types{t}
		}
		for _, verb := range verbs {
			one, known, err := r.parseOne(explain.Phrase{Words: []string{verb, target}, Subresource: phrase.Subresource}, candidates)
			switch {
			case err != nil:
				return err
			case isNamespaces(&one) && one.Name != "":
				r.cover(&one, []string{one.Name}, !one.NeedsName())
			case isNamespaces(&one) || !known:
				r.cover(&one, namespaces, anyScope)
			case one.Namespace == "": // It is cluster-scoped.
				r.cover(&one, nil, true)
			default: // Only a list or a watch can span namespaces.
				r.cover(&one, namespaces, anyScope && (verb == "list" || verb == "watch"))
			}
		}
	}
	return nil
}
