package traffic

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/replay"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

const account = "system:serviceaccount:"

type edit func(*replay.Request)

// request lists all pods on one seat, from so long after noon.
func request(user string, at, latency time.Duration, edits ...edit) replay.Request {
	schema := defaults.Schema("service-accounts")
	r := replay.Request{
		User: user, Kind: model.RequestKind{Verb: "list", Resource: "pods", AllNamespaces: true}, Schema: schema, Before: schema,
		Arrived: noon.Add(at), Latency: model.Some(latency), Seats: 1, SeatsKnown: true, Basis: replay.BasisEstimated,
	}
	for _, edit := range edits {
		edit(&r)
	}
	return r
}

func waited(wait time.Duration) edit    { return func(r *replay.Request) { r.Wait = wait } }
func tenSeats(r *replay.Request)        { r.Seats = 10 }
func ended(outcome replay.Outcome) edit { return func(r *replay.Request) { r.Outcome = outcome } }

func inPod(n int) edit {
	return func(r *replay.Request) {
		r.Program, r.Pod, r.Node, r.Address = "agent/v1", fmt.Sprint("agent-", n), fmt.Sprint("node-", n), fmt.Sprint("192.0.2.", n)
	}
}

func tallied(by Grouping, requests ...replay.Request) *Report {
	tally := NewTally(defaults)
	tally.GroupBy(by)
	for i := range requests {
		tally.Add(&requests[i])
	}
	r := tally.Report(&replay.Summary{})
	r.Sort(Costliest)
	return r
}

func names[T ranked](items []T) []string {
	list := []string{}
	for _, item := range items {
		list = append(list, item.rank().Name)
	}
	return list
}

func TestCostIsSeatsTimesExecution(t *testing.T) {
	r := tallied(ByUser,
		request("wide", 0, 5*time.Second, tenSeats, waited(3*time.Second)),
		request("wide", 0, 15*time.Second, tenSeats, ended(replay.TimedOut)),
		request("wide", 0, time.Second, tenSeats, ended(replay.GaveUp)),
		request("wide", 0, 0, tenSeats, ended(replay.Refused)),
		request("narrow", 0, 7*time.Second),
		request("untimed", 0, 0, func(r *replay.Request) { r.Latency.Known = false }),
	)
	equal(t, "order", names(r.Users), []string{"wide", "narrow", "untimed"})
	equal(t, "wide", r.Users[0].Cost, Cost{model.Some(20.0), Latency{model.Some(5.0), model.Some(5.0)}})
	equal(t, "rejections", r.Users[0].Rejections, Rejections{Refused: 1, TimedOut: 1, GaveUp: 1})
	equal(t, "untimed", r.Users[2].Cost, Cost{})
	total := model.Some(27.0)
	equal(t, "all, level and kind", []model.Maybe[float64]{r.SeatSeconds, r.Levels[0].SeatSeconds, r.Kinds[0].SeatSeconds}, []model.Maybe[float64]{total, total, total})
	equal(t, "bases", r.Bases, []BasisShare{{replay.BasisEstimated, 2, 27}})
	equal(t, "lower bound", r.LowerBound, false)
	equal(t, "without counts", tallied(ByUser, request("a", 0, time.Second, func(r *replay.Request) { r.SeatsKnown = false })).LowerBound, true)
}

func TestPercentilesAreWithinTheBucketsError(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	// The last fills buckets to overflowing.
	for _, c := range []struct {
		n      int
		spread float64
	}{{1, 2}, {2, 2}, {101, 2}, {5000, 2}, {400_000, 0.05}} {
		var halves [2]Histogram
		all := make([]time.Duration, c.n)
		for i := range all {
			all[i] = time.Duration(50e6 * math.Exp(c.spread*random.NormFloat64()))
			halves[i%2].Add(all[i])
		}
		halves[0].merge(&halves[1])
		slices.Sort(all)
		for _, percent := range []int{50, 99} {
			want := all[int(math.Ceil(float64(c.n*percent)/100))-1].Seconds()
			if got := halves[0].percentile(percent).Value; math.Abs(got-want) > 0.032*want {
				t.Errorf("p%d of %d: got %g, want %g", percent, c.n, got, want)
			}
		}
	}
}

