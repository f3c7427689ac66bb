// Package traffic counts the requests of a log, and what each client cost.
package traffic

import (
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/replay"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

type route struct{ from, to *model.Schema }

func (r route) moves() bool {
	return r.from != r.to && (r.from.Name != r.to.Name || r.from.LevelName() != r.to.LevelName())
}

type routeRow struct {
	spending
	waits waits
}

func (r *routeRow) merge(other *routeRow) {
	r.spending.merge(&other.spending)
	r.waits = r.waits.plus(other.waits)
}

type mover struct {
	user string
	way  route
}

// waits sums up the queue waits that a log has.
type waits struct {
	requests     int
	sum, longest time.Duration
}

func (w waits) plus(other waits) waits {
	return waits{w.requests + other.requests, w.sum + other.sum, max(w.longest, other.longest)}
}

// Tally counts requests in bounded memory. They may come in any order.
type Tally struct {
	config *model.Config

	routes  map[route]*routeRow
	minutes map[int64]Counts
	kinds   table[kind, kindRow, *kindRow]
	movers  table[mover, weight, *weight]
	reads   reads
	users   clientTally
	// Unless regrouped, groups has the requests that name no user, by program.
	groups    clientTally
	regrouped bool

	rejections Rejections
	bases      bases
	// seatsUnknown is set once a request that executed may have had more seats than it was charged.
	seatsUnknown bool
}

// NewTally starts a count of requests that this configuration classified.
func NewTally(config *model.Config) *Tally {
	t := &Tally{
		config: config, routes: map[route]*routeRow{}, minutes: map[int64]Counts{},
		users: newClientTally(ByUser), groups: newClientTally(ByProgram),
	}
	t.reads.limit = maxDetails
	return t
}

// GroupBy has the report give Groups besides Users. Call it before Add.
func (t *Tally) GroupBy(by Grouping) {
	if by != ByUser {
		t.groups.by, t.regrouped = by, true
	}
}

// Add counts a request.
func (t *Tally) Add(r *replay.Request) {
	c, from := chargeOf(r), sender{r.User, r.Program, r.Pod, r.Node, r.Address}
	t.rejections.add(r.Outcome)
	t.bases.charge(&c)
	t.seatsUnknown = t.seatsUnknown || !r.SeatsKnown && c.seatSeconds > 0
	t.chargeRoute(&c)
	t.chargeKind(&c)
	if !r.Arrived.IsZero() {
		minute := r.Arrived.Truncate(time.Minute).Unix()
		t.minutes[minute] = t.minutes[minute].plus(c.Counts)
	}
	t.reads.charge(&c, &from)
	t.users.charge(&c, &from)
	if t.regrouped || r.User == "" {
		t.groups.charge(&c, &from)
	}
}

func (t *Tally) chargeRoute(c *charge) {
	way := route{c.Before, c.Schema}
	row := t.routes[way]
	if row == nil {
		row = new(routeRow)
		t.routes[way] = row
	}
	row.charge(c)
	if wait := c.LoggedWait; wait.Known {
		row.waits = row.waits.plus(waits{1, wait.Value, wait.Value})
	}
	if way.moves() {
		moved, _ := t.movers.row(mover{c.User, way})
		*moved = moved.plus(c.weight)
	}
}

func (t *Tally) chargeKind(c *charge) {
	key := kind{c.Kind, c.Namespace == ""}
	row, made := t.kinds.row(key)
	if made {
		row.name(key)
	}
	row.charge(c)
	c.kind = row
}
