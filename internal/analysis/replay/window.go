package replay

import (
	"slices"
	"time"
)

const (
	// windowSize requests are estimated together. Of them, overlap stay to be estimated again
	// with those that follow, and as many before those, since they were in the queues meanwhile.
	windowSize = 1 << indexBits
	indexBits  = 15
	overlap    = windowSize / 16
	// jump is the time between two neighbours in a log that makes them parts of different stretches.
	jump = 10 * time.Second
	// A window with more reversals of time than this is in no order.
	maxReversals = 64
	// longest bounds a latency, to bound the work. The server's timeout is a minute.
	longest = 5 * time.Minute
)

// entry is a request in a window. Its times are microseconds since 1970.
type entry struct {
	Record
	arrived, ended int64
	// given is set if the wait is not to be estimated, and done if the request was handed on.
	given, done bool
}

// window gathers requests, since a log has each when it ended and its wait depends on those around it.
type window struct {
	handOn  func(o *Record, estimated bool)
	entries []entry
	// overflowed is set once the log has proved longer than one window.
	overflowed bool
	*queues
}

func newWindow(r *Replayer, handOn func(*Record, bool)) *window {
	return &window{handOn: handOn, entries: make([]entry, 0, windowSize), queues: newQueues(r)}
}

func (w *window) add(o *Record) {
	if len(w.entries) == windowSize {
		w.overflowed = true
		w.handOnUpTo(windowSize - overlap)
		w.entries = slices.Delete(w.entries, 0, windowSize-2*overlap)
	}
	arrived := o.received.UnixMicro()
	w.entries = append(w.entries, entry{Record: *o, arrived: arrived, ended: arrived + max(min(o.latency, longest).Microseconds(), 1), given: o.wait != unknown})
}

func (w *window) flush() { w.handOnUpTo(len(w.entries)) }

func (w *window) handOnUpTo(end int) {
	estimated := w.estimate()
	for i := range w.entries[:end] {
		if e := &w.entries[i]; !e.done {
			if !estimated && !e.given {
				e.wait = unknown
			}
			w.handOn(&e.Record, estimated)
			e.done, e.given = true, e.wait != unknown
		}
	}
}

// estimate takes each stretch of the log by itself, since a second file may be another apiserver's, with queues of its own.
// A log in no order can be estimated only if all of it is in the window.
func (w *window) estimate() bool {
	var starts []int
	var forward, backward int
	for i := 1; i < len(w.entries); i++ {
		switch previous, next := &w.entries[i-1], &w.entries[i]; {
		case next.arrived-previous.ended > jump.Microseconds():
			forward++
		case previous.arrived-next.ended > jump.Microseconds():
			backward++
		default:
			continue
		}
		starts = append(starts, i)
	}
	if min(forward, backward) > maxReversals {
		if w.overflowed {
			return false
		}
		starts = nil
	}
	from := 0
	for _, to := range append(starts, len(w.entries)) {
		w.queues.estimate(w.entries[from:to], w.overflowed && (from == 0 || to == len(w.entries)))
		from = to
	}
	return true
}
