package diagnose

import (
	"slices"

	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/usage"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// Isolation is the arguments of `suggest isolate` for a client.
type Isolation struct {
	// User is empty for a whole group. Otherwise Groups are those that it needs to be in its FlowSchema.
	User   string
	Groups []string
	// Request narrows the cap to one kind, in every namespace.
	Request model.Maybe[model.RequestKind]
	Seats   int
}

// IsolationOf is nil if no FlowSchema could single the flow out. The config may be nil.
func IsolationOf(f *usage.Flow, level *usage.Level, cores model.Maybe[int], config *model.Config) *Isolation {
	i := &Isolation{Seats: seatsToIsolate(level.NominalSeats, cores, f.TopRequest)}
	var schema *model.Schema
	if config != nil {
		schema = config.Schema(f.Schema)
	}
	switch {
	case f.IsUser():
		if i.User = f.User; schema != nil {
			i.Groups = schema.GroupsToMatch(model.Authenticated(f.User))
		}
	case f.Family != "":
		// The group would take its other members along, and they may be the victims.
		members := f.Members()
		hasOthers := slices.ContainsFunc(level.Clients.Users, func(u *usage.Flow) bool { return u.IsUser() && model.FamilyOf(u.User) == f.Family && !members[u.User] })
		if i.Groups = []string{f.Family.Group()}; hasOthers || (Culprit{Flow: f}).IsControlPlane() || f.Family.Namespace() == "kube-system" {
			i.Request = model.Some(f.TopRequest)
		}
	default:
		group := commonGroup(f, schema)
		if group == "" {
			return nil
		}
		i.Groups, i.Request = []string{group}, model.Some(f.TopRequest)
	}
	return i
}

// IsolationOf is for any of the culprits. It is nil if no cap would help.
func (d *Diagnosis) IsolationOf(c Culprit, config *model.Config) *Isolation {
	switch {
	case c.Flow == d.Culprits[0].Flow:
		return d.Isolation
	case !c.bearsCap():
		return nil
	}
	return IsolationOf(c.Flow, d.Level, model.Maybe[int]{}, config)
}

// bearsCap is false of leases. Of the control plane, only a crowd's LISTs bear a cap.
func (c Culprit) bearsCap() bool {
	return (!c.IsControlPlane() || !c.IsUser() && isList(c.TopRequest)) && !isLease(c.TopRequest)
}

// commonGroup is empty if the users share no group but that of everyone, as far as can be told.
func commonGroup(f *usage.Flow, schema *model.Schema) string {
	for name := range f.Members() {
		if model.FamilyOf(name).Namespace() != "" {
			continue
		}
		if schema != nil {
			if groups := schema.GroupsToMatch(model.Impersonated("")); len(groups) > 0 && groups[0] != user.AllAuthenticated && groups[0] != user.AllUnauthenticated {
				return groups[0]
			}
		}
		return ""
	}
	return serviceaccount.AllServiceAccountsGroup
}

// seatsToIsolate is the quick rule for a cap, where there is no time to search for one. It is a tenth
// of the level's nominal seats, or enough for a few lists, but no more than keeps the cores busy.
func seatsToIsolate(nominal, cores model.Maybe[int], request model.RequestKind) int {
	const fewLists, listsAtOnce = 10, 7
	seats := fewLists
	if nominal.Known {
		seats = max(nominal.Value/10, min(fewLists, nominal.Value/2), 1)
	}
	switch {
	case cores.Value < 1:
	case !isList(request): // It spends about half of its time waiting for etcd.
		return min(seats, 2*cores.Value)
	case cores.Value < listsAtOnce: // A LIST's width shrinks with its level, so any larger cap still runs up to seven at once.
		return min(seats, cores.Value)
	}
	return seats
}
