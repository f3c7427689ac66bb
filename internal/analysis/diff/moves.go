package diff

import (
	"cmp"
	"slices"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/requestset"
)

// Move is the requests that go from one schema to another, or with their schema to another level.
type Move struct {
	From Place `json:"from"`
	To   Place `json:"to"`
	// System marks a move of requests that the cluster itself depends on. The example is then one of them.
	System  bool      `json:"system"`
	Example *Example  `json:"example"`
	Traffic []Traffic `json:"traffic"`
}

// Place is where a request lands.
type Place struct {
	FlowSchema    string `json:"flowSchema"`
	PriorityLevel string `json:"priorityLevel"`
}

func placeOf(schema *model.Schema) Place { return Place{schema.Name, schema.LevelName()} }

// Example is a request, and who makes it.
type Example struct {
	model.Identity
	model.Example
}

// Traffic is some requests of some people.
type Traffic struct {
	Who []Who `json:"who"`
	// Requests are in words. Those of them that go to a schema in Except, before or after, are not in the move.
	Requests []string `json:"requests"`
	Except   []string `json:"except"`
}

func (r *Report) findMoves(before, after *model.Config, identities []requestset.RepresentativeIdentity, budget *requestset.Budget, leases *leaseFinder) {
	c := newComparison(before, after, budget)
	r.Moves, r.Undecided, r.UndecidedIdentities = []Move{}, []Move{}, []string{}
	if c.routesAsBefore(before, after) {
		return
	}
	groups, tree := requestset.Alike(identities, c.routers...), identityTree{}
	slices.SortStableFunc(groups, func(a, b []requestset.RepresentativeIdentity) int { return cmp.Compare(priority(b), priority(a)) })
	found := &moveCollector{budget: budget, leases: leases, groups: groups, moves: map[pair]*collectedMove{}, traffic: map[trafficKey]*traffic{}, widest: map[bool]*widestGroup{}}
	for i, alike := range groups {
		if !budget.Spent() {
			found.begin(i)
			c.shifts(found.sender.Identity, found)
			found.end()
		}
		if !budget.Spent() {
			tree.add(alike)
			continue
		}
		for _, id := range alike {
			r.UndecidedIdentities = append(r.UndecidedIdentities, id.Who)
		}
	}
	r.Moves, r.Undecided = found.finish(tree)
}

// priority puts first the identities that must not be left undecided: the unnamed majority, and the system.
func priority(alike []requestset.RepresentativeIdentity) int {
	switch {
	case alike[0].Within == "":
		return 2
	case slices.ContainsFunc(alike, isSystem):
		return 1
	}
	return 0
}

// probesSchema takes the health checks by which a kubelet or a load balancer checks the apiserver.
const probesSchema = "probes"

func isSystem(id requestset.RepresentativeIdentity) bool { return id.IsControlPlane() || id.IsAddOn() }

func systemFirst(a, b Move) int {
	switch {
	case a.System && !b.System:
		return -1
	case b.System && !a.System:
		return 1
	}
	return cmp.Or(cmp.Compare(a.From.FlowSchema, b.From.FlowSchema), cmp.Compare(a.To.FlowSchema, b.To.FlowSchema))
}
