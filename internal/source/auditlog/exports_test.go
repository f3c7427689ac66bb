package auditlog

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

const operator = "system:serviceaccount:shop:operator"

func at(seconds float64) time.Time {
	return time.Date(2026, 12, 25, 2, 0, 0, 0, time.UTC).Add(time.Duration(seconds*1000) * time.Millisecond)
}

func TestSavedExports(t *testing.T) {
	type request struct {
		user, verb, uri  string
		code, groups     int
		authorized       bool
		received, logged time.Time
	}
	paths, _ := filepath.Glob("testdata/*")
	if len(paths) == 0 {
		t.Fatal("no samples")
	}
	for _, path := range paths {
		want := []request{
			{operator, "list", "/api/v1/pods", 200, 3, true, at(1), at(1.1)},
			{operator, "list", "/api/v1/pods", 429, 3, false, at(2), at(2.1)},
		}
		if filepath.Base(path) == "gke.json" {
			want = []request{
				{operator, "list", "/api/v1/pods", 200, 0, true, at(1.1), time.Time{}},
				{operator, "list", "/api/v1/pods", 429, 0, false, at(2.1), time.Time{}},
				{operator, "get", "/api/v1", 200, 0, true, at(3.1), time.Time{}},
			}
		}
		text, _ := os.ReadFile(path)
		events, summary := readText(t, string(text))
		var got []request
		for _, e := range events {
			got = append(got, request{e.Identity.User, e.Verb, e.URI, e.Code, len(e.Identity.Groups), e.ReachedAuthorizer, e.Received, e.Logged})
		}
		if !slices.Equal(got, want) || summary.SkippedLines+summary.OtherEntries != 0 || !Recognize(text) {
			t.Errorf("%s: got %+v, leaving out %+v", path, got, summary)
		}
	}
}

const (
	podUser = `{"username":"` + operator + `","groups":["a","b"],"extra":{"authentication.kubernetes.io/node-name":["n1"],"authentication.kubernetes.io/pod-name":["p1"]}}`
	slow    = `{"apiserver.latency.k8s.io/etcd":"2s","apiserver.latency.k8s.io/mutating-webhook":"1s","apiserver.latency.k8s.io/validating-webhook":"500ms",` +
		`"authorization.k8s.io/reason":"RBAC: \"x\""}`
	otherLog = `I1225 02:00:01.000000 1 leaderelection.go:1] "renewed" lease={"name":"a"} {`
)

func fullEvent(n int) string {
	return fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata","auditID":"id%d","stage":"ResponseComplete","requestURI":"/api/v1/pods?a=1\u0026b=2",`+
		`"verb":"list","user":%s,"sourceIPs":["192.0.2.1","10.0.0.1"],"userAgent":"op/1 ({[linux)","responseStatus":{"code":200},`+
		`"requestReceivedTimestamp":"2026-12-25T02:00:01.000000Z","stageTimestamp":"2026-12-25T02:00:05.500000Z","annotations":%s}`, n, podUser, slow)
}

func TestFieldsOfCost(t *testing.T) {
	events, _ := readText(t, fullEvent(0))
	want := observed.AuditEvent{
		Key: events[0].Key, AuditID: "id0", Stage: observed.StageComplete, Received: at(1), Logged: at(5.5),
		Identity: model.Identity{User: operator, Groups: []string{"a", "b"}}, Verb: "list", URI: "/api/v1/pods?a=1&b=2", Code: 200, ReachedAuthorizer: true,
		UserAgent: "op/1 ({[linux)", Pod: "p1", Node: "n1", Address: "192.0.2.1",
		Webhooks: model.Some(1500 * time.Millisecond), Etcd: model.Some(2 * time.Second),
	}
	if !reflect.DeepEqual(events[0], want) {
		t.Errorf("got %+v\nwant %+v", events[0], want)
	}
}

func quoted(text string) string {
	out, _ := json.Marshal(text)
	return string(out)
}

func csvRow(cells ...string) string {
	var out bytes.Buffer
	_ = csv.NewWriter(&out).WriteAll([][]string{cells})
	return out.String()
}

// An export is its entries, in which RAW, QUOTED and CELL stand for a line of the log.
type export struct{ before, entry, between, after string }

func (e export) of(lines ...string) string {
	var entries []string
	for _, line := range lines {
		entries = append(entries, strings.NewReplacer("RAW", line, "QUOTED", quoted(line), "CELL", strings.TrimSpace(csvRow(line))).Replace(e.entry))
	}
	return e.before + strings.Join(entries, e.between) + e.after
}

