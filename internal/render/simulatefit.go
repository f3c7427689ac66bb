package render

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/capacity"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/fit"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/simulate"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/words"
)

// Forecast writes any evidence beside its replay, and then the simulation, unless that would only repeat the replay.
func (p *Page) Forecast(f *capacity.Forecast) {
	report := f.Report
	if f.Fit != nil && !p.Wide {
		report = withShortNames(report)
	}
	if f.Fit != nil && !p.NoHeaders {
		p.fit(f)
		asked := f.Before != nil || f.Legacy != nil || len(f.Scaled)+len(f.Restarted) > 0
		if p.gapLine(); len(f.Fit.Doubts) > 0 || !asked && !p.Wide {
			p.sourceCaption()
			return
		}
	}
	p.growth(f)
	p.Simulation(report)
}

func withShortNames(r *simulate.Report) *simulate.Report {
	shorten := func(result *simulate.Result) *simulate.Result {
		if result == nil {
			return nil
		}
		short := *result
		short.Clients = slices.Clone(result.Clients)
		for i := range short.Clients {
			short.Clients[i].Name = model.ShortUser(short.Clients[i].Name)
		}
		return &short
	}
	short := *r
	if short.Result, short.Before = shorten(r.Result), shorten(r.Before); r.Legacy != nil {
		short.Legacy = &simulate.LegacyResult{Limits: r.Legacy.Limits, Result: shorten(r.Legacy.Result)}
	}
	return &short
}

func (p *Page) fit(f *capacity.Forecast) {
	period := fmt.Sprintf("the %s from %s UTC", words.Seconds(max(f.Fit.End.Sub(f.Fit.Start).Seconds(), 1)), f.Fit.Start.UTC().Format(time.DateTime))
	if len(f.Fit.Doubts) == 0 {
		p.line("The workload is fitted to %s.", period)
	} else {
		what, wanted := describeDoubts(f.Fit.Doubts)
		p.line("Nothing is predicted from the evidence of %s. %s %s", period, what, wanted)
	}
	if f.FirstToFill.Known {
		p.line("%s", firstToFill(f))
	}
	if len(f.Fit.Clients) == 0 {
		return
	}
	t := table{headers: []string{"CLIENT", "SERVED/s", "429/s", "SEATS", "QUEUED", "LATENCY p50", "ROLE"}}
	if p.Wide {
		t.headers = append(t.headers, "REQUEST")
	}
	const mostRows, longestName = 12, 32
	clients := f.Fit.Clients
	if !p.Wide && len(clients) > mostRows+1 {
		clients = clients[:mostRows]
	}
	for _, c := range clients {
		name, role, o, s := c.Name, string(c.Role), c.Observed, c.Simulated
		if !p.Wide {
			name = ansi.Truncate(Clean(model.ShortUser(name)), longestName, "…")
		}
		if c.Users > 1 {
			name += fmt.Sprintf(" (%d)", c.Users)
		}
		switch c.Role {
		case fit.RoleCulprit:
			role = "cause"
		case fit.RoleBystander, fit.RoleOthers:
			role = None
		case fit.RoleVictim:
		}
		rates := func(observed, simulated model.Maybe[float64]) string { return Rate(observed) + "|" + Rate(simulated) }
		t.add([]string{
			name, rates(o.ServedPerSecond, s.ServedPerSecond), rates(o.RejectedPerSecond, s.RejectedPerSecond), rates(o.MeanSeats, s.MeanSeats),
			rates(o.MeanQueued, s.MeanQueued), Seconds(o.LatencyP50) + "|" + Seconds(s.LatencyP50), role, c.Request,
		}[:len(t.headers)]...)
	}
	p.gapLine()
	p.table(t)
	if more := len(f.Fit.Clients) - len(clients); more > 0 {
		p.line("Not shown: %d more clients. -o wide lists all.", more)
	}
	p.line("Each pair is observed|simulated, under the configuration of the time.")
}

func firstToFill(f *capacity.Forecast) string {
	fill, text := f.FirstToFill.Value, ""
	switch {
	case !fill.Level.Known:
		text = fmt.Sprintf("No level fills at up to %s times this load.", words.Rate(fill.Multiple))
	case fill.Multiple == 1:
		text = fill.Level.Value + " is full already at this load."
	default:
		text = fmt.Sprintf("%s fills first, at about %s times this load.", fill.Level.Value, words.Rate(fill.Multiple))
	}
	if f.Before != nil {
		text = "With the files applied: " + text
	}
	if !f.Contention && fill.Multiple > 1 {
		text += " The server's CPU is not modelled, and may run out sooner."
	}
	return text
}

func (p *Page) growth(f *capacity.Forecast) {
	for _, s := range f.Scaled {
		whose := "The whole load"
		if s.Who != "" {
			whose = "The load of " + string(s.Who)
		}
		p.caption("%s is multiplied by %s.", whose, strconv.FormatFloat(s.Factor, 'f', -1, 64))
	}
	for _, r := range f.Restarted {
		text := fmt.Sprintf("At %s, %s restarts and sends %s at once (%s).", words.Seconds(r.AtSeconds), r.Who, words.Count(r.Lists, "LIST"), r.Request)
		if r.CostOf != "" {
			text += fmt.Sprintf(" It has no LIST of its own in the workload, so that of %s is assumed.", model.ShortUser(r.CostOf))
		}
		p.caption("%s", text)
	}
}
