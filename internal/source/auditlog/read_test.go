package auditlog

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

func line(n int) string {
	return fmt.Sprintf(`{"kind":"Event","auditID":"id","stage":"ResponseComplete","requestURI":"/%d","verb":"get",`+
		`"user":{"username":"zoë","groups":["a"]},"requestObject":{"stage":"x","items":[{"a":"}\"{"}]},"requestReceivedTimestamp":"2026-01-02T03:04:05.000006Z"}`, n)
}

func lines(n int) (all []string) {
	for i := range n {
		all = append(all, line(i))
	}
	return all
}

func copied(events []observed.AuditEvent) (copies []observed.AuditEvent) {
	for _, e := range events {
		e.Identity.Groups = slices.Clone(e.Identity.Groups)
		texts := []*string{(*string)(&e.Stage), &e.Identity.User, &e.Verb, &e.URI, &e.Reason, &e.AuditID, &e.UserAgent, &e.Pod, &e.Node, &e.Address}
		for i := range e.Identity.Groups {
			texts = append(texts, &e.Identity.Groups[i])
		}
		for _, text := range texts {
			*text = strings.Clone(*text)
		}
		copies = append(copies, e)
	}
	return copies
}

func piped(stdin io.Reader) File { return File{Path: Stdin, Size: -1, Stream: stdin} }

func readFiles(ctx context.Context, files ...File) (events []observed.AuditEvent, summary *Summary, err error) {
	summary, err = Read(ctx, Of(files), copied, func(run []observed.AuditEvent) { events = append(events, run...) })
	return events, summary, err
}

func readText(t *testing.T, text string) ([]observed.AuditEvent, *Summary) {
	t.Helper()
	events, summary, err := readFiles(t.Context(), piped(strings.NewReader(text)))
	if err != nil {
		t.Fatal(err)
	}
	return events, summary
}

func zipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	fmt.Fprint(w, text)
	w.Close()
	return packed.String()
}

func indented(text string) string {
	var out bytes.Buffer
	_ = json.Indent(&out, []byte(text), "", "  ")
	return out.String() + "\n"
}

func TestFields(t *testing.T) {
	events, _ := readText(t, strings.TrimSuffix(line(0), "}")+`,"impersonatedUser":{"username":"bob","groups":["b"]},"responseStatus":{"code":429,"reason":"R"},`+
		`"annotations":{"authorization.k8s.io/decision":"allow","apiserver.latency.k8s.io/apf-queue-wait":"1.5s"}}`)
	want := observed.AuditEvent{
		Key: events[0].Key, AuditID: "id", Stage: observed.StageComplete, Received: time.Date(2026, 1, 2, 3, 4, 5, 6000, time.UTC),
		Identity: model.Identity{User: "bob", Groups: []string{"b"}}, Impersonated: true, Verb: "get", URI: "/0",
		Code: 429, Reason: "R", ReachedAuthorizer: true, QueueWait: model.Some(1500 * time.Millisecond),
	}
	if !reflect.DeepEqual(events[0], want) {
		t.Errorf("got %+v\nwant %+v", events[0], want)
	}
}

func TestKeyTellsRequestsWithOneIDApart(t *testing.T) {
	events, _ := readText(t, strings.Join([]string{
		line(0), strings.Replace(line(0), "ResponseComplete", "RequestReceived", 1), strings.Replace(line(0), "000006Z", "000007Z", 1),
	}, "\n"))
	if events[0].Key != events[1].Key || events[0].Key == events[2].Key {
		t.Errorf("only the first two are one request: %+v", events)
	}
}

func TestNothingCarriesOverBetweenEvents(t *testing.T) {
	var text string
	for _, groups := range []string{`,"groups":["a","b"]`, `,"groups":["c"]`, ""} {
		text += strings.Replace(line(0), `,"groups":["a"]`, groups, 1) + "\n"
	}
	events, _ := readText(t, text)
	for i, want := range [][]string{{"a", "b"}, {"c"}, nil} {
		if got := events[i].Identity.Groups; !slices.Equal(got, want) {
			t.Errorf("event %d has the groups %q", i, got)
		}
	}
}

