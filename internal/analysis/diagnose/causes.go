package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/usage"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

const (
	// recentSpan is the end of the window, which tells whether a cause has gone.
	recentSpan = 4 * time.Second
	// A client has gone if it had goneShare of the level, and now asks for under goneDemand of what it did.
	goneShare  = 0.2
	goneDemand = 0.25

	wideSeats    = 3
	fewLists     = 20
	growthWindow = 30 * time.Second
	maxVictims   = 100
)

// levelCase is the evidence about one level.
type levelCase struct {
	*evidence
	level *usage.Level
	// clients cover the window or, if a client that weighed in it has gone, its end. They are empty if users are unknown.
	clients usage.Clients
	gone    []*usage.Flow
}

func (e *evidence) caseOf(level *usage.Level) *levelCase {
	c := &levelCase{evidence: e, level: level}
	listed := 0
	for _, user := range level.Clients.Users {
		listed += user.Queued
	}
	// Most of the queue may be in rows that could not be read, or the requests older than the depths.
	if 2*listed < level.Queued.Value && (e.UntrustedRows > 0 || e.failed(observed.PartRequests) != "") {
		return c
	}
	c.clients = level.Clients
	if e.WindowSeconds.Value <= recentSpan.Seconds()+1 {
		return c
	}
	recent := sync.OnceValue(func() usage.Clients { return e.Window.Last(recentSpan).Clients(level.Name) })
	for _, flow := range level.Clients.Flows {
		if level.Clients.Share(flow.Mean) < goneShare {
			break
		}
		present, least := float64(flow.SeatsInUse.Value)+float64(flow.Queued)*flow.Mean.Width(), goneDemand*flow.Mean.Demand()
		if present < least && sumOf(recent().Users, flow.Members()).Demand() < least {
			c.gone, c.clients = append(c.gone, flow), recent()
		}
	}
	return c
}

func sumOf(users []*usage.Flow, names map[string]bool) (sum usage.SeatTime) {
	for _, user := range users {
		if names[user.User] {
			sum = sum.Plus(user.Mean)
		}
	}
	return sum
}

// explain tries the causes in turn. Those that would make an ordinary client look like a flood come first.
func (c *levelCase) explain(severity Severity) Diagnosis {
	var d Diagnosis
	for _, cause := range []func() Diagnosis{
		c.namedByMonitor, c.overDemanded, c.justCreated, c.squeezedByExempt, c.slow, c.starvedOfCPU, c.rejecting, c.lent, c.held, c.wideRequests,
		c.slowerThanUsual, c.growingQueue, c.undersized, c.full,
	} {
		if d = cause(); d.Kind != "" {
			break
		}
	}
	return c.complete(d, severity)
}

// complete adds what every diagnosis of a level says.
func (c *levelCase) complete(d Diagnosis, severity Severity) Diagnosis {
	d.Level, d.Severity, d.Process = c.level, severity, &c.Process
	if d.Kind == KindContained {
		d.Severity = SeverityWarning
	}
	d.WaitingOnly, d.AllListed = c.clients.WaitingOnly, c.UntrustedRows == 0 && !c.PartialRows
	for _, flow := range c.clients.Flows {
		d.Users += flow.Users
	}
	if d.Users == 0 {
		d.BusiestSchema = c.busiestSchema()
		return d
	}
	victims := c.victims(d.Culprits)
	d.VictimCount, d.Victims = len(victims), longestWaiting(victims)
	if d.Kind == KindSlow { // The client that is stuck suffers too, but its neighbours are the news.
		slices.SortStableFunc(d.Victims, func(a, b *usage.Flow) int {
			return compareBools(c.level.Clients.Share(a.Mean) >= goneShare, c.level.Clients.Share(b.Mean) >= goneShare)
		})
	}
	return d
}

// longestWaiting picks the first few without sorting thousands.
func longestWaiting(victims []*usage.Flow) (first []*usage.Flow) {
	order := func(a, b *usage.Flow) int {
		if a.Mean.LongestWait != b.Mean.LongestWait {
			return cmp.Compare(b.Mean.LongestWait, a.Mean.LongestWait)
		}
		return cmp.Compare(a.User, b.User)
	}
	for _, victim := range victims {
		if len(first) < maxVictims || order(victim, first[maxVictims-1]) < 0 {
			at, _ := slices.BinarySearchFunc(first, victim, order)
			first = slices.Insert(first, at, victim)[:min(len(first)+1, maxVictims)]
		}
	}
	return first
}

// victims are all who waited at some time in the window, but for the culprits, present or gone.
func (c *levelCase) victims(culprits []Culprit) (victims []*usage.Flow) {
	blamed := map[string]bool{}
	for _, culprit := range culprits {
		if culprit.Level == c.level.Name {
			maps.Copy(blamed, culprit.Members())
		}
	}
	for _, flow := range c.gone {
		maps.Copy(blamed, flow.Members())
	}
	for _, user := range c.level.Clients.Users {
		if user.IsUser() && user.Mean.WaitedIn != 0 && !blamed[user.User] {
			victims = append(victims, user)
		}
	}
	return victims
}

