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
}

type loggedIncident struct {
	*Incident
	members                          map[string]bool
	programs, pods, nodes, addresses senderCosts
	victims                          map[string]*victimTally
}

type victimTally struct {
	Suffering
	latencies traffic.Histogram
}

// NewLogged takes a report whose incidents are all known.
func NewLogged(r *Report) *Logged {
	l := &Logged{report: r, costs: costs{}}
	for n := range r.Incidents {
		i := loggedIncident{&r.Incidents[n], map[string]bool{}, senderCosts{}, senderCosts{}, senderCosts{}, senderCosts{}, map[string]*victimTally{}}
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
	if v := i.victims[client]; v != nil {
		if v.Requests++; r.Outcome.Throttled() {
			v.Throttled++
		} else if r.Latency.Known {
			v.latencies.Add(r.Latency.Value)
		}
		return
	}
	// One user may be several programs, of which only one sends the costly request.
	if slices.ContainsFunc(i.Diagnosis.Culprits, func(c diagnose.Culprit) bool {
		return r.Kind == c.TopRequest && (i.members[client] || c.Sent(client, r.Kind) || c.User == r.Program)
	}) {
		cost := r.SeatSeconds()
		i.programs.add(r.Program, cost)
		i.pods.add(r.Pod, cost)
		i.nodes.add(r.Node, cost)
		i.addresses.add(r.Address, cost)
	}
}

// Finish puts the results into the report. The logs' costs replace those of the samples if they cover most of the period.
func (l *Logged) Finish(covered Period) {
	for _, i := range l.incidents {
		i.Senders, i.Suffered = Senders{i.programs.names(), i.pods.names(), i.nodes.names(), i.addresses.names()}, map[string]Suffering{}
		for name, v := range i.victims {
			if latency := v.latencies.Latency(); v.Requests > 0 {
				i.Suffered[name] = Suffering{v.Requests, v.Throttled, latency.P50, latency.P99}
			}
		}
	}
	if clients := l.costs.clients(); len(clients) > 0 && (len(l.report.Clients) == 0 || 2*covered.Duration() >= l.report.Period.Duration()) {
		l.report.Clients, l.report.ClientsFrom = clients, FromLogs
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
