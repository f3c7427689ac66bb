package usage

import "github.com/kubectlapf/kubectl-apf/internal/model"

// Level finds a level by name, or returns nil.
func (l *Load) Level(name string) *Level {
	for i := range l.Levels {
		if l.Levels[i].Name == name {
			return &l.Levels[i]
		}
	}
	return nil
}

// Schema finds a schema by name, or returns nil.
func (l *Load) Schema(name string) *Schema {
	for i := range l.Schemas {
		if l.Schemas[i].Name == name {
			return &l.Schemas[i]
		}
	}
	return nil
}

// LimitAndQueued are a level's present seat limit and waiting requests, as far as they are known.
func (l *Load) LimitAndQueued(name string) (limit, queued model.Maybe[int]) {
	if level := l.Level(name); level != nil {
		return level.SeatLimit, level.Queued
	}
	return limit, queued
}

// IsIdle reports whether the level is known to have next to nothing to do, besides the plugin's own polls.
func (l *Level) IsIdle() bool {
	const fewSeats, fewRequests = 0.1, 5
	executing := l.Executing.Value
	for _, e := range l.Clients.entries {
		if e.ownPoll {
			executing -= e.now.executing
		}
	}
	return (l.Executing.Known || l.IsExempt() && l.Queued.Known) && executing <= 0 && l.Queued.Value == 0 && l.RejectedPerSecond.Value == 0 &&
		l.Clients.Total.Seats < fewSeats && l.Clients.Total.WaitedIn == 0 && (l.DispatchedPerSecond.Value < fewRequests || l.IsExempt()) && !l.Draining
}

// GoesByDemand reports whether the mean demand has to stand in for a queue that is unknown.
func (l *Level) GoesByDemand() bool { return l.Demand.Known && !l.Queued.Known }

// UnmetDemand is the mean demand beyond the limit, where that stands in for the queue.
// A level with no seats still runs one request at a time.
func (l *Level) UnmetDemand() float64 {
	if !l.GoesByDemand() || !l.SeatLimit.Known {
		return 0
	}
	return max(l.Demand.Value-float64(max(l.SeatLimit.Value, 1)), 0)
}

// DemandNow is the seats in use and waited for. A waiting request that no dump lists counts as one seat.
func (l *Level) DemandNow() int {
	if l.GoesByDemand() {
		return int(l.Demand.Value + 0.5)
	}
	return l.SeatsInUse.Or(l.Executing).Value + max(l.Queued.Value, l.queuedSeats)
}
