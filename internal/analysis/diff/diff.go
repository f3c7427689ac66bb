// Package diff says what going from one configuration to another does to seats and to requests.
package diff

import (
	"slices"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/requestset"
)

// Report is the difference between two configurations.
type Report struct {
	// Different is false only if the server would treat every request as before.
	Different bool   `json:"different"`
	Before    Server `json:"before"`
	After     Server `json:"after"`
	// Identity is the one that the report is about, if it is not about everyone.
	Identity model.Maybe[model.Identity] `json:"identity"`
	// Levels are all those of either configuration, and Schemas those that differ, in name order.
	Levels  []Level  `json:"levels"`
	Schemas []Schema `json:"flowSchemas"`
	// Moves has those of system traffic first.
	Moves []Move `json:"moves"`
	// Undecided are pairs with rules too intricate to tell whether any request moves. They have no example.
	Undecided []Move `json:"undecided"`
	// UndecidedIdentities are those that the budget of work did not cover. They may have more moves, or fewer than a wider name implies.
	UndecidedIdentities []string `json:"undecidedIdentities"`
	// Dangers and Drift are nil if they were not looked for.
	Dangers []Danger `json:"dangers,omitzero"`
	Drift   []Drift  `json:"drift,omitzero"`
}

// Server is what a configuration depends on, besides its objects.
type Server struct {
	Version     model.Version     `json:"version"`
	Seats       int               `json:"serverConcurrency"`
	Basis       model.Basis       `json:"serverConcurrencyBasis"`
	Concurrency model.Concurrency `json:"-"`
}

func serverOf(c *model.Config) Server {
	return Server{c.Version, c.Concurrency.Seats, c.Concurrency.Basis, c.Concurrency}
}

// Compare takes the representative identities of both configurations in turn.
func Compare(before, after *model.Config) *Report {
	return compareWithDangers(before, after, model.Maybe[model.Identity]{})
}

// CompareFor keeps to the requests of one identity, and to the schemas that name it.
func CompareFor(before, after *model.Config, id model.Identity) *Report {
	return compareWithDangers(before, after, model.Some(id))
}

func compareWithDangers(before, after *model.Config, only model.Maybe[model.Identity]) *Report {
	leases := newLeaseFinder(after.Version)
	r := compare(requestset.BudgetFor(before, after), before, after, only, leases)
	r.findDangers(before, after, leases)
	return r
}

// CompareWithin is Compare or CompareFor, as a part of some larger work. It does not look for dangers.
func CompareWithin(budget *requestset.Budget, before, after *model.Config, only model.Maybe[model.Identity]) *Report {
	return compare(budget, before, after, only, nil)
}

func compare(budget *requestset.Budget, before, after *model.Config, only model.Maybe[model.Identity], leases *leaseFinder) *Report {
	identities := []requestset.RepresentativeIdentity{requestset.Individual(only.Value)}
	if !only.Known {
		identities = requestset.RepresentativeIdentities(before, after)
	}
	r := &Report{Before: serverOf(before), After: serverOf(after), Identity: only, Levels: compareLevels(before, after)}
	r.findMoves(before, after, identities, budget, leases)
	r.Schemas = compareSchemas(before, after, only, slices.Concat(r.Moves, r.Undecided))
	for i := range r.Schemas {
		r.Schemas[i].Inert = r.Schemas[i].Inert && len(r.UndecidedIdentities) == 0
	}
	r.Different = len(r.Schemas)+len(r.Moves) > 0 || !r.Decided() || slices.ContainsFunc(r.Levels, Level.Differs) ||
		r.Before.Seats != r.After.Seats || r.ClassifiesWatches().Known
	return r
}

// Decided reports whether the moves are certainly all.
func (r *Report) Decided() bool { return len(r.Undecided)+len(r.UndecidedIdentities) == 0 }

// ClassifiesWatches says whether watches pass through APF afterwards, if that changes.
// They bypass it on one side, so they are in no move.
func (r *Report) ClassifiesWatches() model.Maybe[bool] {
	after := r.After.Version.Has(model.WatchesUseAPF)
	return model.Maybe[bool]{Value: after, Known: after != r.Before.Version.Has(model.WatchesUseAPF)}
}
