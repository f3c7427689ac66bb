package usage

import (
	"math/bits"
	"time"
)

// SeatTime is what some requests took of a level, and suffered in it. Its numbers are means over a window.
type SeatTime struct {
	Seats, Executing, Queued, QueuedSeats float64
	// Weight is what blame follows: Seats or, where executing requests are not listed, the seats that wait.
	Weight      float64
	LongestWait time.Duration
	// HeldIn are the dumps in which they had weight, and WaitedIn those in which they waited.
	HeldIn, WaitedIn DumpSet

	ran float64
}

// DumpSet is some of a window's dumps.
type DumpSet uint64

// Len is how many there are.
func (s DumpSet) Len() int { return bits.OnesCount64(uint64(s)) }

// Plus adds two clients, or two kinds of request.
func (a SeatTime) Plus(b SeatTime) SeatTime {
	return SeatTime{
		Seats: a.Seats + b.Seats, Executing: a.Executing + b.Executing, Queued: a.Queued + b.Queued, QueuedSeats: a.QueuedSeats + b.QueuedSeats,
		Weight: a.Weight + b.Weight, LongestWait: max(a.LongestWait, b.LongestWait),
		HeldIn: a.HeldIn | b.HeldIn, WaitedIn: a.WaitedIn | b.WaitedIn, ran: a.ran + b.ran,
	}
}

// RunSeconds is how long the executing requests had run when seen: on average, half of what they take.
func (a SeatTime) RunSeconds() float64 {
	if a.Executing == 0 {
		return 0
	}
	return a.ran / a.Executing
}

// Demand is the seats that the requests hold and wait for.
func (a SeatTime) Demand() float64 { return a.Seats + a.QueuedSeats }

// Width is the mean seats of a request.
func (a SeatTime) Width() float64 {
	if a.Executing+a.Queued == 0 {
		return 0
	}
	return a.Demand() / (a.Executing + a.Queued)
}

// entry is an entryKey over a window.
type entry struct {
	// identity is from the last dump that had the entry.
	*identity
	// now is from the latest dump, and has no requests if that lacks the entry.
	now   *inflight
	users int
	level string
	mean  SeatTime
}

// noRequests is shared by the entries that the latest dump lacks.
var noRequests inflight

// wideLevel is the mean width of executing requests from which wide ones hold most of the seats.
const wideLevel = 1.5

// entriesOf adds up one level's frames.
func (w Window) entriesOf(name string) []entry {
	var executing, seats, largest int
	for _, f := range w {
		if level := f.levels[name]; level != nil {
			executing, seats, largest = executing+level.executing, seats+level.seats, max(largest, len(level.entries))
		}
	}
	if largest == 0 {
		return nil
	}
	entries, index := make([]entry, 0, largest+min(largest, maxEntries)), make(map[entryID]int, largest)
	// A victim's narrow requests can fill the queue, while the level's own count shows that wide ones hold the seats.
	onlyWideWeigh := executing > 0 && float64(seats) >= wideLevel*float64(executing)

	weights := w.weights()
	for i := len(w) - 1; i >= 0; i-- {
		level := w[i].levels[name]
		if level == nil {
			continue
		}
		for j := range level.entries {
			r := &level.entries[j]
			at, seen := index[r.id]
			if !seen {
				at, index[r.id] = len(entries), len(entries)
				entries = append(entries, entry{identity: &r.identity, now: &r.inflight, users: r.users, level: name})
				if i < len(w)-1 {
					entries[at].now = &noRequests
				}
			}
			weight := r.seats
			if w[i].waitingOnly && (r.queuedSeats > r.queued || !onlyWideWeigh) {
				weight = r.queuedSeats
			}
			if e := &entries[at]; !r.ownPoll {
				e.mean.count(&r.inflight, weights[i], weight, 1<<i)
				e.users = max(e.users, r.users)
			}
		}
	}
	return entries
}

// count adds the rows of a dump that stands for a part of the window.
func (a *SeatTime) count(rows *inflight, part float64, weight int, dump DumpSet) {
	a.Seats += part * float64(rows.seats)
	a.Executing += part * float64(rows.executing)
	a.Queued += part * float64(rows.queued)
	a.QueuedSeats += part * float64(rows.queuedSeats)
	a.Weight += part * float64(weight)
	a.ran += part * rows.ran.Seconds()
	a.LongestWait = max(a.LongestWait, rows.oldestWait)
	if weight > 0 {
		a.HeldIn |= dump
	}
	if rows.queued > 0 {
		a.WaitedIn |= dump
	}
}
