package lint

import (
	"fmt"
	"slices"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/requestset"
)

// realRenewals leaves out what no leader sends: other API groups, and requests outside a namespace.
var realRenewals = resourceRequests(model.LeaseRenewal)

func protectsLeases(schema *model.Schema) bool {
	return !schema.Dangling() && schema.LevelName() == model.LeaderElection
}

// checkLeasesTaken looks for renewals that the route's schema would send to leader-election, if a custom schema did not come first.
// It needs no earlier configuration. The defaults' leases are left to checkSystemTraffic.
func (c *checker) checkLeasesTaken(r route) {
	if !protectsLeases(r.Schema) || systemTraffic[r.Schema.Name] == elections {
		return
	}
	meant := r.Matched.Intersect(realRenewals)
	for _, place := range r.builtins {
		if rung := r.ladder.Rungs[place]; place < r.place && c.isDefault(rung.Schema.Ref()) {
			meant = meant.Subtract(rung.Matched)
		}
	}
	for _, place := range r.ladder.Near(meant) {
		taker := r.at(place)
		if place >= r.place || protectsLeases(taker.Schema) || c.isDefault(taker.Schema.Ref()) {
			continue
		}
		if taken := taker.gets(meant); c.nonEmpty(LeasesMoved, r.Schema, taken) {
			c.flagMovedLeases(r.who.Identity, taken, r.Schema, taker.Schema)
		}
	}
}

// checkLeasesMoved looks for renewals that go to leader-election before the change, and elsewhere after it.
func (c *checker) checkLeasesMoved() {
	before, after := c.change.Before, c.change.After
	if before == after || c.unexamined > 0 {
		return
	}
	routers, identities := requestset.NewRouters(c.Budget, before, after), requestset.RepresentativeIdentities(before, after)
	for i, who := range identities {
		old := routers[0].Ladder(who.Identity)
		for _, from := range old.Near(realRenewals) {
			if protectsLeases(old.Rungs[from].Schema) {
				c.followLeases(who.Identity, old, from, routers[1].Ladder(who.Identity))
			}
		}
		if c.Budget.Spent() {
			c.unexamined = len(identities) - i
			return
		}
	}
}

// followLeases finds where the renewals that a rung of the old ladder wins go on the new one.
func (c *checker) followLeases(id model.Identity, old *requestset.Ladder, from int, now *requestset.Ladder) {
	protector, protected := old.Rungs[from].Schema, old.Rungs[from].Matched.Intersect(realRenewals)
	for _, to := range now.Near(protected) {
		taker := now.Rungs[to]
		if protectsLeases(taker.Schema) || c.overridesElections(taker.Schema) && systemTraffic[protector.Name] == elections {
			continue
		}
		c.Budget.Spend(routeSteps)
		if moved := remaining(requestset.BeforeBoth(old, from, now, to, protected.Intersect(taker.Matched))); c.nonEmpty(LeasesMoved, protector, moved) {
			c.flagMovedLeases(id, moved, protector, taker.Schema)
		}
	}
}

// overridesElections reports whether a finding says already that the schema takes the defaults' leases.
func (c *checker) overridesElections(schema *model.Schema) bool {
	subject := Subject{OverridesSystemTraffic, schema.Ref()}
	return c.flagged.Has(subject) && slices.ContainsFunc(c.findings, func(f Finding) bool {
		return f.Subject == subject && systemTraffic[f.Related[0].Name] == elections
	})
}

// flagMovedLeases reports the schema that takes the renewals or the one that loses them, whichever is the one to edit.
func (c *checker) flagMovedLeases(id model.Identity, moved requestset.Set, protector, taker *model.Schema) {
	moved = likeliestRenewals(id, moved)
	request, _ := moved.Example()
	now := c.config.Schema(protector.Name)
	outranked := now != nil && protectsLeases(now) && now.MatchingRule(id, &request) >= 0
	onTaker := outranked && !c.isDefault(taker.Ref()) && (c.changed(taker.Ref()) || !c.changed(protector.Ref()))

	culprit := protector.Ref()
	if onTaker {
		culprit = taker.Ref()
	}
	if c.harmed.Insert(Subject{LeasesMoved, protector.Ref()}); c.found(LeasesMoved, culprit) {
		return
	}
	f, who := Finding{Example: c.example(id, moved), victim: protector.Ref()}, model.ShortUser(id.User)
	switch {
	case onTaker:
		f.Message = fmt.Sprintf("It takes lease renewals of %s from FlowSchema %s, which would send them to %s.", who, protector.Name, model.LeaderElection)
		f.Fix = fmt.Sprintf("Set its matchingPrecedence above %d, or leave leases out of its rules.", now.Precedence())
	case outranked:
		f.Message = fmt.Sprintf("Lease renewals of %s do not reach it, or %s: FlowSchema %s comes first.", who, model.LeaderElection, taker.Name)
		f.Fix = fmt.Sprintf("Give it a lower matchingPrecedence than %s, which has %d.", taker.Name, taker.Precedence())
	default:
		f.Message = fmt.Sprintf("It no longer sends lease renewals of %s to %s.", who, model.LeaderElection)
		f.Fix = fmt.Sprintf("Keep a rule that sends this client's get, create and update on leases to %s. If the client elects no leader, annotate the FlowSchema %s: %s.",
			model.LeaderElection, IgnoreAnnotation, LeasesMoved)
	}
	if taker.Level.Type() == model.TypeExempt {
		f.Message += consequence(taker.Level)
	} else {
		f.Message += fmt.Sprintf(" If %s fills up, the client can lose its leadership.", taker.LevelName())
	}
	if !onTaker && taker.Name != protector.Name {
		f.Related = []model.Ref{taker.Ref()}
	}
	c.flag(LeasesMoved, culprit, f)
}

// likeliestRenewals narrows a set, if it can, to the updates, and those to a ServiceAccount's own namespace.
func likeliestRenewals(id model.Identity, renewals requestset.Set) requestset.Set {
	namespaces := []string{model.Wildcard}
	if namespace, _, isAccount := id.ServiceAccount(); isAccount {
		namespaces = append(namespaces, namespace)
	}
	for _, namespace := range namespaces {
		if narrow := renewals.Intersect(leaseUpdates(namespace)); !narrow.IsEmpty() && !narrow.Undecided() {
			renewals = narrow
		}
	}
	return renewals
}

func leaseUpdates(namespace string) requestset.Set {
	rule := model.LeaseRenewal
	rule.Verbs, rule.Namespaces = []string{"update"}, []string{namespace}
	return resourceRequests(rule)
}
