package requestset

import (
	"iter"
	"slices"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// Senders are some identities, for questions about any of them.
type Senders struct {
	router *Router
	// boxes has those that match, once for the identities that the same rules name.
	boxes []bitset
	// identities has the first identity for each entry of boxes.
	identities []model.Identity
}

// Senders prepares the identities for any number of questions.
func (r *Router) Senders(identities ...model.Identity) Senders {
	s, seen := Senders{router: r}, map[string]bool{}
	for _, id := range identities {
		rules := r.naming(id)
		if key := string(rules.appendTo(nil)); !seen[key] && !r.index.budget.Spent() {
			seen[key], s.boxes, s.identities = true, append(s.boxes, r.boxesOf(rules)), append(s.identities, id)
			r.index.budget.Keep(16 * len(rules))
		}
	}
	return s
}

// Winners are the schemas that may get any of those requests, in matching order.
func (s Senders) Winners(requests Set) []*model.Schema {
	x := s.router.index
	takers := x.none()
	for _, boxes := range s.boxes {
		if requests.undecided {
			takers.or(boxes)
		} else {
			takers.or(x.findTakers(requests, boxes, takers))
		}
	}
	schemas := Rivals{x, takers}.Schemas()
	slices.SortFunc(schemas, model.MatchingOrder)
	return slices.Compact(schemas)
}

// WinnersAmong yields each wanted schema that may get any of an identity's requests, which must be decided.
// It does little work for the other schemas. It may leave some out once the budget is spent.
func (s Senders) WinnersAmong(wanted func(*model.Schema) bool, requests Set) iter.Seq2[model.Identity, *model.Schema] {
	return func(yield func(model.Identity, *model.Schema) bool) {
		x := s.router.index
		if len(requests.boxes) == 0 || x.budget.Spent() {
			return
		}
		f, unwanted, rivals := x.footprintOf(requests), x.none(), x.none()
		for n := range f.near.all() {
			if x.budget.Spend(10); x.schemas[n].Dangling() || !wanted(x.schemas[n]) {
				unwanted.add(n)
			}
		}
		for i := 0; i < len(s.boxes) && !x.budget.Spent(); i++ {
			copy(rivals, s.boxes[i])
			rivals.and(f.near)
			if last := f.coveredBy(rivals, x.budget); last >= 0 {
				rivals.keepBelow(last + 1)
			}
			if x.budget.Spend(3 * len(rivals)); rivals.within(unwanted) {
				continue
			}
			takers := x.clone(unwanted) // The search passes over the takers that it has already.
			takers.or(x.findTakers(requests, rivals, takers))
			takers.andNot(unwanted)
			for _, schema := range (Rivals{x, takers}).Schemas() {
				if !yield(s.identities[i], schema) {
					return
				}
			}
		}
	}
}

// MayReach reports whether a schema may get any of those requests.
func (s Senders) MayReach(schema *model.Schema, requests Set) bool {
	x := s.router.index
	return slices.ContainsFunc(s.boxes, func(boxes bitset) bool {
		for _, rule := range s.router.rulesOf[schema] {
			if x.budget.Spend(10); boxes.has(rule.firstBox) {
				earlier := x.clone(boxes)
				earlier.keepBelow(rule.firstBox)
				if !x.contest(requests.Intersect(rule.Matched), earlier).Some().IsEmpty() {
					return true
				}
			}
		}
		return false
	})
}
