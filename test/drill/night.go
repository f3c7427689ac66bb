package drill

import "time"

// Night is several incidents on one server, with calm between them. Each is a phase.
var Night = Scenario{Name: "night", plan: night}

// night has a flood, a crowd, a slow webhook, and a flood that is isolated while it runs.
func night(s *setup) Plan {
	plan := s.webhookPlan(3 * time.Second)
	plan.Calm, plan.Rest = 20*time.Second, 50*time.Second
	// Lists in JSON hold their seats longer, and so are likelier to leave victims.
	lister := func(client *Client) *Load {
		return &Load{Client: client, Requests: []Request{s.listConfigMaps().asJSON()}, Workers: s.between(60, 200)}
	}
	last := s.account(s.namespace())
	fixed, fix := oneUser(accountLevel, lister(last)), s.isolation(last.User)
	fixed.Fix = func() error {
		s.apply(fix)
		return s.err
	}
	plan.Phases = []PlannedPhase{oneUser(accountLevel, lister(s.account(s.namespace()))), s.namespaceCrowd(), plan.Phases[0], fixed}
	return plan
}
