package saved

import (
	"errors"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
	"github.com/kubectlapf/kubectl-apf/internal/source/apfmetrics"
	"github.com/kubectlapf/kubectl-apf/internal/source/apiserver/apiservertest"
)

var savedAt = time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func fixture(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	equal(t, "error", err, nil)
	return string(text)
}

func moments(t *testing.T, files ...string) []*Moment {
	t.Helper()
	var all []Part
	for _, text := range files {
		equal(t, "recognised", Recognize([]byte(text)), true)
		parts, err := Read("file", savedAt, strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, parts...)
	}
	return Gather(all, model.DefaultConfig(model.Newest))
}

func moment(t *testing.T, files ...string) (*Moment, observed.Sample) {
	t.Helper()
	all := moments(t, files...)
	if len(all) != 1 || len(all[0].Samples) != 1 {
		t.Fatalf("got %+v, want one moment of one server", all)
	}
	return all[0], all[0].Samples[0]
}

func level(s observed.Sample, name string) observed.LevelState {
	return s.Dump.Levels[slices.IndexFunc(s.Dump.Levels, func(l observed.LevelState) bool { return l.Name == name })]
}

func TestTrimmedDumpsKeepTheCountAndNameTheUser(t *testing.T) {
	m, sample := moment(t, fixture(t, "dump_priority_levels.txt"), fixture(t, "dump_requests.txt"))
	equal(t, "level", level(sample, "workload-low"), observed.LevelState{
		Name: "workload-low", Queued: model.Some(411), Executing: model.Some(9), Dispatched: model.Some(821), Rejected: model.Some(24),
	})
	equal(t, "time", sample.Time, time.Date(2026, 12, 26, 9, 8, 55, 45909171, time.UTC))
	requests := sample.Dump.Requests
	equal(t, "trimmed, partial and waiting only", []bool{m.Trimmed, requests.Partial, requests.WaitingOnly}, []bool{true, true, true})
	equal(t, "rows", len(requests.Rows), 12)
	const agent = "system:serviceaccount:monitoring:agent"
	equal(t, "the first", requests.Rows[0], observed.InflightRequest{
		Level: "workload-low", Schema: "service-accounts", Queue: 73, Distinguisher: agent, User: agent, Seats: 4, Age: 1029 * time.Millisecond,
	})
}

func TestPastedDumpsReadTheSame(t *testing.T) {
	levels, requests := fixture(t, "dump_priority_levels.txt"), fixture(t, "dump_requests.txt")
	_, want := moment(t, levels, requests)
	both := levels + requests
	for name, text := range map[string]string{
		"a session":       "$ kubectl get --raw /debug/a,b\n" + levels + "me@host:~$ kubectl get --raw x,y\n" + requests + "me@host:~$ ",
		"a ticket":        "Hello, we see 429s.\n```\n" + levels + "```\nand, later,\n```text\n" + requests + "...\n```\nThanks, Ann\n",
		"prose":           levels + "\nAs you see, it is full.\n\n" + requests + "\nThanks, Ann\n",
		"a quoted mail":   "> " + strings.ReplaceAll(both, "\n", "\r\n> "),
		"grep's colours":  strings.ReplaceAll(both, "workload-low", "\x1b[01;31m\x1b[Kworkload-low\x1b[m\x1b[K"),
		"no padding":      regexp.MustCompile(" +").ReplaceAllString(both, " "),
		"from a web page": strings.ReplaceAll(both, " ", "\u00a0"),
		"no last newline": "\ufeff" + strings.TrimSpace(both),
	} {
		_, got := moment(t, text)
		equal(t, name, got, want)
	}
}

// Each capture has 9 requests executing and 26 waiting, outside exempt.
func TestEachDumpOfEachReleaseCountsTheSame(t *testing.T) {
	for release := range apiservertest.Releases {
		files := apiservertest.Load(release + "-queued")
		for _, name := range []string{"dump_priority_levels.txt", "dump_queues.txt", "dump_requests.txt", "dump_requests_details.txt"} {
			m, sample := moment(t, files[name])
			queued := 0
			for _, l := range sample.Dump.Levels {
				queued += l.Queued.Value
			}
			equal(t, release+" "+name+": waiting and unreadable", []int{queued, m.Unreadable}, []int{26, 0})
		}
	}
}

