package postmortem

import (
	"slices"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/usage"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

const (
	periodColumns   = 600
	incidentColumns = 200
	maxHolders      = 4
)

func columnOf(l *usage.Level, at time.Time) Column {
	c := Column{Start: at, Seats: l.SeatsInUse, Limit: l.SeatLimit, Queued: l.Queued.Value, RejectedPerSecond: l.RejectedPerSecond, demand: l.DemandNow()}
	if c.Limit.Known && c.Queued > 0 && l.Executing.Value > 1 && c.Seats.Value > c.Limit.Value { // The limit is read less often than the seats, and has risen.
		c.Limit.Value = c.Seats.Value
	}
	for _, flow := range l.Clients.Flows {
		if seats := flow.SeatsInUse.Value; seats > 0 && len(c.Holders) < maxHolders {
			c.Holders = append(c.Holders, Holder{flow.Name(), seats})
		}
	}
	return c
}

// add takes moments in order of time, and widens the columns to keep within the limit.
func (c *Chart) add(moment Column, limit int) {
	if c.Width == 0 {
		c.Width = time.Second
	}
	for len(c.Columns) > 0 && moment.Start.Sub(c.Columns[0].Start)/c.Width >= time.Duration(limit) {
		c.widen(2 * c.Width)
	}
	c.put(moment)
}

func (c *Chart) widen(width time.Duration) {
	narrow := c.Columns
	c.Width, c.Columns = width, c.Columns[:0]
	for _, column := range narrow {
		c.put(column)
	}
}

func (c *Chart) put(moment Column) {
	moment.Start = moment.Start.Truncate(c.Width)
	last := len(c.Columns) - 1
	if last < 0 || c.Columns[last].Start.Before(moment.Start) {
		c.Columns = append(c.Columns, moment)
		return
	}
	busier, other := c.Columns[last], moment
	if other.demand > busier.demand {
		busier, other = other, busier
	}
	busier.Queued = max(busier.Queued, other.Queued)
	if other.RejectedPerSecond.Known {
		busier.RejectedPerSecond = model.Some(max(busier.RejectedPerSecond.Value, other.RejectedPerSecond.Value))
	}
	c.Columns[last] = busier
}

// filledFrom adds the columns of another chart where this one has none.
func (c Chart) filledFrom(other Chart) Chart {
	width := max(c.Width, other.Width)
	for _, chart := range []*Chart{&c, &other} {
		chart.Columns = slices.Clone(chart.Columns)
		chart.widen(width)
	}
	all := slices.Concat(c.Columns, other.Columns)
	slices.SortStableFunc(all, func(a, b Column) int { return a.Start.Compare(b.Start) })
	filled := Chart{Width: width}
	for _, column := range slices.CompactFunc(all, func(a, b Column) bool { return a.Start.Equal(b.Start) }) {
		filled.add(column, periodColumns)
	}
	return filled
}
