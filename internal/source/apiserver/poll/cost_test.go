package poll

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
	"github.com/kubectlapf/kubectl-apf/internal/source/apiserver"
	"github.com/kubectlapf/kubectl-apf/internal/source/apiserver/apiservertest"
)

// calmState is what a test may change of a calmServer.
type calmState struct {
	// revision is the resourceVersion, and edited the one at which the schema last changed.
	revision, edited int
	// level and request are further rows of the dumps, and series of the metrics.
	level, request, series string
	// low is the waiting, executing and rejected requests of the one level.
	low       [3]int
	etcdHangs bool
	// onWatch, if set, answers in place of a working watch.
	onWatch http.HandlerFunc
	// refused is a token that is no longer good.
	refused string
}

// calmServer speaks HTTP/2 and serves watches, on synctest's clock.
type calmServer struct {
	polled
	calmState
	tokenFile string
	// resumedFrom is the resourceVersion of the last watch.
	resumedFrom int
}

var testCertificate = sync.OnceValue(func() tls.Certificate {
	certPEM, keyPEM, _ := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	return must(tls.X509KeyPair(certPEM, keyPEM))
})

// onCalmServer runs a test with one connection for all and with a pinned one, after the polls of the start.
func onCalmServer(t *testing.T, first calmState, test func(*testing.T, *calmServer)) {
	for name, pinned := range map[string]bool{"plain": false, "pinned": true} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &calmServer{polled: polled{asked: map[string]int{}}, calmState: first, tokenFile: filepath.Join(t.TempDir(), "token")}
				equal(t, "error", os.WriteFile(s.tokenFile, []byte("first"), 0o600), nil)
				listener := make(pipes)
				server := &http.Server{Handler: s, ErrorLog: log.New(io.Discard, "", 0), TLSConfig: &tls.Config{Certificates: []tls.Certificate{testCertificate()}}}
				go server.ServeTLS(listener, "", "") //nolint:errcheck // It ends with ErrServerClosed.
				t.Cleanup(func() { synctest.Wait(); server.Close(); time.Sleep(time.Minute) })
				client := must(apiserver.New(&rest.Config{
					Host: "https://127.0.0.1:443", Dial: listener.dial, Proxy: http.ProxyURL(nil), TLSClientConfig: rest.TLSClientConfig{Insecure: true},
					BearerToken: "first", BearerTokenFile: s.tokenFile, // As both a kubeconfig's tokenFile and a pod give them.
				}, false))
				var source observed.Source = NewPoller(client, newest)
				if pinned {
					source = must(NewFleet(client, nil)).Source(newest, model.Maybe[Once]{})
				}
				go func() { equal(t, "the end of Run", source.Run(t.Context(), s.emit), nil) }()
				time.Sleep(13500 * time.Millisecond)
				test(t, s)
			})
		})
	}
}

func (s *calmServer) after(d time.Duration, change func()) period {
	s.mu.Lock()
	change()
	s.mu.Unlock()
	return s.during(d, nil)
}

func (s *calmServer) state() calmState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calmState
}

func (s *calmServer) edit() { s.revision++; s.edited = s.revision }

func (s *calmServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	kind, now := path.Base(r.URL.Path), s.state()
	if r.Header.Get("Authorization") == "Bearer "+now.refused {
		kind = "refused"
	} else if r.URL.Query().Has("watch") {
		kind = "watch"
	}
	s.mu.Lock()
	s.asked[kind]++
	s.mu.Unlock()
	switch {
	case kind == "refused":
		w.WriteHeader(http.StatusUnauthorized)
	case kind == "watch" && now.onWatch != nil:
		now.onWatch(w, r)
	case kind == "watch":
		s.watch(w, r)
	case now.etcdHangs && kind == "readyz":
		time.Sleep(2 * time.Second)
		apiservertest.Answer(500, "[-]etcd failed: reason withheld\n")(w, r)
	case now.etcdHangs && kind == "flowschemas":
		apiservertest.Silent(w, r)
	case kind == "flowschemas", kind == "prioritylevelconfigurations":
		fmt.Fprintf(w, `{"metadata":{"resourceVersion":"%d"},"items":[{"metadata":{"name":"low","generation":%d},"spec":{"priorityLevelConfiguration":{"name":"low"}}}]}`, now.revision, now.edited)
	case kind == "metrics", kind == "slis":
		fmt.Fprint(w, "# TYPE process_start_time_seconds gauge\nprocess_start_time_seconds 1\n", now.series)
	case kind == "api":
		fmt.Fprint(w, `{"serverAddressByClientCIDRs":[{"serverAddress":"a"}]}`)
	case kind == "dump_priority_levels":
		fmt.Fprintf(w, "PriorityLevelName, IsQuiescing, WaitingRequests, ExecutingRequests, RejectedRequests\nlow, false, %d, %d, %d\n%s", now.low[0], now.low[1], now.low[2], now.level)
	case kind == "dump_requests":
		fmt.Fprint(w, "PriorityLevelName, FlowSchemaName, QueueIndex, RequestIndexInQueue, FlowDistingsher, ArriveTime, InitialSeats, FinalSeats, AdditionalLatency, StartTime, "+
			"UserName, Verb, APIPath, Namespace, Name, APIVersion, Resource, SubResource\n", now.request)
	}
}

