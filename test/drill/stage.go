package drill

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"
)

const (
	calmLength  = 3 * time.Second
	phaseLength = 25 * time.Second
	// headStart is how long an incident has run when a recording starts in the middle.
	headStart = 8 * time.Second
)

// Plan is a scenario whose objects and clients exist, ready to be played once.
type Plan struct {
	// Steady loads run throughout, and are the possible victims. Background ones run throughout too.
	Steady, Background []*Load
	Phases             []PlannedPhase
	// Midway asks for a recording that starts after the trouble.
	Midway bool
	// Calm, if set, replaces the usual time before the first phase.
	Calm time.Duration
	// Rest, if set, is a calm after each phase.
	Rest time.Duration

	scenario string
	setup    *setup
}

// PlannedPhase is what a Phase is meant to be.
type PlannedPhase struct {
	Loads  []*Load
	Causes []Cause
	// Length, if set, replaces the usual one.
	Length time.Duration
	// Trouble, if set, is switched on for the phase, and off after it.
	Trouble func(on bool)
	// Fix, if set, is applied at the end of the phase, whose loads then run for as long again.
	Fix func() error
}

// Prepare creates what a scenario needs. The caller closes the plan.
func (c *Cluster) Prepare(ctx context.Context, scenario Scenario, seed uint64) (*Plan, error) {
	s := newSetup(ctx, c, scenario.Name, seed)
	plan := scenario.plan(s)
	plan.scenario, plan.setup = scenario.Name, s
	if s.err != nil {
		return nil, errors.Join(s.err, plan.Close(ctx))
	}
	return &plan, nil
}

// Close removes the configuration that the plan added.
func (p *Plan) Close(ctx context.Context) error { return p.setup.close(ctx) }

// Stage plays one scenario, has the plugin record it to a new file, and confirms it from the server's log.
func (c *Cluster) Stage(ctx context.Context, scenario Scenario, seed uint64, path string) (_ Incident, err error) {
	plan, err := c.Prepare(ctx, scenario, seed)
	if err != nil {
		return Incident{}, err
	}
	defer func() { err = errors.Join(err, plan.Close(ctx)) }()
	log, err := os.Open(c.LogPath())
	if err != nil {
		return Incident{}, err
	}
	defer log.Close()
	if _, err := log.Seek(0, io.SeekEnd); err != nil {
		return Incident{}, err
	}
	incident, err := plan.Play(ctx, func() (func() error, error) { return c.Record(ctx, path) })
	if err != nil {
		return Incident{}, err
	}
	if err := c.Drain(ctx); err != nil {
		return Incident{}, err
	}
	served, err := ReadServerLog(log, c.users, time.Now())
	if err != nil {
		return Incident{}, err
	}
	incident.Confirm(served)
	return incident, nil
}

// Confirm adds the log's evidence and victims, or says why the incident was not staged.
func (in *Incident) Confirm(log []Served) {
	for i := range in.Phases {
		in.NotStaged = append(in.NotStaged, in.Phases[i].confirm(log, in.Scenario != Night.Name)...)
	}
}

// Observer starts to watch an incident, and returns how to stop.
type Observer func() (stop func() error, err error)

// Play sends the loads, and returns the incident as it was intended, still to be confirmed.
func (p *Plan) Play(ctx context.Context, observe Observer) (Incident, error) {
	s := p.setup
	incident := Incident{Scenario: p.scenario, Seed: s.seed, KubeVersion: s.cluster.Release.Version.String()}
	for _, client := range s.clients {
		incident.Users = append(incident.Users, client.User)
	}
	slices.Sort(incident.Users)
	incident.Users = slices.Compact(incident.Users)

	began := time.Now()
	stop := start(ctx, slices.Concat(p.Steady, p.Background))
	phases, err := p.playPhases(ctx, observe)
	stop()
	for i, phase := range phases {
		for _, load := range p.Steady {
			e := ClientEvidence{User: load.Client.User, Latency: load.Latency(phase.Start.Add(settling), phase.End)}
			if !p.Midway {
				e.Calm = load.Latency(began, phases[0].Start)
			}
			phases[i].Steady = append(phases[i].Steady, e)
		}
	}
	incident.Phases = phases
	return incident, errors.Join(err, ctx.Err())
}

func (p *Plan) playPhases(ctx context.Context, observe Observer) (phases []Phase, err error) {
	endPhase := func() {}
	defer func() { endPhase() }()
	if p.Midway {
		endPhase = p.Phases[0].begin(ctx)
		sleep(ctx, headStart)
	}
	watched := time.Now()
	stop, err := observe()
	if err != nil {
		return nil, err
	}
	if !p.Midway {
		sleep(ctx, cmp.Or(p.Calm, calmLength))
	}
	for i, planned := range p.Phases {
		phase := Phase{Start: watched, Causes: planned.Causes}
		if i > 0 || !p.Midway {
			endPhase()
			phase.Start = time.Now()
			endPhase = planned.begin(ctx)
		}
		phase.End = phase.Start.Add(cmp.Or(planned.Length, phaseLength))
		sleep(ctx, time.Until(phase.End))
		if planned.Fix != nil {
			if err := planned.Fix(); err != nil {
				return nil, errors.Join(err, stop())
			}
			sleep(ctx, phase.End.Sub(phase.Start))
			phase.Fix = &Fix{LoadEnd: time.Now()}
		}
		phases = append(phases, phase)
		if p.Rest > 0 {
			endPhase()
			endPhase = func() {}
			sleep(ctx, p.Rest)
		}
	}
	return phases, stop()
}

func (p PlannedPhase) begin(ctx context.Context) (end func()) {
	if p.Trouble != nil {
		p.Trouble(true)
	}
	stop := start(ctx, p.Loads)
	return func() {
		if p.Trouble != nil {
			p.Trouble(false)
		}
		stop()
	}
}
