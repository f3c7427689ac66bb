package poll

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
	"github.com/kubectlapf/kubectl-apf/internal/source/apiserver"
	"github.com/kubectlapf/kubectl-apf/internal/source/apiserver/apiservertest"
)

// replica is an apiserver whose dumps give away its start time, so that a test can see who wrote them.
type replica struct {
	address          string
	started          int
	dead, hung, slis bool
	// unauthorized refuses all credentials.
	unauthorized bool
	// full makes all but health checks wait.
	full  bool
	asked map[string]int
	conns []net.Conn
}

// controlPlane is replicas on synctest's clock, each at its own host and in turn at "load balancer".
type controlPlane struct {
	mu         sync.Mutex
	replicas   []*replica
	perRequest bool
	endpoints  int
	turn       int
	dials      int
	samples    []observed.Sample
	client     *apiserver.Client
}

type servedConn struct {
	net.Conn
	replica *replica
}

type replicaKey struct{}

func onControlPlane(t *testing.T, addresses []string, test func(*testing.T, *controlPlane)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		p := &controlPlane{}
		for i, address := range addresses {
			p.replicas = append(p.replicas, &replica{address: address, started: 100 * (i + 1), slis: true, asked: map[string]int{}})
		}
		listener := make(pipes)
		server := &http.Server{Handler: p, ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			return context.WithValue(ctx, replicaKey{}, c.(servedConn).replica)
		}}
		go server.Serve(listener) //nolint:errcheck // It ends with ErrServerClosed.
		t.Cleanup(func() { synctest.Wait(); server.Close() })
		p.client = must(apiserver.New(&rest.Config{Host: "http://balancer", Proxy: http.ProxyURL(nil), Dial: func(_ context.Context, _, host string) (net.Conn, error) {
			conn, err := p.accept(host)
			if err != nil {
				return nil, err
			}
			ours, theirs := net.Pipe()
			p.change(func() { conn.conns = append(conn.conns, theirs) })
			listener <- servedConn{theirs, conn}
			return ours, nil
		}}, false))
		test(t, p)
	})
}

func (p *controlPlane) accept(host string) (*replica, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dials++
	i := slices.IndexFunc(p.replicas, func(r *replica) bool { return r.address+":80" == host })
	if i < 0 {
		i, p.turn = p.turn%len(p.replicas), p.turn+1
	}
	if p.replicas[i].dead {
		return nil, net.ErrClosed
	}
	return p.replicas[i], nil
}

func (p *controlPlane) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	p.mu.Lock()
	serving, kind := req.Context().Value(replicaKey{}).(*replica), path.Base(req.URL.Path)
	if p.perRequest {
		serving, p.turn = p.replicas[p.turn%len(p.replicas)], p.turn+1
	}
	serving.asked[kind]++
	r, endpoints := *serving, p.endpoints
	p.mu.Unlock()
	switch {
	case r.unauthorized:
		w.WriteHeader(http.StatusUnauthorized)
	case r.hung, r.full && kind != "livez":
		apiservertest.Silent(w, req)
	case kind == "metrics", kind == "slis" && r.slis:
		fmt.Fprintf(w, "# TYPE process_start_time_seconds gauge\nprocess_start_time_seconds %d\n", r.started)
		fmt.Fprint(w, "# TYPE apiserver_storage_objects gauge\napiserver_storage_objects{resource=\"pods\"} 7\n")
	case kind == "api":
		fmt.Fprintf(w, `{"serverAddressByClientCIDRs":[{"serverAddress":%q}]}`, r.address)
	case kind == "dump_priority_levels":
		fmt.Fprintf(w, "PriorityLevelName, IsQuiescing, WaitingRequests, ExecutingRequests\nlow, false, %d, 0\n", r.started)
	case kind == "kubernetes":
		fmt.Fprintf(w, `{"endpoints":[%s]}`, strings.TrimSuffix(strings.Repeat("{},", endpoints), ","))
	case kind == "flowschemas", kind == "prioritylevelconfigurations":
		fmt.Fprint(w, `{"items":[]}`)
	default:
		w.WriteHeader(http.StatusForbidden)
	}
}

