package capacity

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/postmortem"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

const (
	// Shortest is the least normal time that shares are proposed from: two of the server's adjustments.
	Shortest = 2 * model.AdjustmentPeriod
	// Representative is the least normal time that is likely to hold a cluster's recurring peaks.
	Representative = time.Hour
	// sustainedPart is the part of the time for which demand must hold to count as sustained.
	sustainedPart = 0.05
)

// Review is each level's demand in a normal period, and the shares that would serve it better.
type Review struct {
	Verdict Verdict           `json:"verdict"`
	Period  postmortem.Period `json:"period"`
	From    postmortem.Origin `json:"from"`
	// NormalSeconds is the time that the levels' numbers cover.
	NormalSeconds float64 `json:"normalSeconds"`
	// LeftOut are the incidents that a client or a slow backend caused.
	LeftOut []postmortem.Period `json:"incidentsLeftOut"`
	// ChangedAt is the last change of the configuration. The time before it is left out.
	ChangedAt model.Maybe[time.Time] `json:"configurationChanged"`
	// Levels have the fullest first.
	Levels []Level `json:"levels"`

	// Config was in force at the end. It is nil if the evidence has none.
	Config *model.Config `json:"-"`
}

// Verdict is what a review comes to.
type Verdict string

// The verdicts. Only Rebalance proposes shares.
const (
	Enough    Verdict = "enough"
	Rebalance Verdict = "rebalance"
	// NoSpare means that a level is short of seats, and no other can give enough to matter.
	NoSpare  Verdict = "no-spare-seats"
	TooShort Verdict = "too-short"
	// NoConfiguration means that the evidence lacks the cluster's levels, or its total of seats.
	NoConfiguration Verdict = "no-configuration"
)

// Level is one level in a normal period. Demand is the seats in use and waited for.
// Of several servers, it is the one where the level did worst at each moment.
type Level struct {
	Name         string           `json:"name"`
	Exempt       bool             `json:"exempt"`
	NominalSeats model.Maybe[int] `json:"nominalSeats"`
	PeakDemand   int              `json:"peakDemandSeats"`
	// SustainedDemand is the mean over ten seconds that was reached for a twentieth of the time, and at least twice.
	SustainedDemand float64 `json:"sustainedDemandSeats"`
	// SustainedNeed is the same without any standing queue. Shares are proposed from it.
	SustainedNeed float64 `json:"sustainedNeedSeats"`
	// Headroom is the nominal seats less the sustained demand.
	Headroom model.Maybe[float64] `json:"headroomSeats"`
	// PeakBorrowed is the most seats in use beyond the nominal ones, and Borrowing the part of the time with any.
	PeakBorrowed model.Maybe[int]     `json:"peakBorrowedSeats"`
	Borrowing    model.Maybe[float64] `json:"borrowingFraction"`
	// Throttling is the part of the time in which requests waited or were rejected.
	Throttling float64 `json:"throttlingFraction"`
	// Cap is set if the level is there to hold its clients back, and Short if it is not and needs more seats of its own.
	Cap            bool             `json:"cap"`
	Short          bool             `json:"short"`
	Shares         int              `json:"shares"`
	ProposedShares model.Maybe[int] `json:"proposedShares"`
	// StaysShort is set if its sustained need exceeds even the proposed seats.
	StaysShort bool `json:"staysShort"`
}

// Review leaves out what the report of the same evidence shows not to be normal.
func (d *Demand) Review(report *postmortem.Report, from postmortem.Origin) *Review {
	r := &Review{Period: report.Period, From: from, LeftOut: abnormal(report), Levels: []Level{}, Config: d.config}
	if n := len(report.Changes); n > 0 {
		r.ChangedAt = model.Some(report.Changes[n-1].Time)
	}
	windows := slices.DeleteFunc(slices.Clone(d.windows), func(w window) bool {
		return w.Start.Before(r.ChangedAt.Value) || slices.ContainsFunc(r.LeftOut, func(p postmortem.Period) bool {
			// A cause is named a little after its load begins.
			return w.End.After(p.Start.Add(-model.AdjustmentPeriod/2)) && !w.Start.After(p.End)
		})
	})
	for i := range windows {
		r.NormalSeconds += windows[i].seconds
	}
	configured := d.config != nil && report.Evidence.Configured && d.config.Concurrency.Basis != model.BasisAssumed
	if d.config != nil && len(windows) > 0 {
		r.measure(windows, d.containing)
	}
	switch {
	case r.NormalSeconds < Shortest.Seconds():
		r.Verdict = TooShort
	case !configured:
		r.Verdict = NoConfiguration
	default:
		r.Verdict = r.propose()
	}
	return r
}

