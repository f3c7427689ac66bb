package traffic

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// kindsKept is how many kinds of request are reported for each client, by count and by cost.
const kindsKept = 5

// Client is the requests of one user, or of one group under another Grouping. Its name is empty if the log lacks it.
type Client struct {
	Share
	Cost
	Rejections Rejections `json:"rejections"`
	// LongestWaitSeconds is logged or estimated, as the cost is.
	LongestWaitSeconds model.Maybe[float64] `json:"longestWaitSeconds"`

	Levels []Part `json:"levels"`
	// Commonest are named as explain takes them, without the names of objects.
	Commonest []Share `json:"commonest"`

	// The rest have the costliest first. Users is only for a group.
	Costliest []Kind    `json:"costliest"`
	Users     []Part    `json:"users,omitzero"`
	Programs  []Program `json:"programs"`
	Pods      []Part    `json:"pods"`
	Nodes     []Part    `json:"nodes"`
	Addresses []Part    `json:"addresses"`
	Habits    []Habit   `json:"habits"`
	Waiters   []Waiter  `json:"waitedWhileItRan"`
}

// Part is a client's requests that have something in common, such as their pod.
type Part struct {
	Share
	SeatSeconds model.Maybe[float64] `json:"seatSeconds"`
}

func (p Part) rank() rank { return rank{p.Share, p.SeatSeconds.Value} }

// Program is a client's requests with one user agent.
type Program struct {
	Part
	// Address is known if they all came from one.
	Address model.Maybe[string] `json:"address"`
}

// Kind is the requests of one verb and resource.
type Kind struct {
	Share
	Cost
	// oneObject is set for a request that has no size to make it slow.
	oneObject bool
}

// HeldUp reports whether its cost may be the server's doing: each request is for one object, and yet holds its seat for long.
func (k Kind) HeldUp() bool {
	const slowSeconds = 0.1
	return k.oneObject && k.SeatSeconds.Value >= slowSeconds*float64(k.Requests-k.Throttled) && k.SeatSeconds.Value >= leastSeatSeconds
}

func (k Kind) rank() rank   { return rank{k.Share, k.SeatSeconds.Value} }
func (c Client) rank() rank { return rank{c.Share, c.SeatSeconds.Value} }

// clientID is quicker to hash than a name. A client that is dropped and comes again has a new one.
type clientID int

type clientRow struct {
	spending
	id          clientID
	rejections  Rejections
	longestWait time.Duration
	levels      []levelAmount
}

type levelAmount struct {
	level string
	amount
}

func (r *clientRow) inLevel(level string) *amount {
	for i := range r.levels {
		if r.levels[i].level == level {
			return &r.levels[i].amount
		}
	}
	r.levels = append(r.levels, levelAmount{level: level})
	return &r.levels[len(r.levels)-1].amount
}

// ofClient is a key for one client's share of something.
type ofClient[T comparable] struct {
	client clientID
	what   T
}

type clientKindRow struct {
	oneObject bool
	spending
	scope
}

// clientTally counts requests by client, under one grouping.
type clientTally struct {
	by      Grouping
	lastID  clientID
	clients table[groupName, clientRow, *clientRow]
	kinds   table[ofClient[string], clientKindRow, *clientKindRow]
	senders table[ofClient[sender], amount, *amount]
	waiting waiting
}

func newClientTally(by Grouping) clientTally {
	t := clientTally{by: by}
	t.waiting.windows.limit, t.waiting.delays.limit = maxDetails, maxDetails
	return t
}

func (t *clientTally) charge(c *charge, from *sender) {
	client, made := t.clients.row(t.by.of(from, c.kind.text))
	if made {
		t.lastID++
		client.id = t.lastID
	}
	client.charge(c)
	client.rejections.add(c.Outcome)
	client.longestWait = max(client.longestWait, c.waited)
	client.inLevel(c.Schema.LevelName()).add(c.amount)

	ofKind, _ := t.kinds.row(ofClient[string]{client.id, c.kind.text})
	ofKind.charge(c)
	ofKind.cover(c)
	ofKind.oneObject = c.Kind.Resource != "" && !model.IsCollectionVerb(c.Kind.Verb)
	ofSender, _ := t.senders.row(ofClient[sender]{client.id, *from})
	ofSender.add(c.amount)
	t.waiting.charge(c, client.id)
}

func (t *clientTally) lossy() bool { return t.clients.lossy || t.kinds.lossy || t.senders.lossy }