func (p *controlPlane) change(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

func (r *replica) dropConnections() {
	for _, conn := range r.conns {
		conn.Close()
	}
}

func (p *controlPlane) emit(sample observed.Sample) {
	p.change(func() { p.samples = append(p.samples, sample) })
}

var newest = Start{Settings: observed.Settings{Version: model.Newest}}

// source follows some hosts, or with none searches.
func (p *controlPlane) source(once bool, hosts ...string) observed.Source {
	return p.fleetOf(hosts...).Source(newest, model.Maybe[Once]{Value: report(false), Known: once})
}

func (p *controlPlane) start(t *testing.T, hosts ...string) {
	go func() { equal(t, "the end of Run", p.source(false, hosts...).Run(t.Context(), p.emit), nil) }()
	time.Sleep(10500 * time.Millisecond)
}

// pass makes a change, and forgets all that came before it.
func (p *controlPlane) pass(d time.Duration, change func()) {
	p.change(func() {
		p.samples, p.dials = nil, 0
		for _, r := range p.replicas {
			clear(r.asked)
		}
		change()
	})
	time.Sleep(d)
	synctest.Wait()
}

// seen is, for each name, the processes that its samples came from and the failures between them.
func (p *controlPlane) seen() map[string]string {
	p.mu.Lock()
	defer p.mu.Unlock()
	events := map[string][]string{}
	for _, s := range p.samples {
		switch {
		case s.Dump != nil:
			events[s.Server] = append(events[s.Server], fmt.Sprint(s.Dump.Levels[0].Queued.Value))
		case s.Metrics != nil:
			events[s.Server] = append(events[s.Server], fmt.Sprint(s.Metrics.StartTime))
		case len(s.Problems) > 0:
			events[s.Server] = append(events[s.Server], "down")
		}
	}
	seen := map[string]string{}
	for name, all := range events {
		seen[name] = strings.Join(slices.Compact(all), " ")
	}
	return seen
}

func (p *controlPlane) topology() (last observed.Topology) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.samples {
		if s.Topology != nil {
			last = *s.Topology
		}
	}
	return last
}

func (r *replica) requests() (n int) {
	for count := range maps.Values(r.asked) {
		n += count
	}
	return n
}

var abc = []string{"a", "b", "c"}

func namedAndFound(t *testing.T, test func(t *testing.T, p *controlPlane, hosts []string)) {
	for mode, hosts := range map[string][]string{"named": abc, "found": nil} {
		t.Run(mode, func(t *testing.T) { onControlPlane(t, abc, func(t *testing.T, p *controlPlane) { test(t, p, hosts) }) })
	}
}

func TestEachServerCostsNoMoreThanOneAlone(t *testing.T) {
	const span = 10 * time.Minute
	var alone replica
	onControlPlane(t, abc[:1], func(t *testing.T, p *controlPlane) {
		go NewPoller(p.client, newest).Run(t.Context(), p.emit) //nolint:errcheck // It gives none.
		time.Sleep(10500 * time.Millisecond)
		p.pass(span, func() {})
		alone.asked = maps.Clone(p.replicas[0].asked)
	})
	for _, slis := range []bool{true, false} {
		namedAndFound(t, func(t *testing.T, p *controlPlane, hosts []string) {
			for _, r := range p.replicas {
				r.slis = slis
			}
			p.start(t, hosts...)
			p.pass(span, func() {})
			lists := 0
			for _, r := range p.replicas {
				equal(t, "dumps", r.asked["dump_priority_levels"], 600)
				equal(t, "scrapes", r.asked["metrics"], 60)
				lists += r.asked["flowschemas"]
				t.Logf("slis %v: %d requests, and %d alone", slis, r.requests(), alone.requests())
				if r.requests() > alone.requests()*11/10 {
					t.Errorf("%s was asked %v, and alone %v", r.address, r.asked, alone.asked)
				}
			}
			equal(t, "lists of the configuration", lists, 120)
		})
	}
}