func abnormal(report *postmortem.Report) []postmortem.Period {
	incidents := slices.Clone(report.Bursts)
	for i := range report.Incidents {
		incidents = append(incidents, report.Incidents[i].Incident)
	}
	periods := []postmortem.Period{}
	for i := range incidents {
		// A client that is contained may stay so all day, and harms no other level.
		if d := &incidents[i].Diagnosis; len(d.Culprits) > 0 && d.Kind != diagnose.KindContained || d.Kind == diagnose.KindSlow || d.Kind == diagnose.KindExemptPressure {
			periods = append(periods, postmortem.Period{Start: incidents[i].Start, End: incidents[i].End})
		}
	}
	slices.SortFunc(periods, func(a, b postmortem.Period) int { return a.Start.Compare(b.Start) })
	return periods
}

// timedMean is a level's mean demand in a window of so many seconds.
type timedMean struct{ seats, seconds float64 }

func (r *Review) measure(windows []window, containing []string) {
	sums, means, needs := map[string]levelWindow{}, map[string][]timedMean{}, map[string][]timedMean{}
	for i := range windows {
		for _, l := range windows[i].levels {
			sum := sums[l.name]
			sum.peak, sum.peakBorrowed = max(sum.peak, l.peak), max(sum.peakBorrowed, l.peakBorrowed)
			sum.borrowingSeconds, sum.throttleSeconds = sum.borrowingSeconds+l.borrowingSeconds, sum.throttleSeconds+l.throttleSeconds
			sums[l.name], means[l.name] = sum, append(means[l.name], timedMean{l.seatSeconds / windows[i].seconds, windows[i].seconds})
			needs[l.name] = append(needs[l.name], timedMean{l.neededSeconds(windows[i].seconds) / windows[i].seconds, windows[i].seconds})
		}
	}
	for _, configured := range r.Config.Levels {
		sum := sums[configured.Name]
		l := Level{
			Name: configured.Name, Exempt: configured.Type() == model.TypeExempt, Shares: configured.Shares(), PeakDemand: sum.peak,
			SustainedDemand: sustained(means[configured.Name], r.NormalSeconds), Throttling: sum.throttleSeconds / r.NormalSeconds,
			SustainedNeed: sustained(needs[configured.Name], r.NormalSeconds),
		}
		l.Cap = !l.Exempt && (isCap(configured) || slices.Contains(containing, l.Name))
		if !l.Exempt && r.Config.Concurrency.Basis != model.BasisAssumed {
			l.NominalSeats = configured.SeatBounds().NominalSeats
			l.Headroom = model.Some(float64(l.NominalSeats.Value) - l.SustainedDemand)
			l.PeakBorrowed, l.Borrowing = model.Some(sum.peakBorrowed), model.Some(sum.borrowingSeconds/r.NormalSeconds)
			l.Short = !l.Cap && (l.Headroom.Value < 0 || configured.Type() == model.TypeReject && l.Throttling > sustainedPart && l.PeakDemand >= l.NominalSeats.Value)
		}
		r.Levels = append(r.Levels, l)
	}
	slices.SortStableFunc(r.Levels, func(a, b Level) int {
		return cmp.Or(cmp.Compare(b.fullness(), a.fullness()), b.PeakDemand-a.PeakDemand)
	})
}

func (l *Level) fullness() float64 {
	if l.Exempt {
		return math.Inf(-1)
	}
	return l.SustainedDemand / float64(max(l.NominalSeats.Value, 1))
}

// sustained takes the windows in which a level was not idle.
func sustained(means []timedMean, total float64) float64 {
	slices.SortFunc(means, func(a, b timedMean) int { return cmp.Compare(b.seats, a.seats) })
	needed := min(max(sustainedPart*total, 1.5*model.AdjustmentPeriod.Seconds()), total/2)
	for _, mean := range means {
		if needed -= mean.seconds; needed < 0 {
			return mean.seats
		}
	}
	return 0
}