// report has the client with the most requests first.
func (t *clientTally) report(reads *reads) []Client {
	kinds, senders, names := map[clientID][]Kind{}, map[clientID][]senderAmount{}, map[clientID]string{}
	for key, r := range t.kinds.rows {
		kinds[key.client] = append(kinds[key.client], Kind{Share{r.describe(key.what), r.Counts}, r.cost(), r.oneObject})
	}
	for key, r := range t.senders.rows {
		senders[key.client] = append(senders[key.client], senderAmount{key.what, r})
	}
	for name, r := range t.clients.rows {
		names[r.id] = name.String()
	}
	t.kinds.rows, t.senders.rows = nil, nil // The report can use the room.
	habits, waiters := reads.habits(t.by), t.waiting.waiters(names)

	clients := make([]Client, 0, len(t.clients.rows))
	for name, r := range t.clients.rows {
		c := Client{
			Share: Share{name.String(), r.Counts}, Cost: r.cost(), Rejections: r.rejections,
			LongestWaitSeconds: model.Maybe[float64]{Value: r.longestWait.Seconds(), Known: r.timed},
			Habits:             habitsOf(habits[name], r), Waiters: append([]Waiter{}, waiters[r.id]...),
		}
		for _, l := range r.levels {
			c.Levels = append(c.Levels, Part{Share{l.level, l.Counts}, l.knownSeatSeconds()})
		}
		c.Levels = sorted(c.Levels, MostRequests)
		c.fillKinds(kinds[r.id])
		c.fillSenders(senders[r.id], t.by)
		clients = append(clients, c)
		delete(t.clients.rows, name)
		delete(senders, r.id)
		delete(kinds, r.id)
	}
	return sorted(clients, MostRequests)
}

func (c *Client) fillKinds(kinds []Kind) {
	kept := min(len(kinds), kindsKept)
	c.Commonest = make([]Share, 0, kept)
	for _, k := range sorted(kinds, MostRequests)[:kept] {
		c.Commonest = append(c.Commonest, k.Share)
	}
	c.Costliest = slices.Clone(sorted(kinds, Costliest)[:kept])
}

type senderAmount struct {
	sender
	*amount
}

func (c *Client) fillSenders(senders []senderAmount, by Grouping) {
	c.Programs = programs(senders)
	c.Nodes = parts(senders, (*sender).host)
	c.Addresses = parts(senders, func(s *sender) string { return s.address })
	if by == ByUser {
		c.Pods = parts(senders, func(s *sender) string { return s.pod })
		return
	}
	c.Pods = parts(senders, func(s *sender) string { return ByPod.of(s, "").String() })
	c.Users = parts(senders, func(s *sender) string { return s.user })
}

func programs(senders []senderAmount) []Program {
	addresses := map[string]model.Maybe[string]{}
	for _, s := range senders {
		earlier, seen := addresses[s.program]
		addresses[s.program] = model.Maybe[string]{Value: s.address, Known: s.address != "" && (!seen || earlier == model.Some(s.address))}
	}
	list := []Program{}
	for _, part := range parts(senders, func(s *sender) string { return s.program }) {
		list = append(list, Program{part, addresses[part.Name]})
	}
	return list
}

// parts sums senders by a name, and leaves out those that have none.
func parts(senders []senderAmount, nameOf func(*sender) string) []Part {
	sums := map[string]amount{}
	for i := range senders {
		if name := nameOf(&senders[i].sender); name != "" {
			sum := sums[name]
			sum.add(*senders[i].amount)
			sums[name] = sum
		}
	}
	list := make([]Part, 0, len(sums))
	for name, sum := range sums {
		list = append(list, Part{Share{name, sum.Counts}, sum.knownSeatSeconds()})
	}
	return sorted(list, Costliest)
}

// Crowd is the ServiceAccounts of one namespace, each of which may look light.
type Crowd struct {
	Namespace   string
	Accounts    int
	SeatSeconds float64
}

// CostliestCrowd is the namespace whose ServiceAccounts cost most, among those in which none has half of that cost.
func CostliestCrowd(users []Client) (costliest Crowd) {
	crowds, largest := map[string]Crowd{}, map[string]float64{}
	for i := range users {
		from, cost := sender{user: users[i].Name}, users[i].SeatSeconds.Value
		if namespace := from.namespace(); namespace != "" {
			crowds[namespace] = Crowd{namespace, crowds[namespace].Accounts + 1, crowds[namespace].SeatSeconds + cost}
			largest[namespace] = max(largest[namespace], cost)
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(crowds)) {
		if crowd := crowds[namespace]; 2*largest[namespace] < crowd.SeatSeconds && crowd.SeatSeconds > costliest.SeatSeconds {
			costliest = crowd
		}
	}
	return costliest
}

// Delayed reports whether any of its requests got APF's 429, or waited for 250 ms or more.
func (c Client) Delayed() bool {
	return c.Throttled > 0 || c.LongestWaitSeconds.Value >= longWait.Seconds()
}

// MostDelayed are at most n clients: those that APF rejected most often, and then those that waited longest.
func MostDelayed(clients []Client, n int) []Client {
	var delayed []Client
	for _, c := range clients {
		if c.Delayed() {
			delayed = append(delayed, c)
		}
	}
	slices.SortStableFunc(delayed, func(a, b Client) int {
		return cmp.Or(cmp.Compare(b.Throttled, a.Throttled), cmp.Compare(b.LongestWaitSeconds.Value, a.LongestWaitSeconds.Value))
	})
	return delayed[:min(len(delayed), n)]
}
