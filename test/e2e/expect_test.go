//go:build e2e

package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/test/lab"
)

type testReport struct {
	Tests []struct {
		Name, Message string
		Passed        bool
		Example       *struct {
			User, Method, URL, FlowSchema, PriorityLevel string
			Groups                                       []string
		}
	}
}

type generatedTest struct {
	Name    string            `json:"name"`
	User    string            `json:"user,omitempty"`
	Groups  []string          `json:"groups,omitempty"`
	Group   string            `json:"group,omitempty"`
	Request string            `json:"request"`
	Expect  map[string]string `json:"expect"`

	members []lab.Identity
	// seen are the server's verdicts on requests that the test covers.
	seen []lab.Verdict
}

func (g *generatedTest) brokenBy(v lab.Verdict) bool {
	if level, ok := g.Expect["notPriorityLevel"]; ok {
		return v.PriorityLevel == level
	}
	return v.FlowSchema != g.Expect["flowSchema"]
}

// TestTestsAgreeWithTheServer sends each counterexample, and many requests that the tests which pass cover.
func TestTestsAgreeWithTheServer(t *testing.T) {
	server, g := ownCluster(t, releases[0]).Server, newGenerator(7)
	must(t, server.Apply(t.Context(), g.schemas(12)...))
	tests := generateTests(t, server, g)
	data, err := json.Marshal(map[string][]generatedTest{"tests": tests})
	must(t, err)
	file := filepath.Join(t.TempDir(), "tests.json")
	must(t, os.WriteFile(file, data, 0o600))

	passed := 0
	for i, result := range decode[testReport](t, plugin(t, server).exit(t, 1, "test", file, "-o", "json")).Tests {
		switch test, e := tests[i], result.Example; {
		case result.Passed:
			if passed++; slices.ContainsFunc(test.seen, test.brokenBy) {
				t.Errorf("%+v passes, and the server broke it", test)
			}
		case e == nil:
			t.Errorf("%+v fails with no example: %s", test, result.Message)
		default:
			v := classify(t, server, lab.Identity{As: e.User, AsGroups: e.Groups}, e.Method, e.URL)
			if v.FlowSchema != e.FlowSchema || v.PriorityLevel != e.PriorityLevel || !test.brokenBy(v) {
				t.Errorf("%s\nbut the server says %+v", result.Message, v)
			}
		}
	}
	if t.Logf("%d of %d passed", passed, len(tests)); min(passed, len(tests)-passed) < 30 {
		t.Error("that proves too little")
	}

	must(t, os.WriteFile(file, []byte(plugin(t, server).run(t, "test", "--init").stdout), 0o600))
	plugin(t, server).run(t, "test", file)
}

func generateTests(t *testing.T, server *lab.Server, g generator) (tests []generatedTest) {
	const operator = "system:serviceaccount:shop:operator"
	for _, client := range []generatedTest{
		{User: "bob", Groups: []string{"dev"}, members: []lab.Identity{{Context: "bob"}}},
		{User: "system:node:n1", members: []lab.Identity{{Context: "system:node:n1"}}},
		{User: operator, members: []lab.Identity{{As: operator}}},
		{Group: "dev", members: []lab.Identity{{Context: "alice"}, {Context: "bob"}, {As: "zoe", AsGroups: []string{"dev"}}}},
		{Group: "system:serviceaccounts:bank", members: []lab.Identity{{As: "system:serviceaccount:bank:teller"}, {As: "system:serviceaccount:bank:other"}}},
	} {
		seen := map[string][]lab.Verdict{}
		for i := range 200 {
			method, url := g.request()
			request, err := model.ParseURL(method, url)
			must(t, err)
			if !request.IsResource || !slices.Contains(model.ResourceVerbs, request.Verb) || request.BypassesAPF(model.Oldest) ||
				request.Subresource != "" && strings.Contains(url, "?") {
				continue
			}
			verdict, lines := classify(t, server, oneOf(g, client.members...), method, url), []string{"* *", request.Verb + " *"}
			if request.Namespace != "" {
				lines = append(lines, "* * -n "+request.Namespace)
			}
			if i < 10 {
				lines = append(lines, method+" "+url)
			}
			for _, line := range lines {
				seen[line] = append(seen[line], verdict)
			}
		}
		for _, line := range slices.Sorted(maps.Keys(seen)) {
			for _, expect := range []map[string]string{
				{"flowSchema": seen[line][0].FlowSchema}, {"notPriorityLevel": oneOf(g, "exempt", "system", "workload-high", "leader-election", "catch-all")},
			} {
				client.Name, client.Request, client.Expect, client.seen = line, line, expect, seen[line]
				tests = append(tests, client)
			}
		}
	}
	return tests
}
