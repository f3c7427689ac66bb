// Package capacity says how much room a server's priority levels have: from the demand that
// they met in a normal period, and from a fitted workload that is made to grow.
package capacity

import (
	"slices"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/postmortem"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/usage"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// Demand follows each level through the evidence. The zero value is ready for use.
// It keeps every window, since which of them belong to an incident is known only at the end.
type Demand struct {
	windows []window
	config  *model.Config
	// containing are the levels that were seen to hold one client back.
	containing []string
}

// window is as long as the time over which the server itself averages demand.
type window struct {
	postmortem.Period
	seconds float64
	// levels leaves out those that were idle.
	levels []levelWindow
}

// levelWindow has a level's sums over a window. Those of time are in seconds.
type levelWindow struct {
	name                                            string
	peak, peakBorrowed                              int
	seatSeconds, inUseSeconds                       float64
	borrowingSeconds, throttleSeconds, queueSeconds float64
}

// Observe takes in the next moment.
func (d *Demand) Observe(step *diagnose.Step) {
	d.config = step.Config
	for i := range step.ByServer {
		if found := &step.ByServer[i].Diagnosis; found.Kind == diagnose.KindContained && !slices.Contains(d.containing, found.LevelName()) {
			d.containing = append(d.containing, found.LevelName())
		}
	}
	if step.Elapsed == 0 {
		return
	}
	if n := len(d.windows); n == 0 || step.Time.Sub(d.windows[n-1].Start) > model.AdjustmentPeriod+time.Second/2 {
		d.windows = append(d.windows, window{Period: postmortem.Period{Start: step.Time.Add(-step.Elapsed)}})
	}
	w := &d.windows[len(d.windows)-1]
	w.End, w.seconds = step.Time, w.seconds+step.Elapsed.Seconds()
	for _, level := range step.WorstLevels() {
		if level != nil && (level.DemandNow() > 0 || level.RejectedPerSecond.Value > 0) {
			w.level(level.Name).add(level, step.Elapsed.Seconds())
		}
	}
}

// Seconds is the time that it has seen.
func (d *Demand) Seconds() (seconds float64) {
	for i := range d.windows {
		seconds += d.windows[i].seconds
	}
	return seconds
}

func (w *window) level(name string) *levelWindow {
	for i := range w.levels {
		if w.levels[i].name == name {
			return &w.levels[i]
		}
	}
	w.levels = append(w.levels, levelWindow{name: name})
	return &w.levels[len(w.levels)-1]
}

func (w *levelWindow) add(l *usage.Level, seconds float64) {
	w.peak, w.seatSeconds = max(w.peak, l.DemandNow()), w.seatSeconds+float64(l.DemandNow())*seconds
	if w.inUseSeconds += float64(l.SeatsInUse.Value) * seconds; l.Queued.Value > 0 {
		w.queueSeconds += seconds
	}
	// One request may be wider than its level, and runs without borrowing.
	if over := l.SeatsInUse.Value - l.NominalSeats.Value; over > 0 && l.NominalSeats.Known && l.Executing.Value > 1 {
		w.peakBorrowed, w.borrowingSeconds = max(w.peakBorrowed, over), w.borrowingSeconds+seconds
	}
	if l.Queued.Value > 0 || l.RejectedPerSecond.Value > 0 {
		w.throttleSeconds += seconds
	}
}

// neededSeconds leaves out a queue that stood for most of a window. Its length tells how many
// workers the clients have, and not how many seats would serve them.
func (w *levelWindow) neededSeconds(window float64) float64 {
	if w.queueSeconds > window/2 {
		return w.inUseSeconds
	}
	return w.seatSeconds
}
