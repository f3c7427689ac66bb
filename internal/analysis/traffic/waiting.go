package traffic

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

const (
	// windowLength is how finely seats in use are matched to waits. A request is spread over at most maxWindows.
	windowLength = 5 * time.Second
	maxWindows   = 120
	// longWait is the least wait that makes a request delayed.
	longWait = 250 * time.Millisecond
	// majorShare is the part of a level's seat-time that a client must hold for others to have waited behind it.
	majorShare  = 0.2
	holdersKept = 8
	waitersKept = 10
)

// Waiter is a client that was delayed in a level while another held much of that level's seats.
type Waiter struct {
	Name          string `json:"name"`
	PriorityLevel string `json:"priorityLevel"`
	// Delayed requests waited for 250 ms or more, or were Throttled.
	Delayed            int     `json:"delayed"`
	Throttled          int     `json:"throttled"`
	LongestWaitSeconds float64 `json:"longestWaitSeconds"`
}

// window is a stretch of time in one level.
type window struct {
	level *model.Level
	index int64
}

// windowRow finds the largest holders of seats as Misra and Gries do: each amount is low by at most a ninth of the whole.
type windowRow struct {
	seatSeconds float64
	delayed     int
	holders     [holdersKept]holder
}

type holder struct {
	client      clientID
	seatSeconds float64
}

func (w *windowRow) weigh() weight { return weight{Counts{Requests: w.delayed}, w.seatSeconds} }

func (w *windowRow) hold(client clientID, seatSeconds float64) {
	w.seatSeconds += seatSeconds
	least := &w.holders[0]
	for i := range w.holders {
		h := &w.holders[i]
		if h.client == client {
			h.seatSeconds += seatSeconds
			return
		}
		if h.seatSeconds < least.seatSeconds {
			least = h
		}
	}
	cut := min(least.seatSeconds, seatSeconds)
	for i := range w.holders {
		w.holders[i].seatSeconds -= cut
	}
	if seatSeconds > cut {
		*least = holder{client, seatSeconds - cut}
	}
}

func (w *windowRow) majorHolders() (clients []clientID) {
	for _, h := range w.holders {
		if h.seatSeconds > majorShare*w.seatSeconds {
			clients = append(clients, h.client)
		}
	}
	return clients
}

type delayRow struct {
	weight
	longest time.Duration
}

// waiting keeps who held each level's seats and who was delayed, over time. Requests may come in any order.
type waiting struct {
	windows table[window, windowRow, *windowRow]
	delays  table[ofClient[window], delayRow, *delayRow]
}

func (w *waiting) charge(c *charge, client clientID) {
	level := c.Schema.Level
	if c.Arrived.IsZero() || level.Type() == model.TypeExempt {
		return
	}
	const length = int64(windowLength)
	start := c.Arrived.UnixNano() + int64(c.waited)
	if c.Throttled > 0 || c.waited >= longWait {
		// By the end of its wait, whoever held it up may have gone.
		during := window{level, (start - int64(c.waited)/2) / length}
		delay, _ := w.delays.row(ofClient[window]{client, during})
		delay.Counts, delay.longest = delay.Counts.plus(c.Counts), max(delay.longest, c.waited)
		row, _ := w.windows.row(during)
		row.delayed++
	}
	for end := start + min(int64(c.Execution()), maxWindows*length); start > 0 && start < end; {
		next := min(end, start-start%length+length)
		row, _ := w.windows.row(window{level, start / length})
		row.hold(client, float64(c.Seats)*time.Duration(next-start).Seconds())
		start = next
	}
}

// waiters are those of each client, the most delayed first. One that held much of the level itself is no one's waiter.
func (w *waiting) waiters(names map[clientID]string) map[clientID][]Waiter {
	type pair struct {
		holder, waiter clientID
		level          string
	}
	sums := map[pair]delayRow{}
	for key, delay := range w.delays.rows {
		row := w.windows.rows[key.what]
		if _, named := names[key.client]; row == nil || !named {
			continue
		}
		if holders := row.majorHolders(); !slices.Contains(holders, key.client) {
			for _, holder := range holders {
				p := pair{holder, key.client, key.what.level.Name}
				sums[p] = delayRow{sums[p].plus(delay.weight), max(sums[p].longest, delay.longest)}
			}
		}
	}
	waiters := map[clientID][]Waiter{}
	for p, sum := range sums {
		waiters[p.holder] = append(waiters[p.holder], Waiter{names[p.waiter], p.level, sum.Requests, sum.Throttled, sum.longest.Seconds()})
	}
	for holder, list := range waiters {
		slices.SortFunc(list, func(a, b Waiter) int {
			return cmp.Or(cmp.Compare(b.Delayed, a.Delayed), cmp.Compare(a.Name, b.Name), cmp.Compare(a.PriorityLevel, b.PriorityLevel))
		})
		waiters[holder] = list[:min(len(list), waitersKept)]
	}
	return waiters
}