func TestGroupings(t *testing.T) {
	requests := []replay.Request{
		request(account+"logs:agent", 0, 8*time.Second, inPod(1)),
		request(account+"logs:other", 0, 4*time.Second, inPod(2)),
		request(account+"net:agent", 0, 2*time.Second, inPod(1)),
		request("system:node:node-3", 0, time.Second, func(r *replay.Request) { r.Kind = model.RequestKind{Verb: "get", Resource: "nodes"} }),
	}
	for by, want := range map[Grouping]map[string]float64{
		ByProgram:   {"agent/v1": 14, "": 1},
		ByPod:       {"logs/agent-1": 8, "logs/agent-2": 4, "net/agent-1": 2, "": 1},
		ByNode:      {"node-1": 10, "node-2": 4, "node-3": 1},
		ByNamespace: {"logs": 12, "net": 2, "": 1},
		ByRequest:   {"list pods -A": 14, "get nodes": 1},
	} {
		r, got := tallied(by, requests...), map[string]float64{}
		for _, group := range r.Groups {
			got[group.Name] = group.SeatSeconds.Value
		}
		equal(t, string(by), got, want)
		equal(t, "users besides", len(r.Users), 4)
	}
	node := tallied(ByNode, requests...).Groups[0]
	equal(t, "a node's pods", names(node.Pods), []string{"logs/agent-1", "net/agent-1"})
	equal(t, "a node's users", names(node.Users), []string{account + "logs:agent", account + "net:agent"})
	equal(t, "with no user at all", names(tallied(ByUser, request("", 0, time.Second, inPod(1))).Clients()), []string{"agent/v1"})
}

func TestOnlyThoseDelayedAtTheTimeAndInTheLevelWaitedForAClient(t *testing.T) {
	elsewhere := func(r *replay.Request) { r.Schema = defaults.Schema("global-default"); r.Before = r.Schema }
	requests := []replay.Request{
		request("first", 0, time.Minute, tenSeats),
		request("first", 0, 9*time.Second, ended(replay.TimedOut)),
		request("second", time.Hour, 30*time.Second, tenSeats),
		request("early", 20*time.Second, 3*time.Second+time.Millisecond, waited(3*time.Second)),
		request("early", 30*time.Second, 0, ended(replay.Refused)),
		request("late", time.Hour, 2*time.Second+time.Millisecond, waited(2*time.Second)),
		request("between", 30*time.Minute, 0, ended(replay.Refused)),
		request("apart", 20*time.Second, 0, ended(replay.Refused), elsewhere),
	}
	for n := range 50 {
		requests = append(requests, request(fmt.Sprint("light-", n), 21*time.Second, 10*time.Millisecond))
	}
	for range 2 {
		r := tallied(ByUser, requests...)
		equal(t, "first's", r.Users[0].Waiters, []Waiter{{"early", "workload-low", 2, 1, 3}})
		equal(t, "second's", r.Users[1].Waiters, []Waiter{{"late", "workload-low", 1, 0, 2}})
		equal(t, "others with waiters", slices.ContainsFunc(r.Users[2:], func(c Client) bool { return len(c.Waiters) > 0 }), false)
		slices.Reverse(requests)
	}
}

func TestFullTablesKeepTheCostliest(t *testing.T) {
	requests := []replay.Request{request("rare", 0, time.Minute, inPod(7)), request("victim", 0, 0, ended(replay.Refused))}
	for n := range 2 * maxRows {
		light := request(fmt.Sprint("user-", n), 0, time.Millisecond)
		requests = append(requests, light, light)
	}
	r := tallied(ByUser, requests...)
	top := r.Users[0]
	equal(t, "the costliest", []string{top.Name, top.Pods[0].Name, top.Costliest[0].Name}, []string{"rare", "agent-7", "list pods -A"})
	equal(t, "the throttled", names(MostDelayed(r.Users, 5)), []string{"victim"})
	equal(t, "approximate", r.Approximate, true)
}

func TestAConfigurationThatChangedCountsByName(t *testing.T) {
	later := model.DefaultConfig(model.Newest).Schema("service-accounts")
	r := tallied(ByUser, request("a", 0, time.Second), request("a", 0, time.Second, func(r *replay.Request) { r.Schema, r.Before = later, later }))
	equal(t, "level, schema and the user's level", []int{r.Levels[0].Requests, r.Schemas[0].Requests, r.Users[0].Levels[0].Requests}, []int{2, 2, 2})
}

func TestACrowdHasNoOneLeader(t *testing.T) {
	requests := []replay.Request{request(account+"big:one", 0, time.Minute), request(account+"big:two", 0, time.Second)}
	for n := range 5 {
		requests = append(requests, request(fmt.Sprint(account, "ci:job-", n), 0, 2*time.Second))
	}
	equal(t, "crowd", CostliestCrowd(tallied(ByUser, requests...).Users), Crowd{"ci", 5, 10})
}

func TestAKnownClientsRequestAllocatesNothing(t *testing.T) {
	tally, r := NewTally(defaults), request(account+"logs:agent", 0, 2*time.Second, inPod(1), waited(time.Second))
	tally.GroupBy(ByPod)
	equal(t, "allocations", testing.AllocsPerRun(100, func() { tally.Add(&r) }), 0)
}
