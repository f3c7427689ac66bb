package app

import (
	"context"
	"sync"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/monitoring"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
	"github.com/kubectlapf/kubectl-apf/internal/source/apiserver/poll"
	"github.com/kubectlapf/kubectl-apf/internal/source/recording"
)

// MonitorOptions say what a monitor polls, and where it records.
type MonitorOptions struct {
	ServerOptions
	// Dir is empty to record nothing.
	Dir string
	recording.DirLimits
}

// Monitor follows a cluster for as long as it is left to run.
type Monitor struct {
	// Name is that of the context.
	Name   string
	source observed.Source
	// dir is nil if nothing is recorded.
	dir *recording.Dir

	mu      sync.Mutex
	tracker *monitoring.Tracker
}

// OpenMonitor fails only for what no waiting would mend, and sends nothing yet. The caller closes the monitor.
func (a *App) OpenMonitor(t MonitorOptions) (*Monitor, error) {
	o, err := a.open(ConfigOptions{})
	if err != nil {
		return nil, err
	}
	if len(t.APIServers) > 0 {
		if _, err := poll.NewFleet(o.client, t.APIServers); err != nil {
			return nil, err
		}
	}
	return NewMonitor(o.name, o.client.Address(), a.retryLive(StreamOptions{ServerOptions: t.ServerOptions, Follow: true}, o), t)
}

// NewMonitor follows any source. The address stands for its servers until a sample names one.
func NewMonitor(name, address string, source observed.Source, t MonitorOptions) (m *Monitor, err error) {
	m = &Monitor{Name: name, source: source, tracker: monitoring.NewTracker(address)}
	if t.Dir != "" {
		if m.dir, err = recording.OpenDir(t.Dir, t.DirLimits); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// retryLive is top's live source, but it outlasts a server that is down or refuses at the start.
func (a *App) retryLive(t StreamOptions, o *configSource) observed.Source {
	return sourceFunc(func(ctx context.Context, emit func(observed.Sample)) error {
		var stream *Stream
		poll.Retry(ctx, o.client.Address(), func() (err error) {
			stream, err = a.openLive(ctx, t, new(*o))
			o.client.DisableInteractiveAuth()
			return err
		}, emit)
		if ctx.Err() != nil {
			return nil
		}
		return stream.Run(ctx, emit)
	})
}

// Run announces events until the context ends. Incidents that are open then are left so.
func (m *Monitor) Run(ctx context.Context, announce func(*diagnose.Event)) error {
	defer staySmall()()
	return m.source.Run(ctx, func(sample observed.Sample) {
		m.mu.Lock()
		events := m.tracker.Observe(sample)
		inTrouble := m.tracker.InTrouble()
		m.mu.Unlock()
		for i := range events {
			announce(&events[i])
		}
		if m.dir != nil {
			m.dir.Write(sample, inTrouble)
		}
	})
}

// Status is the state now. Any goroutine may call it.
func (m *Monitor) Status() monitoring.Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	status := m.tracker.Status(time.Now())
	if m.dir != nil {
		dir := m.dir.Status()
		status.Recording = model.Some(monitoring.Recording{Bytes: dir.Bytes, Failure: dir.Err})
	}
	return status
}

// Close ends the recording.
func (m *Monitor) Close() error {
	if m.dir == nil {
		return nil
	}
	return m.dir.Close()
}