func (c *levelCase) busiestSchema() string {
	loads := map[string]float64{}
	for _, schema := range c.Schemas {
		if schema.Level == c.level.Name {
			loads[schema.Name] = float64(schema.Queued.Value+schema.SeatsInUse.Or(schema.Executing).Value) + schema.RejectedPerSecond.Value
		}
	}
	name, _ := largest(loads)
	return name
}

// justCreated waits for the spec of a level that the dumps have shown first. It may be the fix that was just applied.
func (c *levelCase) justCreated() Diagnosis {
	const listedWithin = 10 * time.Second
	if c.config == nil || c.config.Level(c.level.Name) != nil || c.level.Draining || c.lasted(c.level.Name) >= listedWithin {
		return Diagnosis{}
	}
	return Diagnosis{Kind: KindBusy, Reason: TooFewDumps}
}

func (c *levelCase) belowNominal() bool {
	return c.level.SeatLimit.Known && c.level.SeatLimit.Value < c.level.NominalSeats.Value
}

// overDemanded claims no cause, since the others all need the queue.
func (c *levelCase) overDemanded() Diagnosis {
	if c.level.UnmetDemand() == 0 {
		return Diagnosis{}
	}
	return Diagnosis{Kind: KindBusy, Reason: DemandOverLimit}
}

func (c *levelCase) rejecting() Diagnosis {
	switch {
	case c.level.Type == model.TypeReject:
		d := Diagnosis{Kind: KindRejecting, Culprits: c.culprits()}
		if c.contained(d.Culprits) && c.rejectsOnly(d.Culprits) {
			d.Kind = KindContained
		}
		return d
	case c.level.Queued.Value == 0 && c.clients.Total.WaitedIn.Len() < minDumps:
		// Whoever holds the seats now need not have caused it.
		return Diagnosis{Kind: KindRejecting, Reason: BurstOver}
	}
	return Diagnosis{}
}

// lent blames nobody for filling a level that would have room with its own seats.
func (c *levelCase) lent() Diagnosis {
	if !c.belowNominal() || len(c.clients.Users) == 0 {
		return Diagnosis{}
	}
	now := c.level.SeatsInUse.Value + int(float64(c.level.Queued.Value)*c.clients.Total.Width())
	if nominal := c.level.NominalSeats.Value; now > nominal || c.clients.Total.Demand() > float64(nominal) || c.level.RejectedPerSecond.Value > 0 {
		return Diagnosis{}
	}
	return Diagnosis{Kind: KindBusy, Reason: SeatsLent}
}

// wideRequests stands in for wide LISTs where executing requests are counted but not listed.
func (c *levelCase) wideRequests() Diagnosis {
	executing, seats := c.level.Executing.Value, c.level.SeatsInUse.Value
	if c.Users == usage.UsersAll || executing == 0 || executing > fewLists || seats < wideSeats*executing {
		return Diagnosis{}
	}
	return Diagnosis{Kind: KindWideLists}
}

func (c *levelCase) growingQueue() Diagnosis {
	// Where readings are far apart, this leaves one of the last three in each third.
	_, gap := c.level.History.Previous(usage.SeriesQueued)
	span := max(growthWindow, gap*5/2)
	thirds := c.level.History.Columns(usage.SeriesQueued, c.DepthsAt.Add(-span), c.DepthsAt, 3)
	first, queued := thirds[0].Value, float64(c.level.Queued.Value)
	if first == 0 && len(c.clients.Users) > 0 { // The trouble merely began within the span.
		return Diagnosis{}
	}
	if !thirds[0].Known || thirds[1].Value <= first || queued <= thirds[1].Value || queued < max(backlogLength, 2*first) {
		return Diagnosis{}
	}
	return Diagnosis{Kind: KindGrowingQueue, QueueWas: int(first), GrewFor: span}
}

func (c *levelCase) undersized() Diagnosis {
	// The backlog that a cause leaves behind says nothing of the level's size.
	if len(c.gone) > 0 || len(c.clients.Users) < usage.CrowdSize || c.belowNominal() || !c.seenEnough() || c.ambiguous() {
		return Diagnosis{}
	}
	return Diagnosis{Kind: KindUndersized}
}

// full claims no cause.
func (c *levelCase) full() Diagnosis {
	d := Diagnosis{Kind: KindBusy}
	switch {
	case len(c.clients.Users) > 0 && !c.seenEnough():
		d.Reason = TooFewDumps
	case c.belowNominal():
		d.Reason = SeatsLent
	case c.Prometheus != "":
		d.Reason = UsersNotInPrometheus
	case c.failed(observed.PartLevels) == observed.Forbidden, c.failed(observed.PartRequests) == observed.Forbidden:
		d.Reason = UsersForbidden
	}
	return d
}