// watch sends a bookmark each minute, as a server does.
func (s *calmServer) watch(w http.ResponseWriter, r *http.Request) {
	from := must(strconv.Atoi(r.FormValue("resourceVersion")))
	s.mu.Lock()
	s.resumedFrom = from
	s.mu.Unlock()
	for second := range must(strconv.Atoi(r.FormValue("timeoutSeconds"))) {
		if now := s.state(); now.edited > from {
			fmt.Fprintln(w, `{"type":"MODIFIED","object":{}}`)
		} else if second%60 == 59 {
			fmt.Fprintf(w, `{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"%d"}}}`, now.revision)
		}
		if w.(http.Flusher).Flush(); !sleep(r.Context(), time.Second, nil) {
			return
		}
	}
}

// executing is a row of dump_requests for a request that begins at that time.
func executing(schema string, began time.Time) string {
	return fmt.Sprintf("low, %s, 0, -1, , %[2]s, 1, 0, 0s, %[2]s, alice, get, /x, , , , ,\n", schema, began.UTC().Format(time.RFC3339Nano))
}

func (p period) hasConfig() bool {
	return slices.ContainsFunc(p.samples, func(s observed.Sample) bool { return s.Config != nil })
}

var listOnly = calmState{onWatch: apiservertest.Answer(403, "")}

func TestACalmServerIsWatchedAndSeldomScraped(t *testing.T) {
	onCalmServer(t, calmState{}, func(t *testing.T, s *calmServer) {
		calm := s.after(9*time.Minute, func() { s.revision = 7 })
		calm.wantAsked(t, "dump_priority_levels", 540, 540)
		calm.wantAsked(t, "metrics", 27, 27)
		calm.wantAsked(t, "flowschemas", 0, 0)
		calm.wantAsked(t, "watch", 8, 8)
		s.after(0, func() { equal(t, "resumed from the bookmark", s.resumedFrom, 7) })
		equal(t, "an edit came within 2 s", s.after(2*time.Second, s.edit).hasConfig(), true)

		lists := 0
		for range 60 {
			lists += s.after(time.Second, s.edit).asked["flowschemas"]
		}
		equal(t, "lists in a minute of constant edits", lists, 12)
		s.during(10*time.Second, nil)
		s.after(time.Minute, func() { s.low[0] = 5 }).wantAsked(t, "flowschemas", 0, 0)
	})
}

func TestAWatchThatFailsCausesNoStormAndHidesNoEdit(t *testing.T) {
	for name, c := range map[string]struct {
		onWatch http.HandlerFunc
		within  time.Duration
	}{
		"410":           {onWatch: apiservertest.Answer(410, "")},
		"410 in a body": {onWatch: apiservertest.Answer(200, `{"type":"ERROR","object":{"code":410,"message":"too old resource version"}}`)},
		"429":           {onWatch: apiservertest.Answer(429, "")},
		"ends at once":  {onWatch: apiservertest.Answer(200, "")},
		"a list":        {onWatch: apiservertest.Answer(200, `{"items":[]}`)},
		"never begins":  {onWatch: apiservertest.Silent},
		"goes silent":   {func(w http.ResponseWriter, r *http.Request) { w.(http.Flusher).Flush(); <-r.Context().Done() }, 150 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			onCalmServer(t, calmState{onWatch: c.onWatch}, func(t *testing.T, s *calmServer) {
				within := cmp.Or(c.within, 65*time.Second)
				failing := s.after(within, s.edit)
				equal(t, "the edit came", failing.hasConfig(), true)
				failing.wantAsked(t, "watch", 0, 2)
				failing.wantAsked(t, "flowschemas", 1, 1)
				s.after(within, func() { s.onWatch = nil })
				equal(t, "the watch is back", s.after(5*time.Second, s.edit).hasConfig(), true)
			})
		})
	}
}

