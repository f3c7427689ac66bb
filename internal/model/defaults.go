package model

import (
	"slices"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apiserver/pkg/apis/flowcontrol/bootstrap"
	"k8s.io/apiserver/pkg/authentication/user"
)

// Defaults are the objects that a fresh server of that release creates.
// The newest come from upstream, and older ones by undoing later changes.
func Defaults(v Version) Objects {
	var objects Objects
	for _, level := range slices.Concat(bootstrap.MandatoryPriorityLevelConfigurations, bootstrap.SuggestedPriorityLevelConfigurations) {
		if level.Name == "node-high" && !v.Has(NodeHighLevel) {
			continue
		}
		level = level.DeepCopy()
		DropUnsupportedFields(level, v)
		objects.Levels = append(objects.Levels, *level)
	}
	for _, schema := range slices.Concat(bootstrap.MandatoryFlowSchemas, bootstrap.SuggestedFlowSchemas) {
		schema = schema.DeepCopy()
		switch {
		case schema.Name == "probes" && !v.Has(ProbesSchema), schema.Name == "system-node-high" && !v.Has(NodeHighLevel):
			continue
		case schema.Name == "system-leader-election" && v.Has(ElectionByConfigMap):
			rule := &schema.Spec.Rules[0]
			rule.ResourceRules = slices.Insert(rule.ResourceRules, 0, lockRule("kube-system", "endpoints", "configmaps"))
		}
		objects.Schemas = append(objects.Schemas, *schema)
	}
	if v.Has(EndpointController) {
		objects.Schemas = append(objects.Schemas, retiredSchema("endpoint-controller", 150, "workload-high",
			[]flowcontrol.Subject{
				UserSubject(user.KubeControllerManager),
				AccountSubject("kube-system", "endpoint-controller"),
				AccountSubject("kube-system", "endpointslicemirroring-controller"),
			}, lockRule(Wildcard, "endpoints")))
	}
	if v.Has(WorkloadLeaderElection) {
		objects.Schemas = append(objects.Schemas, retiredSchema("workload-leader-election", 200, LeaderElection,
			[]flowcontrol.Subject{AccountSubject("kube-system", Wildcard)},
			lockRule(Wildcard, "endpoints", "configmaps"), *LeaseRenewal.DeepCopy()))
	}
	return objects
}

// IsDefaultLevel reports whether servers create a level of that name.
func IsDefaultLevel(name string) bool {
	named := func(level *flowcontrol.PriorityLevelConfiguration) bool { return level.Name == name }
	return slices.ContainsFunc(bootstrap.MandatoryPriorityLevelConfigurations, named) ||
		slices.ContainsFunc(bootstrap.SuggestedPriorityLevelConfigurations, named)
}

// DropUnsupportedFields removes what the release's API has no place for.
func DropUnsupportedFields(level *flowcontrol.PriorityLevelConfiguration, v Version) {
	if !v.Has(ExemptHasSeats) {
		level.Spec.Exempt = nil
	}
	if limited := level.Spec.Limited; limited != nil && !v.Has(Borrowing) {
		limited.LendablePercent, limited.BorrowingLimitPercent = nil, nil
	}
}

// lockRule covers leader election on the core resources that served as locks before leases.
func lockRule(namespace string, resources ...string) flowcontrol.ResourcePolicyRule {
	return flowcontrol.ResourcePolicyRule{
		Verbs: slices.Clone(LeaseRenewal.Verbs), APIGroups: []string{""}, Resources: resources, Namespaces: []string{namespace},
	}
}

func retiredSchema(name string, precedence int32, level string, subjects []flowcontrol.Subject, rules ...flowcontrol.ResourcePolicyRule) flowcontrol.FlowSchema {
	schema := flowcontrol.FlowSchema{Spec: flowcontrol.FlowSchemaSpec{
		MatchingPrecedence:         precedence,
		PriorityLevelConfiguration: flowcontrol.PriorityLevelConfigurationReference{Name: level},
		DistinguisherMethod:        &flowcontrol.FlowDistinguisherMethod{Type: flowcontrol.FlowDistinguisherMethodByUserType},
		Rules:                      []flowcontrol.PolicyRulesWithSubjects{{Subjects: subjects, ResourceRules: rules}},
	}}
	schema.Name = name
	schema.Annotations = map[string]string{flowcontrol.AutoUpdateAnnotationKey: "true"}
	return schema
}

// UserSubject names one user.
func UserSubject(name string) flowcontrol.Subject {
	return flowcontrol.Subject{Kind: flowcontrol.SubjectKindUser, User: &flowcontrol.UserSubject{Name: name}}
}

// GroupSubject names one group.
func GroupSubject(name string) flowcontrol.Subject {
	return flowcontrol.Subject{Kind: flowcontrol.SubjectKindGroup, Group: &flowcontrol.GroupSubject{Name: name}}
}

// AccountSubject names one service account, or with Wildcard all those of a namespace.
func AccountSubject(namespace, name string) flowcontrol.Subject {
	return flowcontrol.Subject{
		Kind:           flowcontrol.SubjectKindServiceAccount,
		ServiceAccount: &flowcontrol.ServiceAccountSubject{Namespace: namespace, Name: name},
	}
}

// Origin is how an object relates to its release's defaults.
type Origin string

// The origins of an object.
const (
	OriginMandatory Origin = "mandatory"
	OriginDefault   Origin = "default"
	OriginEdited    Origin = "edited"
	OriginCustom    Origin = "custom"
)

// DefaultConfig is the configuration of a fresh server of that release.
func DefaultConfig(v Version) *Config { return NewConfig(Defaults(v), v, DefaultConcurrency) }

// Origin compares the schema with its namesake among the defaults.
func (s *Schema) Origin(defaults *Config) Origin {
	builtin := defaults.Schema(s.Name)
	if builtin == nil {
		return OriginCustom
	}
	return builtinOrigin(s.Name, equality.Semantic.DeepEqual(s.Spec, builtin.Spec))
}

// Origin compares the level with its namesake among the defaults.
func (l *Level) Origin(defaults *Config) Origin {
	builtin := defaults.Level(l.Name)
	if builtin == nil {
		return OriginCustom
	}
	return builtinOrigin(l.Name, l.Type() == builtin.Type() && l.Queuing() == builtin.Queuing() &&
		l.Shares() == builtin.Shares() && l.LendablePercent() == builtin.LendablePercent() &&
		l.BorrowingLimitPercent() == builtin.BorrowingLimitPercent())
}

func builtinOrigin(name string, unchanged bool) Origin {
	switch {
	case !unchanged:
		return OriginEdited
	case name == Exempt || name == CatchAll:
		return OriginMandatory
	}
	return OriginDefault
}
