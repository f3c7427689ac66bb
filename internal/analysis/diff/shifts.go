package diff

import (
	"slices"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/requestset"
)

// comparison finds the requests that two configurations send to different places.
//
// A request can change its schema only if the one that it leaves or joins is altered.
// So the work starts from those schemas, and from what both schemas of a pair match.
// What is worked out for a pair serves every identity for which the pair matches the same.
type comparison struct {
	budget  *requestset.Budget
	routers []*requestset.Router
	// counterpart has, for each side's schemas that match alike on both sides and keep their order, the other side's.
	counterpart map[*model.Schema]*model.Schema
	overlaps    map[overlapKey]*overlap
	// last are the ladders of the last identity, and outcomes those of their rungs.
	last     ladders
	outcomes [2][]outcome
}

func newComparison(before, after *model.Config, budget *requestset.Budget) *comparison {
	c := &comparison{
		budget: budget, routers: requestset.NewRouters(budget, before, after),
		counterpart: map[*model.Schema]*model.Schema{}, overlaps: map[overlapKey]*overlap{},
	}
	placeAfter := map[string]int{}
	for i, schema := range after.Schemas {
		placeAfter[schema.Name] = i
	}
	var places []int
	for _, schema := range before.Schemas {
		if matchAlike(schema, after.Schema(schema.Name)) {
			places = append(places, placeAfter[schema.Name])
		}
	}
	// Precedences do not settle the order: a deleted catch-all goes on matching, but last.
	for _, place := range longestRising(places) {
		is := after.Schemas[place]
		was := before.Schema(is.Name)
		c.counterpart[was], c.counterpart[is] = is, was
	}
	return c
}

// longestRising is a longest subsequence of distinct numbers that rises, backwards.
func longestRising(numbers []int) (rising []int) {
	// ends has, for each length, the least number that ends a subsequence so long.
	var ends []int
	previous := map[int]int{}
	for _, n := range numbers {
		length, _ := slices.BinarySearch(ends, n)
		if length > 0 {
			previous[n] = ends[length-1]
		}
		if length == len(ends) {
			ends = append(ends, n)
		}
		ends[length] = n
	}
	for i := range ends {
		if i == 0 {
			rising = append(rising, ends[len(ends)-1])
		} else {
			rising = append(rising, previous[rising[i-1]])
		}
	}
	return rising
}

// routesAsBefore reports whether no request can move, whoever makes it.
func (c *comparison) routesAsBefore(before, after *model.Config) bool {
	return len(before.Schemas) == len(after.Schemas) && !slices.ContainsFunc(before.Schemas, func(was *model.Schema) bool {
		return !routesAlike(was, c.counterpart[was])
	})
}

// overlap is what two schemas both match for some identities.
type overlap struct {
	from, to *model.Schema
	common   requestset.Set
	// outright has the traffic of the contests with few rivals, by their keys. The next two are that of all others.
	outright           map[string]*traffic
	certainly, perhaps *traffic
}

type overlapKey struct{ from, to requestset.SetKey }

// shift is the requests of one identity that go from one schema to another.
type shift struct {
	*overlap
	contest requestset.Contest
	// moved is some of them.
	moved requestset.Set
	// places are those of the rungs on both sides.
	places [2]int
}

// The sides of a comparison.
const (
	sideBefore = iota
	sideAfter
)

// ladders are one identity's on both sides.
type ladders [2]*requestset.Ladder

// outcome is the traffic that starts from one rung. It holds for any identity with the
// same rungs up to that one, and the same first rungs on the other side.
type outcome struct {
	traffic    []*traffic
	otherRungs int
}

// pairSteps is the cost of looking up a pair, and overlapBytes its memory beside its requests.
const pairSteps, overlapBytes = 400, 200

// shifts collects those of one identity. They may not be all if the budget is then spent.
func (c *comparison) shifts(id model.Identity, found *moveCollector) {
	l := ladders{c.routers[sideBefore].Ladder(id), c.routers[sideAfter].Ladder(id)}
	var same [2]int
	// The system's moves need examples of their own.
	if c.last[sideBefore] != nil && !found.system {
		same = [2]int{l[sideBefore].SameRungs(c.last[sideBefore]), l[sideAfter].SameRungs(c.last[sideAfter])}
	}
	for side, ladder := range l {
		known := c.outcomes[side][:min(len(c.outcomes[side]), same[side])]
		c.outcomes[side] = make([]outcome, ladder.Reach())
		c.budget.Spend(pairSteps / 8 * len(c.outcomes[side]))
		for place := range c.outcomes[side] {
			o := &c.outcomes[side][place]
			if place < len(known) && known[place].otherRungs <= same[1-side] {
				*o = known[place]
			} else {
				*o = c.from(l, side, place, found)
			}
			found.join(o.traffic)
		}
	}
	c.last = l
}

// from tries the pairs of a rung with those of the other side. Each pair that can shift is tried from just one of its rungs.
func (c *comparison) from(l ladders, side, place int, found *moveCollector) (o outcome) {
	rung := l[side].Rungs[place]
	twin := c.counterpart[rung.Schema]
	if twin != nil && (side == sideAfter || twin.LevelName() == rung.Schema.LevelName()) || !c.reachable(l[side], place) {
		return o
	}
	for _, other := range l[1-side].Near(rung.Matched) {
		var s shift
		switch schema := l[1-side].Rungs[other].Schema; {
		case side == sideBefore && (twin == nil || twin == schema):
			s = c.between(l, place, other)
		case side == sideAfter && c.counterpart[schema] != nil:
			s = c.between(l, other, place)
		}
		if o.otherRungs = other + 1; !s.moved.IsEmpty() && !c.budget.Spent() {
			o.traffic = append(o.traffic, found.add(s))
			found.leases.examine(s, l, found.sender.Identity)
		}
	}
	return o
}

// reachable reports whether requests may get as far as a rung.
func (c *comparison) reachable(ladder *requestset.Ladder, place int) bool {
	rung := ladder.Rungs[place]
	c.budget.Spend(pairSteps)
	return !c.budget.Spent() && !rung.Schema.Dangling() && !ladder.Before(place, rung.Matched).Some().IsEmpty()
}

// between is the shift from rung i before to rung j after.
func (c *comparison) between(l ladders, i, j int) shift {
	from, to := l[sideBefore].Rungs[i], l[sideAfter].Rungs[j]
	if c.budget.Spend(pairSteps); c.budget.Spent() || placeOf(from.Schema) == placeOf(to.Schema) {
		return shift{}
	}
	key := overlapKey{from.Matched.Key(), to.Matched.Key()}
	o := c.overlaps[key]
	if o == nil {
		o = &overlap{from: from.Schema, to: to.Schema, common: from.Matched.Intersect(to.Matched)}
		c.overlaps[key] = o
		c.budget.Keep(overlapBytes + o.common.Bytes()/2)
	}
	contest := requestset.BeforeBoth(l[sideBefore], i, l[sideAfter], j, o.common)
	return shift{o, contest, contest.Some(), [2]int{i, j}}
}
