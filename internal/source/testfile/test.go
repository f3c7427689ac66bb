package testfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/source/yamldoc"
	"github.com/kubectlapf/kubectl-apf/internal/testspec"
)

const (
	maxSeats  = 10_000_000
	maxBudget = 1_000_000_000
)

func readTest(file string, number int, item *yaml.Node) (testspec.Test, error) {
	node, owner := yamldoc.Followed(item), fmt.Sprintf("test %d: ", number)
	if name := yamldoc.Written(node, "name"); name != "" {
		owner = fmt.Sprintf("test %q: ", yamldoc.Shortened(name))
	}
	m := newMapping(file, owner, node, testFields)
	m.Require("name", "the operator keeps its lease")
	test := testspec.Test{Name: m.Text("name"), Line: item.Line, Traffic: readTraffic(m)}
	if !m.Has("expect") || m.Values["expect"].Kind == yaml.MappingNode && len(m.Values["expect"].Content) == 0 {
		m.FailAt(m.LineOf("expect"), "it expects nothing\nAdd an expectation, as in expect: {priorityLevel: workload-low}")
	}
	if m.Err != nil {
		return test, m.Err
	}
	expect := newMapping(file, owner, m.Values["expect"], expectFields)
	test.Expect = readExpect(expect)
	if m.Err = expect.Err; m.Err == nil {
		checkParts(m, &test, len(expect.Values))
	}
	return test, m.Err
}

// checkParts refuses a test that lacks a part, or has one that would go unused.
func checkParts(m *yamldoc.Mapping, test *testspec.Test, expectations int) {
	e := &test.Expect
	switch budgets := len(e.Budgets); {
	case expectations == 0:
		m.FailAt(m.LineOf("expect"), "it expects nothing\nAdd an expectation, as in expect: {priorityLevel: workload-low}")
	case !test.Named():
		ofLevel := e.PriorityLevel != "" && e.BoundsSeats() && e.FlowSchema == "" && e.NotPriorityLevels == nil && e.SharesNoLevelWith == nil
		if !ofLevel || budgets > 0 || test.Request != "" {
			m.Fail("user", "or group is missing\nAdd one. Only a test of priorityLevel with minSeats or maxSeats, and no request, needs neither")
		}
	case budgets == 0:
		m.Require("request", `"* *"`)
	case test.Request != "" || budgets < expectations:
		m.Fail("expect", "has a budget, which counts all of a client's requests\nGive it a test of its own, with no request")
	case test.Group != "" && !toldByName(test.Group) || slices.ContainsFunc(test.ExceptGroups, func(group string) bool { return !toldByName(group) }):
		m.Fail("group", "has a budget, and its members cannot be told by their names\nName a user, system:nodes, system:serviceaccounts or system:serviceaccounts:NAMESPACE")
	}
}

func toldByName(group string) bool {
	return group == user.NodesGroup || group == serviceaccount.AllServiceAccountsGroup || strings.HasPrefix(group, serviceaccount.ServiceAccountGroupPrefix)
}

func readTraffic(m *yamldoc.Mapping) testspec.Traffic {
	t := testspec.Traffic{Request: m.Text("request"), RequestLine: m.LineOf("request"), Client: testspec.Client{
		User: m.Text("user"), Groups: m.Texts("groups", "dev"), Group: m.Text("group"),
		ExceptUsers: m.Texts("exceptUsers", "alice"), ExceptGroups: m.Texts("exceptGroups", user.SystemPrivilegedGroup),
	}}
	switch {
	case t.User != "" && t.Group != "":
		m.Fail("group", "and user are both given\nFor a user's groups write groups, as a list. For every member of a group, leave user out")
	case t.User == "" && t.Groups != nil:
		m.Fail("groups", "are those of a user, and none is given\nAdd user, or for every member of one group write group")
	case t.Group == "" && t.ExceptUsers != nil:
		m.Fail("exceptUsers", "narrows a group, and none is given\nAdd group, or leave it out")
	case t.Group == "" && t.ExceptGroups != nil:
		m.Fail("exceptGroups", "narrows a group, and none is given\nAdd group, or leave it out")
	}
	if field, fault := t.Fault(); fault != "" {
		m.Fail(field, "%s", fault)
	}
	return t
}

func readExpect(m *yamldoc.Mapping) testspec.Expect {
	for _, field := range expectFields {
		if node := m.Values[field]; node != nil && (!m.Has(field) || node.Kind == yaml.SequenceNode && len(node.Content) == 0) {
			m.Fail(field, "has an empty value\nFill it in")
		}
	}
	seats := func(field string) model.Maybe[int] {
		return model.Maybe[int]{Value: m.Count(field, maxSeats), Known: m.Has(field)}
	}
	e := testspec.Expect{PriorityLevel: m.Text("priorityLevel"), FlowSchema: m.Text("flowSchema"), MinSeats: seats("minSeats"), MaxSeats: seats("maxSeats")}
	if e.MaxSeats.Known && e.MaxSeats.Value < e.MinSeats.Value {
		m.Fail("maxSeats", "is below minSeats, so no level can pass\nRaise it")
	}
	switch {
	case !m.Has("notPriorityLevel"):
	case m.Values["notPriorityLevel"].Kind == yaml.SequenceNode:
		e.NotPriorityLevels = m.Texts("notPriorityLevel", model.Exempt)
	default:
		e.NotPriorityLevels = []string{m.Text("notPriorityLevel")}
	}
	if m.Has("sharesNoLevelWith") {
		other := newMapping(m.File, m.Owner+"sharesNoLevelWith: ", m.Values["sharesNoLevelWith"], trafficFields)
		traffic := readTraffic(other)
		if traffic.Request = cmp.Or(traffic.Request, testspec.EveryResourceRequest); !traffic.Named() {
			other.Fail("user", "or group is missing\nAdd one, as in {group: system:nodes}")
		}
		e.SharesNoLevelWith, m.Err = &traffic, cmp.Or(m.Err, other.Err)
	}
	for _, measure := range []testspec.Measure{testspec.SeatSeconds, testspec.Lists, testspec.Watches} {
		if m.Has(string(measure)) {
			e.Budgets = append(e.Budgets, testspec.Budget{Measure: measure, Limit: m.Number(string(measure), maxBudget)})
		}
	}
	return e
}
