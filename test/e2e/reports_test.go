//go:build e2e

package e2e

// These types restate the public JSON fields rather than import them, so that
// renaming one fails a test. Pointers tell null from zero.

type explanation struct {
	User          string
	Groups        []string
	FlowSchema    *string
	PriorityLevel *string
	Distinguisher string
	Queues        []int
	BypassesAPF   bool
	Verified      *bool
	Request       requestType
}

type requestType struct{ APIGroup, Resource string }

type routesReport struct {
	Routes []struct {
		FlowSchema, PriorityLevel string
		Example                   struct{ Method, URL string }
	}
}

type ladderReport struct{ FlowSchemas []rung }

type rung struct {
	Name          string
	Precedence    int32
	PriorityLevel string
	Dangling      bool
}

type levelsReport struct {
	ServerConcurrency int
	Levels            []struct {
		Name string
		seats
	}
}

type seats struct{ NominalSeats, LowerSeats, UpperSeats *int }

func (r levelsReport) byName() map[string]seats {
	levels := map[string]seats{}
	for _, level := range r.Levels {
		levels[level.Name] = level.seats
	}
	return levels
}

type topReport struct {
	APFEnabled     *bool
	LegacyInflight *inflight
	Levels         []struct {
		Name string
		levelLoad
	}
}

type inflight struct{ ReadOnly, Mutating *int }

type levelLoad struct {
	Executing, SeatsInUse, SeatLimit, NominalSeats, Queued *int

	RejectedTotal     map[string]int
	RejectedPerSecond *float64
}

func (r topReport) byName() map[string]levelLoad {
	levels := map[string]levelLoad{}
	for _, level := range r.Levels {
		levels[level.Name] = level.levelLoad
	}
	return levels
}
