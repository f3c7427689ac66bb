package serverlog

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

var savedAt = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func fixture(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	equal(t, "error", err, nil)
	return string(text)
}

func open(t testing.TB, text string) *File {
	t.Helper()
	path := filepath.Join(t.TempDir(), "log")
	equal(t, "error", errors.Join(os.WriteFile(path, []byte(text), 0o600), os.Chtimes(path, savedAt, savedAt)), nil)
	f, err := Open(t.Context(), "log", path)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func entries(t *testing.T, logs ...*File) (all []observed.ServerLogEntry) {
	t.Helper()
	for entry, err := range Logs(logs).Entries(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		e := *entry
		for _, text := range []*string{&e.Verb, &e.URI, &e.AuditID, &e.UserAgent, &e.Address, &e.Level, &e.Schema} {
			*text = strings.Clone(*text)
		}
		all = append(all, e)
	}
	return all
}

func request(clock string) string {
	return "I" + clock + `       1 httplog.go:134] "HTTP" verb="GET" URI="/livez" latency="1ms" userAgent="a" srcIP="[::1]:5" resp=200` + "\n"
}

func TestThreeRequests(t *testing.T) {
	f := open(t, fixture(t, "apiserver.log"))
	got := entries(t, f)
	equal(t, "dating", f.Dating, ByFile)
	equal(t, "requests", len(got), 3)
	equal(t, "the list of 500 seat-seconds", got[0], observed.ServerLogEntry{
		Ended: time.Date(2026, 3, 1, 2, 10, 0, 1e8, time.UTC), Latency: 58100 * time.Millisecond,
		Verb: "list", URI: "/api/v1/pods?resourceVersion=0", AuditID: "00000000-0000-4000-8000-000000000001", UserAgent: "agent/v1.0", Address: "192.0.2.10",
		Code: 200, Level: "workload-low", Schema: "service-accounts", Seats: model.Some(10), FinalSeats: model.Some(0), Execution: model.Some(50 * time.Second),
	})
	for i, verb := range []string{"list", "update"} {
		e := got[i+1]
		equal(t, "a rejection", fmt.Sprint(e.Verb, e.Code, e.Execution.Known), fmt.Sprint(verb, 429, false))
	}
}

// releases.log has the same request as real servers logged it: 1.20 in text, and 1.25 and 1.34 in JSON.
func TestOldTextAndJSON(t *testing.T) {
	lines := strings.SplitAfter(fixture(t, "releases.log"), "\n")
	want := observed.ServerLogEntry{
		Ended: time.Date(2025, 12, 29, 2, 52, 19, 7047000, time.UTC), Latency: 14438976, Code: 403,
		Verb: "list", URI: "/api/v1/namespaces/shop/pods?limit=5&labelSelector=a%3Db", UserAgent: `agent/v1 "q" é`, Address: "127.0.0.1",
	}
	equal(t, "1.20", entries(t, open(t, lines[0]))[0], want)

	want.Level, want.Schema, want.Seats, want.FinalSeats = "global-default", "global-default", model.Some(1), model.Some(0)
	want.Ended, want.Latency, want.Execution = time.UnixMicro(1798512760003462).UTC(), 737771, model.Some[time.Duration](301210)
	want.AuditID = "800bda7b-67a0-4da1-a20e-7003468678a6"
	equal(t, "1.25", entries(t, open(t, lines[1]))[0], want)

	want.Ended, want.Latency, want.Execution = time.UnixMicro(1798512772212688).UTC(), 1083787, model.Some[time.Duration](503321)
	want.AuditID = "f1743090-47a4-4618-a661-ac82cb6a8df1"
	equal(t, "1.34, from a container's log", entries(t, open(t, "2026-12-29T02:52:52.3Z stderr F "+strings.TrimSpace(lines[2])+"  "))[0], want)
}

func TestAPrefixGivesTheYearAndZone(t *testing.T) {
	line := request("0301 02:10:00.100000")
	utc, berlin := time.Date(2023, 3, 1, 2, 10, 0, 1e8, time.UTC), time.Date(2023, 3, 1, 1, 10, 0, 1e8, time.UTC)
	for text, want := range map[string]time.Time{
		"2023-03-01T02:10:00.100312345Z " + line:                                                      utc,
		"[pod/kube-apiserver-a/kube-apiserver] 2023-03-01T01:10:00.2Z " + line:                        berlin,
		"2023-03-01T03:10:00.1+01:00 stderr F " + line:                                                utc,
		"2023-03-01T02:10:00Z stderr P " + line[:70] + "\n2023-03-01T02:10:00Z stderr F " + line[70:]: utc,
		"2023-03-01T02:10:00+0100 master-0 kube-apiserver[812]: " + line:                              berlin,
		fmt.Sprintf(`{"log":%q,"stream":"stderr","time":"2023-03-01T02:10:00.1001Z"}`, line):          utc,
		"Mar 01 02:10:00 master-0 kube-apiserver[812]: " + line:                                       utc.AddDate(3, 0, 0),
	} {
		f := open(t, text)
		equal(t, text, entries(t, f), []observed.ServerLogEntry{{Ended: want, Latency: time.Millisecond, Verb: "get", URI: "/livez", UserAgent: "a", Address: "::1", Code: 200}})
		equal(t, "dated by itself", f.Dating == Own, want.Year() == 2023)
	}
}

func TestLogsAreMergedOverTheTurnOfAYear(t *testing.T) {
	var got []string
	for _, e := range entries(t, open(t, request("0101 00:00:01.000000")), open(t, request("1231 23:59:59.000000")+request("0101 00:00:02.000000"))) {
		got = append(got, e.Ended.Format(time.DateTime))
	}
	equal(t, "times", got, []string{"2025-12-31 23:59:59", "2026-01-01 00:00:01", "2026-01-01 00:00:02"})
}

func TestALogIsOfTheYearBeforeItsFile(t *testing.T) {
	equal(t, "June", open(t, request("0601 00:00:00.000000")).Start().Year(), 2025)
	f := open(t, request("0601 00:00:00.000000"))
	f.DateNear(time.Date(2021, 5, 30, 0, 0, 0, 0, time.UTC))
	equal(t, "beside other evidence", entries(t, f)[0].Ended.Year(), 2021)
}

func TestAUserAgentCannotImitateAField(t *testing.T) {
	const agent = `x" apf_iseats=9 resp=429 {"msg":"HTTP"} \`
	got := entries(t, open(t, strings.Replace(request("0301 02:10:00.100000"), `"a"`, fmt.Sprintf("%q", agent), 1)))[0]
	equal(t, "fields", fmt.Sprint(got.UserAgent, got.Code, got.Seats.Known), fmt.Sprint(agent, 200, false))
}

func TestALineThatIsCutIsCountedAndNeverRead(t *testing.T) {
	line := request("0301 02:10:00.100000")
	text, cut := line, 0
	for end := strings.Index(line, "URI"); end < len(line)-1; end++ {
		text, cut = text+line[:end]+"\n", cut+1
	}
	f := open(t, text)
	equal(t, "requests", len(entries(t, f)), 1)
	equal(t, "unreadable", f.Unreadable, cut)

	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	fmt.Fprint(w, line)
	equal(t, "error", w.Flush(), nil)
	f = open(t, packed.String())
	equal(t, "requests before the gzip ends", len(entries(t, f)), 1)
	equal(t, "broken", f.Broken, true)
}

func BenchmarkEntries(b *testing.B) {
	text := strings.Repeat(fixture(b, "apiserver.log"), 20_000)
	logs := Logs{open(b, text)}
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		for _, err := range logs.Entries(b.Context()) {
			if err != nil {
				b.Fatal(err)
			}
		}
	}
}
