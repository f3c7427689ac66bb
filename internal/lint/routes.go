package lint

import (
	"sort"
	"strings"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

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
	// builtins are the places of the claims whose schemas have a default's name.
	builtins []int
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
	// accounts are those that it names one by one.
	accounts sets.Set[types.NamespacedName]
}

// checkRoutes follows each natural identity down the ladder.
func (c *checker) checkRoutes() {
	identities := requestset.NaturalIdentities(c.config)
	for i := range identities {
		claims := c.router.Claims(identities[i].Identity)
		var builtins []int
		for place := range claims {
			if schema := claims[place].Schema; !schema.Dangling() && c.pristine.Schema(schema.Name) != nil {
				builtins = append(builtins, place)
			}
		}
		for place := range claims {
			r := route{&claims[place], &identities[i], claims, place, builtins}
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
		seen = &reach{first: r, lostTo: map[*model.Schema]int{}, accounts: sets.New(c.addedAccounts(r.Schema)...)}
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

// example is a request of the set, and where it goes when that identity makes it.
func (c *checker) example(id model.Identity, set requestset.Set) model.Maybe[Example] {
	request, ok := set.Example()
	if !ok {
		return model.Maybe[Example]{}
	}
	schema := c.config.Classify(id, &request)
	return model.Some(Example{id, request.Example(), schema.Name, schema.Level.Name})
}

// escape finds a request that a rule's subjects make, that the rule was meant
// to cover, and that passes both its schema and all before it.
func (c *checker) escape(schema *model.Schema, rule *flowcontrol.PolicyRulesWithSubjects, meant flowcontrol.ResourcePolicyRule) (example model.Maybe[Example], undecided bool) {
	wanted := requestset.OfRule(&flowcontrol.PolicyRulesWithSubjects{ResourceRules: []flowcontrol.ResourcePolicyRule{meant}}, c.config.Version)
	for _, who := range requestset.NaturalIdentities(&model.Config{Schemas: []*model.Schema{schema}}) {
		if model.MatchingSubject(rule, who.Identity) == nil {
			continue
		}
		ladder := c.ladderOf(who.Identity)
		past := sort.Search(len(ladder.Rungs), func(i int) bool { return precedes(schema, ladder.Rungs[i].Schema) })
		rest, _ := ladder.Reaching(past, wanted)
		// The ladder leaves out a dangling schema, which would match all the same once it had its level.
		if past > 0 && ladder.Rungs[past-1].Schema == schema {
			rest = rest.Subtract(ladder.Rungs[past-1].Matched)
		}
		if example = c.example(who.Identity, rest); example.Known {
			return example, false
		}
		undecided = undecided || rest.Undecided()
	}
	return example, undecided
}

// ladderOf keeps its last few answers, since thousands of schemas may name the same few identities.
func (c *checker) ladderOf(id model.Identity) *requestset.Ladder {
	const kept = 8
	key := id.User + "\x00" + strings.Join(id.Groups, "\x00")
	if c.ladders[key] == nil {
		if len(c.ladders) == kept {
			clear(c.ladders)
		}
		c.ladders[key] = c.router.Ladder(id)
	}
	return c.ladders[key]
}

func precedes(a, b *model.Schema) bool { return model.MatchingOrder(a, b) < 0 }
