package requestset

import (
	"slices"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// Claim is what one schema matches of an identity's requests, and what it gets.
type Claim struct {
	Schema *model.Schema
	// Matched is what the schema's rules cover for the identity.
	Matched Set
	// Won is the part of Matched that no earlier schema takes. If it is not empty, the claim is a route.
	Won Set
	// LostTo are the earlier schemas that take the rest.
	LostTo []*model.Schema
}

// Router works out where the requests of identities go in one configuration.
type Router struct {
	config *model.Config
	// rules holds the requests of each rule of each schema.
	rules [][]Set
}

// NewRouter prepares a configuration for any number of identities.
func NewRouter(config *model.Config) *Router {
	router := &Router{config: config, rules: make([][]Set, len(config.Schemas))}
	for i, schema := range config.Schemas {
		for j := range schema.Spec.Rules {
			router.rules[i] = append(router.rules[i], OfRule(&schema.Spec.Rules[j], config.Version))
		}
	}
	return router
}

// Claims lists, in matching order, each schema that matches some request of
// the identity. A dangling schema wins nothing and takes nothing.
func (r *Router) Claims(id model.Identity) []Claim {
	var claims []Claim
	for i, schema := range r.config.Schemas {
		claim := Claim{Schema: schema}
		for j := range schema.Spec.Rules {
			if model.MatchingSubject(&schema.Spec.Rules[j], id) != nil {
				claim.Matched = claim.Matched.Union(r.rules[i][j])
			}
		}
		if claim.Matched.IsEmpty() {
			continue
		}
		if !schema.Dangling() {
			claim.contest(claims)
		}
		claims = append(claims, claim)
	}
	// What nothing matches falls back to catch-all, even from an identity that it does not name.
	catchAll := r.config.Schema(model.CatchAll)
	if !slices.ContainsFunc(claims, func(c Claim) bool { return c.Schema == catchAll }) {
		fallback := Claim{Schema: catchAll, Matched: OfRule(Everything(), r.config.Version)}
		fallback.contest(claims)
		claims = append(claims, fallback)
	}
	return claims
}

func (c *Claim) contest(earlier []Claim) {
	c.Won = c.Matched
	for _, rival := range earlier {
		if rival.Won.IsEmpty() || !c.Won.Overlaps(rival.Matched) {
			continue
		}
		c.LostTo = append(c.LostTo, rival.Schema)
		if c.Matched.Subtract(rival.Matched).IsEmpty() {
			c.Won = Set{} // Settles even what had become undecided.
			return
		}
		c.Won = c.Won.Subtract(rival.Matched)
	}
}
