package expect_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/expect"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/replay"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/model/modeltest"
	"github.com/kubectlapf/kubectl-apf/internal/requestset"
	"github.com/kubectlapf/kubectl-apf/internal/source/testfile"
	"github.com/kubectlapf/kubectl-apf/internal/testspec"
)

func parse(t testing.TB, text string) []*testspec.File {
	t.Helper()
	file, err := testfile.Parse("t.yaml", []byte(text))
	if err == nil {
		_, err = expect.Validate([]*testspec.File{file})
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return []*testspec.File{file}
}

func run(t testing.TB, text string, o expect.Options) *expect.Report {
	t.Helper()
	return expect.Run(parse(t, text), o)
}

func oneTest(fields string) string {
	return "customResources: [gizmos.example.com]\ntests: [{name: t, " + fields + "}]"
}

// wantVerdict takes a part of the message, or of a warning after "warns: ". With neither the test passes quietly.
func wantVerdict(t *testing.T, test string, report *expect.Report, want string) {
	t.Helper()
	result, warnings := report.Tests[0], strings.Join(report.Warnings, "\n")
	ok := !result.Passed && strings.Contains(result.Message, want)
	if warning, warns := strings.CutPrefix(want, "warns: "); warns {
		ok = result.Passed && strings.Contains(warnings, warning)
	} else if want == "" {
		ok = result.Passed && warnings == ""
	}
	if !ok {
		t.Errorf("%s\ngot  %q, warnings %q\nwant %q", test, result.Message, warnings, want)
	}
}

func TestVerdicts(t *testing.T) {
	o := options(modeltest.Config(model.Newest, nil,
		modeltest.Schema("vip", 500, model.Exempt, modeltest.Rule(model.AccountSubject("shop", "vip"), modeltest.Resources("patch", "apps", "deployments/scale", "bank"))),
		modeltest.Schema("bob", 500, "workload-high", modeltest.Rule(model.UserSubject("bob"), modeltest.Resources("*", "example.com", "sprockets", modeltest.ClusterScope))),
		modeltest.Schema("lost", 500, "missing", modeltest.Rule(model.UserSubject("bob"))),
	))
	o.Manifests = []model.ManifestObject{{Ref: model.Ref{Kind: model.KindSchema, Name: "vip"}, File: "vip.yaml", Line: 7}}
	const notExempt = ", expect: {notPriorityLevel: exempt}"
	for test, want := range map[string]string{
		"group: 'system:serviceaccounts:shop', request: '* *'" + notExempt: "PATCH /apis/apps/v1/namespaces/bank/deployments/example/scale " +
			"by system:serviceaccount:shop:vip goes to FlowSchema vip (vip.yaml:7), level exempt",
		"group: 'system:serviceaccounts:shop', request: 'list *'" + notExempt:                                               "",
		"group: 'system:serviceaccounts:shop', exceptUsers: ['system:serviceaccount:shop:vip'], request: '* *'" + notExempt: "",
		"group: dev, request: '* *', expect: {priorityLevel: global-default}":                                               "by bob of group dev",
		"group: dev, exceptGroups: ['system:authenticated'], request: '* *'" + notExempt:                                    "leave nobody",
		"user: 'system:node:a', groups: [x], request: list pods, expect: {flowSchema: system-nodes}":                        "",
		"user: a, request: '* *'" + notExempt:                                                                               "",
		"user: a, request: '* /*'" + notExempt:                                                                              "FlowSchema probes",
		"user: shop/vip, request: '* *'" + notExempt:                                                                        "warns: system:serviceaccount:shop:vip",
		"group: 'system:master', request: '* *'" + notExempt:                                                                "warns: system:masters",

		"user: a, request: '* *', expect: {notPriorityLevel: [system, exmpt]}": "no priority level \"exmpt\". The nearest is \"exempt\"",
		"user: a, request: '* *', expect: {flowSchema: vips}":                  "no FlowSchema \"vips\"",
		"user: bob, request: '* *', expect: {flowSchema: lost}":                "level missing does not exist",
		"user: a, request: list podz" + notExempt:                              "no type \"podz\". The nearest is \"pods\"",
		"user: a, request: '* pods,secretz'" + notExempt:                       "no type \"secretz\"",
		"user: a, request: GET /api/v1/podz" + notExempt:                       "no type \"podz\"",
		"user: a, request: list deploymnts.apps" + notExempt:                   "no type",
		"user: a, request: '* *.app'" + notExempt:                              "no type",
		"user: a, request: list leases.coordinaton.k8s.io" + notExempt:         "no type",
		"user: a, request: get pods --subresource=logs" + notExempt:            "no subresource",
		"user: a, request: get pods --subresource=log" + notExempt:             "APF sees no request",
		"user: a, request: '* pods --subresource=exec'" + notExempt:            "APF sees no request",
		"user: a, request: list widgets.example.com" + notExempt:               "warns: cannot tell",
		"user: a, request: list gizmos.example.com" + notExempt:                "",
		"user: a, request: list sprockets.example.com" + notExempt:             "",
		// Its scope is unknown, so both count.
		"user: bob, request: get sprockets.example.com, expect: {priorityLevel: global-default}": "FlowSchema bob",

		// Of 245 shares, leader-election has 10 and global-default 20: 600 seats give them 25 and 49.
		"expect: {priorityLevel: leader-election, minSeats: 25, maxSeats: 25}": "",
		"expect: {priorityLevel: leader-election, minSeats: 26}":               "has 25",
		"user: a, request: '* *', expect: {maxSeats: 48}":                      "has 49",
		"expect: {priorityLevel: exempt, minSeats: 1}":                         "",
		"expect: {priorityLevel: exempt, maxSeats: 1000}":                      "no limit",

		"user: a, request: '* *', expect: {sharesNoLevelWith: {group: 'system:nodes'}}":                       "",
		"user: bob, request: '* *', expect: {sharesNoLevelWith: {user: 'system:kube-scheduler'}}":             "by system:kube-scheduler goes to FlowSchema kube-scheduler, level workload-high",
		"user: bob, request: '* pods', expect: {sharesNoLevelWith: {user: 'system:kube-scheduler'}}":          "",
		"user: a, request: '* *', expect: {sharesNoLevelWith: {group: 'system:nodes', request: 'list podz'}}": "no type",
		"user: a, expect: {maxListsPerHour: 1}":                                                               "needs evidence",
	} {
		wantVerdict(t, test, run(t, oneTest(test), o), want)
	}

	o.AllTypes = true
	for test, want := range map[string]string{
		"user: a, request: list sprockets.example.com" + notExempt: "no type",
		"user: a, request: list gizmos.example.com" + notExempt:    "warns: does not serve",
	} {
		wantVerdict(t, test, run(t, oneTest(test), o), want)
	}
}

func TestMalformedRequestsAreRefused(t *testing.T) {
	for _, line := range []string{
		"lsit pods", "get,lsit *", "*", "* pods/*/x", "* pod*", "* pods,", "* *.", "* * --subresource=status", "* * -n a -A", "* * -n '*'",
		"list pods -n Shop", "list pods -n a,*", "LIST,GET /healthz", "* /health*", "* /api/v1/*", "* /healthz -n a", "GET /api/v1/namespaces/*/pods",
	} {
		test := testspec.Test{Traffic: testspec.Traffic{Request: line, RequestLine: 4}}
		if _, err := expect.Validate([]*testspec.File{{Name: "t.yaml", Tests: []testspec.Test{test}}}); err == nil || !strings.HasPrefix(err.Error(), "t.yaml:4: ") {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

// However early the work stops, a test that is false never passes.
func TestWhatIsUndecidedFails(t *testing.T) {
	o := options(modeltest.Config(model.Newest, nil, modeltest.Tenants(20, modeltest.ByBoth)...))
	files := parse(t, `tests:
- {name: a, group: "system:serviceaccounts", request: "* * -n x", expect: {notPriorityLevel: exempt}}
- {name: b, group: "system:serviceaccounts", request: "* *", expect: {notPriorityLevel: workload-high}}
- {name: c, group: "system:serviceaccounts", request: list secrets, expect: {notPriorityLevel: workload-high}}
- {name: d, user: a, request: "* *", expect: {sharesNoLevelWith: {group: "system:serviceaccounts"}}}`)
	undecided, proved := 0, 0
	for steps := int64(1); steps < 1e8; steps += steps/4 + 1 {
		o.Budget = requestset.NewBudget(steps)
		report := expect.Run(files, o)
		for _, result := range report.Tests[1:] {
			if result.Passed {
				t.Fatalf("with %d steps, %s passes", steps, result.Name)
			}
		}
		if first := report.Tests[0]; first.Passed {
			proved++
		} else if strings.HasPrefix(first.Message, "Undecided") {
			undecided++
		}
	}
	if undecided == 0 || proved == 0 {
		t.Errorf("the true test was undecided %d times and proved %d times", undecided, proved)
	}
}

func TestBudgets(t *testing.T) {
	config, start := model.DefaultConfig(model.Newest), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	const operator = "user: 'system:serviceaccount:shop:a', "
	for _, c := range []struct {
		test string
		span time.Duration
		want string
	}{
		// Each account lists 6 times in ten minutes, with 5 seats for 2 s.
		{operator + "expect: {maxListsPerHour: 12, maxSeatSecondsPerHour: 120, maxWatchesPerHour: 0}", 30 * time.Minute, ""},
		{operator + "expect: {maxListsPerHour: 11}", 30 * time.Minute, "used 12 lists an hour"},
		{operator + "expect: {maxSeatSecondsPerHour: 119}", 30 * time.Minute, "used 120 seat-seconds"},
		{operator + "expect: {maxListsPerHour: 5}", 24 * time.Hour, "6 lists in its busiest hour"},
		{"group: 'system:serviceaccounts:shop', expect: {maxListsPerHour: 11}", time.Hour, "used 12 lists"},
		{"user: nobody, expect: {maxListsPerHour: 5}", time.Hour, "no request of nobody"},
		{"user: vague, expect: {maxSeatSecondsPerHour: 1000}", time.Hour, "lower bound"},
		{"user: vague, expect: {maxListsPerHour: 6}", time.Hour, ""},
		{"user: untimed, expect: {maxSeatSecondsPerHour: 1000}", time.Hour, "does not say how long"},
		{operator + "expect: {maxListsPerHour: 1000}", 0, "over what period"},
	} {
		files, o := parse(t, oneTest(c.test)), options(config)
		o.Usage = expect.NewUsage(files, config)
		for _, name := range []string{"system:serviceaccount:shop:a", "system:serviceaccount:shop:b", "vague", "untimed"} {
			for i := range 6 {
				schema := config.Schema("service-accounts")
				o.Usage.Add(&replay.Request{
					User: name, Kind: model.RequestKind{Verb: "list", Resource: "pods"}, Schema: schema, Before: schema,
					Arrived: start.Add(time.Duration(55+2*i) * time.Minute), Seats: 5, SeatsKnown: name != "vague",
					Latency: model.Maybe[time.Duration]{Value: 2 * time.Second, Known: name != "untimed"},
				})
			}
		}
		o.Usage.Summary = &replay.Summary{Period: &replay.Period{First: start, Last: start.Add(c.span)}}
		wantVerdict(t, c.test, expect.Run(files, o), c.want)
	}
}

// BenchmarkThousandTests reads and runs 1,000 tests of sets on 500 FlowSchemas. One in ten is of every ServiceAccount.
func BenchmarkThousandTests(b *testing.B) {
	const limit = 2 * time.Second
	var text strings.Builder
	text.WriteString("tests:\n")
	for i := range 1000 {
		client := fmt.Sprintf([]string{"user: 'system:serviceaccount:tenant-%d:app'", "group: 'system:serviceaccounts:tenant-%d'"}[i%2], i/2)
		if i%10 == 0 {
			client = "group: 'system:serviceaccounts'"
		}
		fmt.Fprintf(&text, "- {name: t%d, %s, request: '%s', expect: {%s}}\n", i, client,
			[]string{"* *", "list *", fmt.Sprint("* pods,secrets -n tenant-", i/2)}[i%3],
			[]string{"notPriorityLevel: exempt", "priorityLevel: workload-high", "sharesNoLevelWith: {group: 'system:nodes'}"}[i/3%3])
	}
	for _, tenancy := range modeltest.Tenancies {
		b.Run(string(tenancy), func(b *testing.B) {
			o := options(modeltest.Config(model.Newest, nil, modeltest.Tenants(500, tenancy)...))
			for b.Loop() {
				for _, result := range run(b, text.String(), o).Tests {
					if !result.Passed && result.Example == nil {
						b.Fatalf("%s: %s", result.Name, result.Message)
					}
				}
			}
			if each := b.Elapsed() / time.Duration(b.N); each >= limit {
				b.Errorf("it took %s, and the limit is %s", each, limit)
			}
		})
	}
}
