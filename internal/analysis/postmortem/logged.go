package postmortem

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/replay"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/traffic"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

const (
	// maxSenders bounds the pods, nodes, programs or addresses counted in one incident, and sendersKept those reported.
	maxSenders  = 10_000
	sendersKept = 10
)

// Logged adds to a report what only logs have: every request's cost, the culprits' pods and programs, and the victims' latency.
type Logged struct {
	report    *Report
	costs     costs
	incidents []loggedIncident
	longest   time.Duration
	// rejected is by level.
	rejected map[string]int
}

type loggedIncident struct {
	*Incident
	members                          map[string]bool
	programs, pods, nodes, addresses senderCosts
	victims                          map[string]*victimTally
	// culprits counts their requests as one client's. It is nil past maxCharts incidents.
	culprits           *traffic.Tally
	requests, rejected int
}

type victimTally struct {
	Suffering
	latencies traffic.Histogram
}

// NewLogged takes a report whose incidents are all known.
func NewLogged(r *Report, config *model.Config) *Logged {
	l := &Logged{report: r, costs: costs{}, rejected: map[string]int{}}
	for n := range r.Incidents {
		i := loggedIncident{
			Incident: &r.Incidents[n], members: map[string]bool{}, victims: map[string]*victimTally{},
			programs: senderCosts{}, pods: senderCosts{}, nodes: senderCosts{}, addresses: senderCosts{},
		}
		if n < maxCharts && len(i.Diagnosis.Culprits) > 0 {
			i.culprits = traffic.NewTally(config)
		}
		for _, culprit := range i.Diagnosis.Culprits {
			maps.Copy(i.members, culprit.Members())
		}
		for _, victim := range i.Victims {
			i.victims[victim.User] = &victimTally{}
		}
		l.incidents, l.longest = append(l.incidents, i), max(l.longest, i.Period().Duration())
	}
	return l
}

// Add takes a request of the period, in any order.
func (l *Logged) Add(r *replay.Request) {
	client := cmp.Or(r.User, r.Program)
	l.costs.add(costKey{client, r.Schema.LevelName(), r.Kind}, r.SeatSeconds())
	if r.Outcome.Throttled() {
		l.rejected[r.Schema.LevelName()]++
	}
	ended := r.Arrived.Add(r.Latency.Value)
	for n := sort.Search(len(l.incidents), func(n int) bool { return l.incidents[n].Start.After(ended) }) - 1; n >= 0; n-- {
		i := &l.incidents[n]
		if r.Arrived.Sub(i.Start) > l.longest {
			break
		}
		if !r.Arrived.After(i.End) {
			i.add(client, r)
		}
	}
}

func (i *loggedIncident) add(client string, r *replay.Request) {
	if i.requests++; r.Outcome.Throttled() && r.Schema.LevelName() == i.Diagnosis.LevelName() {
		i.rejected++
	}
	v := i.victims[client]
	if v != nil {
		if v.Requests++; r.Outcome.Throttled() {
			v.Throttled++
		} else if r.Latency.Known {
			v.latencies.Add(r.Latency.Value)
		}
	}
	// One user may be several programs, of which only one sends the costly request.
	blamed := v == nil && slices.ContainsFunc(i.Diagnosis.Culprits, func(c diagnose.Culprit) bool {
		return r.Kind == c.TopRequest && (i.members[client] || c.Sent(client, r.Kind) || c.User == r.Program)
	})
	if blamed || i.Diagnosis.Slow.Request == model.Some(r.Kind) {
		cost := r.SeatSeconds()
		i.programs.add(r.Program, cost)
		i.pods.add(r.Pod, cost)
		i.nodes.add(r.Node, cost)
		i.addresses.add(r.Address, cost)
	}
	if i.culprits != nil && (blamed || i.members[client] && r.Kind.Verb == "watch") { // Watches tell an informer from a poller.
		i.culprits.Add(r)
	}
}

// Finish puts the results into the report. The logs' costs and 429s replace those of the samples if they cover most of the evidence.
func (l *Logged) Finish(covered Period) {
	for n := range l.incidents {
		l.incidents[n].finish()
	}
	r := l.report
	clients := l.costs.clients()
	if len(clients) == 0 || len(r.Clients) > 0 && 2*r.sawOf(covered) < r.sawOf(r.Period) {
		return
	}
	r.Clients, r.ClientsFrom = clients, FromLogs
	for n := range r.Levels {
		r.Levels[n].Rejected = model.Some(max(l.rejected[r.Levels[n].Name], r.Levels[n].Rejected.Value))
	}
}

func (i *loggedIncident) finish() {
	i.Senders, i.Suffered = Senders{i.programs.names(), i.pods.names(), i.nodes.names(), i.addresses.names()}, map[string]Suffering{}
	for name, v := range i.victims {
		if latency := v.latencies.Latency(); v.Requests > 0 {
			i.Suffered[name] = Suffering{v.Requests, v.Throttled, latency.P50, latency.P99}
		}
	}
	// An audit policy may leave requests out, so a lower count does not replace the server's own.
	if i.Diagnosis.Level != nil && i.requests > 0 && (i.rejected > i.Rejected.Value || i.From == FromLogs) {
		i.Rejected = model.Some(i.rejected)
	}
	if i.culprits == nil {
		return
	}
	// The costliest member stands for a crowd.
	counted := i.culprits.Report(&replay.Summary{})
	counted.Sort(traffic.Costliest)
	if clients := counted.Clients(); len(clients) > 0 {
		i.Habits = clients[0].Habits
	}
}

// senderCosts are seat-seconds by name.
type senderCosts map[string]float64

func (s senderCosts) add(name string, seatSeconds float64) {
	if _, known := s[name]; name != "" && (known || len(s) < maxSenders) {
		s[name] += seatSeconds
	}
}

func (s senderCosts) names() Names {
	names := slices.SortedFunc(maps.Keys(s), func(a, b string) int { return cmp.Or(cmp.Compare(s[b], s[a]), cmp.Compare(a, b)) })
	return Names{slices.Clone(names[:min(len(names), sendersKept)]), len(names)}
}