// These may hold the lines of other logs too.
var mixedExports = map[string]export{
	"filter-log-events":      {`{"events":[`, `{"logStreamName":"s","timestamp":1,"message":QUOTED,"eventId":"1"}`, ",", `],"searchedLogStreams":[{"a":true}],"nextToken":null}`},
	"filter-log-events text": {"", "EVENTS\t1\t2\ts\tRAW\t3", "\n", "\n"},
	"get-query-results":      {`{"queryLanguage":"CWLI","results":[`, `[{"field":"@timestamp","value":"2026-12-25 02:00:01.000"},{"field":"@message","value":QUOTED},{"field":"@ptr","value":"x"}]`, ",", `],"statistics":{"recordsMatched":2.0},"status":"Complete"}`},
	"Insights JSON":          {"[", `{"@timestamp":"t","@message":QUOTED}`, ",", "]"},
	"Insights CSV":           {"@timestamp,@message\r\n", "2026-12-25 02:00:01.000,CELL", "\r\n", ""},
	"Insights with tabs":     {"@timestamp\t@message\n", "t\tRAW", "\n", "\n"},
	"event hub":              {`{ "records": [`, `{"category":"kube-audit","properties":{"log":QUOTED,"pod":"p"}}`, "\n,", "]}"},
	"storage account":        {"", `{"properties":{"stream":"stdout","log":QUOTED}}`, "\n", ""},
	"AzureDiagnostics":       {"[", `{"Category":"kube-audit","Level":"","TableName":"PrimaryResult","log_s":QUOTED}`, ",", "]"},
	"AzureDiagnostics CSV":   {"\"TimeGenerated [UTC]\",log_s\n", `"12/25/2026, 2:00:01.000 AM",CELL`, "\n", "\n"},
	"logcli jsonl":           {"", `{"labels":{"job":"audit"},"line":QUOTED,"timestamp":"2026-12-25T03:00:00+01:00"}`, "\n", "\n"},
	"Elasticsearch message":  {`{"took":1,"_shards":{"total":1},"hits":{"total":{"value":2},"max_score":null,"hits":[`, `{"_id":"1","_source":{"message":QUOTED},"sort":[1]}`, ",", `]},"aggregations":{"a":{"buckets":[]}}}`},
	"Fluent Bit stream":      {"", `{"date":1.5,"log":QUOTED,"kubernetes":{"labels":{"a":"b"},"annotations":{}}}`, "", ""},
}

var pureExports = map[string]export{
	"messages as JSON":      {"[", "QUOTED", ",", "]"},
	"messages as text":      {"", "RAW", "\t", "\n"},
	"logcli":                {"", `2026-12-25T02:00:01Z {job="audit", pod="a"}   RAW`, "\n", "\n"},
	"logcli, common labels": {"", `2026-12-25T02:00:01Z {} RAW`, "\n", "\n"},
	"Elasticsearch fields":  {`{"hits":{"hits":[`, `{"_source":RAW}`, ",", `]}}`},
	"Elastic integration":   {"", `{"_source":{"kubernetes":{"audit":RAW},"message":QUOTED}}`, "\n", ""},
	"Fluent Bit file":       {"", `kube.audit: [1.5, {"log":QUOTED}]`, "\n", "\n"},
	"pages":                 {"", `{"events":[{"message":QUOTED}],"nextToken":"t"}`, "\n", "\n"},
}

