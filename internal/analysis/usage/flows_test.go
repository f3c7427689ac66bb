package usage

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

func loadOf(level Level, rows ...observed.InflightRequest) *Load {
	level.Clients = Window{}.with(frameOf(epoch, &observed.Dump{Requests: &observed.Requests{Rows: rows}})).Clients(level.Name)
	return &Load{Levels: []Level{level}, Requests: rows}
}

func TestFlows(t *testing.T) {
	f := newFake(v134)
	f.Incident()
	f.Hold(low, prometheus, 1, 0, 1)
	f.Crowd("system", model.NodePrefix, 50, 1, 0)
	s := once(f).Snapshot()
	flows := s.Group(ByUser)
	expect(t, "flows", len(flows), 52)
	heaviest := flows[0]
	expect(t, "heaviest", [4]string{heaviest.Level, heaviest.Schema, heaviest.User, heaviest.TopRequest.String()}, [4]string{low, accounts, prometheus, "list configmaps -A"})
	expect(t, "its counts", [4]int{heaviest.Users, heaviest.Executing.Value, heaviest.SeatsInUse.Value, heaviest.Queued}, [4]int{1, 25, 97, 300})
	expect(t, "its oldest wait", heaviest.OldestWait, model.Some(1.323))
	for _, queue := range s.Level(low).Queuing.Hand(accounts, prometheus) {
		expect(t, "a queue of its hand is full", s.Level(low).Queues[queue] >= 50, true)
	}

	nodes := s.Group(ByFamily)[1]
	expect(t, "family", nodes.User, "system:node:*")
	expect(t, "its users", nodes.Users, 50)
	expect(t, "its requests", len(s.RequestsOf(nodes)), 50)
	expect(t, "queued lists", s.Group(ByRequest)[0].Queued, 300)

	requests := s.RequestsOf(heaviest)
	expect(t, "longest wait", requests[0].Age.Seconds(), 1.323)
	expect(t, "first executing", slices.IndexFunc(requests, func(r observed.InflightRequest) bool { return r.Executing }), 300)
}

func TestAccountsAreGroupedByTheirOwnNamespace(t *testing.T) {
	f := newFake(v134)
	f.Crowd(low, "system:serviceaccount:ci:runner", 2, 1, 0) // Their requests are in shop.
	expect(t, "group", once(f).Snapshot().Group(ByFamily)[0].User, "system:serviceaccount:ci:*")
}

func TestMeanSeatsWeighEachDumpByItsTime(t *testing.T) {
	f := newFake(v134)
	m := once(f)
	f.Hold(low, "alice", 10, 0, 1)
	f.Pass(3)
	m.Observe(f.Dump())
	f.Calm()
	f.Run(observer(m), 1)
	alice := m.Snapshot().Group(ByUser)[0]
	// The four dumps stand for 1, 1, 3 and 1 seconds.
	expect(t, "mean seats", math.Round(100*alice.MeanSeats().Value), 500)
	expect(t, "seats now", alice.SeatsInUse, model.Some(0))
	expect(t, "window", m.Snapshot().WindowSeconds, model.Some(5.0))
	f.Run(observer(m), 15)
	expect(t, "flows once it has left the window", len(m.Snapshot().Group(ByUser)), 0)
}

func TestOwnPollsAreNobodysLoad(t *testing.T) {
	poll := observed.InflightRequest{Level: "l", User: "me", Executing: true, Seats: 1, Verb: "get", Path: dumpsPath + "dump_requests"}
	scrape, others := poll, poll
	scrape.Path, others.Path, others.User = "/metrics", "/metrics", "prometheus"
	load := loadOf(Level{Name: "l"}, poll, scrape, others)
	expect(t, "clients", len(load.Group(ByClient)), 1)
	expect(t, "seats", load.Levels[0].Clients.Total.Seats, 1)
	expect(t, "marked", load.Group(ByUser)[1].IsOwnPoll(), true)
}

func TestNoWaitQuantileExceedsWhatWasPossible(t *testing.T) {
	// Every request timed out, just after 15 s. Interpolating would give 29.85.
	timedOut := Activity{timings: &timings{bounds: []float64{10, 15, 30}, wait: observed.Buckets{0, 0, 100, 100}}, longestWait: defaultWaitLimit}
	expect(t, "p99", timedOut.withTimes().WaitP99.Value, 15)
	expect(t, "p99 where longer waits were seen", timedOut.seenWaiting(20, 1).WaitP99.Value, 20)

	f := newFake(v134)
	f.WaitBucket = 3 // From 1 to 10 seconds.
	f.Hold(low, "alice", 0, 1, 1)
	f.Rows[0].Age = 2 * time.Second
	expect(t, "p99 with 2 s seen in dumps a second apart", once(f).Snapshot().Level(low).WaitP99.Value, 3)

	f = newFake(v134)
	f.WaitBucket = 1 // Up to 100 ms, before a queue in which requests have waited a second.
	f.Incident()
	expect(t, "p99 from before the queue", once(f).Snapshot().Level(low).WaitP99.Known, false)
}

func TestClusterScopedListsHaveNoNamespaceFlag(t *testing.T) {
	expect(t, "action", (&observed.InflightRequest{Verb: "list", Resource: "nodes"}).Kind().String(), "list nodes")
}

// A real server deals alice 13, 6, 5 and 15, and bob 3, 8, 10 and 12.
func TestSharedQueues(t *testing.T) {
	var rows []observed.InflightRequest
	add := func(user, distinguisher string, n int) {
		for range n {
			rows = append(rows, observed.InflightRequest{Level: "tiny", Schema: "tiny", User: user, Distinguisher: distinguisher, Seats: 1})
		}
	}
	add("heavy", "alice", 20)
	add("apart", "bob", 2)
	add("same", "alice", 1)
	flows := loadOf(Level{Name: "tiny", Queuing: model.Queuing{Queues: 16, HandSize: 4}}, rows...).Group(ByUser)
	expect(t, "shared by another hand", flows[1].SharedQueues, 0)
	expect(t, "shared by the same hand", flows[2].SharedQueues, 4)
	expect(t, "shared with", flows[2].SharedWith, "heavy")
}

func TestTheTopRequestIsTheOneThatHoldsMost(t *testing.T) {
	var rows []observed.InflightRequest
	for _, verb := range []string{"get", "get", "patch", "update", "patch", "patch"} {
		rows = append(rows, observed.InflightRequest{Verb: verb, Resource: "pods", Subresource: "status", Namespace: "shop", Seats: 1})
	}
	expect(t, "with none executing", loadOf(Level{}, rows...).Group(ByUser)[0].TopRequest.String(), "patch pods/status")
	rows[3].Executing = true
	expect(t, "with one", loadOf(Level{}, rows...).Group(ByUser)[0].TopRequest.String(), "update pods/status")
}
