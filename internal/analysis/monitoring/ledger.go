package monitoring

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/lru"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/usage"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

const (
	// Other stands for the clients of a level that have no series of their own.
	Other = "other"
	// MaxNamed is how many clients have a series of their own, over all levels.
	MaxNamed = 100
	// idleFor is how long a series outlasts its client.
	idleFor = time.Hour
	// To take another's place, a client needs minLoad seats or waiting requests on average, and
	// displaceRatio times the other's rank. So light clients with ever new names make few series.
	minLoad       = 0.5
	displaceRatio = 2
	// rankHalfLife is how fast a client's rank fades once it has gone quiet.
	rankHalfLife = 30 * time.Second
	// maxRetired is how many series that have ended keep their totals, to go on from if they come back.
	maxRetired = 5000
)

// Client is a user, a family's pattern or Other, in one level. Both are as Label gives them.
type Client struct{ Level, User string }

// Total is what a client has spent while it had a series. It never falls.
type Total struct {
	Client
	// SeatSeconds is unknown where the server lists only waiting requests.
	SeatSeconds model.Maybe[float64]
	WaitSeconds float64
}

func (t *Total) add(seatSeconds model.Maybe[float64], waitSeconds float64) {
	t.SeatSeconds = model.Maybe[float64]{Value: t.SeatSeconds.Value + seatSeconds.Value, Known: t.SeatSeconds.Known || seatSeconds.Known}
	t.WaitSeconds += waitSeconds
}

// ledger adds up seat-seconds and waiting time in a bounded number of series. What a series
// has counted never moves to another, where it would read as a burst of load.
type ledger struct {
	named, others map[Client]*series
	retired       *lru.Cache
}

type series struct {
	Total
	// rank is its part of all seats plus its part of all waiting, at its recent highest.
	rank float64
	seen time.Time
}

// spending is one client's part in a step.
type spending struct {
	Total
	mean usage.SeatTime
	rank float64
}

func newLedger() *ledger {
	return &ledger{named: map[Client]*series{}, others: map[Client]*series{}, retired: lru.New(maxRetired)}
}

func (l *ledger) add(step *diagnose.Step) {
	if step.Elapsed == 0 {
		return
	}
	spent := spendingOf(step)
	fade := math.Exp2(-step.Elapsed.Seconds() / rankHalfLife.Seconds())
	for _, s := range l.named {
		s.rank *= fade
	}
	for _, c := range spent {
		if s := l.named[c.Client]; s != nil {
			s.rank = max(s.rank, c.rank)
		}
	}
	for _, c := range spent {
		s := l.seriesOf(c)
		s.add(c.SeatSeconds, c.WaitSeconds)
		s.seen = step.Time
	}
	for client, s := range l.named {
		if step.Time.Sub(s.seen) > idleFor {
			l.retire(l.named, client)
		}
	}
	for client, s := range l.others {
		if step.Time.Sub(s.seen) > idleFor && step.Level(client.Level) == nil {
			l.retire(l.others, client)
		}
	}
}

func (l *ledger) seriesOf(c *spending) *series {
	if s := l.named[c.Client]; s != nil {
		return s
	}
	// Other is there from the level's first client on, so that a rate misses none of it.
	rest := Client{c.Level, Other}
	other := l.others[rest]
	if other == nil {
		other = l.start(l.others, rest)
		other.SeatSeconds.Known = other.SeatSeconds.Known || c.SeatSeconds.Known
	}
	if c.User == Other || !l.makeRoom(c) {
		return other
	}
	s := l.start(l.named, c.Client)
	s.rank = c.rank
	return s
}

// makeRoom reports whether the client may have a series, and ends the weakest one if that is needed.
func (l *ledger) makeRoom(c *spending) bool {
	if len(l.named) < MaxNamed {
		return true
	}
	if c.mean.Seats+c.mean.Queued < minLoad {
		return false
	}
	var weakest *series
	for _, s := range l.named {
		if weakest == nil || s.rank < weakest.rank || s.rank == weakest.rank && s.compare(weakest.Client) < 0 {
			weakest = s
		}
	}
	if c.rank <= displaceRatio*weakest.rank {
		return false
	}
	l.retire(l.named, weakest.Client)
	return true
}

func (l *ledger) start(in map[Client]*series, client Client) *series {
	s := &series{Total: Total{Client: client}}
	if before, found := l.retired.Get(client); found {
		s.Total = before.(Total)
		l.retired.Remove(client)
	}
	in[client] = s
	return s
}

func (l *ledger) retire(from map[Client]*series, client Client) {
	l.retired.Add(client, from[client].Total)
	delete(from, client)
}

func (l *ledger) totals() []Total {
	totals := make([]Total, 0, len(l.named)+len(l.others))
	for _, group := range []map[Client]*series{l.named, l.others} {
		for _, s := range group {
			totals = append(totals, s.Total)
		}
	}
	return totals
}

func (c Client) compare(other Client) int {
	return cmp.Or(strings.Compare(c.Level, other.Level), strings.Compare(c.User, other.User))
}

// spendingOf has the highest rank first. A rank is made of parts of a whole, so that long queues do not hide who holds the seats.
func spendingOf(step *diagnose.Step) []*spending {
	var all usage.SeatTime
	byClient := map[Client]*spending{}
	for i := range step.Levels {
		clients := &step.Levels[i].Clients
		if len(clients.Users) == 0 {
			continue
		}
		level, nameOf := Label(step.Levels[i].Name), namer(clients)
		for _, user := range clients.Users {
			client := Client{level, Label(nameOf(user))}
			c := byClient[client]
			if c == nil {
				c = &spending{Total: Total{Client: client}}
				byClient[client] = c
			}
			c.add(step.Spent(user))
			c.mean, all = c.mean.Plus(user.Mean), all.Plus(user.Mean)
		}
	}
	for _, c := range byClient {
		c.rank = c.mean.Seats/max(all.Seats, 1) + c.mean.Queued/max(all.Queued, 1)
	}
	return slices.SortedFunc(maps.Values(byClient), func(a, b *spending) int {
		return cmp.Or(cmp.Compare(b.rank, a.rank), a.compare(b.Client))
	})
}

// namer gives a family's pattern for the users that the diagnosis takes as a crowd, unless one outweighs all the rest of it.
func namer(clients *usage.Clients) func(*usage.Flow) string {
	type crowd struct {
		users  int
		weight float64
	}
	alone, crowds := map[string]bool{}, map[model.Family]crowd{}
	for _, f := range clients.Flows {
		alone[f.User] = f.IsUser()
	}
	for _, f := range clients.Users {
		if family := cmp.Or(f.Family, model.FamilyOf(f.User)); family != "" && !alone[f.User] {
			crowds[family] = crowd{crowds[family].users + f.Users, crowds[family].weight + f.Mean.Weight}
		}
	}
	return func(f *usage.Flow) string {
		family := model.FamilyOf(f.User)
		if c := crowds[family]; !alone[f.User] && c.users >= usage.CrowdSize && 2*f.Mean.Weight <= c.weight {
			return family.Pattern()
		}
		return cmp.Or(f.User, Other)
	}
}
