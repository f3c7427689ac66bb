package fit

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/usage"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

const (
	// lifePerAge turns the mean age of requests caught in a dump into their mean time.
	// It is 2 if they all take as long, and 1 if their times are exponential.
	lifePerAge = 1.5
	// priorRows is how many rows a user needs before its own ages count for as much as those of its kind.
	priorRows = 4
	// ageError is how far out a rate may be, however many rows it rests on.
	ageError = 0.1
	// unseenRows stands in for the rows of a victim that has none in the period.
	unseenRows = 0.5
	// finestAge stands in for ages that the dump's clock cannot tell from zero.
	finestAge = time.Millisecond
)

// dumps are one server's dumps of the period.
type dumps struct {
	server   model.Maybe[string]
	tallies  table[dumped]
	count    int
	previous *observed.Sample
	levels   counters
	// waitingOnly is set if the server does not list executing requests.
	waitingOnly bool
	// polls are how long the plugin's own requests took in the period, and allPolls at any time.
	polls, allPolls histogram
}

type dumped struct {
	request                 model.Request
	running, waiting, seats int
	width                   int
	ran, waited             time.Duration
	inFlight                moments
	inLatestDump            int
}

// Sample takes in the next sample. Of several servers it follows the incident's, or else the first.
func (o *Observer) Sample(s observed.Sample) {
	if s.Dump == nil && s.Metrics == nil {
		return
	}
	if o.Incident != nil && o.Incident.Diagnosis.Server != "" {
		o.dumps.server = model.Some(o.Incident.Diagnosis.Server)
	} else if o.has(s.Time) {
		o.dumps.server = o.dumps.server.Or(model.Some(s.Server))
	}
	if s.Metrics != nil {
		o.Cores = o.Cores.Or(s.Metrics.Cores)
	}
	if o.dumps.server.Known && s.Server != o.dumps.server.Value {
		return
	}
	if s.Metrics != nil {
		o.scrapes.add(&o.Subject, &s)
	}
	if s.Dump != nil {
		o.dumps.add(&o.Subject, &s)
	}
}

func (d *dumps) add(subject *Subject, s *observed.Sample) {
	if s.Poll != nil && s.Poll.Took > 0 {
		if d.allPolls.add(s.Poll.Took); subject.has(s.Time) {
			d.polls.add(s.Poll.Took)
		}
	}
	if !subject.has(s.Time) {
		d.addVictims(subject.Incident, s)
		return
	}
	if p := d.previous; p != nil && p.Dump.Connection == s.Dump.Connection {
		d.addCounters(p.Dump.Levels, s.Dump.Levels, s.Time.Sub(p.Time))
	}
	if d.previous = s; s.Dump.Requests != nil && !s.Dump.Requests.Partial {
		d.addRows(s.Dump.Requests)
	}
}

// addVictims keeps a place for those that were seen in the incident, since the period may have none of their requests.
func (d *dumps) addVictims(i *diagnose.Incident, s *observed.Sample) {
	if i == nil || s.Dump.Requests == nil || s.Time.Before(i.Start) || s.Time.After(i.End) {
		return
	}
	for n := range s.Dump.Requests.Rows {
		r := &s.Dump.Requests.Rows[n]
		if slices.ContainsFunc(i.Victims, func(v diagnose.Victim) bool { return v.User == r.User && v.Request == r.Kind() }) {
			d.tallyOf(r)
		}
	}
}

func (d *dumps) tallyOf(r *observed.InflightRequest) *dumped {
	t := d.tallies.of(key{r.User, r.Schema, r.Level, r.Kind()})
	if t.width == 0 {
		t.request = requestOf(r.Kind(), r.Namespace, r.Name)
	}
	t.width = max(t.width, r.Seats, 1)
	return t
}

func (d *dumps) addCounters(before, after []observed.LevelState, elapsed time.Duration) {
	for _, now := range after {
		for _, was := range before {
			if was.Name == now.Name && now.Dispatched.Known && now.Dispatched.Value >= was.Dispatched.Value {
				d.levels.add(now.Name, counter{float64(now.Dispatched.Value - was.Dispatched.Value), float64(max(now.Rejected.Value-was.Rejected.Value, 0)), elapsed.Seconds()})
			}
		}
	}
}

func (d *dumps) addRows(requests *observed.Requests) {
	d.count, d.waitingOnly = d.count+1, d.waitingOnly || requests.WaitingOnly
	var present []*dumped
	for i := range requests.Rows {
		r := &requests.Rows[i]
		if usage.IsPoll(r, "") || r.Path == "/metrics" {
			continue
		}
		t := d.tallyOf(r)
		if t.inLatestDump++; t.inLatestDump == 1 {
			present = append(present, t)
		}
		if r.Executing {
			t.running, t.seats, t.ran = t.running+1, t.seats+r.Seats, t.ran+max(r.Age, finestAge)
		} else {
			t.waiting, t.waited = t.waiting+1, t.waited+max(r.Age, finestAge)
		}
	}
	for _, t := range present {
		t.inFlight.add(float64(t.inLatestDump))
		t.inLatestDump = 0
	}
}

