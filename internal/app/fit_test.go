package app

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"time"

	flowcontrol "k8s.io/api/flowcontrol/v1"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/fit"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/postmortem"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/model/modeltest"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
	"github.com/kubectlapf/kubectl-apf/internal/observed/observedtest"
	"github.com/kubectlapf/kubectl-apf/internal/source/recording"
)

const drillData = "../../test/drill/testdata/"

func fitFiles(t testing.TB, within postmortem.Period, paths ...string) *Fitted {
	t.Helper()
	a := &App{}
	e, err := a.OpenEvidence(t.Context(), paths)
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	f, err := a.Fit(t.Context(), e, FitOptions{Within: within})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// The flood's requests hold their seats for 500 ms while their bodies are kept back, and the server is nearly idle.
func TestRequestsThatWaitForTheirClientUseNoCore(t *testing.T) {
	flood := fitFiles(t, postmortem.Period{}, "testdata/held-seats.apf.gz").Workload.Clients[0]
	if flood.Cores > 0.1 || flood.ServiceTime < 250*time.Millisecond {
		t.Errorf("each request is taken to use %.2f cores for %s", flood.Cores, flood.ServiceTime)
	}
}

// isolating moves the first client's kind of request to a level of so many seats.
func isolating(m *fit.Model, seats int) *model.Config {
	c, heavy, shares := m.Config, &m.Workload.Clients[0], 1
	for model.NominalSeats(c.Concurrency.Seats, shares+1, c.TotalShares()+shares+1) <= seats {
		shares++
	}
	level := modeltest.QueueLevel("isolated", shares, 64, 6, 50)
	level.Spec.Limited.BorrowingLimitPercent = new(int32(0))
	all := []string{model.Wildcard}
	rule := flowcontrol.PolicyRulesWithSubjects{ResourceRules: []flowcontrol.ResourcePolicyRule{
		{Verbs: []string{heavy.Request.Verb}, APIGroups: all, Resources: all, Namespaces: all, ClusterScope: true},
	}}
	for _, id := range heavy.Copies {
		rule.Subjects = append(rule.Subjects, model.UserSubject(id.User))
	}
	objects := model.Objects{
		Levels:  append(slices.Clone(c.Objects.Levels), level),
		Schemas: append(slices.Clone(c.Objects.Schemas), model.NewSchema("isolated", 50, "isolated", flowcontrol.FlowDistinguisherMethodByUserType, rule)),
	}
	return model.NewConfig(objects, c.Version, c.Concurrency)
}

// The medians are in milliseconds, measured at the victim after each fix was applied to the server that was recorded.
func TestFitPredictsWhatWasMeasured(t *testing.T) {
	const account = "system:serviceaccount:"
	for name, test := range map[string]struct {
		culprit, victim string
		workers         int
		medians         map[int]float64
	}{
		"flood-1": {"media:operator", "billing:scanner", 164, map[int]float64{1: 4.0, 2: 6.4, 4: 12.2, 10: 12.0}},
		"crowd-1": {"ledger:*", "billing:scanner", 94, map[int]float64{1: 4.0, 2: 18.5, 4: 35.9, 10: 68.4}},
		"lease-2": {"edge:gateway", "edge:gateway (update leases)", 192, map[int]float64{1: 7.2, 2: 9.7, 4: 10.6, 10: 18.7}},
	} {
		t.Run(name, func(t *testing.T) {
			f := fitFiles(t, postmortem.Period{}, drillData+"fix/"+name+"/recording.apf.gz")
			if len(f.Doubts) > 0 || f.Clients[0].Name != account+test.culprit || f.Clients[1].Name != account+test.victim || f.Clients[1].Role != fit.RoleVictim {
				t.Fatalf("got %+v with doubts %v", f.Clients, f.Doubts)
			}
			if c := f.Workload.Clients[0]; math.Abs(float64(c.Concurrency*len(c.Copies))/float64(test.workers)-1) > 0.1 {
				t.Errorf("%d copies have %d workers each, want %d in all", len(c.Copies), c.Concurrency, test.workers)
			}
			for seats, measured := range test.medians {
				after, err := f.Predict(t.Context(), isolating(f.Model, seats))
				if err != nil {
					t.Fatal(err)
				}
				predicted := 1000 * after[1].LatencyP50.Value
				if low, high := min(predicted, measured), max(predicted, measured); high > 2*low && high > low+15 {
					t.Errorf("at %d seats the victim's median is predicted at %.1f ms, and was %.1f ms", seats, predicted, measured)
				}
				// On the server it kept more than a third at every size.
				if kept := after[0].ServedPerSecond.Value / f.Clients[0].Simulated.ServedPerSecond.Value; kept < 1.0/3 {
					t.Errorf("at %d seats the culprit is predicted to keep %.2f of its throughput", seats, kept)
				}
			}
			if again := fitFiles(t, postmortem.Period{}, drillData+"fix/"+name+"/recording.apf.gz"); !reflect.DeepEqual(again.Workload, f.Workload) {
				t.Error("the same evidence gave another workload")
			}
		})
	}
}

func TestFitAgreesAcrossKindsOfEvidence(t *testing.T) {
	night := drillData + "night/"
	lastFlood := postmortem.Period{Start: time.Date(2026, 12, 29, 2, 43, 10, 0, time.UTC)}
	sampled := fitFiles(t, lastFlood, night+"night.apf.gz")
	if sampled.Config.Concurrency.Seats != 60 || len(sampled.Incident.Changes) == 0 || !sampled.End.Before(sampled.Incident.Changes[0].Time) {
		t.Fatalf("fitted %v to %v with %d seats, want 60 and the time before %+v", sampled.Start, sampled.End, sampled.Config.Concurrency.Seats, sampled.Incident.Changes)
	}
	logged := fitFiles(t, lastFlood, night+"night.apf.gz", night+"audit.log.gz", night+"server.log.gz")
	a, b := sampled.Workload.Clients[0], logged.Workload.Clients[0]
	if a.Name != b.Name || math.Abs(float64(a.Concurrency)/float64(b.Concurrency)-1) > 0.1 {
		t.Errorf("the recording gives %+v, and the logs %+v", a, b)
	}
	// Held to two seats afterwards, 221 of its LISTs ran for 19.8 s by the server's metrics.
	for _, fitted := range []time.Duration{a.ServiceTime, b.ServiceTime} {
		if ratio := fitted.Seconds() / (19.8 / 221); ratio < 1/1.5 || ratio > 1.5 {
			t.Errorf("its service time is fitted as %v, and was 90ms", fitted)
		}
	}
	if len(sampled.Doubts)+len(logged.Doubts) > 0 {
		t.Errorf("got the doubts %v and %v", sampled.Doubts, logged.Doubts)
	}
}

func TestFitDoubtsThinEvidence(t *testing.T) {
	for path, want := range map[string]fit.DoubtKind{"flood-v1.25.3-1.apf.gz": fit.NoUsers, "starved/audit.log.gz": fit.NoSeats} {
		if f := fitFiles(t, postmortem.Period{}, drillData+path); !slices.Contains(f.Doubts, fit.Doubt{Kind: want}) {
			t.Errorf("%s: got %v, want %s", path, f.Doubts, want)
		}
	}
}

// BenchmarkFixFromAnHour reads a recording of a flood among 1,000 users, fits it and searches for its fix.
func BenchmarkFixFromAnHour(b *testing.B) {
	path := filepath.Join(b.TempDir(), "hour.apf.gz")
	w, err := recording.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	write := func(s observed.Sample) { err = errors.Join(err, w.Write(s)) }
	server := observedtest.New(model.Version{Minor: 34, Patch: 3})
	server.CPU = 7
	write(server.Settings())
	for second := range 3600 {
		server.Calm()
		if second > 600 {
			server.Incident()
		}
		for i := range 50 {
			server.Hold(observedtest.Low, fmt.Sprintf("system:serviceaccount:team-%d:app", (50*second+i)%1000), 1, 0, 1)
		}
		server.Pass(1)
		server.Poll(write, second%10 == 0)
	}
	if err = errors.Join(err, w.Close()); err != nil {
		b.Fatal(err)
	}
	quiet := func(...string) {}
	for b.Loop() {
		found, err := (&App{Warn: quiet, Note: quiet}).SuggestFix(b.Context(), FixOptions{From: []string{path}})
		if err != nil || found.Report.Plan == nil {
			b.Fatalf("there is no fix: %v, %+v", err, found.Report)
		}
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	const limit, limitMB = 10 * time.Second, 300
	each, megabytes := b.Elapsed()/time.Duration(b.N), float64(stats.Sys)/1e6
	if b.ReportMetric(megabytes, "MB-from-system"); each >= limit || megabytes >= limitMB {
		b.Errorf("it took %s and %.0f MB, and the limits are %s and %d", each, megabytes, limit, limitMB)
	}
}
