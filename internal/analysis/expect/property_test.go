package expect_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/expect"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/model/modeltest"
	"github.com/kubectlapf/kubectl-apf/internal/source/testfile"
	"github.com/kubectlapf/kubectl-apf/internal/testspec"
)

// requestSets pair a set as it is written with a test of its members that owes nothing to the parser.
var requestSets = []struct {
	line string
	has  func(*model.Request) bool
}{
	{"* *", func(r *model.Request) bool { return r.IsResource }},
	{"list *", func(r *model.Request) bool { return r.IsResource && r.Verb == "list" }},
	{"* * -A", func(r *model.Request) bool { return r.IsResource && r.Namespace == "" }},
	{"* *.apps -n *", func(r *model.Request) bool { return r.APIGroup == "apps" && r.Namespace != "" }},
	{"get,patch * -n shop,shop2", func(r *model.Request) bool {
		return (r.Verb == "get" || r.Verb == "patch") && (r.Namespace == "shop" || r.Namespace == "shop2")
	}},
	{"* pods", func(r *model.Request) bool {
		return r.APIGroup == "" && r.FullResource() == "pods" && (r.Namespace != "" || r.Verb == "list" || r.Verb == "watch")
	}},
	{"* ns", func(r *model.Request) bool { return r.APIGroup == "" && r.FullResource() == "namespaces" }},
	{"* nodes --subresource=status", func(r *model.Request) bool {
		return r.APIGroup == "" && r.FullResource() == "nodes/status" && r.Namespace == ""
	}},
	{"list pods -A", func(r *model.Request) bool {
		return r.APIGroup == "" && r.Resource == "pods" && r.Verb == "list" && r.Namespace == ""
	}},
	{"* /*", func(r *model.Request) bool { return !r.IsResource }},
	{"GET /healthz", func(r *model.Request) bool { return r.Verb == "get" && r.Path == "/healthz" }},
}

func accounts(namespaces ...string) (ids []model.Identity) {
	for _, namespace := range namespaces {
		for _, name := range []string{"app", "app2", "other"} {
			ids = append(ids, model.Authenticated("system:serviceaccount:"+namespace+":"+name))
		}
	}
	return ids
}

var clients = []struct {
	testspec.Client
	members []model.Identity
}{
	{testspec.Client{User: "alice", Groups: []string{"ops"}}, []model.Identity{model.Authenticated("alice", "ops")}},
	{testspec.Client{User: "system:serviceaccount:shop:app"}, accounts("shop")[:1]},
	{testspec.Client{Group: "dev"}, []model.Identity{model.Authenticated("alice", "dev"), model.Authenticated("bob", "dev"), model.Authenticated("zoe", "dev")}},
	{testspec.Client{Group: "system:serviceaccounts:shop"}, accounts("shop")},
	{testspec.Client{Group: "system:serviceaccounts", ExceptGroups: []string{"system:serviceaccounts:kube-system"}}, accounts("shop", "shop2", "bank")},
	{testspec.Client{Group: "system:nodes"}, []model.Identity{model.Authenticated("system:node:n1")}},
	{testspec.Client{Group: "system:authenticated"}, append(accounts("kube-system"), model.Authenticated("bob", "dev", "ops"), model.Authenticated("system:node:n1"))},
}

func options(config *model.Config) expect.Options {
	return expect.Options{Config: config, Types: model.BuiltinTypes(config.Version)}
}

// A test that passes holds for every sampled request, and one that fails has an example that the matcher confirms.
func TestVerdictsAgreeWithTheMatcher(t *testing.T) {
	passed, failed := 0, 0
	for seed := range 25 {
		g, random := modeltest.NewGenerator(seed), rand.New(rand.NewPCG(uint64(seed), 1))
		config := g.Config()
		samples := []*model.Request{modeltest.Request("GET /healthz"), modeltest.Request("GET /api/v1/pods")}
		for range 300 {
			samples = append(samples, g.Request())
		}
		for _, client := range clients {
			file := &testspec.File{}
			var reached [][]*model.Schema
			for _, set := range requestSets {
				var schemas []*model.Schema
				for _, id := range client.members {
					for _, request := range samples {
						if set.has(request) && !request.BypassesAPF(config.Version) {
							schemas = append(schemas, config.Classify(id, request))
						}
					}
				}
				usual := config.Schema(model.CatchAll)
				if len(schemas) > 0 {
					usual = schemas[0]
				}
				for _, e := range []testspec.Expect{
					{PriorityLevel: usual.LevelName()}, {FlowSchema: usual.Name},
					{NotPriorityLevels: []string{config.Levels[random.IntN(len(config.Levels))].Name}},
				} {
					file.Tests = append(file.Tests, testspec.Test{Traffic: testspec.Traffic{Client: client.Client, Request: set.line}, Expect: e})
					reached = append(reached, schemas)
				}
			}
			for i, result := range expect.Run([]*testspec.File{file}, options(config)).Tests {
				test := file.Tests[i]
				breaks := func(s *model.Schema) bool {
					e := test.Expect
					return e.PriorityLevel != "" && s.LevelName() != e.PriorityLevel || e.FlowSchema != "" && s.Name != e.FlowSchema || slices.Contains(e.NotPriorityLevels, s.LevelName())
				}
				if result.Passed {
					if passed++; slices.ContainsFunc(reached[i], breaks) {
						t.Fatalf("seed %d: %+v passes, and a request breaks it", seed, test)
					}
					continue
				}
				example := result.Example
				if failed++; example == nil {
					t.Fatalf("seed %d: %+v fails with no example: %s", seed, test, result.Message)
				}
				request := modeltest.Request(example.Example.String())
				schema := config.Classify(example.Identity, request)
				member := (example.User == client.User || example.InGroup(client.Group)) && !slices.ContainsFunc(client.ExceptGroups, example.InGroup)
				if schema.Name != example.FlowSchema || !breaks(schema) || !member || !requestSets[i/3].has(request) {
					t.Fatalf("seed %d: %+v: %s is no counterexample; it goes to %s", seed, test, example, schema.Name)
				}
			}
		}
	}
	if min(passed, failed) < 1000 {
		t.Errorf("%d passed and %d failed, which proves too little", passed, failed)
	}
}

func TestInitialTestsPassAsWritten(t *testing.T) {
	configs := []*model.Config{model.DefaultConfig(model.Oldest)}
	for seed := range 30 {
		configs = append(configs, modeltest.NewGenerator(seed).Config())
	}
	for _, shape := range modeltest.Shapes {
		configs = append(configs, modeltest.Config(model.Newest, nil, shape.Schemas(8, 1)...))
	}
	for i, config := range configs {
		initial, _ := expect.Initial(options(config))
		data, err := testfile.Encode(initial)
		if err != nil {
			t.Fatal(err)
		}
		report := run(t, string(data), options(config))
		if report.Failed > 0 || len(report.Warnings) > 0 || report.Passed < 10 {
			t.Fatalf("configuration %d: %+v\n%s", i, report, data)
		}
	}
}
