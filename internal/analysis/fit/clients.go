package fit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

const (
	// maxBystanders is how many clients keep a row for their weight alone, and maxLeases for their lease alone.
	maxBystanders = 12
	maxLeases     = 12
	// minorKind is the part of a user's requests in flight below which a further kind of them joins the long tail.
	minorKind = 0.1
)

// group is the streams that make one client. Its own stream is their sum, with the request of the heaviest.
type group struct {
	stream
	name    string
	role    Role
	members []*stream
	copies  []model.Identity
}

// groups puts culprits first, and then victims, bystanders and the long tail, each with the heaviest first.
func (s *Subject) groups(streams []*stream) []*group {
	slices.SortStableFunc(streams, func(a, b *stream) int { return cmp.Compare(b.weight(), a.weight()) })
	var groups []*group
	byKey, heaviest, rows := map[key]*group{}, map[string]*stream{}, rowBudget{maxBystanders, maxLeases}
	for _, m := range streams {
		name, role := s.owner(m)
		first := cmp.Or(heaviest[name], m)
		heaviest[name] = first
		k := key{name, m.schema, m.level, m.kind}
		if byKey[k] == nil && !rows.admit(s, m, first, role) {
			name, role, k = "others in "+m.level, RoleOthers, key{schema: m.schema, level: m.level}
			if m.width > 1 { // Wide requests fill a level in another way.
				k.kind.Verb = "list"
			}
		}
		if byKey[k] == nil {
			byKey[k] = &group{name: name, role: role}
			groups = append(groups, byKey[k])
		}
		byKey[k].members = append(byKey[k].members, m)
	}
	for _, g := range groups {
		g.sum(s.Config)
	}
	groups = slices.DeleteFunc(groups, func(g *group) bool { return len(g.copies) == 0 })
	order := []Role{RoleCulprit, RoleVictim, RoleBystander, RoleOthers}
	slices.SortStableFunc(groups, func(a, b *group) int { return slices.Index(order, a.role) - slices.Index(order, b.role) })
	nameApart(groups)
	return groups
}

// weight is the seats that it held and waited for.
func (s *stream) weight() float64 { return s.seats + s.queued*float64(s.width) }

// owner names a stream's user, or the crowd that it is part of.
func (s *Subject) owner(m *stream) (string, Role) {
	if s.Incident == nil {
		return m.user, RoleBystander
	}
	for _, c := range s.Incident.Diagnosis.Culprits {
		// A culprit's own lease suffers like anyone's.
		if c.Level == m.level && c.Sent(m.user, m.kind) && (m.kind == c.TopRequest || !m.request.IsLeaseRenewal()) {
			return c.Name(), RoleCulprit
		}
	}
	blamed := func(c diagnose.Culprit) bool { return c.Level == m.level && c.Sent(m.user, c.TopRequest) }
	if m.request.IsLeaseRenewal() && m.queued > m.running && slices.ContainsFunc(s.Incident.Diagnosis.Culprits, blamed) ||
		slices.ContainsFunc(s.Incident.Victims, func(v diagnose.Victim) bool { return v.User == m.user && v.Level == m.level }) {
		return m.user, RoleVictim
	}
	return m.user, RoleBystander
}

// rowBudget is how many more rows there is room for.
type rowBudget struct{ bystanders, leases int }

// admit reports whether a stream gets a row of its own. first is the heaviest of the same owner.
func (b *rowBudget) admit(s *Subject, m, first *stream, role Role) bool {
	lease, major := m.request.IsLeaseRenewal(), m.inFlight() >= minorKind*first.inFlight()
	switch {
	case m.user == "" || m.invented:
		return false
	case role == RoleCulprit, role == RoleVictim && (major || lease || first.level != m.level):
		return true
	case lease && s.Incident != nil && m.level == s.Incident.Diagnosis.LevelName():
		b.leases--
		return b.leases >= 0
	case major:
		b.bystanders--
		return b.bystanders >= 0
	}
	return false
}

func (g *group) sum(config *model.Config) {
	first := g.members[0]
	if i := slices.IndexFunc(g.members, func(m *stream) bool { return m.user != "" }); i >= 0 {
		first = g.members[i]
	}
	g.stream = stream{key: first.key, request: first.request}
	var sent, widths, regular, latency, timed float64
	users := map[string]bool{"": true}
	for _, m := range g.members {
		g.served, g.rejected, g.seen = g.served+m.served, g.rejected+m.rejected, g.seen+m.seen
		g.running, g.queued, g.seats = g.running+m.running, g.queued+m.queued, g.seats+m.seats
		g.service, g.widthUnknown = g.service+m.service*m.served, g.widthUnknown || m.widthUnknown
		sent, widths = sent+m.served+m.rejected, widths+float64(m.width)*(m.served+m.rejected)
		g.latencies.include(m.latencies)
		g.calm.include(m.calm)
		if m.regular {
			regular += m.inFlight()
		}
		if m.latency.Known {
			latency, timed = latency+m.latency.Value*m.served, timed+m.served
		}
		if !users[m.user] {
			users[m.user] = true
			// A user that the group's request would take elsewhere leaves its load to the others.
			if id, lands := identityIn(config, m.user, g.schema, &g.request); lands || m == first {
				g.copies = append(g.copies, id)
			}
		}
	}
	slices.SortFunc(g.copies, func(a, b model.Identity) int { return cmp.Compare(a.User, b.User) })
	g.width, g.regular = max(int(widths/sent+0.5), 1), 2*regular > g.inFlight()
	if g.served > 0 {
		g.service /= g.served
	}
	if g.latency = g.latencies.median(); timed > 0 {
		g.latency = model.Some(latency / timed)
	}
}

// identityIn gives a user the groups that take its request to a FlowSchema, since dumps and replays have none.
func identityIn(config *model.Config, user, schemaName string, request *model.Request) (id model.Identity, lands bool) {
	var own []string
	if family := model.FamilyOf(user); family != "" {
		own = []string{family.Group()}
	}
	id, schema := model.Authenticated(user, own...), config.Schema(schemaName)
	if schema == nil || config.Classify(id, request) == schema {
		return id, schema != nil
	}
	for _, rule := range schema.Spec.Rules {
		for _, subject := range rule.Subjects {
			if subject.Group == nil {
				continue
			}
			if member := model.Authenticated(user, append(own, subject.Group.Name)...); config.Classify(member, request) == schema {
				return member, true
			}
		}
	}
	return id, false
}

// nameApart leaves the plain name to an owner's first group.
func nameApart(groups []*group) {
	taken := map[string]bool{}
	for _, g := range groups {
		plain := g.name
		if taken[g.name] {
			g.name = fmt.Sprintf("%s (%s)", plain, g.kind)
		}
		for n := 2; taken[g.name]; n++ {
			g.name = fmt.Sprintf("%s (%s, %d)", plain, g.kind, n)
		}
		taken[g.name] = true
	}
}
