package fix

import (
	"slices"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/suggest"
	"github.com/kubectlapf/kubectl-apf/internal/loadspec"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// mostClients bounds the victims that get objects of their own.
const mostClients = 3

// family is one kind of change at each of its sizes, the smallest first.
type family [][]suggest.Step

// families are in order of preference: few objects and a narrow match come first. A cap
// comes before a reservation, since it also helps the victims that the evidence missed.
func (s *search) families() []family {
	leases := s.protections()
	var all []family
	if len(leases) > 0 {
		all = append(all, family{leases})
	}
	for _, caps := range s.caps() {
		if all = append(all, s.sized(caps, nil)); len(leases) > 0 {
			all = append(all, s.sized(caps, leases))
		}
	}
	reserve, shares := s.sized(s.reservations(), nil), s.moreShares()
	if len(s.culprits) == 0 {
		return append(all, shares, reserve)
	}
	return append(all, reserve, shares)
}

// sized gives the steps each size in turn, and adds others that have none.
func (s *search) sized(steps, others []suggest.Step) (f family) {
	with := func(seats int) []suggest.Step {
		all := slices.Clone(steps)
		for i := range all {
			all[i].Seats, all[i].Level = seats, s.Level
		}
		return append(all, others...)
	}
	switch {
	case len(steps) == 0:
		return nil
	case s.Level != "":
		return family{with(0)}
	}
	// Shares are whole numbers, so only some sizes exist. Up to a few seats, each makes a difference.
	config, last := s.model.Config, 0
	for shares := 1; ; shares += max(shares/3, 1) {
		seats := model.NominalSeats(config.Concurrency.Seats, shares, config.TotalShares()+shares)
		if last > 0 && seats > config.Concurrency.Seats/3 {
			return f
		}
		if seats > last {
			f, last = append(f, with(seats)), seats
		}
	}
}

// caps are ways to isolate the culprits: by their top requests and then in whole, the heaviest alone and then all.
func (s *search) caps() (ways [][]suggest.Step) {
	var narrow, whole []suggest.Step
	widens := false
	for _, d := range s.diagnoses {
		for _, culprit := range d.Culprits {
			isolation := d.IsolationOf(culprit, s.model.Config)
			if isolation == nil {
				continue
			}
			step := suggest.Step{Recipe: suggest.RecipeIsolate, Move: MoveOf(isolation)}
			whole, widens = append(whole, step), widens || step.Request == nil
			step.Request = new(culprit.TopRequest.InAllNamespaces())
			narrow = append(narrow, step)
		}
	}
	for _, count := range slices.Compact([]int{min(1, len(narrow)), len(narrow)}) {
		if ways = append(ways, narrow[:count]); widens {
			ways = append(ways, whole[:count])
		}
	}
	return ways
}

// MoveOf is what suggest.Isolate takes for a diagnosis's isolation.
func MoveOf(i *diagnose.Isolation) suggest.Move {
	move := suggest.Move{Client: suggest.Client{User: i.User, Groups: i.Groups}, Seats: i.Seats}
	if i.Request.Known {
		move.Request = new(i.Request.Value.InAllNamespaces())
	}
	return move
}

func (s *search) protections() []suggest.Step {
	return s.forVictims(suggest.RecipeProtect, func(c *loadspec.Client) bool { return c.Request.IsLeaseRenewal() })
}

func (s *search) reservations() []suggest.Step {
	return s.forVictims(suggest.RecipeReserve, func(c *loadspec.Client) bool {
		// All that a culprit sends would follow its lease into the new level.
		return !slices.ContainsFunc(s.culprits, func(row int) bool { return s.workload.Clients[row].Copies[0].User == c.Copies[0].User })
	})
}

// forVictims has a step for each user among the wanted victims, or none if there are too many.
func (s *search) forVictims(recipe suggest.Recipe, wanted func(*loadspec.Client) bool) (steps []suggest.Step) {
	for _, row := range s.victims {
		c := &s.workload.Clients[row]
		id := c.Copies[0]
		if len(c.Copies) == 1 && !id.IsControlPlane() && wanted(c) && !slices.ContainsFunc(steps, func(s suggest.Step) bool { return s.Client.User == id.User }) {
			steps = append(steps, suggest.Step{Recipe: recipe, Move: suggest.Move{Client: suggest.Client{User: id.User, Groups: id.ExplicitGroups()}}})
		}
	}
	if len(steps) > mostClients {
		return nil
	}
	return steps
}

// moreShares enlarges the level that was full.
func (s *search) moreShares() (f family) {
	level := s.model.Config.Level(s.diagnoses[0].LevelName())
	if s.Level != "" || level == nil || model.IsMandatory(level.Name) {
		return nil
	}
	const mostTimes = 16
	for now, shares := max(level.Shares(), 1), level.Shares(); shares < mostTimes*now; {
		shares += max(shares/2, 1)
		f = append(f, []suggest.Step{{Recipe: suggest.RecipeShares, Move: suggest.Move{Level: level.Name}, Shares: shares}})
	}
	return f
}
