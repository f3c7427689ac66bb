package fit

import (
	"maps"
	"slices"
	"strings"

	flowcontrol "k8s.io/api/flowcontrol/v1"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/requestset"
)

// unseen stands in for the requests of levels that no dump caught, which the metrics count all the same.
func (o *Observer) unseen(seen []*stream) (streams []*stream) {
	identities := requestset.RepresentativeIdentities(o.Config)
	for _, name := range slices.Sorted(maps.Keys(o.scrapes.ran)) {
		schema, ran := o.Config.Schema(name), o.scrapes.ran[name]
		if schema == nil || schema.Dangling() || schema.Level.Type() == model.TypeExempt || ran.Count == 0 ||
			slices.ContainsFunc(seen, func(s *stream) bool { return s.level == schema.LevelName() }) {
			continue
		}
		if user, request, found := example(o.Config, schema, identities); found {
			running := ran.Sum / o.scrapes.span
			streams = append(streams, &stream{
				key: key{user, name, schema.LevelName(), request.Kind()}, request: request, width: 1, invented: true,
				served: ran.Count / o.scrapes.span, running: running, seats: running, service: ran.Mean().Value,
			})
		}
	}
	return streams
}

// example is a user and a request that a FlowSchema takes.
func example(config *model.Config, schema *model.Schema, identities []requestset.RepresentativeIdentity) (string, model.Request, bool) {
	for _, rule := range schema.Spec.Rules {
		for i := range rule.ResourceRules {
			request := exampleRequest(&rule.ResourceRules[i])
			for _, id := range identities {
				if config.Classify(id.Identity, &request) == schema {
					return id.User, request, true
				}
			}
		}
	}
	return "", model.Request{}, false
}

func exampleRequest(rule *flowcontrol.ResourcePolicyRule) model.Request {
	pick := func(values []string, usual string) string {
		if len(values) == 0 || model.Lists(values, usual) {
			return usual
		}
		return values[0]
	}
	kind := model.RequestKind{Verb: pick(rule.Verbs, "get"), APIGroup: pick(rule.APIGroups, "")}
	kind.Resource, kind.Subresource, _ = strings.Cut(pick(rule.Resources, "configmaps"), "/")
	if len(rule.Namespaces) == 0 || rule.ClusterScope && !kind.Namespaced() {
		return requestOf(kind, "", "")
	}
	return requestOf(kind, pick(rule.Namespaces, "default"), "")
}
