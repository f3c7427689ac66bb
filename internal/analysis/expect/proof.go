package expect

import (
	"slices"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/requestset"
	"github.com/kubectlapf/kubectl-apf/internal/testspec"
)

// prover finds where traffic goes. All its work on sets comes from one budget.
type prover struct {
	config   *model.Config
	budget   *requestset.Budget
	router   *requestset.Router
	everyone []model.Identity
	clients  map[string]*client
}

type client struct {
	members []model.Identity
	senders requestset.Senders
}

func newProver(config *model.Config, budget *requestset.Budget, clients []testspec.Client) *prover {
	return &prover{config, budget, requestset.NewRouters(budget, config)[0], representatives(config, clients), map[string]*client{}}
}

func (p *prover) client(spec testspec.Client) *client {
	key := spec.Key()
	if p.clients[key] == nil {
		members := membersOf(spec, p.everyone)
		p.clients[key] = &client{members, p.router.Senders(members...)}
	}
	return p.clients[key]
}

// routing is the traffic of one test.
type routing struct {
	*prover
	members []model.Identity
	one     *model.Request
	set     requestset.Set
	// candidates include every FlowSchema that takes some of it.
	candidates []*model.Schema
}

func (p *prover) route(spec testspec.Client, r *requests) *routing {
	c := p.client(spec)
	t := &routing{prover: p, members: c.members, one: r.one, set: requestset.OfRule(&r.rule, p.config.Version).Spending(p.budget)}
	// For one request of many members, the index is quicker than the matcher.
	if r.one == nil || len(c.members) > 1 && !t.set.IsEmpty() {
		if t.candidates = c.senders.Winners(t.set); r.one == nil || !p.budget.Spent() {
			return t
		}
	}
	t.candidates = nil
	for _, id := range c.members {
		if schema := p.config.Classify(id, r.one); schema != nil && !slices.Contains(t.candidates, schema) {
			t.candidates = append(t.candidates, schema)
		}
	}
	return t
}

// witness is a request that a FlowSchema takes.
type witness struct {
	id      model.Identity
	request model.Request
	schema  *model.Schema
}

// find gives a request that goes to a FlowSchema of some kind. If it gives nil and is decided, there is none.
func (t *routing) find(wanted func(*model.Schema) bool) (w *witness, decided bool) {
	decided = true
	for _, schema := range t.candidates {
		if !wanted(schema) {
			continue
		}
		for _, id := range t.members {
			request, certain := t.reaching(id, schema)
			if request != nil {
				return &witness{id, *request, schema}, true
			}
			decided = decided && certain
		}
	}
	return nil, decided && t.complete()
}

// complete reports whether the candidates are certainly all.
func (t *routing) complete() bool { return t.one != nil || !t.budget.Spent() }

// reaching gives only a request that the matcher confirms.
func (t *routing) reaching(id model.Identity, schema *model.Schema) (request *model.Request, decided bool) {
	if t.one != nil {
		if t.config.Classify(id, t.one) == schema {
			return t.one, true
		}
		return nil, true
	}
	if t.budget.Spent() {
		return nil, false
	}
	ladder := t.router.Ladder(id)
	place, named := ladder.Place(schema)
	if !named {
		return nil, true
	}
	contest := ladder.Before(place, t.set.Intersect(ladder.Rungs[place].Matched))
	left := contest.Some()
	if left.IsEmpty() {
		return nil, true
	}
	if rest, _ := contest.Rest(); !rest.Undecided() {
		left = rest // It has more choice of a realistic example.
	}
	if example, ok := left.Example(); ok {
		if sent, err := model.ParseURL(example.Method(), example.URL()); err == nil && t.config.Classify(id, &sent) == schema {
			return &sent, true
		}
	}
	return nil, false
}
