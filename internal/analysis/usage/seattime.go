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
	// reported is from the latest dump, and has no requests if that lacks the entry.
	reported
	level string
	mean  SeatTime
}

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
	entries, index := make([]entry, 0, largest+min(largest, maxEntries)), make(map[entryKey]int, largest)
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
			at, seen := index[r.entryKey]
			if !seen {
				at, index[r.entryKey] = len(entries), len(entries)
				entries = append(entries, entry{reported: *r, level: name})
				if i < len(w)-1 {
					entries[at].inflight = inflight{}
				}
			}
			weight := r.seats
			if w[i].waitingOnly && (r.queuedSeats > r.queued || !onlyWideWeigh) {
				weight = r.queuedSeats
			}
			if e := &entries[at]; !r.ownPoll {
				e.mean, e.users = e.mean.Plus(r.during(weights[i], weight, 1<<i)), max(e.users, r.users)
			}
		}
	}
	return entries
}

// during is the rows' part in the means of a window.
func (a inflight) during(part float64, weight int, dump DumpSet) SeatTime {
	t := SeatTime{
		Seats: part * float64(a.seats), Executing: part * float64(a.executing),
		Queued: part * float64(a.queued), QueuedSeats: part * float64(a.queuedSeats),
		Weight: part * float64(weight), LongestWait: a.oldestWait, ran: part * a.ran.Seconds(),
	}
	if weight > 0 {
		t.HeldIn = dump
	}
	if a.queued > 0 {
		t.WaitedIn = dump
	}
	return t
}