func TestExportsGiveTheLogsOwnEvents(t *testing.T) {
	log := []string{fullEvent(0), fullEvent(1)}
	want, _ := readText(t, strings.Join(log, "\n"))
	check := func(name, text string, others int) {
		forms := []string{text}
		if json.Valid([]byte(text)) {
			forms = append(forms, indented(text), strings.ReplaceAll(indented(text), "\n", "\r\n"))
		}
		for _, text := range forms {
			got, summary, err := readFiles(t.Context(), piped(iotest.OneByteReader(strings.NewReader(text))))
			if err != nil || !reflect.DeepEqual(got, want) || summary.SkippedLines != 0 || summary.OtherEntries != others || !Recognize([]byte(text)) {
				t.Errorf("%s: got %+v, %+v, %v from\n%s", name, got, summary, err, text)
			}
		}
	}
	for name, e := range mixedExports {
		check(name, e.of(otherLog, log[0], log[1]), 1)
	}
	for name, e := range pureExports {
		check(name, e.of(log...), 0)
	}
	check("floats", strings.ReplaceAll(strings.Join(log, "\n"), `"code":200`, `"code":200.0`), 0)
	check("keys without dots", strings.NewReplacer(".k8s.io/", "_k8s_io/", ".kubernetes.io", "_kubernetes_io").Replace(strings.Join(log, "\n")), 0)

	var rows []string
	table := csvRow("Annotations", "AuditId", "RequestReceivedTime", "RequestUri", "ResponseStatus", "SourceIps", "Stage", "StageReceivedTime", "User", "UserAgent", "Verb")
	for _, id := range []string{"id0", "id1"} {
		rows = append(rows, fmt.Sprintf(`{"Annotations":%s,"AuditId":%q,"RequestObject":"None","RequestReceivedTime":"2026-12-25T02:00:01Z","RequestUri":"/api/v1/pods?a=1&b=2",`+
			`"ResponseStatus":"{\"code\":200}","SourceIps":"[\"192.0.2.1\"]","Stage":"ResponseComplete","StageReceivedTime":"2026-12-25T02:00:05.5Z",`+
			`"TableName":"PrimaryResult","ImpersonatedUser":"None","User":%s,"UserAgent":"op/1 ({[linux)","Verb":"list"}`, quoted(slow), id, quoted(podUser)))
		table += csvRow(slow, id, "2026-12-25T02:00:01Z", "/api/v1/pods?a=1&b=2", `{"code":200}`, `["192.0.2.1"]`, "ResponseComplete", "2026-12-25T02:00:05.5Z", podUser, "op/1 ({[linux)", "list")
	}
	check("az", "["+strings.Join(rows, ",")+"]", 0)
	check("AKSAudit CSV", table, 0)
}

func TestLongDocumentsAreStreamed(t *testing.T) {
	log := slices.Repeat([]string{fullEvent(0)}, 1500)
	for name, e := range mixedExports {
		s, records := newSplitter(strings.NewReader(e.of(log...))), 0
		for more := true; more; {
			var c chunk
			more = s.fill(&c)
			if records += len(c.records); len(c.text) > chunkBytes+4096 {
				t.Errorf("%s: a chunk has %d bytes", name, len(c.text))
			}
		}
		if records != len(log) {
			t.Errorf("%s: %d records", name, records)
		}
	}
}

func TestCutExportKeepsWhatCameBefore(t *testing.T) {
	for _, name := range []string{"filter-log-events", "get-query-results", "Insights JSON", "Elasticsearch message"} {
		whole := mixedExports[name].of(fullEvent(0), fullEvent(1))
		for _, text := range []string{whole, strings.TrimSpace(indented(whole))} {
			for cut := strings.LastIndex(text, "auditID") - 21; cut < len(text); cut += 17 {
				if events, summary := readText(t, text[:cut]); len(events) == 0 || summary.SkippedLines != 1 {
					t.Fatalf("got %d events, skipping %+v, from %s", len(events), summary.Skipped, text[:cut])
				}
				if events, _ := readText(t, text[:cut]+"\n"+fullEvent(2)); events[len(events)-1].AuditID != "id2" {
					t.Fatalf("the line after %s is lost", text[:cut])
				}
			}
		}
	}
}

func TestAnExportThatHasMoreSaysSo(t *testing.T) {
	for text, want := range map[string]bool{
		`{"events":[RAW],"nextToken":"t"}`:                                                               true,
		`{"events":[RAW],"nextToken":null}`:                                                              false,
		`{"events":[RAW],"NextToken":"t"}{"events":[RAW]}`:                                               false,
		`{"results":[RAW],"statistics":{"recordsMatched":2.0},"status":"Complete"}`:                      true,
		`{"results":[RAW],"statistics":{"recordsMatched":1.0},"status":"Running"}`:                       true,
		`{"results":[RAW],"statistics":{"recordsMatched":1.0,"recordsScanned":9.0},"status":"Complete"}`: false,
		`{"hits":{"total":{"value":3,"relation":"eq"},"hits":[RAW,RAW]}}`:                                true,
		`{"hits":{"total":{"value":2,"relation":"eq"},"hits":[RAW,RAW]}}`:                                false,
	} {
		if _, summary := readText(t, export{entry: text}.of(fullEvent(0))); (len(summary.Partial) > 0) != want {
			t.Errorf("%s: partial should be %t", text, want)
		}
	}
}

func TestDamagedExportsNeverPanic(t *testing.T) {
	const marks = "{}[]\",:\\u0-n \n\x00\xff"
	random := rand.New(rand.NewPCG(3, 4))
	paths, _ := filepath.Glob("testdata/*")
	for _, path := range paths {
		whole, _ := os.ReadFile(path)
		for range 300 {
			text := bytes.Clone(whole[:1+random.IntN(len(whole))])
			for range 8 {
				text[random.IntN(len(text))] = marks[random.IntN(len(marks))]
			}
			Recognize(text)
		}
	}
}