func TestObjectsAreCountedLessAndLessOften(t *testing.T) {
	onControlPlane(t, abc[:1], func(t *testing.T, p *controlPlane) {
		go NewPoller(p.client, newest).Run(t.Context(), p.emit) //nolint:errcheck // It gives none.
		time.Sleep(20 * time.Minute)
		var counts []int64
		p.change(func() {
			for _, sample := range p.samples {
				if sample.Metrics != nil && sample.Metrics.Storage.Objects != nil {
					counts = append(counts, sample.Metrics.Storage.Objects["pods"])
				}
			}
		})
		equal(t, "counts of pods, at 0, 1, 3, 7, 12 and 17 minutes", counts, []int64{7, 7, 7, 7, 7, 7})
	})
}

func TestSamplesStayWithTheirServer(t *testing.T) {
	namedAndFound(t, func(t *testing.T, p *controlPlane, hosts []string) {
		a, b := p.replicas[0], p.replicas[1]
		p.start(t, hosts...)
		p.pass(20*time.Second, func() { p.turn = 2; a.dropConnections() })
		equal(t, "after a reconnection", p.seen(), map[string]string{"a": "100", "b": "200", "c": "300"})

		p.pass(time.Minute, func() { b.dead = true; b.dropConnections() })
		equal(t, "with one dead", p.seen()["b"], "down")
		equal(t, "dumps of another", a.asked["dump_priority_levels"], 60)
		if p.dials > 50 {
			t.Errorf("%d connections in a minute", p.dials)
		}
		p.pass(15*time.Second, func() { b.dead, b.started = false, 900 })
		equal(t, "after its restart", strings.TrimPrefix(p.seen()["b"], "down "), "900")
		equal(t, "names", len(p.seen()), 3)

		p.pass(time.Minute, func() { a.hung = true })
		equal(t, "with one hung", p.seen()["a"], "down")
		equal(t, "dumps beside it", b.asked["dump_priority_levels"], 60)
		if b.asked["flowschemas"]+p.replicas[2].asked["flowschemas"] == 0 {
			t.Error("the configuration waits for the hung server")
		}
	})
}

func TestAHungServerIsReportedSoonAndAFullOneIsNot(t *testing.T) {
	for _, hung := range []bool{true, false} {
		onControlPlane(t, abc[:1], func(t *testing.T, p *controlPlane) {
			go NewPoller(p.client, newest).Run(t.Context(), p.emit) //nolint:errcheck // It gives none.
			time.Sleep(10500 * time.Millisecond)
			p.pass(6*time.Second, func() { p.replicas[0].hung, p.replicas[0].full = hung, true })
			equal(t, "reported within 6 s", p.seen()["balancer"] == "down", hung)
			p.change(func() {
				equal(t, "said to wait", slices.ContainsFunc(p.samples, func(s observed.Sample) bool { return s.Poll != nil && s.Poll.Waiting }), !hung)
			})
		})
	}
	namedAndFound(t, func(t *testing.T, p *controlPlane, hosts []string) {
		p.start(t, hosts...)
		p.pass(15*time.Second, func() { p.replicas[0].full = true })
		equal(t, "a full one on a single connection", p.seen()["a"], "")
	})
}

func TestAHungServerHoldsUpNoReport(t *testing.T) {
	namedAndFound(t, func(t *testing.T, p *controlPlane, hosts []string) {
		p.replicas[0].hung = true
		began := time.Now()
		equal(t, "error", p.source(true, hosts...).Run(t.Context(), p.emit), nil)
		equal(t, "the others", []string{p.seen()["b"], p.seen()["c"]}, []string{"200", "300"})
		equal(t, "it is reported if it was named", p.seen()["a"] == "down", hosts != nil)
		if took := time.Since(began); took > apiserver.GracePeriod+2*time.Second {
			t.Errorf("it took %s", took)
		}
	})
}

