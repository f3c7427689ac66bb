package render

import (
	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/usage"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// TopReport is `top -o json`: a snapshot, with its diagnosis in words. Its own fields hide the snapshot's of the same name.
type TopReport struct {
	assessmentJSON
	*usage.Snapshot
	Levels  []levelJSON            `json:"levels"`
	Servers []serverJSON           `json:"apiservers"`
	Reach   model.Maybe[reachJSON] `json:"reach"`
}

type serverJSON struct {
	*usage.Server
	assessmentJSON
	Levels []levelJSON `json:"levels"`
}

type assessmentJSON struct {
	Diagnosis DiagnosisJSON   `json:"diagnosis"`
	Others    []DiagnosisJSON `json:"otherDiagnoses"`
	Flows     []flowJSON      `json:"flows"`
}

type levelJSON struct {
	*usage.Level
	Severity diagnose.Severity `json:"severity"`
}

type reachJSON struct {
	usage.Reach
	Summary string `json:"summary"`
}

type flowJSON struct {
	*usage.Flow
	seatTimeJSON
	Doing   string `json:"doing"`
	OwnPoll bool   `json:"ownPoll"`
}

type seatTimeJSON struct {
	MeanSeats   model.Maybe[float64] `json:"meanSeats"`
	MeanQueued  float64              `json:"meanQueued"`
	LongestWait float64              `json:"longestWaitSeconds"`
}

func seatTimeOf(f *usage.Flow) seatTimeJSON {
	return seatTimeJSON{f.MeanSeats(), f.Mean.Queued, f.Mean.LongestWait.Seconds()}
}

// DiagnosisJSON is a diagnosis as scripts read it.
type DiagnosisJSON struct {
	Kind        diagnose.Kind       `json:"kind"`
	Severity    diagnose.Severity   `json:"severity"`
	Level       model.Maybe[string] `json:"priorityLevel"`
	Culprit     model.Maybe[string] `json:"culprit"`
	Server      model.Maybe[string] `json:"apiserver"`
	Summary     string              `json:"summary"`
	Next        string              `json:"nextStep"`
	Command     model.Maybe[string] `json:"command"`
	Request     model.Maybe[string] `json:"request"`
	Webhook     model.Maybe[string] `json:"webhook"`
	Culprits    []culpritJSON       `json:"culprits"`
	Victims     []victimJSON        `json:"victims"`
	VictimCount int                 `json:"victimCount"`
}

type culpritJSON struct {
	User    model.Maybe[string] `json:"user"`
	Users   int                 `json:"users"`
	Request string              `json:"request"`
	Share   float64             `json:"share"`
	seatTimeJSON
}

type victimJSON struct {
	User    string `json:"user"`
	Request string `json:"request"`
	seatTimeJSON
}

func nullIfEmpty[T ~string](text T) model.Maybe[T] {
	return model.Maybe[T]{Value: text, Known: text != ""}
}

// NewDiagnosisJSON takes the flags that name the cluster, for the command.
func NewDiagnosisJSON(d *diagnose.Diagnosis, flags string) DiagnosisJSON {
	j := DiagnosisJSON{
		Kind: d.Kind, Severity: d.Severity, Level: nullIfEmpty(d.LevelName()), Culprit: nullIfEmpty(d.Culprit()), Server: nullIfEmpty(d.Server),
		Summary: Summary(d), Next: NextStep(d, flags), Command: nullIfEmpty(Command(d, flags)), Webhook: nullIfEmpty(d.Slow.Webhook),
		Culprits: []culpritJSON{}, Victims: []victimJSON{}, VictimCount: d.VictimCount,
	}
	if d.Slow.Request.Known {
		j.Request = model.Some(d.Slow.Request.Value.String())
	}
	for _, c := range d.Culprits {
		j.Request = j.Request.Or(model.Some(c.TopRequest.String()))
		j.Culprits = append(j.Culprits, culpritJSON{nullIfEmpty(c.User), c.Users, c.TopRequest.String(), c.Share, seatTimeOf(c.Flow)})
	}
	for _, victim := range d.Victims {
		j.Victims = append(j.Victims, victimJSON{victim.User, victim.TopRequest.String(), seatTimeOf(victim)})
	}
	return j
}

// NewTopReport takes the flags that name the cluster, for the command.
func NewTopReport(s *diagnose.Snapshot, flags string) TopReport {
	r := TopReport{Snapshot: s.Snapshot, Servers: []serverJSON{}}
	r.assessmentJSON, r.Levels = loadJSON(&s.Load, &s.Assessment, flags)
	r.Reach = model.Maybe[reachJSON]{Value: reachJSON{s.Reach.Value, Reach(s.Reach)}, Known: s.Reach.Known}
	for i := range s.Servers {
		server := serverJSON{Server: &s.Servers[i]}
		server.assessmentJSON, server.Levels = loadJSON(&s.Servers[i].Load, &s.ByServer[i], flags)
		r.Servers = append(r.Servers, server)
	}
	return r
}

func loadJSON(load *usage.Load, a *diagnose.Assessment, flags string) (assessmentJSON, []levelJSON) {
	j, levels := assessmentJSON{NewDiagnosisJSON(&a.Diagnosis, flags), []DiagnosisJSON{}, []flowJSON{}}, []levelJSON{}
	for i := range a.Others {
		j.Others = append(j.Others, NewDiagnosisJSON(&a.Others[i], flags))
	}
	for _, f := range load.Group(usage.ByUser) {
		j.Flows = append(j.Flows, flowJSON{f, seatTimeOf(f), f.TopRequest.String(), f.IsOwnPoll()})
	}
	for i := range load.Levels {
		levels = append(levels, levelJSON{&load.Levels[i], a.Severity(load.Levels[i].Name)})
	}
	return j, levels
}
