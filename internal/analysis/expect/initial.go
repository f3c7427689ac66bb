package expect

import (
	"fmt"
	"slices"
	"strings"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/testspec"
)

var (
	nodes       = testspec.Client{Group: user.NodesGroup}
	controllers = testspec.Client{User: user.KubeControllerManager}
	scheduler   = testspec.Client{User: user.KubeScheduler}
)

// systemTraffic is what the control plane cannot do without. Each has a set of requests, and one of them in case the set is split.
var systemTraffic = []struct {
	name     string
	client   testspec.Client
	set, one string
}{
	{"the nodes' leases", nodes, "* leases -n kube-node-lease", "update leases -n kube-node-lease"},
	{"the nodes' status", nodes, "* nodes --subresource=status", "patch nodes --subresource=status"},
	{"the nodes' pods", nodes, "* pods", "list pods -A"},
	{"the controller manager's lease", controllers, "get,create,update leases -n kube-system", "update leases -n kube-system"},
	{"the controller manager's reads", controllers, "list *", "list pods -A"},
	{"the scheduler's lease", scheduler, "get,create,update leases -n kube-system", "update leases -n kube-system"},
	{"the scheduler's bindings", scheduler, "create pods --subresource=binding -n *", "create pods --subresource=binding -n default"},
	{"a built-in controller's pods", testspec.Client{User: serviceaccount.MakeUsername("kube-system", "replicaset-controller")}, "* pods", "create pods -n default"},
	{"the apiserver's own requests", testspec.Client{User: user.APIServerUser}, testspec.EveryResourceRequest, "list pods -A"},
	{"health probes", testspec.Client{User: user.Anonymous}, "GET /readyz", "GET /readyz"},
}

// Initial is tests that pass now: of the system's traffic, and of each subject of each custom FlowSchema.
// Untested are the custom FlowSchemas that got none.
func Initial(o Options) (file *testspec.File, untested []string) {
	o.AllTypes = false // A FlowSchema may come before the custom resource that it names.
	d := &draft{checker: newChecker(o, []testspec.Client{nodes}), file: &testspec.File{}}
	for _, system := range systemTraffic {
		one, _ := parseRequests(system.one, o.Types)
		members := d.clientOf(system.client).members
		usual := members[len(members)-1] // No FlowSchema singles out the last.
		expect := testspec.Expect{PriorityLevel: o.Config.Classify(usual, one.one).LevelName()}
		if name := system.name + " in " + expect.PriorityLevel; !d.pin(name, system.client, expect, system.set, system.one) {
			d.pin(name, individual(usual), expect, system.set, system.one)
		}
	}
	defaults := model.DefaultConfig(o.Config.Version)
	for _, schema := range o.Config.Schemas {
		if earlier := len(d.file.Tests); defaults.Schema(schema.Name) == nil {
			if d.pinSchema(schema); len(d.file.Tests) == earlier {
				untested = append(untested, schema.Name)
			}
		}
	}
	slices.Sort(d.file.CustomResources)
	return d.file, untested
}

type draft struct {
	*checker
	file *testspec.File
}

func (d *draft) pinSchema(schema *model.Schema) {
	for i := range schema.Spec.Rules {
		rule := &schema.Spec.Rules[i]
		parts := partsOf(rule)
		for _, subject := range rule.Subjects {
			for j, part := range parts {
				name := fmt.Sprintf("%s takes %s", schema.Name, model.DescribeSubject(&subject))
				if len(schema.Spec.Rules) > 1 || len(parts) > 1 {
					name += fmt.Sprintf(" (rule %d.%d)", i+1, j+1)
				}
				d.pinPart(name, schema, subjectClient(subject), part)
			}
		}
	}
}

// pinPart tries the widest test first: the whole subject and set, and at last one request of one member.
func (d *draft) pinPart(name string, schema *model.Schema, client testspec.Client, part *requests) {
	w, _ := d.route(client, part).find(func(s *model.Schema) bool { return s == schema })
	if w == nil {
		return
	}
	expect := testspec.Expect{FlowSchema: schema.Name, PriorityLevel: schema.LevelName()}
	lines := []string{setLine(&part.rule), w.request.String(), w.request.Example().String()}
	if !d.pin(name, client, expect, lines...) {
		d.pin(name, individual(w.id), expect, lines...)
	}
}

