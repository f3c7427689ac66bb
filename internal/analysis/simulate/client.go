package simulate

import (
	"hash/fnv"
	"math"
	"math/rand/v2"
	"net/url"
	"slices"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/loadspec"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// serverTimeout is the default of --request-timeout, which the server does not publish.
const serverTimeout = time.Minute

const never = time.Duration(math.MaxInt64)

// client is a Client at work.
type client struct {
	loadspec.Client
	flows []flow
	end   time.Duration
	// attemptTimeout is how long the server gives each attempt.
	attemptTimeout time.Duration

	random *rand.Rand
	// arrivals and clock are the number of requests drawn so far, and the last one's seconds from the start.
	arrivals int
	clock    float64

	tally ClientResult
	// waits leaves out those of zero.
	waits []time.Duration
	// latencies are kept only with contention. Without, they follow from the waits.
	latencies []time.Duration

	// variation draws service times, apart from the arrivals. wanted is the cores of its running requests.
	variation *rand.Rand
	wanted    float64
}

// flow is where the requests of one copy go.
type flow struct {
	client *client
	// level is nil for requests that nothing limits.
	level *level
	hand  []*queue
	seats int32
	// guessedWork is what a queue is charged for a request that has yet to finish.
	guessedWork seatTime
	// privileged requests run without a seat when a legacy limit has none.
	privileged bool
}

func newClient(spec *loadspec.Client, workload *loadspec.Workload) *client {
	name := fnv.New64a()
	name.Write([]byte(spec.Name))
	c := &client{
		Client: *spec, end: spec.End(workload.Duration), attemptTimeout: serverTimeout,
		random:    rand.New(rand.NewPCG(workload.Seed, name.Sum64())),
		variation: rand.New(rand.NewPCG(name.Sum64(), workload.Seed)),
		tally:     ClientResult{Name: spec.Name, Routes: []Route{}, Rejected: map[model.Reason]int{}},
	}
	c.Seats = max(c.Seats, 1)
	if asked := askedTimeout(spec); asked > 0 && !isLongRunning(&spec.Request) {
		c.attemptTimeout = min(asked, serverTimeout)
	}
	return c
}

// askedTimeout is the timeout parameter that the server sees, or zero.
func askedTimeout(c *loadspec.Client) time.Duration {
	if c.Timeout > 0 {
		return c.Timeout
	}
	query, _ := url.ParseQuery(c.Request.Query) // What can be read is kept, as on the server.
	timeout, _ := time.ParseDuration(query.Get("timeout"))
	return timeout
}

// isLongRunning requests have no deadline on the server, and pass the legacy limits.
func isLongRunning(r *model.Request) bool { return r.Verb == "watch" || r.BypassesAPF(model.Newest) }

// deadline is when the client stops waiting for a request, retries and all.
func (r *request) deadline() time.Duration {
	if timeout := r.flow.client.Timeout; timeout > 0 {
		return r.sent + timeout
	}
	return never
}

// nextArrival draws the next request of a client with a rate. The copies share one
// stream: in turn if it is even, and at random if it is Poisson, which keeps each copy's Poisson.
func (c *client) nextArrival() (f *flow, at time.Duration) {
	rate, sender := c.Rate*float64(len(c.flows)), c.arrivals%len(c.flows)
	if c.Arrivals == loadspec.Even {
		c.clock = float64(c.arrivals) / rate
	} else {
		c.clock += c.random.ExpFloat64() / rate
		sender = c.random.IntN(len(c.flows))
	}
	c.arrivals++
	return &c.flows[sender], c.Start + time.Duration(math.Round(min(c.clock, loadspec.MaxDuration.Seconds())*float64(time.Second)))
}

func (c *client) addRoute(schema, level string) {
	routes := &c.tally.Routes
	i := slices.IndexFunc(*routes, func(r Route) bool { return r.FlowSchema == schema })
	if i < 0 {
		i, *routes = len(*routes), append(*routes, Route{FlowSchema: schema, PriorityLevel: level})
	}
	(*routes)[i].Copies++
}

func (c *client) result() ClientResult {
	result := c.tally
	result.Seats, result.BypassesAPF = int(c.flows[0].seats), len(result.Routes) == 0
	if result.Served > 0 {
		slices.Sort(c.waits)
		slices.Sort(c.latencies)
		result.Wait, result.Latency = percentiles(c.wait), percentiles(c.latency)
	}
	return result
}

func percentiles(of func(percent int) time.Duration) Percentiles {
	return Percentiles{model.Some(of(50).Seconds()), model.Some(of(99).Seconds())}
}

// nearestRank is the index of a percentile among so many sorted values.
func nearestRank(count, percent int) int { return (count*percent+99)/100 - 1 }

func (c *client) wait(percent int) time.Duration {
	if i := nearestRank(c.tally.Served, percent) - (c.tally.Served - len(c.waits)); i >= 0 {
		return c.waits[i]
	}
	return 0
}

func (c *client) latency(percent int) time.Duration {
	if c.latencies == nil {
		return c.wait(percent) + c.ServiceTime
	}
	return c.latencies[nearestRank(len(c.latencies), percent)]
}