// ages are those of some rows together.
type ages struct {
	rows float64
	sum  time.Duration
}

func (a ages) plus(rows int, sum time.Duration) ages {
	return ages{a.rows + float64(rows), a.sum + sum}
}

// life is the mean seconds of the rows' requests, drawn towards a prior while the rows are few.
func (a ages) life(prior float64) float64 {
	if prior == 0 {
		return lifePerAge * a.sum.Seconds() / max(a.rows, 1)
	}
	return (lifePerAge*a.sum.Seconds() + priorRows*prior) / (a.rows + priorRows)
}

// cheapService is how long a cheap request ran, going by how much slower than at their best the polls were.
func (d *dumps) cheapService() float64 {
	return max(d.polls.median().Value-d.allPolls.quantile(0).Value, lifePerAge*finestAge.Seconds())
}

// streams finds each rate by Little's law, from the requests in flight and their ages, and then scales the rates to their level's counters.
func (d *dumps) streams(fallback counters) (streams []*stream) {
	if d.count == 0 {
		return nil
	}
	keys, n := d.tallies.sortedKeys(), float64(d.count)
	ran, waited := map[key]ages{}, map[key]ages{}
	for _, k := range keys {
		t, kind := d.tallies[k], key{level: k.level, kind: k.kind}
		ran[kind], waited[kind] = ran[kind].plus(t.running, t.ran), waited[kind].plus(t.waiting, t.waited)
	}
	cheap, byLevel := d.cheapService(), map[string][]*stream{}
	for _, k := range keys {
		t, kind := d.tallies[k], key{level: k.level, kind: k.kind}
		rows, prior := float64(t.running+t.waiting), 0.0
		if isCheap(k.kind) || ran[kind].rows == 0 {
			prior = cheap
		}
		s := &stream{
			key: k, request: t.request, width: t.width, regular: t.inFlight.isRegular(d.count),
			running: float64(t.running) / n, queued: float64(t.waiting) / n, seats: float64(t.seats) / n,
			service: ages{float64(t.running), t.ran}.life(ran[kind].life(prior)), seen: float64(t.running),
		}
		// Where few of its kind were seen to wait, few did.
		wait := ages{float64(t.waiting), t.waited}.life(0) * min(1, 2*float64(t.waiting)/max(rows, 1))
		s.served, s.latency.Known = max(rows, unseenRows)/n/(s.service+wait), rows >= priorRows
		streams, byLevel[k.level] = append(streams, s), append(byLevel[k.level], s)
	}
	for level, members := range byLevel {
		if c := cmp.Or(d.levels[level], fallback[level]); c.seconds > 0 {
			scaleTo(members, c.dispatched/c.seconds, c.rejected/c.seconds, n)
		}
	}
	for _, s := range streams {
		if s.latency.Known {
			s.latency.Value = s.inFlight() / (s.served + s.rejected)
		}
	}
	return streams
}

// scaleTo shares out a level's counters. Requests that the dumps missed go mostly to those that they caught least often.
// The 429s go to those that waited or, in a level without queues, to all alike.
func scaleTo(streams []*stream, dispatched, rejected, dumps float64) {
	margin := func(s *stream) float64 { return s.served * (ageError + 1/math.Sqrt(max(s.inFlight()*dumps, 1))) }
	var served, queued, running, margins, explained float64
	for _, s := range streams {
		served, queued, running = served+s.served, queued+s.queued, running+s.running
		margins += margin(s)
	}
	for _, s := range streams {
		if s.rejected = rejected * s.served / served; queued > 0 {
			s.rejected = rejected * s.queued / queued
		}
		if dispatched > served {
			s.served += (dispatched - served) * margin(s) / margins
		} else if dispatched > 0 {
			s.served *= dispatched / served
		}
		explained += s.served * s.service
	}
	// Dumps catch the long requests, so ages can come to more running than there was.
	if running > 0 && explained > running {
		for _, s := range streams {
			s.service *= running / explained
		}
	}
}

// counter is what a level did in so many seconds.
type counter struct{ dispatched, rejected, seconds float64 }

// counters are by level.
type counters map[string]counter

func (c *counters) add(level string, more counter) {
	if *c == nil {
		*c = counters{}
	}
	was := (*c)[level]
	(*c)[level] = counter{was.dispatched + more.dispatched, was.rejected + more.rejected, was.seconds + more.seconds}
}
