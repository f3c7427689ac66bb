package lint

import (
	"slices"

	flowcontrol "k8s.io/api/flowcontrol/v1"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/requestset"
)

// route is one schema's claim on the requests of one identity.
type route struct {
	*requestset.Claim
	who *requestset.Natural
	// claims are all of the identity's, in matching order, and place is this one's among them.
	claims []requestset.Claim
	place  int
}

// reach is what a schema gets from all identities together.
type reach struct {
	// wins is set if it certainly gets a request, and undecided if it may.
	wins, undecided bool
	// first is the first route on which it matches.
	first route
	// lostTo counts, for each earlier schema, the identities whose requests it takes. It is kept up until a win.
	lostTo map[*model.Schema]int
	// soleUser is the one user whom it has served so far.
	soleUser string
}

// checkRoutes follows each natural identity down the ladder.
func (c *checker) checkRoutes() {
	identities := requestset.NaturalIdentities(c.config)
	for i := range identities {
		claims := c.router.Claims(identities[i].Identity)
		for place := range claims {
			r := route{&claims[place], &identities[i], claims, place}
			c.tally(r)
			if r.Schema.Dangling() {
				continue
			}
			c.checkTie(r)
			if !r.Won.IsEmpty() && !c.isDefault(schemaRef(r.Schema)) {
				c.checkExempt(r)
				c.checkSystemTraffic(r)
				c.checkLeaderElection(r)
				c.checkDistinguisher(r)
				c.checkLeases(r)
			}
		}
	}
	c.checkDangling()
	for _, schema := range c.config.Schemas {
		c.checkShadowed(schema)
	}
}

func (c *checker) tally(r route) {
	seen := c.reach[r.Schema]
	if seen == nil {
		seen = &reach{first: r, lostTo: map[*model.Schema]int{}}
		c.reach[r.Schema] = seen
	}
	switch {
	case r.Won.Undecided():
		seen.undecided = true
	case !r.Won.IsEmpty():
		// The route holds all of an identity's claims, and no finding will need it now.
		seen.wins, seen.first = true, route{}
	case !seen.wins:
		for _, rival := range r.LostTo {
			seen.lostTo[rival]++
		}
	}
}

// subjects are those through which the schema's rules name the identity.
func (r route) subjects() (subjects []*flowcontrol.Subject) {
	for i := range r.Schema.Spec.Rules {
		if subject := model.MatchingSubject(&r.Schema.Spec.Rules[i], r.who.Identity); subject != nil {
			subjects = append(subjects, subject)
		}
	}
	return subjects
}

func (r route) example(set requestset.Set) model.Maybe[Example] {
	return exampleOf(r.who.Identity, r.claims, set)
}

// exampleOf is a request of the set, and where it goes for an identity with those claims.
func exampleOf(id model.Identity, claims []requestset.Claim, set requestset.Set) model.Maybe[Example] {
	request, ok := set.Example()
	if !ok {
		return model.Maybe[Example]{}
	}
	return landing(id, claims, &request)
}

func landing(id model.Identity, claims []requestset.Claim, request *model.Request) model.Maybe[Example] {
	i := slices.IndexFunc(claims, func(claim requestset.Claim) bool { return !claim.Schema.Dangling() && claim.Matched.Contains(request) })
	if i < 0 {
		return model.Maybe[Example]{}
	}
	return model.Some(Example{id, request.Example(), claims[i].Schema.Name, claims[i].Schema.Level.Name})
}

// escape finds a request that a rule's subjects make, that the rule was meant
// to cover, and that passes both its schema and all before it.
func (c *checker) escape(schema *model.Schema, rule *flowcontrol.PolicyRulesWithSubjects, meant flowcontrol.ResourcePolicyRule) (example model.Maybe[Example], undecided bool) {
	wanted := requestset.OfRule(&flowcontrol.PolicyRulesWithSubjects{ResourceRules: []flowcontrol.ResourcePolicyRule{meant}}, c.config.Version)
	for _, who := range requestset.NaturalIdentities(&model.Config{Schemas: []*model.Schema{schema}}) {
		if model.MatchingSubject(rule, who.Identity) == nil {
			continue
		}
		claims, rest := c.router.Claims(who.Identity), wanted
		for _, claim := range claims {
			if claim.Schema == schema || !claim.Schema.Dangling() && precedes(claim.Schema, schema) {
				rest = rest.Subtract(claim.Matched)
			}
		}
		if example = exampleOf(who.Identity, claims, rest); example.Known {
			return example, false
		}
		undecided = undecided || rest.Undecided()
	}
	return example, undecided
}

func precedes(a, b *model.Schema) bool { return model.MatchingOrder(a, b) < 0 }