func TestConnectSkipsDeadAndHungServers(t *testing.T) {
	onControlPlane(t, abc, func(t *testing.T, p *controlPlane) {
		p.replicas[0].dead, p.replicas[1].hung = true, true
		began := time.Now()
		client := must(must(NewFleet(p.client, nil)).Connect(t.Context()))
		equal(t, "wait", time.Since(began), apiserver.FallbackDelay)
		p.change(func() { p.turn = 2; p.replicas[2].dropConnections() })
		synctest.Wait()
		address, _ := client.AdvertisedAddress(t.Context())
		equal(t, "the server, over a new connection", address, "c")
	})
}

func TestServersThatShareAnAddressAreToldApartByBoundedScrapes(t *testing.T) {
	onControlPlane(t, []string{"same", "same"}, func(t *testing.T, p *controlPlane) {
		a, b := p.replicas[0], p.replicas[1]
		a.slis, b.slis, p.endpoints = false, false, 2
		p.start(t)
		equal(t, "seen", p.seen(), map[string]string{"same": "100", "same#2": "200"})
		equal(t, "expected", p.topology().Expected, model.Some(2))
		p.pass(time.Hour, func() {})
		// Polling takes 360 each.
		if extra := a.asked["metrics"] + b.asked["metrics"] - 2*360; extra > 360/2 {
			t.Errorf("searching took %d scrapes in an hour", extra)
		}
	})
}

func TestAReplacedServerIsForgotten(t *testing.T) {
	onControlPlane(t, abc, func(t *testing.T, p *controlPlane) {
		p.start(t)
		c := p.replicas[2]
		p.pass(forgetAfter+time.Minute, func() { c.address, c.started = "d", 900; c.dropConnections() })
		equal(t, "servers", p.topology().Servers, []string{"a", "b", "d"})
	})
}

func TestTwoAddressesOfOneProcessArePolledOnce(t *testing.T) {
	onControlPlane(t, abc[:1], func(t *testing.T, p *controlPlane) {
		p.start(t, "a", "balancer")
		equal(t, "duplicates", len(p.topology().Duplicates), 1)
		polled := p.topology().Servers[0]
		a := p.replicas[0]
		p.pass(time.Minute, func() { a.started = 900; a.dropConnections() })
		equal(t, "after a restart", p.seen(), map[string]string{polled: "900"})
		equal(t, "dumps", a.asked["dump_priority_levels"], 60)
	})
}

func TestALoadBalancerThatRoutesEachRequestIsNoticed(t *testing.T) {
	for _, slis := range []bool{true, false} {
		for _, addresses := range [][]string{abc, {"same", "same"}} {
			onControlPlane(t, addresses, func(t *testing.T, p *controlPlane) {
				p.perRequest = true
				for _, r := range p.replicas {
					r.slis = slis
				}
				wantFailure(t, p.source(false).Run(t.Context(), p.emit), observed.Unreadable, "each request separately", "--apiserver")
				equal(t, "samples", p.seen(), map[string]string{})
			})
		}
	}
}

func TestPlainPollingNoticesSignsOfMoreServers(t *testing.T) {
	now := int(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC).Unix()) // Where synctest's clock starts.
	for name, c := range map[string]struct {
		started              int
		reconnects, switched bool
	}{
		"a restart":        {started: now + 10, reconnects: true},
		"a slipping clock": {started: 101},
		"another server":   {started: 700, reconnects: true, switched: true},
	} {
		t.Run(name, func(t *testing.T) {
			onControlPlane(t, abc[:1], func(t *testing.T, p *controlPlane) {
				go NewPoller(p.client, newest).Run(t.Context(), p.emit) //nolint:errcheck // It gives none.
				time.Sleep(10500 * time.Millisecond)
				equal(t, "answering", p.topology().Answering, "a")
				p.pass(time.Minute, func() {
					if p.replicas[0].started = c.started; c.reconnects {
						p.replicas[0].dropConnections()
					}
				})
				equal(t, "switched", p.topology().Switched, c.switched)
				equal(t, "per request", p.topology().PerRequest, false)
			})
		})
	}
}