// pin adds a test of the first line for which it passes.
func (d *draft) pin(name string, client testspec.Client, expect testspec.Expect, lines ...string) bool {
	if _, fault := client.Fault(); fault != "" || len(d.file.Tests) == testspec.MaxTests {
		return false
	}
	for _, line := range lines {
		parsed, err := parseRequests(line, d.Types)
		if err != nil || parsed.warnings != nil || len(line) > maxLineBytes {
			continue
		}
		trial := &testspec.File{CustomResources: slices.Clip(d.file.CustomResources)}
		for _, t := range parsed.named {
			if mayBeCustom(t.Group) && t.Resource != model.Wildcard && !slices.Contains(trial.CustomResources, t.FullName()) {
				trial.CustomResources = append(trial.CustomResources, t.FullName())
			}
		}
		test := testspec.Test{Name: name, Traffic: testspec.Traffic{Client: client, Request: line}, Expect: expect}
		if d.check(trial, &test).failures == nil && !namesUnknownGroup(parsed) {
			d.file.CustomResources, d.file.Tests = trial.CustomResources, append(d.file.Tests, test)
			return true
		}
	}
	return false
}

// maxLineBytes keeps a request short enough to read.
const maxLineBytes = 400

// namesUnknownGroup finds a *.GROUP that customResources has no type to vouch for.
func namesUnknownGroup(r *requests) bool {
	return slices.ContainsFunc(r.named, func(t namedType) bool { return t.Resource == model.Wildcard && !t.known })
}

func individual(id model.Identity) testspec.Client {
	return testspec.Client{User: id.User, Groups: extraGroups(id)}
}

func subjectClient(subject flowcontrol.Subject) testspec.Client {
	switch account := subject.ServiceAccount; {
	case account != nil && account.Name == model.Wildcard:
		return testspec.Client{Group: serviceaccount.MakeNamespaceGroupName(account.Namespace)}
	case account != nil:
		return testspec.Client{User: serviceaccount.MakeUsername(account.Namespace, account.Name)}
	case subject.User != nil && subject.User.Name != model.Wildcard:
		return testspec.Client{User: subject.User.Name}
	case subject.Group != nil && subject.Group.Name != model.Wildcard:
		return testspec.Client{Group: subject.Group.Name}
	}
	return testspec.Client{Group: user.AllAuthenticated}
}

// partsOf has the requests of each resource rule, or if there is none of each non-resource rule.
func partsOf(rule *flowcontrol.PolicyRulesWithSubjects) (parts []*requests) {
	for i := range rule.ResourceRules {
		parts = append(parts, &requests{rule: flowcontrol.PolicyRulesWithSubjects{ResourceRules: rule.ResourceRules[i : i+1]}})
	}
	for i := 0; len(rule.ResourceRules) == 0 && i < len(rule.NonResourceRules); i++ {
		parts = append(parts, &requests{rule: flowcontrol.PolicyRulesWithSubjects{NonResourceRules: rule.NonResourceRules[i : i+1]}})
	}
	return parts
}

// setLine writes a part of a rule as a set, as nearly as the grammar allows.
func setLine(part *flowcontrol.PolicyRulesWithSubjects) string {
	if len(part.ResourceRules) == 0 {
		urls := part.NonResourceRules[0]
		return strings.ToUpper(strings.Join(urls.Verbs, ",")) + " " + model.URLStem(urls.NonResourceURLs[0]) + "/*"
	}
	rule := part.ResourceRules[0]
	var types []string
	for _, resource := range rule.Resources {
		for _, group := range rule.APIGroups {
			_, builtin := model.BuiltinType(group, resource)
			switch {
			case strings.Contains(resource, "/"):
			case group == model.Wildcard:
				types = append(types, resource)
			case builtin || mayBeCustom(group) || resource == model.Wildcard && group != "":
				types = append(types, model.ResourceType{Group: group, Resource: resource}.FullName())
			}
		}
	}
	line := strings.Join(rule.Verbs, ",") + " " + strings.Join(types, ",")
	switch {
	case len(rule.Namespaces) == 0:
		return line + " -A"
	case rule.ClusterScope && model.IsWildcard(rule.Namespaces):
		return line
	}
	return line + " -n " + strings.Join(rule.Namespaces, ",")
}
