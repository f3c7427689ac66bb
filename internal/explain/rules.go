package explain

import (
	"strings"

	flowcontrol "k8s.io/api/flowcontrol/v1"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/requestset"
)

// Rule is one rule of a schema, in words.
type Rule struct {
	Subjects []string `json:"subjects"`
	Requests []string `json:"requests"`
}

func describeRule(rule *flowcontrol.PolicyRulesWithSubjects) Rule {
	described := Rule{Subjects: []string{}, Requests: requestset.OfRule(rule, model.Newest).Describe()}
	for i := range rule.Subjects {
		described.Subjects = append(described.Subjects, DescribeSubject(&rule.Subjects[i]))
	}
	if len(described.Requests) == 0 {
		described.Requests = []string{"no request that APF sees"}
	}
	return described
}

// DescribeSubject is "user alice", "group dev", "account shop/operator" or "any account of shop".
func DescribeSubject(subject *flowcontrol.Subject) string {
	switch {
	case subject.User != nil && subject.User.Name != model.Wildcard:
		return "user " + subject.User.Name
	case subject.Group != nil && subject.Group.Name != model.Wildcard:
		return "group " + subject.Group.Name
	case subject.ServiceAccount == nil:
		return "anyone"
	case subject.ServiceAccount.Name == model.Wildcard:
		return "any account of " + subject.ServiceAccount.Namespace
	}
	return "account " + subject.ServiceAccount.Namespace + "/" + subject.ServiceAccount.Name
}

// Phrases joins descriptions of requests, which have commas of their own.
func Phrases(requests []string) string { return strings.Join(requests, "; ") }
