package diff

import (
	"slices"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/requestset"
)

// comparison finds the requests that two configurations send to different places.
//
// A request can move only if the schema that it leaves or joins is altered.
// So the work starts from those schemas, and from what both schemas of a pair
// match. It never needs all that a broad schema is left with after hundreds of
// tenants, which could be undecided.
type comparison struct {
	before, after             *model.Config
	routerBefore, routerAfter *requestset.Router
	// steady are the schemas that route alike on both sides, and keep their order.
	steady map[string]bool
}

func newComparison(before, after *model.Config) *comparison {
	c := &comparison{before, after, requestset.NewRouter(before), requestset.NewRouter(after), map[string]bool{}}
	placeAfter := map[string]int{}
	for i, schema := range after.Schemas {
		placeAfter[schema.Name] = i
	}
	last := -1
	for _, schema := range before.Schemas {
		// Equal precedences do not settle the order: a deleted catch-all goes on matching, but last.
		if place := placeAfter[schema.Name]; place > last && routesAlike(schema, after.Schema(schema.Name)) {
			c.steady[schema.Name], last = true, place
		}
	}
	return c
}

// shift is the requests of one identity that go from one schema to another.
type shift struct {
	from, to *model.Schema
	// common is what both schemas match. Of that, the takers get all that does not move.
	common, moved requestset.Set
	takers        []*model.Schema
}

func (c *comparison) shifts(id model.Identity) (shifts []shift) {
	before, after := c.routerBefore.Ladder(id), c.routerAfter.Ladder(id)
	try := func(i, j int) {
		if s := between(before, i, after, j); !s.moved.IsEmpty() {
			shifts = append(shifts, s)
		}
	}
	for _, i := range c.altered(before) {
		for _, j := range after.Meeting(before.Rungs[i].Matched) {
			try(i, j)
		}
	}
	for _, j := range c.altered(after) {
		for _, i := range before.Meeting(after.Rungs[j].Matched) {
			if c.steady[before.Rungs[i].Schema.Name] {
				try(i, j)
			}
		}
	}
	return shifts
}

// altered lists the places of the rungs that are not steady, and that requests may reach.
func (c *comparison) altered(ladder *requestset.Ladder) (places []int) {
	for i, rung := range ladder.Rungs {
		if !c.steady[rung.Schema.Name] && slices.Contains(ladder.Meeting(rung.Matched), i) {
			places = append(places, i)
		}
	}
	return places
}

// between is the shift from rung i of one ladder to rung j of the other.
func between(before *requestset.Ladder, i int, after *requestset.Ladder, j int) shift {
	s := shift{from: before.Rungs[i].Schema, to: after.Rungs[j].Schema}
	if placeOf(s.from) == placeOf(s.to) {
		return s
	}
	s.common = before.Rungs[i].Matched.Intersect(after.Rungs[j].Matched)
	if s.common.Undecided() {
		s.moved = s.common
		return s
	}
	if !slices.Contains(before.Meeting(s.common), i) || !slices.Contains(after.Meeting(s.common), j) {
		return s
	}
	s.moved, s.takers = before.Reaching(i, s.common)
	var more []*model.Schema
	if s.moved.Undecided() { // The other side alone may still show that nothing moves.
		var arriving requestset.Set
		arriving, more = after.Reaching(j, s.common)
		s.moved = s.moved.Intersect(arriving)
	} else {
		s.moved, more = after.Reaching(j, s.moved)
	}
	s.takers = append(s.takers, more...)
	return s
}

// example is a request that makes the shift. Where the algebra gave up, the matcher may still confirm one.
func (c *comparison) example(id model.Identity, s shift) (model.Request, bool) {
	if !s.moved.Undecided() {
		return s.moved.Example()
	}
	request, ok := s.common.Example()
	return request, ok && c.before.Classify(id, &request) == s.from && c.after.Classify(id, &request) == s.to
}