func TestFormsOfOneLog(t *testing.T) {
	all := lines(3)
	plain, array := strings.Join(all, "\n")+"\n", "["+strings.Join(all, ",")+"]"
	list := `{"kind":"EventList","items":` + strings.ReplaceAll(array, `"kind":"Event",`, "") + "}"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	want, _ := readText(t, plain)
	for name, text := range map[string]string{
		"no last newline":    strings.TrimSpace(plain),
		"CRLF and blanks":    "\ufeff\r\n" + strings.Join(all, "\r\n \r\n"),
		"UTF-16":             utf16,
		"gzip":               zipped(plain),
		"gzip members":       zipped(plain[:100]) + zipped(plain[100:]),
		"node prefix":        "master-0 " + strings.Join(all, "\nmaster-1 "),
		"kubectl prefix":     "[pod/a/b] " + strings.Join(all, "\n[pod/a/b] "),
		"indented":           indented(all[0]) + indented(all[1]) + indented(all[2]),
		"indented with CRLF": strings.ReplaceAll(indented(all[0])+indented(all[1])+indented(all[2]), "\n", "\r\n"),
		"array":              array,
		"array by lines":     "[" + strings.Join(all, ",\n") + "\n]",
		"indented array":     indented(array),
		"lists":              list + "\n" + `{"kind":"EventList","items":[]}`,
		"indented list":      indented(list),
	} {
		if got, summary := readText(t, text); len(got) != 3 || !reflect.DeepEqual(got, want) || summary.SkippedLines != 0 {
			t.Errorf("%s: got %+v, skipping %+v", name, got, summary.Skipped)
		}
	}
}

func TestSkippedLinesAreNumbered(t *testing.T) {
	big := func(size int) string { return strings.Replace(line(1), `"x"`, `"`+strings.Repeat("x", size)+`"`, 1) }
	events, summary := readText(t, strings.Join([]string{
		line(0), "", line(1)[:60], "I0102 starting", `{"kind":"Pod"}`, big(5 << 20), big(MaxRecordBytes),
		"{", `  "kind": "Event",`, line(2),
	}, "\n"))
	var want []Skip
	for _, skip := range []struct {
		line int
		why  error
	}{{3, errBroken}, {4, errForeign}, {5, errForeign}, {7, errTooLong}, {8, errBroken}} {
		want = append(want, Skip{"standard input", skip.line, skip.why.Error()})
	}
	if len(events) != 3 || summary.SkippedLines != len(want) || !slices.Equal(summary.Skipped, want) {
		t.Errorf("got %d events, skipping %+v", len(events), summary.Skipped)
	}
}

func TestDamagedLines(t *testing.T) {
	var d decoder
	whole := line(0)
	for cut := 1; cut < len(whole); cut++ {
		if events, err := d.decode(nil, []byte(whole[:cut])); err == nil || len(events) > 0 {
			t.Errorf("read %s", whole[:cut])
		}
	}
	const marks = "{}[]\",:\\u0-n \x00\xff"
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		text := []byte(whole[:len(whole)-random.IntN(2)*random.IntN(len(whole))])
		for range 3 {
			text[random.IntN(len(text))] = marks[random.IntN(len(marks))]
		}
		if events, err := d.decode(nil, text); (err == nil) != (len(events) == 1) {
			t.Fatalf("%q gave %d events and %v", text, len(events), err)
		}
	}
}

func TestCutGzipKeepsWhatCameBefore(t *testing.T) {
	packed := zipped(strings.Join(lines(5000), "\n"))
	events, summary := readText(t, packed[:len(packed)/2])
	if len(events) < 1000 || summary.SkippedLines != 1 || summary.Skipped[0].Line != len(events)+1 || !strings.Contains(summary.Skipped[0].Reason, "compressed") {
		t.Errorf("got %d events, skipping %+v", len(events), summary.Skipped)
	}
}

func TestOrderOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	const n = 20_000
	for _, cores := range []int{1, 3, 64} {
		runtime.GOMAXPROCS(cores)
		events, _ := readText(t, strings.Join(lines(n), "\n"))
		for i := range n {
			if events[i].URI != fmt.Sprint("/", i) {
				t.Fatalf("on %d cores, event %d is %s", cores, i, events[i].URI)
			}
		}
	}
}

func TestOnlyAFileThatIsNamedMustHoldEvents(t *testing.T) {
	dir := t.TempDir()
	var files []File
	for name, text := range map[string]string{"audit-1.log.gz": zipped(line(0)), "audit-2.log": line(1), "audit.log": "", "notes.txt": "a\nb\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		files = append(files, File{Path: filepath.Join(dir, name), InDir: true})
	}
	events, summary, err := readFiles(t.Context(), files...)
	if err != nil || len(events) != 2 || summary.SkippedLines != 0 || len(summary.OtherFiles) != 2 {
		t.Errorf("got %d events, %+v, %v", len(events), summary, err)
	}
	if _, _, err = readFiles(t.Context(), append(files, File{Path: filepath.Join(dir, "notes.txt")})...); err == nil || !strings.Contains(err.Error(), "no audit event in") {
		t.Errorf("a foreign file that is named gave %v", err)
	}
}

func TestFailedReadIsAnError(t *testing.T) {
	failure := errors.New("bad disk")
	if _, _, err := readFiles(t.Context(), piped(io.MultiReader(strings.NewReader(line(0)), iotest.ErrReader(failure)))); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}

func TestInterruptOnASilentPipe(t *testing.T) {
	reader, writer := io.Pipe()
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		fmt.Fprintln(writer, line(0))
		cancel()
	}()
	if _, _, err := readFiles(ctx, piped(reader)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
