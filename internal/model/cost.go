package model

import (
	"math"
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The constants of the server's work estimator.
const (
	ObjectsPerSeat  = 100
	BytesPerSeat    = 100_000
	WatchersPerSeat = 10

	maxSeatsByCount   = 10
	maxSeatsBySize    = 100
	maxSeatsFromCache = 10
	maxWatcherSeats   = 10
	levelCapShare     = 0.15

	// huge, as a count or a size, reaches every cap. Its square fits an int64.
	huge = 1_000_000_000
)

// WorkEstimator is all that a request's seats depend on, beside the request and its level.
type WorkEstimator struct {
	Version Version
	Storage Storage
	// Count and Size, where known, stand in for the server's numbers of every resource.
	Count, Size Maybe[int64]
	// OldEtcd is an etcd before 3.4.31 or 3.5.13, with which the cache serves no consistent list.
	OldEtcd bool
}

// CostRule is the rule that estimates the seats of a request.
type CostRule string

// The first three rules can come to more than one seat.
const (
	ByCount    CostRule = "object-count"
	BySize     CostRule = "object-size"
	BadOptions CostRule = "invalid-query"

	Flat               CostRule = "flat"
	Write              CostRule = "write"
	SingleName         CostRule = "single-name"
	Uncounted          CostRule = "uncounted"
	CountsLost         CostRule = "counts-lost"
	BeforeWidths       CostRule = "before-widths"
	ExemptNotEstimated CostRule = "exempt"
)

// Limiter is what sets the most seats that a request can take.
type Limiter string

// The limiters of a Cost.
const (
	ServerCap Limiter = "server"
	LevelCap  Limiter = "level"
	CacheCap  Limiter = "cache"
)

// Cost is the seats that a request holds while it runs, and the facts that they follow from.
type Cost struct {
	// Seats is known if Least and Most agree.
	Seats       Maybe[int]
	Least, Most int
	CostRule    CostRule
	Cap         int
	CappedBy    Limiter

	// The rest, but for WatcherSeats, describes ByCount and BySize.
	Options metav1.ListOptions
	Stats   ObjectStats
	// Charged is the number of objects counted, and Uncapped the seats for them.
	Charged, Uncapped Maybe[int64]
	FromCache         bool
	// AssumesNewEtcd is set if the list is FromCache only because OldEtcd is not.
	AssumesNewEtcd bool

	// WatcherSeats is the most that a Write holds afterwards, to notify watchers.
	WatcherSeats int
}

func (e WorkEstimator) has(f Feature) bool {
	if enabled, reported := e.Storage.Gates[f.gate]; reported && f.gate != "" {
		return enabled
	}
	return e.Version.Has(f)
}

// Estimate estimates the seats of a request in a level, as the server's work estimator does.
func (e WorkEstimator) Estimate(r *Request, level *Level) Cost {
	cost := Cost{CostRule: Flat, Least: 1, Most: 1}
	cost.Cap, cost.CappedBy = e.cap(level)
	switch {
	case !r.IsResource:
	case level.Type() == TypeExempt && !e.has(ExemptHasSeats):
		cost.CostRule = ExemptNotEstimated
	case r.Verb == "list" && !e.has(WideRequests):
		cost.CostRule = BeforeWidths
	case r.Verb == "list", r.Verb == "watch" && e.has(WatchEstimate) && (e.has(WatchList) || e.has(WatchListTrial)):
		e.estimateList(r, &cost)
	case e.notifiesWatchers(r):
		cost.CostRule, cost.WatcherSeats = Write, min(cost.Cap, maxWatcherSeats)
	}
	if cost.Least == cost.Most {
		cost.Seats = Some(cost.Most)
	}
	return cost
}

func (e WorkEstimator) cap(level *Level) (int, Limiter) {
	most := maxSeatsByCount
	if e.has(SizeBasedEstimate) {
		most = maxSeatsBySize
	}
	if level.Type() == TypeQueue && e.has(LevelCapsWidth) {
		nominal := level.Seats.Value.Nominal
		share := int(math.Ceil(float64(nominal) * levelCapShare))
		if own := max(1, min(share, nominal/max(level.Queuing().HandSize, 1))); own < most {
			return own, LevelCap
		}
	}
	return most, ServerCap
}

func (e WorkEstimator) notifiesWatchers(r *Request) bool {
	write := r.Verb == "create" || r.Verb == "update" || r.Verb == "patch" || r.Verb == "delete"
	free := r.FullResource() == "serviceaccounts/token" && e.has(TokensSkipWatchers)
	return write && !free && e.has(WatchersCostSeats)
}

func (e WorkEstimator) estimateList(r *Request, cost *Cost) {
	query, _ := url.ParseQuery(r.Query) // The server too drops the pairs that it cannot read.
	err := metav1.Convert_url_Values_To_v1_ListOptions(&query, &cost.Options, nil)
	single := r.Name != "" && e.has(SingleNameCountsOne)
	stats := e.Stats(r)
	switch {
	case single && !e.has(SingleNameEstimate):
		cost.CostRule = SingleName
	case err != nil:
		cost.CostRule, cost.Least, cost.Most = BadOptions, cost.Cap, cost.Cap
	case r.Verb == "watch" && !e.sendsInitialEvents(&cost.Options):
	case e.has(TrackerLost) && !e.has(TrackerRestored): // The counts reach the metrics, but not the estimator.
		cost.CostRule = CountsLost
	case stats.Uncounted:
		cost.CostRule = Uncounted
		if !e.has(UncountedCostsOne) {
			cost.Least, cost.Most = cost.Cap, cost.Cap
		}
	default:
		cost.Stats = stats
		e.estimateObjects(r, single, cost)
	}
}

func (e WorkEstimator) sendsInitialEvents(o *metav1.ListOptions) bool {
	asked := o.SendInitialEvents != nil && *o.SendInitialEvents
	return asked || e.has(PlainWatchEstimate) && (o.ResourceVersion == "" || o.ResourceVersion == "0")
}

// FromCache is the estimator's guess, which never asks whether the resource has a cache.
func (e WorkEstimator) FromCache(o *metav1.ListOptions) bool {
	limited := o.Limit > 0 && o.ResourceVersion != "0"
	switch {
	case limited && !e.has(LimitFromCache):
		return false
	case o.ResourceVersionMatch != "":
		return o.ResourceVersionMatch == metav1.ResourceVersionMatchNotOlderThan
	case o.Continue != "":
		return false
	case o.ResourceVersion == "":
		return e.has(ConsistentFromCache) && !e.OldEtcd
	}
	return !limited
}

// estimateObjects estimates the least and the most that the statistics allow.
func (e WorkEstimator) estimateObjects(r *Request, single bool, cost *Cost) {
	options := &cost.Options
	cost.FromCache = r.Verb == "watch" || e.FromCache(options)
	cost.AssumesNewEtcd = cost.FromCache && r.Verb == "list" && options.ResourceVersion == "" && options.ResourceVersionMatch == ""
	cost.CostRule = ByCount
	if e.has(SizeBasedEstimate) {
		cost.CostRule = BySize
		if cost.FromCache && maxSeatsFromCache < cost.Cap {
			cost.Cap, cost.CappedBy = maxSeatsFromCache, CacheCap
		}
	}
	seatsFor := func(unknown int64) (objects, seats int64) {
		objects = 1
		if !single {
			objects = cost.charged(min(cost.Stats.Count.Or(Some(unknown)).Value, huge))
		}
		if cost.CostRule == ByCount {
			return objects, ceilDiv(objects, ObjectsPerSeat)
		}
		return objects, ceilDiv(objects*min(cost.Stats.Size.Or(Some(unknown)).Value, huge), BytesPerSeat)
	}
	fewest, least := seatsFor(0)
	objects, most := seatsFor(huge)
	cost.Charged, cost.Uncapped = Maybe[int64]{objects, fewest == objects}, Maybe[int64]{most, least == most}
	cost.Least, cost.Most = int(min(max(least, 1), int64(cost.Cap))), int(min(max(most, 1), int64(cost.Cap)))
}

// hasSelector reports whether the list has a selector.
func (c *Cost) hasSelector() bool {
	return c.Options.LabelSelector != "" || c.Options.FieldSelector != ""
}

// charged is how many objects a list is charged for, when so many are stored.
func (c *Cost) charged(stored int64) int64 {
	returned := stored
	if c.Options.Limit > 0 {
		returned = min(stored, c.Options.Limit)
	}
	switch {
	case c.CostRule == BySize && !c.FromCache && c.hasSelector():
		return max(returned, stored/2)
	case c.CostRule == BySize:
		return returned
	case c.FromCache:
		return stored
	case c.hasSelector():
		return stored + returned
	}
	return 2 * returned
}

func ceilDiv(n, unit int64) int64 { return (n + unit - 1) / unit }