func TestAScrapeReadsAsItDoesFromTheServer(t *testing.T) {
	for _, release := range []string{"1.20.3", "1.34.3"} {
		text := apiservertest.Load(release + "-queued")["metrics.txt"]
		want, err := apfmetrics.Decode(strings.NewReader(text), expfmt.NewFormat(expfmt.TypeTextPlain), apfmetrics.Storage)
		equal(t, "error", err, nil)
		_, sample := moment(t, regexp.MustCompile(`(?m)^# .*\n`).ReplaceAllString(text, ""))
		equal(t, release, sample.Metrics, want)
	}
}

func TestAPartialScrapeLeavesTheRestUnknown(t *testing.T) {
	m, sample := moment(t, fixture(t, "metrics.txt")+`apiserver_flowcontrol_current_executing_requests{flow_schema="serv`)
	equal(t, "series", sample.Metrics.Schemas, []observed.SchemaMetrics{{
		Level: "workload-low", Schema: "service-accounts", Queued: 290, Rejected: map[model.Reason]float64{model.QueueFull: 812, "time-out": 77},
	}})
	equal(t, "limits", sample.Metrics.Limits, map[string]model.Limits{"workload-low": {Nominal: model.Some(245)}})
	equal(t, "missing", sample.Metrics.Missing, []observed.Family{"seats", "dispatched", "executing", "limit", "wait"})
	equal(t, "time", sample.Time, savedAt)
	equal(t, "lines that were cut", m.Unreadable, 1)
}

func TestTwoScrapesAreNeverOfOneServer(t *testing.T) {
	two := moments(t, fixture(t, "metrics.txt"), fixture(t, "metrics.txt"))
	equal(t, "servers", []string{two[0].Samples[0].Server, two[1].Samples[0].Server}, []string{"file", "file (2)"})
}

func TestOnlyAUsersDistinguisherNamesAUser(t *testing.T) {
	for _, c := range []struct{ schema, distinguisher, user string }{
		{"global-default", "alice", "alice"},
		{"global-default", "CN=a, O=b", "CN=a, O=b"},
		{"kube-controller-manager", "shop", ""},
		{"custom", "shop", ""},
		{"custom", "", ""},
		{"custom", "system:node:a", "system:node:a"},
	} {
		m, sample := moment(t, "PriorityLevelName, FlowSchemaName, QueueIndex, RequestIndexInQueue, FlowDistingsher, ArriveTime,\n"+
			"l, "+c.schema+", 1, 0, "+c.distinguisher+", 2026-01-01T00:00:00Z,\n")
		equal(t, "waiting", level(sample, "l").Queued, model.Some(1))
		if c.user == "" {
			equal(t, c.distinguisher+": rows", sample.Dump.Requests, nil)
			equal(t, c.distinguisher+": unnamed", m.Unnamed, 1)
		} else {
			equal(t, "user", sample.Dump.Requests.Rows[0].User, c.user)
		}
	}
}

func TestRefusals(t *testing.T) {
	_, err := Read("file", savedAt, strings.NewReader("# TYPE up gauge\nup 1\nprocess_start_time_seconds 1\n"))
	equal(t, "another program's metrics", errors.Is(err, ErrNoAPF), true)
	requests := fixture(t, "dump_requests.txt")
	for text, want := range map[string]string{
		strings.ReplaceAll(requests, "\n", "\r"):                                               "carriage return",
		strings.ReplaceAll(requests, "2026-", ""):                                              "no whole row",
		"PriorityLevelName, IsIdle\na, true\n":                                                 "it has no IsQuiescing column",
		apfmetrics.Queued + `{instance="a"} 1` + "\n" + apfmetrics.Queued + `{instance="b"} 1`: "several instances",
	} {
		if _, err := Read("file", savedAt, strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
