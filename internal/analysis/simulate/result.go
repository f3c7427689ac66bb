package simulate

import (
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// MaxInflight is the reason for a 429 from the legacy limits, which give none themselves.
const MaxInflight model.Reason = "max-inflight"

// MaxBuckets bounds the length of a level's Timeline.
const MaxBuckets = 120

// Result is what became of a workload.
type Result struct {
	// Clients are in the workload's order.
	Clients []ClientResult `json:"clients"`
	// Levels are all the levels in name order or, for the legacy limits, ReadOnly and Mutating.
	Levels []LevelResult `json:"levels"`
	// EndSeconds is when the last request ended, and at least the workload's duration.
	EndSeconds float64 `json:"endSeconds"`
	// BucketSeconds is the span of each entry of a Timeline. The last may be shorter.
	BucketSeconds float64 `json:"bucketSeconds"`
}

// ClientResult sums up all the copies of a client. Sent is Served plus all of Rejected.
type ClientResult struct {
	Name string `json:"name"`
	// Routes are where the copies land, most often in one place. There is none if BypassesAPF.
	Routes      []Route `json:"routes"`
	BypassesAPF bool    `json:"bypassesAPF"`
	// Seats is what each request of its first copy holds.
	Seats int `json:"seats"`

	// Sent counts a request once, however often it was retried.
	Sent   int `json:"sent"`
	Served int `json:"served"`
	// Rejected counts requests that were never served, by the reason of their last attempt.
	Rejected map[model.Reason]int `json:"rejected"`
	// Retries counts the attempts after each request's first.
	Retries int `json:"retries"`
	// Late counts those of Served that finished past their time-out, so that the client saw an error.
	Late int `json:"late"`
	// Wait runs from a request's first attempt to its dispatch, for those served.
	Wait Percentiles `json:"waitSeconds"`
	// Latency is that wait and the service together.
	Latency Percentiles `json:"latencySeconds"`
}

// RejectedTotal is the sum of Rejected.
func (c *ClientResult) RejectedTotal() int { return c.Sent - c.Served }

// Route is a schema and level that take some of a client's copies. The legacy limits have no schema.
type Route struct {
	FlowSchema    string `json:"flowSchema"`
	PriorityLevel string `json:"priorityLevel"`
	Copies        int    `json:"copies"`
}

// Percentiles are in seconds, and unknown if nothing was served.
type Percentiles struct {
	P50 model.Maybe[float64] `json:"p50"`
	P99 model.Maybe[float64] `json:"p99"`
}

// LevelResult is one level through the run.
type LevelResult struct {
	Name string          `json:"name"`
	Type model.LevelType `json:"type"`
	// NominalSeats is unknown for an exempt level on releases that give it none.
	NominalSeats model.Maybe[int] `json:"nominalSeats"`
	// Requests counts the attempts that reached the level. With none, it was idle.
	Requests       int `json:"requests"`
	PeakSeatsInUse int `json:"peakSeatsInUse"`
	PeakQueued     int `json:"peakQueued"`
	// Timeline has the same length for every level of a Result.
	Timeline []Bucket `json:"timeline"`
}

// Bucket holds a level's means over a span of time.
type Bucket struct {
	SeatsInUse float64 `json:"seatsInUse"`
	// SeatLimit is unknown for an exempt level, which has none to enforce.
	SeatLimit model.Maybe[float64] `json:"seatLimit"`
	Queued    float64              `json:"queued"`
}