func TestStringsAsEncodingJSONReadsThem(t *testing.T) {
	parts := []string{"a", "long enough", "ë", `\"`, `\\`, `\/`, `\n`, `\t`, `\u0026`, `\ud83d`, `\ude00`, "#", "]"}
	random := rand.New(rand.NewPCG(5, 6))
	for range 20_000 {
		text := `"`
		for range random.IntN(8) {
			text += parts[random.IntN(len(parts))]
		}
		text += `"`
		var want string
		if err := json.Unmarshal([]byte(text), &want); err != nil {
			t.Fatal(err)
		}
		c := cursor{text: text + `,"more text"`, unescaped: new([]byte)}
		if got := c.string(); got != want || c.at != len(text) {
			t.Fatalf("%s gave %q", text, got)
		}
	}
}

func TestGKE(t *testing.T) {
	entry := func(service, method, resource, operation string, second int) string {
		return fmt.Sprintf(`{"operation":{"id":"w",%s},"protoPayload":{"serviceName":%q,"methodName":%q,"resourceName":%q,"authenticationInfo":{"principalEmail":"ann"},`+
			`"requestMetadata":{"callerIp":"192.0.2.1","callerSuppliedUserAgent":"op/1"},"request":{"status":{"code":8}}},"timestamp":"2026-12-25T02:00:0%dZ"}`+"\n",
			operation, service, method, resource, second)
	}
	events, summary := readText(t, entry("k8s.io", "com.example.v1.widgets.watch", "example.com/v1/widgets", `"first":true`, 1)+
		entry("k8s.io", "com.example.v1.widgets.watch", "example.com/v1/widgets", `"last":true`, 9)+
		entry("container.googleapis.com", "google.container.v1.ClusterManager.GetCluster", "projects/p", `"last":true`, 9))
	want := observed.AuditEvent{
		Key: events[1].Key, AuditID: "w", Stage: observed.StageStarted, Received: at(1), Identity: model.Identity{User: "ann"},
		Verb: "watch", URI: "/apis/example.com/v1/widgets", NoQuery: true, Code: 200, UserAgent: "op/1", Address: "192.0.2.1",
	}
	if len(events) != 2 || !reflect.DeepEqual(events[0], want) || events[1].Stage != observed.StageComplete || summary.OtherEntries != 1 {
		t.Errorf("got %+v, leaving out %+v", events, summary)
	}
	events, _ = readText(t, strings.Replace(entry("k8s.io", "io.k8s.get", "version", `"last":true`, 1), `"ann"`, `"ann","authoritySelector":"bob"`, 1))
	if e := events[0]; e.Identity.User != "bob" || !e.Impersonated || e.URI != "/version" {
		t.Errorf("got %+v", e)
	}
}

func TestRefusalsGiveTheTrueReason(t *testing.T) {
	for _, c := range []struct {
		text, reason string
		recognized   bool
	}{
		{"---\ninsertId: a\nprotoPayload:\n  serviceName: k8s.io\n", "in YAML", true},
		{`{"tables":[{"columns":[{"name":"AuditId"}],"rows":[["a"]]}]}`, "Log Analytics API", true},
		{mixedExports["filter-log-events"].of(otherLog), "from other logs", true},
		{mixedExports["Insights CSV"].of(otherLog), "from other logs", true},
		{mixedExports["AzureDiagnostics"].of(otherLog), "from other logs", true},
		{`{"results":[[{"field":"verb","value":"list"}]]}`, "lack the field with the event", true},
		{indented(`{"events":[],"searchedLogStreams":[]}`), "no entries", true},
		{`[{"RequestUri":"/api","Verb":"get"}]`, "lacks one of auditID, stage", true},
		{"AuditId,Stage,RequestUri,RequestReceivedTime [UTC]\na,Panic,/api,\"1/2/2026, 2:00:01 AM\"\n", "not in RFC 3339", true},
		{fullEvent(0)[:200], "cut off", true},
		{`{"items":[{"kind":"Event","involvedObject":{},"message":"Pulled"}]}`, "from other logs", false},
		{otherLog, "not an audit event", false},
		{`{"ts":1,"msg":"HTTP","URI":"/api","auditID":"a`, "cut off", false},
		{"kind: FlowSchema\n", "not an audit event", false},
	} {
		if _, _, err := readFiles(t.Context(), piped(strings.NewReader(c.text))); err == nil || !strings.Contains(err.Error(), c.reason) {
			t.Errorf("%s gave %v", c.text, err)
		}
		if Recognize([]byte(c.text)) != c.recognized {
			t.Errorf("%s: recognized should be %t", c.text, c.recognized)
		}
	}
}
