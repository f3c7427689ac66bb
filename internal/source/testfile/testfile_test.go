package testfile

import (
	"strings"
	"testing"

	"github.com/kubectlapf/kubectl-apf/internal/testspec"
)

func TestBadFilesGiveTheirLine(t *testing.T) {
	const start = "tests:\n- name: a\n"
	const asked = start + "  user: u\n  request: list pods\n"
	for text, want := range map[string]string{
		"":                           "t.yaml:1: the file has no tests",
		"# none\ntests: []":          "t.yaml:2: the file has no tests",
		"test: []":                   `t.yaml:1: unknown field "test"`,
		"kind: FlowSchema":           "not a test file",
		"tests:\n- user: u":          "t.yaml:2: test 1: name is missing",
		asked:                        `t.yaml:2: test "a": it expects nothing`,
		asked + "  expect: {}":       `t.yaml:5: test "a": it expects nothing`,
		asked + "  expect: {<<: {}}": "it expects nothing",
		asked + "  expect:\n    prioritylevel: x":                    "t.yaml:6: test \"a\": unknown field \"prioritylevel\"\nThe nearest is priorityLevel",
		asked + "  priorityLevel: x":                                 "It belongs to expect",
		asked + "  expect:\n    minSeats: 1\n    notPriorityLevel:":  `t.yaml:7: test "a": notPriorityLevel has an empty value`,
		asked + "  expect: {notPriorityLevel: []}":                   "has an empty value",
		asked + "  expect: {minSeats: 2, minSeats: 1}":               "is given again",
		asked + "  expect: {minSeats: 2, maxSeats: 1}":               "below minSeats",
		asked + "  expect: {maxListsPerHour: 1}":                     "a test of its own",
		asked + "  expect: {sharesNoLevelWith: {}}":                  "sharesNoLevelWith: user or group is missing",
		asked + "  group: g":                                         "t.yaml:5: test \"a\": group and user are both given",
		start + "  user: u\n  expect: {priorityLevel: x}":            "request is missing",
		start + "  expect: {priorityLevel: x}":                       "user or group is missing",
		start + "  group: dev\n  expect: {maxListsPerHour: 1}":       "cannot be told by their names",
		start + "  user: system:serviceaccount:shop":                 "t.yaml:3: test \"a\": user is not the name of a ServiceAccount",
		start + "  user: system:serviceaccount:shop:*":               "takes no *",
		start + "  group: system:serviceaccount:shop":                "no group of ServiceAccounts",
		start + "  request: * *":                                     "t.yaml:3:",
		"customResources: [widgets]\n" + asked:                       "t.yaml:1: customResources has",
		"tests: [" + strings.Repeat("a,", testspec.MaxTests+1) + "]": "more than the limit",
		strings.Repeat("#", maxBytes+1):                              "larger than the limit",
	} {
		if _, err := Parse("t.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200s\ngot  %v\nwant %s", text, err, want)
		}
	}
}
