package usage

import (
	"cmp"
	"slices"
	"strings"
	"unique"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// Flow is the requests of one user in a level, or of several users together.
type Flow struct {
	Level string `json:"priorityLevel"`
	// Schema is that of its TopRequest.
	Schema string `json:"flowSchema"`
	// User is a name, or the pattern of a Family. It is empty for users that share only their TopRequest.
	User   string       `json:"user"`
	Family model.Family `json:"-"`
	// Users is how many users the flow stands for.
	Users int `json:"-"`

	// These are from the latest dump. Executing and SeatsInUse are unknown where only waiting requests are listed.
	Executing  model.Maybe[int] `json:"executing"`
	SeatsInUse model.Maybe[int] `json:"seatsInUse"`
	Queued     int              `json:"queued"`
	// OldestWait, in seconds, is unknown if nothing waits.
	OldestWait model.Maybe[float64] `json:"oldestWaitSeconds"`

	// Mean covers the window. TopRequest is the kind that weighs most in it, and Top is that kind's part.
	Mean       SeatTime          `json:"-"`
	TopRequest model.RequestKind `json:"-"`
	Top        SeatTime          `json:"-"`

	// SharedQueues is how many queues of a light flow's hand are also in that of a heavy one, SharedWith.
	SharedQueues int    `json:"sharedQueues"`
	SharedWith   string `json:"sharedWith,omitempty"`

	entries []*entry
}

// IsUser reports whether the flow is that of one named user.
func (f *Flow) IsUser() bool { return f.User != "" && f.Family == "" }

// IsOwnPoll reports whether the flow is only the plugin's own requests.
func (f *Flow) IsOwnPoll() bool {
	return !slices.ContainsFunc(f.entries, func(e *entry) bool { return !e.ownPoll })
}

// MeanSeats is unknown where only waiting requests are listed.
func (f *Flow) MeanSeats() model.Maybe[float64] { return when(f.SeatsInUse.Known, f.Mean.Seats) }

// Name tells the flow from the others of its level and grouping.
func (f *Flow) Name() string {
	if f.User == "" {
		return f.TopRequest.Qualified()
	}
	return f.User
}

// Members are the users that the flow stands for, as far as their names were kept.
func (f *Flow) Members() map[string]bool {
	members := make(map[string]bool, f.Users)
	for _, e := range f.entries {
		if !e.merged {
			members[e.user] = true
		}
	}
	return members
}

// Of is the part of the flow's requests that are of the kinds wanted.
func (f *Flow) Of(wanted func(model.RequestKind) bool) (sum SeatTime) {
	for _, e := range f.entries {
		if wanted(e.request.Value()) {
			sum = sum.Plus(e.mean)
		}
	}
	return sum
}

// flowOf adds up entries of one level, which must not be empty.
func flowOf(user string, family model.Family, entries []*entry, waitingOnly bool) Flow {
	f := Flow{Level: entries[0].level, User: user, Family: family, Users: 1, entries: entries}
	var now inflight
	for _, e := range entries {
		now, f.Mean = now.plus(*e.now), f.Mean.Plus(e.mean)
	}
	f.Executing, f.SeatsInUse = when(!waitingOnly, now.executing), when(!waitingOnly, now.seats)
	f.Queued, f.OldestWait = now.queued, when(now.queued > 0, now.oldestWait.Seconds())
	f.findTopRequest()
	if !f.IsUser() {
		f.Users = countUsers(entries)
	}
	return f
}

func (f *Flow) findTopRequest() {
	top := f.entries[0]
	f.Top = f.Mean
	if slices.ContainsFunc(f.entries, func(e *entry) bool { return e.request != top.request }) {
		kinds := map[unique.Handle[model.RequestKind]]SeatTime{}
		for _, e := range f.entries {
			kinds[e.request] = kinds[e.request].Plus(e.mean)
		}
		for _, e := range f.entries {
			if e.request != top.request && cmp.Or(heavierFirst(kinds[e.request], kinds[top.request]), strings.Compare(e.request.Value().Verb, top.request.Value().Verb)) < 0 {
				top = e
			}
		}
		f.Top = kinds[top.request]
	}
	f.TopRequest, f.Schema = top.request.Value(), top.schema
}

// countUsers is a lower bound where entries were merged, since other dumps may name the same users.
func countUsers(entries []*entry) int {
	named, merged := make(map[string]bool, len(entries)), 0
	for _, e := range entries {
		if e.merged {
			merged = max(merged, e.users)
		} else {
			named[e.user] = true
		}
	}
	return max(len(named), merged)
}

func heavierFirst(a, b SeatTime) int {
	return cmp.Or(cmp.Compare(b.Weight, a.Weight), cmp.Compare(b.QueuedSeats, a.QueuedSeats))
}

func sortFlows(flows []*Flow) {
	slices.SortFunc(flows, func(a, b *Flow) int {
		if order := cmp.Or(cmp.Compare(b.Mean.Weight, a.Mean.Weight), cmp.Compare(b.Mean.QueuedSeats, a.Mean.QueuedSeats)); order != 0 {
			return order
		}
		if order := strings.Compare(a.User, b.User); order != 0 {
			return order
		}
		return cmp.Or(strings.Compare(a.Level, b.Level), strings.Compare(a.Schema, b.Schema))
	})
}

// partition keeps the order in which keys first come. It leaves out items for which key reports false.
func partition[T any, K comparable](items []T, key func(T) (K, bool)) [][]T {
	// Counting first lets the parts share one array.
	const leftOut = -1
	index, partOf, sizes := map[K]int{}, make([]int, len(items)), make([]int, 0, len(items))
	for i, item := range items {
		k, wanted := key(item)
		if !wanted {
			partOf[i] = leftOut
			continue
		}
		at, seen := index[k]
		if !seen {
			at, index[k], sizes = len(sizes), len(sizes), append(sizes, 0)
		}
		partOf[i] = at
		sizes[at]++
	}
	parts, room := make([][]T, len(sizes)), make([]T, len(items))
	for at, size := range sizes {
		parts[at], room = room[:0:size], room[size:]
	}
	for i, at := range partOf {
		if at != leftOut {
			parts[at] = append(parts[at], items[i])
		}
	}
	return parts
}

// userFlows are heaviest first. Merged entries come as a family, or with no user.
func userFlows(parts [][]*entry, waitingOnly bool) []*Flow {
	flows := make([]Flow, len(parts))
	for i, part := range parts {
		user, family := part[0].user, model.Family("")
		if part[0].merged && user != "" {
			user, family = model.Family(user).Pattern(), model.Family(user)
		}
		flows[i] = flowOf(user, family, part, waitingOnly)
	}
	sorted := pointers(flows)
	sortFlows(sorted)
	return sorted
}

// Grouping is what makes requests one Flow.
type Grouping int

// The ways to group the requests of a level.
const (
	// ByClient is as Clients.Flows.
	ByClient Grouping = iota
	// ByUser has a flow for each user and FlowSchema, the plugin's own polls included.
	ByUser
	// ByFamily joins the ServiceAccounts of each namespace, and the nodes.
	ByFamily
	ByRequest
)

func (g Grouping) String() string { return [...]string{"client", "user", "namespace", "request"}[g] }

// Group gathers the requests of the window within each level, heaviest first.
func (l *Load) Group(by Grouping) []*Flow {
	flows := []*Flow{}
	for i := range l.Levels {
		flows = append(flows, l.Levels[i].Group(by)...)
	}
	sortFlows(flows)
	return flows
}

// Group is as Load.Group, for one level, and in no order.
func (l *Level) Group(by Grouping) (flows []*Flow) {
	c := l.Clients
	switch by {
	case ByUser:
		flows = userFlows(partition(c.entries, func(e *entry) ([2]string, bool) { return [2]string{e.schema, e.user}, !e.merged }), c.WaitingOnly)
		markSharedQueues(flows, l.Queuing)
	case ByFamily:
		for _, members := range partition(c.Users, func(f *Flow) (string, bool) { return cmp.Or(string(familyOf(f)), f.User), true }) {
			flows = append(flows, c.join(members, familyOf(members[0])))
		}
	case ByRequest:
		for _, part := range partition(c.entries, func(e *entry) (unique.Handle[model.RequestKind], bool) { return e.request, !e.ownPoll }) {
			flows = append(flows, new(flowOf("", "", part, c.WaitingOnly)))
		}
	default:
		flows = c.Flows
	}
	return flows
}

// RequestsOf lists a flow's present requests: the longest waiting first, then those executing.
func (l *Load) RequestsOf(flow *Flow) []observed.InflightRequest {
	type key struct {
		schema, user string
		request      model.RequestKind
	}
	wanted := make(map[key]bool, len(flow.entries))
	for _, e := range flow.entries {
		wanted[key{e.schema, e.user, e.request.Value()}] = true
	}
	var waiting, executing []observed.InflightRequest
	for i := range l.Requests {
		switch r := &l.Requests[i]; {
		case r.Level != flow.Level || flow.IsUser() && r.User != flow.User || !wanted[key{r.Schema, r.User, r.Kind()}]:
		case r.Executing:
			executing = append(executing, *r)
		default:
			waiting = append(waiting, *r)
		}
	}
	oldestFirst := func(a, b observed.InflightRequest) int { return cmp.Compare(b.Age, a.Age) }
	slices.SortStableFunc(waiting, oldestFirst)
	slices.SortStableFunc(executing, oldestFirst)
	return append(waiting, executing...)
}
