package traffic

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/replay"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

func watching(r *replay.Request)    { r.Kind.Verb = "watch" }
func options(o replay.Options) edit { return func(r *replay.Request) { r.Options = o } }
func of(group, resource string) edit {
	return func(r *replay.Request) { r.Kind.APIGroup, r.Kind.Resource = group, resource }
}

// every is n requests of one user, so far apart.
func every(interval time.Duration, n int, latency time.Duration, edits ...edit) (requests []replay.Request) {
	for i := range n {
		requests = append(requests, request("agent", time.Duration(i)*interval, latency, edits...))
	}
	return requests
}

// informer runs for eight hours, and has to list again once. The cache serves its lists whole.
func informer(edits ...edit) []replay.Request {
	return slices.Concat(every(4*time.Hour, 2, 3*time.Second, edits...), every(5*time.Minute, 96, time.Millisecond, append(edits, watching)...))
}

func times(n int, each func(int) []replay.Request) (requests []replay.Request) {
	for i := range n {
		requests = append(requests, each(i)...)
	}
	return requests
}

func TestHabits(t *testing.T) {
	const quick, slow = 5 * time.Millisecond, 2 * time.Second
	ownNode, paged := options(replay.Options{Selector: true, OneNode: true}), options(replay.Options{Paged: true})
	for name, c := range map[string]struct {
		requests []replay.Request
		want     []HabitKind
	}{
		"an informer":                      {informer(), nil},
		"an informer that lists from etcd": {informer(options(replay.Options{FromEtcd: true})), nil},
		"three replicas":                   {times(3, func(n int) []replay.Request { return informer(inPod(n)) }), nil},
		"a DaemonSet with its own pods":    {times(50, func(n int) []replay.Request { return informer(inPod(n), ownNode) }), nil},
		"kube-proxy":                       {times(50, func(n int) []replay.Request { return informer(inPod(n), of("", "services")) }), nil},
		"a kubelet's Secrets":              {slices.Concat(every(0, 99, quick, of("", "secrets"), ownNode), every(0, 99, quick, of("", "secrets"), ownNode, watching)), nil},
		"one list in many pages":           {slices.Concat(every(0, 1, slow, paged), every(time.Second, 40, slow, options(replay.Options{Paged: true, Continued: true, FromEtcd: true}))), nil},
		"one large list":                   {every(0, 1, slow), nil},
		"an hourly list":                   {every(time.Hour, 24, quick), nil},
		"retries after 429":                {every(time.Second, 40, 0, ended(replay.Refused)), nil},
		"polling for metrics":              {every(15*time.Second, 99, slow, of("metrics.k8s.io", "pods"), options(replay.Options{FromEtcd: true})), nil},
		"events, which have no cache":      {every(time.Hour, 9, slow, of("", "events"), options(replay.Options{Paged: true, FromEtcd: true})), nil},
		"informers whose watches are not logged": {times(3, func(n int) []replay.Request {
			return every(0, 1, slow, inPod(n), options(replay.Options{LimitIgnored: true}))
		}), nil},
		"one list in each namespace": {times(40, func(n int) []replay.Request {
			return every(0, 1, quick, func(r *replay.Request) { r.Namespace, r.Kind.AllNamespaces = fmt.Sprint("n", n), false })
		}), nil},

		"polling":                    {every(30*time.Second, 20, quick), []HabitKind{RepeatedLists}},
		"polling for its own pods":   {every(time.Second, 60, quick, ownNode), []HabitKind{RepeatedLists}},
		"a burst in a quiet night":   {slices.Concat(every(time.Second, 20, quick), every(8*time.Hour, 2, quick)), []HabitKind{RepeatedLists}},
		"large lists":                {every(time.Hour, 3, slow), []HabitKind{UnpagedLists}},
		"a large list from each Job": {times(3, func(n int) []replay.Request { return every(0, 1, slow, inPod(n)) }), []HabitKind{UnpagedLists}},
		"lists from etcd":            {every(time.Hour, 6, slow, options(replay.Options{Paged: true, FromEtcd: true})), []HabitKind{CacheMisses}},
		"a DaemonSet with all pods":  {times(50, func(n int) []replay.Request { return informer(inPod(n)) }), []HabitKind{EveryNodeLists}},
		"a DaemonSet that streams all pods": {times(50, func(n int) []replay.Request {
			return every(0, 1, slow, inPod(n), watching, options(replay.Options{InitialEvents: true}))
		}), []HabitKind{EveryNodeLists}},
		"a storm in an informer's night": {slices.Concat(informer(), every(2*time.Second, 30, quick, watching)), []HabitKind{WatchStorm}},
	} {
		var got []HabitKind
		for _, habit := range tallied(ByUser, c.requests...).Users[0].Habits {
			got = append(got, habit.Kind)
		}
		equal(t, name, got, c.want)
	}
}

func TestAHabitsEvidence(t *testing.T) {
	requests := slices.Concat(
		every(5*time.Second, 30, time.Second, inPod(1), watching, options(replay.Options{InitialEvents: true})),
		every(0, 1, 10*time.Second, of("", "secrets")),
	)
	equal(t, "habits", tallied(ByUser, requests...).Users[0].Habits, []Habit{{
		Kind: WatchStorm, Request: "watch pods -A", Requests: 30, SeatSeconds: model.Some(30.0), ShareOfCost: model.Some(0.75),
		Nodes: 1, PeakPerMinute: model.Some(12), InitialEvents: 30,
	}})
}