func TestWithoutWatchTheListsFollowWhatThePollsShow(t *testing.T) {
	onCalmServer(t, listOnly, func(t *testing.T, s *calmServer) {
		calm := s.during(5*time.Minute, nil)
		calm.wantAsked(t, "flowschemas", 5, 5)
		calm.wantAsked(t, "watch", 0, 0)
		s.after(2*time.Second, func() { s.level = "new, false, 0, 0, 0\n" }).wantAsked(t, "flowschemas", 1, 1)
		s.during(30*time.Second, nil).wantAsked(t, "flowschemas", 0, 0)
		s.after(2*time.Second, func() { s.request = executing("new", time.Now().Add(time.Second)) }).wantAsked(t, "flowschemas", 1, 1)
		s.after(21*time.Second, func() {
			s.request, s.series = "", "# TYPE apiserver_flowcontrol_nominal_limit_seats gauge\napiserver_flowcontrol_nominal_limit_seats{priority_level=\"low\"} 5\n"
		}).wantAsked(t, "flowschemas", 1, 1)
		s.after(time.Minute, func() { s.low[0] = 5 }).wantAsked(t, "flowschemas", 12, 12)
	})
}

func TestTroubleBringsAScrapeAtOnce(t *testing.T) {
	for name, begin := range map[string]func(*calmServer){
		"a queue":              func(s *calmServer) { s.low[0] = 1 },
		"a rejection":          func(s *calmServer) { s.low[2] = 1 },
		"a long request":       func(s *calmServer) { s.request = executing("low", time.Now().Add(-3*time.Second)) },
		"many exempt requests": func(s *calmServer) { s.level = "exempt, false, 0, 30, 0\n" },
	} {
		t.Run(name, func(t *testing.T) {
			onCalmServer(t, calmState{}, func(t *testing.T, s *calmServer) {
				s.during(2*time.Second, nil)
				s.after(time.Second, func() { begin(s) }).wantAsked(t, "metrics", 1, 1)
				s.during(5*time.Second, nil).wantAsked(t, "metrics", 1, 1)
				s.during(30*time.Second, nil).wantAsked(t, "metrics", 3, 3)
				s.after(time.Minute, func() { s.calmState = calmState{} })
				s.during(time.Minute, nil).wantAsked(t, "metrics", 3, 3)
			})
		})
	}
}

func TestWhatOnlyTheMetricsShowIsTrouble(t *testing.T) {
	before := &observed.Metrics{CPUSeconds: model.Some(100.0), Watches: model.Some(500), TooManyRequests: map[string]float64{"pods": 3}}
	for name, c := range map[string]struct {
		change  func(*observed.Metrics)
		trouble bool
	}{
		"a fifth of the CPU": {func(m *observed.Metrics) { m.CPUSeconds = model.Some(108.0) }, false},
		"most of the CPU":    {func(m *observed.Metrics) { m.CPUSeconds = model.Some(130.0) }, true},
		"a few more watches": {func(m *observed.Metrics) { m.Watches = model.Some(520) }, false},
		"many more watches":  {func(m *observed.Metrics) { m.Watches = model.Some(750) }, true},
		"a 429":              {func(m *observed.Metrics) { m.TooManyRequests = map[string]float64{"pods": 4} }, true},
	} {
		after := *before
		after.Cores = model.Some(2)
		c.change(&after)
		equal(t, name, troubleBetween(before, &after, 20*time.Second), c.trouble)
	}
}

func TestASlowClockIsNoLongRequest(t *testing.T) {
	poll := observed.InflightRequest{Executing: true, Path: apiservertest.DumpPath + "dump_requests", Age: 1500 * time.Millisecond}
	equal(t, "the poll alone", anyLongRunning([]observed.InflightRequest{poll}), false)
	equal(t, "one 2 s older", anyLongRunning([]observed.InflightRequest{{Executing: true, Age: poll.Age + 2*time.Second}, poll}), true)
}

func TestFailingEtcdIsFoundWithoutFrequentLists(t *testing.T) {
	for _, first := range []calmState{{}, listOnly} {
		onCalmServer(t, first, func(t *testing.T, s *calmServer) {
			equal(t, "while it hangs", s.after(30*time.Second, func() { s.etcdHangs = true }).problems()[observed.PartConfig], observed.EtcdFailing)
			equal(t, "afterwards", s.after(30*time.Second, func() { s.etcdHangs = false }).problems(), allCame)
		})
	}
}

func TestATokenFileIsReadAgain(t *testing.T) {
	onCalmServer(t, calmState{}, func(t *testing.T, s *calmServer) {
		equal(t, "error", os.WriteFile(s.tokenFile, []byte("second"), 0o600), nil)
		s.during(time.Minute, nil) // The kubelet replaces a token at least two minutes before it expires.
		later := s.after(3*time.Minute, func() { s.refused = "first" })
		later.wantAsked(t, "refused", 0, 0)
		later.wantAsked(t, "watch", 4, 4)
		later.wantAsked(t, "dump_priority_levels", 180, 180)
	})
}
