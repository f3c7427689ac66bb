package monitor

import (
	"slices"
	"strings"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/words"
)

func (s *Server) fresh() bool { return s.Updated.Known && !s.Stale }

// total adds up the fresh servers or, failing those, the stale ones.
func total(servers []Server) Load {
	counted := servers
	for _, unfit := range []func(Server) bool{
		func(s Server) bool { return !s.Updated.Known },
		func(s Server) bool { return s.Stale },
	} {
		if fit := slices.DeleteFunc(slices.Clone(counted), unfit); len(fit) > 0 {
			counted = fit
		}
	}
	load := counted[0].Load
	load.Levels, load.Schemas = slices.Clone(load.Levels), slices.Clone(load.Schemas)
	for i := range counted[1:] {
		load.add(&counted[i+1].Load)
	}
	if len(servers) > 1 {
		load.Diagnosis = diagnoseServers(counted, servers)
	}
	return load
}

func (l *Load) add(other *Load) {
	for _, level := range other.Levels {
		if same := l.Level(level.Name); same != nil {
			same.add(&level)
		} else {
			l.Levels = append(l.Levels, level)
		}
	}
	slices.SortFunc(l.Levels, func(a, b Level) int { return strings.Compare(a.Name, b.Name) })
	for _, schema := range other.Schemas {
		if same := l.Schema(schema.Name); same != nil {
			same.Activity = same.plus(schema.Activity)
		} else {
			l.Schemas = append(l.Schemas, schema)
		}
	}
	l.Requests = slices.Concat(l.Requests, other.Requests)
	l.UntrustedRows += other.UntrustedRows
	if l.Users == UsersUnknown || other.Users == UsersWaiting {
		l.Users = other.Users
	}
	l.Inflight = when(l.Inflight.Known && other.Inflight.Known, model.Inflight{
		ReadOnly: l.Inflight.Value.ReadOnly + other.Inflight.Value.ReadOnly,
		Mutating: l.Inflight.Value.Mutating + other.Inflight.Value.Mutating,
	})
}

func (l *Level) add(other *Level) {
	l.Activity = l.plus(other.Activity)
	l.SeatLimit, l.NominalSeats = add(l.SeatLimit, other.SeatLimit), add(l.NominalSeats, other.NominalSeats)
	l.Draining = l.Draining || other.Draining
	if other.Severity.Rank() > l.Severity.Rank() {
		l.Severity = other.Severity
	}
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

// diagnoseServers reports the server in most trouble, since each has its own
// seats and one can be full while the total is not. Of equals it takes the first, so as not to alternate.
func diagnoseServers(counted, all []Server) Diagnosis {
	worst := slices.MaxFunc(counted, func(a, b Server) int { return a.Diagnosis.Severity.Rank() - b.Diagnosis.Severity.Rank() })
	if !worst.Diagnosis.Severity.isTrouble() {
		if i := slices.IndexFunc(all, func(s Server) bool { return !s.fresh() || s.Diagnosis.Kind == KindUnknown }); i >= 0 {
			worst = all[i]
			// What was last seen there says nothing of the present.
			worst.Diagnosis.Kind, worst.Diagnosis.Severity = KindUnknown, SeverityUnknown
		} else if i := slices.IndexFunc(all, func(s Server) bool { return s.Diagnosis.Kind != KindHealthy }); i >= 0 {
			worst = all[i]
		} else {
			return worst.Diagnosis
		}
	}
	d, where := worst.Diagnosis, worst.Name
	if others := countIf(counted, func(s Server) bool { return s.Name != worst.Name && s.Diagnosis.Severity.isTrouble() }); others > 0 {
		where += " (" + words.Count(others, "other") + " in trouble too)"
	}
	d.Server, d.Summary = worst.Name, "On "+where+": "+d.Summary
	return d
}
