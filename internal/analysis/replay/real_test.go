package replay

import (
	"compress/gzip"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
	"github.com/kubectlapf/kubectl-apf/internal/source/auditlog"
	"github.com/kubectlapf/kubectl-apf/internal/source/serverlog"
)

// capture is workload-low's part of the logs of a real server with 60 seats, staged by the drill.
type capture struct {
	name    string
	version model.Version
}

var (
	flood133   = capture{"flood-1.33", model.Version{Minor: 33, Patch: 4}}
	flood134   = capture{"flood-1.34", model.Version{Minor: 34, Patch: 3}}
	webhook134 = capture{"webhook-1.34", model.Version{Minor: 34, Patch: 3}}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// informed has the server's seats, and the object counts of its metrics.
func (c capture) informed() *Replayer {
	config := model.NewConfig(model.Defaults(c.version), c.version, model.Concurrency{Seats: 60, Basis: model.BasisServer})
	storage := model.Storage{Objects: map[string]int64{"configmaps": 601}, Bytes: map[string]int64{"configmaps": 1_361_265}}
	return &Replayer{Before: config, After: config, Estimator: model.WorkEstimator{Version: c.version, Storage: storage}}
}

// uninformed has nothing but the log.
func uninformed() *Replayer {
	return &Replayer{Before: defaults, After: defaults, Estimator: model.WorkEstimator{Version: model.Newest}}
}

func (c capture) withServerLog(t *testing.T, r *Replayer) *Replayer {
	file, err := serverlog.Open(t.Context(), c.name, "testdata/"+c.name+"-server.log.gz")
	must(t, err)
	r.ServerLog = serverlog.Logs{file}.Entries(t.Context())
	return r
}

// replay reads the audit log, in whatever order reorder leaves it.
func (c capture) replay(t *testing.T, r *Replayer, reorder func([]Record)) result {
	logs := auditlog.Of([]auditlog.File{{Path: "testdata/" + c.name + "-audit.log.gz"}})
	var records []Record
	_, err := auditlog.Read(t.Context(), logs, r.Replay, func(run []Record) { records = append(records, run...) })
	must(t, err)
	if reorder != nil {
		reorder(records)
	}
	return collect(r, func(s *Stream) { s.Add(records) })
}

// sums are of the requests that ran, in seconds.
type sums struct{ seatSeconds, execution, wait float64 }

var ranLine = regexp.MustCompile(`latency="(\S+)" userAgent="([^/]+)/.* apf_iseats=(\d+) .*apf_execution_time="(\S+)"`)

// truth is what the server's own log says of a program. It shares no code with the reader.
func (c capture) truth(t *testing.T, program string) (s sums) {
	file, err := os.Open("testdata/" + c.name + "-server.log.gz")
	must(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	must(t, err)
	text, err := io.ReadAll(unzipped)
	must(t, err)
	for line := range strings.Lines(string(text)) {
		if !strings.Contains(line, `userAgent="`+program+"/") {
			continue
		}
		if m := ranLine.FindStringSubmatch(line); m != nil {
			latency, _ := time.ParseDuration(m[1])
			seats, _ := strconv.ParseFloat(m[3], 64)
			execution, _ := time.ParseDuration(m[4])
			s = sums{s.seatSeconds + seats*execution.Seconds(), s.execution + execution.Seconds(), s.wait + (latency - execution).Seconds()}
		}
	}
	return s
}

func (r result) of(program string) (s sums) {
	for _, request := range r.requests {
		if strings.HasPrefix(request.Program, program+"/") && !request.Outcome.Throttled() {
			s = sums{s.seatSeconds + request.SeatSeconds(), s.execution + request.Execution().Seconds(), s.wait + request.Wait.Seconds()}
		}
	}
	return s
}

func within(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got/want-1) <= tolerance) {
		t.Errorf("%s: got %.2f, want %.2f within %.0f%%", what, got, want, 100*tolerance)
	}
}

func TestAFloodsCostAgainstTheServersLog(t *testing.T) {
	for _, c := range []struct {
		capture
		basis     Basis
		tolerance float64
	}{{flood133, BasisQueueWait, 0.15}, {flood134, BasisEstimated, 0.35}} {
		t.Run(c.name, func(t *testing.T) {
			want := c.truth(t, "operator").seatSeconds
			got := c.replay(t, c.informed(), nil)
			within(t, "from the audit log", got.of("operator").seatSeconds, want, c.tolerance)
			equal(t, "basis", got.Basis, c.basis)
			equal(t, "a lower bound, or inferred", got.SeatsLowerBound || got.LimitsInferred, false)
			within(t, "newest first", c.replay(t, c.informed(), slices.Reverse).of("operator").seatSeconds, want, c.tolerance)

			got = c.replay(t, c.withServerLog(t, uninformed()), nil)
			within(t, "joined", got.of("operator").seatSeconds, want, 0.02)
			equal(t, "basis", got.Basis, BasisServerLog)

			alone := collect(c.withServerLog(t, uninformed()), (*Stream).AddServerLog)
			within(t, "from the server's log alone", alone.of("operator").seatSeconds, want, 0.02)
			equal(t, "requests", alone.Requests, got.Requests)
			within(t, "429s", float64(alone.Throttled), float64(got.Throttled), 0.1)
			equal(t, "user", alone.requests[0].User, "")
		})
	}
}

func TestAFilterChangesNoCost(t *testing.T) {
	r := flood134.informed()
	want := flood134.replay(t, r, nil).of("scanner")
	r.Filter.User = "system:serviceaccount:billing:scanner"
	equal(t, "the scanner's", flood134.replay(t, r, nil).of("scanner"), want)
}

func TestAWebhookIsExecutionAndItsVictimsWait(t *testing.T) {
	caller, victim := webhook134.truth(t, "runner"), webhook134.truth(t, "controller")
	// The drill began the incident at this time, on a calm server.
	onset := time.Date(2026, 12, 29, 2, 42, 4, 700e6, time.UTC)
	for name, r := range map[string]*Replayer{"informed": webhook134.informed(), "uninformed": uninformed()} {
		t.Run(name, func(t *testing.T) {
			got := webhook134.replay(t, r, nil)
			within(t, "the caller's execution", got.of("runner").execution, caller.execution, 0.35)
			within(t, "the victim's wait", got.of("controller").wait, victim.wait, 0.15)
			if slices.ContainsFunc(got.requests, func(r Request) bool { return r.Arrived.Before(onset) && r.Wait > 0 }) {
				t.Error("a request waited in the calm")
			}
		})
	}
}

func TestAFloodWaitsThoughItsLimitIsUnknown(t *testing.T) {
	got := flood134.replay(t, uninformed(), nil)
	within(t, "wait", got.of("operator").wait, flood134.truth(t, "operator").wait, 0.15)
	equal(t, "a lower bound, and inferred", got.SeatsLowerBound && got.LimitsInferred, true)
}

func TestAFailureToReadTheServersLog(t *testing.T) {
	r := uninformed()
	r.ServerLog = func(yield func(*observed.ServerLogEntry, error) bool) { yield(nil, io.ErrUnexpectedEOF) }
	stream := r.NewStream(func(*Request) {})
	stream.Add(r.Replay([]observed.AuditEvent{event(1, observed.StageComplete, func(e *observed.AuditEvent) { e.AuditID = "a" })}))
	stream.Close()
	equal(t, "error", stream.Err(), io.ErrUnexpectedEOF)
}
