package usage

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// total adds up the servers whose depths are current or, failing those, the stale ones, and marks them as counted.
func total(servers []Server) Load {
	anyCurrent := slices.ContainsFunc(servers, func(s Server) bool { return s.current })
	var counted []*Server
	for i := range servers {
		s := &servers[i]
		if s.Counted = s.current || !anyCurrent && s.Updated.Known; s.Counted {
			counted = append(counted, s)
		}
	}
	if len(counted) == 0 {
		counted = pointers(servers)
	}
	load := counted[0].Load
	if len(servers) == 1 {
		return load
	}
	var levels []*Level
	var schemas []*Schema
	load.Requests, load.Window, load.Levels, load.Schemas = slices.Clone(load.Requests), nil, []Level{}, []Schema{}
	for i, s := range counted {
		if levels, schemas = append(levels, pointers(s.Levels)...), append(schemas, pointers(s.Schemas)...); i > 0 {
			load.add(&s.Load)
		}
	}
	for _, same := range partition(levels, func(l *Level) (string, bool) { return l.Name, true }) {
		load.Levels = append(load.Levels, sumOf(same))
	}
	slices.SortFunc(load.Levels, func(a, b Level) int { return strings.Compare(a.Name, b.Name) })
	for _, same := range partition(schemas, func(s *Schema) (string, bool) { return s.Name, true }) {
		sum := *same[0]
		for _, other := range same[1:] {
			sum.Activity = sum.plus(other.Activity)
		}
		load.Schemas = append(load.Schemas, sum)
	}
	return load
}

// add takes all but the levels and schemas.
func (l *Load) add(other *Load) {
	l.Requests = append(l.Requests, other.Requests...)
	l.UntrustedRows += other.UntrustedRows
	l.PartialRows = l.PartialRows || other.PartialRows
	l.Users = l.Users.and(other.Users)
	l.WindowSeconds = when(l.WindowSeconds.Known || other.WindowSeconds.Known, max(l.WindowSeconds.Value, other.WindowSeconds.Value))
	if other.Process.CPUShare().Value > l.Process.CPUShare().Value {
		l.Process = other.Process
	}
	l.Inflight = when(l.Inflight.Known && other.Inflight.Known, observed.Inflight{
		ReadOnly: l.Inflight.Value.ReadOnly + other.Inflight.Value.ReadOnly,
		Mutating: l.Inflight.Value.Mutating + other.Inflight.Value.Mutating,
	})
}

func (c Coverage) and(other Coverage) Coverage {
	switch {
	case c == other:
		return c
	case c == UsersAll && other == UsersWaiting, c == UsersWaiting && other == UsersAll:
		return UsersWaiting
	}
	return UsersSome
}

// Limited adds up the levels that have a limit.
func (l *Load) Limited() (sum Activity) {
	first := true
	for i := range l.Levels {
		switch level := &l.Levels[i]; {
		case level.IsExempt():
		case first:
			sum, first = level.Activity, false
		default:
			sum = sum.plus(level.Activity)
		}
	}
	return sum
}

// Concurrency is the seats of the servers in the total. It needs a Config. A sum is as doubtful as any of its parts.
func (s *Snapshot) Concurrency() (sum model.Concurrency) {
	servers := slices.DeleteFunc(slices.Clone(s.Servers), func(s Server) bool { return !s.Counted })
	if len(s.Servers) < 2 || len(servers) == 0 {
		return s.Config.Concurrency
	}
	for i := range servers {
		part := servers[i].Concurrency
		sum.Seats, sum.Min, sum.Max = sum.Seats+part.Seats, sum.Min+cmp.Or(part.Min, part.Seats), sum.Max+cmp.Or(part.Max, part.Seats)
		if i == 0 || part.Basis == model.BasisAssumed || part.Basis == model.BasisEstimated && sum.Basis != model.BasisAssumed {
			sum.Basis = part.Basis
		}
	}
	return sum
}

// sumOf adds up one level of several servers.
func sumOf(same []*Level) Level {
	sum, waitingOnly := *same[0], false
	var entries []*entry
	sum.History = History{}
	for i, level := range same {
		if i > 0 {
			sum.add(level)
		}
		entries, waitingOnly = append(entries, level.Clients.entries...), waitingOnly || level.Clients.WaitingOnly
		sum.History.servers = append(sum.History.servers, level.History.servers...)
	}
	sum.Clients = clientsOf(entries, waitingOnly)
	return sum
}

func (l *Level) add(other *Level) {
	l.Activity = l.plus(other.Activity)
	l.SeatLimit, l.NominalSeats = add(l.SeatLimit, other.SeatLimit), add(l.NominalSeats, other.NominalSeats)
	l.Demand, l.queuedSeats = add(l.Demand, other.Demand), l.queuedSeats+other.queuedSeats
	l.Draining, l.OldestWait = l.Draining || other.Draining, max(l.OldestWait, other.OldestWait)
	if other.Queues == nil || len(l.Queues) != len(other.Queues) {
		l.Queues = nil
		return
	}
	// Each server's queue has the length limit to itself, so the longest tells more than the sum.
	l.Queues = slices.Clone(l.Queues)
	for i, length := range other.Queues {
		l.Queues[i] = max(l.Queues[i], length)
	}
}
