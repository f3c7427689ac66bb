package diagnose

import (
	"slices"
	"time"

	flowcontrol "k8s.io/api/flowcontrol/v1"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/usage"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

const (
	// majority is the part of a level's seat-time that its culprits must hold.
	majority = 0.5
	// requestShare of a crowd's seat-time must go to one kind of request, for that kind to describe it.
	requestShare = 0.8
	// Of two clients that hold a level, one whose requests are cheaperRatio times cheaper is no cause.
	cheaperRatio = 4
	// bystanderShare is the part of the whole window below which nobody is a cause, whatever the last seconds show.
	bystanderShare = 0.1

	// minDumps must show something before it is more than chance, unless its requests have themselves lasted.
	minDumps    = 2
	lastingRun  = 0.25
	lastingWait = time.Second
)

// seenEnough reports whether the level's queue is more than a moment's.
func (c *levelCase) seenEnough() bool {
	total := c.clients.Total
	return (total.WaitedIn.Len() >= minDumps || total.LongestWait >= lastingWait || c.level.RejectedPerSecond.Value > 0) && heldLong(total)
}

func heldLong(t usage.SeatTime) bool {
	return t.HeldIn.Len() >= minDumps || t.RunSeconds() >= lastingRun
}

// cost is the seat-seconds of one request, in proportion.
func cost(t usage.SeatTime) float64 { return t.Width() * t.RunSeconds() }

// culprits are the one or two clients that hold most of the level.
func (c *levelCase) culprits() (culprits []Culprit) {
	standouts := c.clients.Standouts(c.clients.Flows)
	held := 0.0
	for _, f := range standouts {
		if heldLong(f.Mean) && (f.User != "" || c.requestStandsOut(f)) && !c.wasBystander(f) {
			culprits = append(culprits, Culprit{f, c.clients.Share(f.Mean)})
			held += c.clients.Share(f.Mean)
		}
	}
	if held < majority || c.ambiguous() {
		return nil
	}
	if len(culprits) == 2 {
		switch first, second := cost(culprits[0].Mean), cost(culprits[1].Mean); {
		case first > cheaperRatio*second:
			return culprits[:1]
		case second > cheaperRatio*first:
			return culprits[1:]
		case culprits[1].Name() == c.lastCulprit: // Their shares are close, and the command should not alternate.
			slices.Reverse(culprits)
		}
	}
	return culprits
}

// wasBystander keeps a victim from being blamed while its backlog drains, after the cause has gone.
// A long backlog takes many seats, so it is enough to have waited behind far costlier requests.
func (c *levelCase) wasBystander(f *usage.Flow) bool {
	if len(c.gone) == 0 {
		return false
	}
	whole := sumOf(c.level.Clients.Users, f.Members())
	return c.level.Clients.Share(whole) < bystanderShare || slices.ContainsFunc(c.gone, func(cause *usage.Flow) bool {
		held := cause.Mean.HeldIn
		return 2*(whole.WaitedIn&held).Len() > held.Len() && cost(cause.Mean) > cheaperRatio*cost(whole)
	})
}

// requestStandsOut is false if it is simply what everyone sends, and is cheap.
func (c *levelCase) requestStandsOut(f *usage.Flow) bool {
	if f.Top.Weight < requestShare*f.Mean.Weight {
		return false
	}
	sends := func(kind model.RequestKind) bool { return kind == f.TopRequest }
	senders, others := usage.SeatTime{}, usage.SeatTime{}
	for _, user := range c.clients.Users {
		if user.Of(sends) == (usage.SeatTime{}) {
			others = others.Plus(user.Mean)
		} else {
			senders = senders.Plus(user.Mean)
		}
	}
	return f.Top.Weight >= requestShare*senders.Weight && (f.Top.Width() >= wideSeats || others.WaitedIn != 0)
}

// ambiguous is for servers that list only waiting requests. A queue of cheap requests beside
// LISTs of the same width may be a flood, or the victim of those LISTs.
func (c *levelCase) ambiguous() bool {
	if !c.clients.WaitingOnly || len(c.clients.Flows) == 0 || model.IsCollectionVerb(c.clients.Flows[0].TopRequest.Verb) {
		return false
	}
	return slices.ContainsFunc(c.clients.Flows, func(f *usage.Flow) bool {
		return f.TopRequest.Verb == "list" && f.Top.Queued >= 1
	}) || c.level.SeatsInUse.Value >= 2*max(c.level.Executing.Value, 1) && c.clients.Flows[0].Top.Width() < 2
}

// held is the diagnosis of a level that one or two clients hold.
func (c *levelCase) held() Diagnosis {
	if !c.seenEnough() {
		return Diagnosis{}
	}
	return c.heldBy(c.culprits())
}

func (c *levelCase) heldBy(culprits []Culprit) Diagnosis {
	if len(culprits) == 0 {
		return Diagnosis{}
	}
	first, victims := culprits[0], c.victims(culprits)
	d := Diagnosis{Kind: KindFlood, Culprits: culprits}
	switch {
	case len(victims) == 0 && c.contained(culprits):
		return Diagnosis{Kind: KindContained, Culprits: culprits}
	case !first.IsUser():
		d.Kind = KindCrowd
	case first.TopRequest.Verb == "list" && first.Top.Width() >= wideSeats && first.Top.Queued < 1 && first.Top.Executing <= fewLists && len(victims) > 0:
		d.Kind = KindWideLists
	}
	if !c.level.IsExempt() && first.bearsCap() {
		d.Isolation = IsolationOf(first.Flow, c.level, c.Process.Cores, c.config)
	}
	return d
}

// contained reports whether the level keeps its culprits from the seats of other levels.
// It does not if it is where the cluster keeps its leaders and nodes alive.
func (c *levelCase) contained(culprits []Culprit) bool {
	l := c.level
	if len(culprits) == 0 || l.Name == model.LeaderElection || l.Name == model.NodeHigh || c.UntrustedRows > 0 ||
		slices.ContainsFunc(culprits, func(c Culprit) bool { return c.IsControlPlane() || c.User == "" || isLease(c.TopRequest) }) {
		return false
	}
	// A default level is shared, and is no cap unless someone made it one. Before 1.26 no level borrows.
	if model.IsDefaultLevel(l.Name) {
		return l.CanBorrow == model.Some(false) && c.Version.Value.Has(model.Borrowing)
	}
	// A level that may borrow does so at the next adjustment, and the limit that is known can be one behind.
	const adjusted = 25 * time.Second
	withinNominal := l.NominalSeats.Known && l.SeatLimit.Known && l.SeatLimit.Value <= l.NominalSeats.Value && l.SeatsInUse.Value <= l.NominalSeats.Value
	return l.CanBorrow == model.Some(false) || withinNominal && c.lasted(l.Name) >= adjusted
}

// rejectsOnly stands in for the queue of a level that has none: every FlowSchema with 429s names just the culprits.
func (c *levelCase) rejectsOnly(culprits []Culprit) (found bool) {
	namesOther := func(s flowcontrol.Subject) bool {
		return !slices.ContainsFunc(culprits, func(c Culprit) bool {
			account := s.ServiceAccount
			return s.User != nil && s.User.Name == c.User || s.Group != nil && c.Family != "" && s.Group.Name == c.Family.Group() ||
				account != nil && model.ShortUser(c.User) == account.Namespace+"/"+account.Name
		})
	}
	for _, schema := range c.Schemas {
		if schema.Level != c.level.Name || schema.RejectedPerSecond.Value == 0 {
			continue
		}
		if c.config == nil || c.config.Schema(schema.Name) == nil || slices.ContainsFunc(c.config.Schema(schema.Name).Spec.Rules,
			func(rule flowcontrol.PolicyRulesWithSubjects) bool {
				return slices.ContainsFunc(rule.Subjects, namesOther)
			}) {
			return false
		}
		found = true
	}
	return found
}
