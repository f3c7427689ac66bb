package recording

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// The limits of a Dir. The defaults hold two weeks of a calm server, and more than as much again of incidents.
const (
	DefaultMaxBytes = 512 << 20
	DefaultMaxAge   = 14 * 24 * time.Hour

	leastMaxBytes = 32_000
	leastMaxAge   = 5 * time.Second
)

const (
	// queueLength samples wait for a slow disk. After that Write waits for queueWait, once, and then drops samples.
	queueLength = 128
	queueWait   = 500 * time.Millisecond
	closeWait   = 5 * time.Second
)

var errStalled = errors.New("the disk does not keep up, so samples are being dropped\nCheck the volume, or use a directory on a local disk")

// DirLimits bound a Dir's own files. Zero is the default.
type DirLimits struct {
	MaxBytes int64
	MaxAge   time.Duration
}

// DirStatus is the state of a Dir.
type DirStatus struct {
	// Bytes is the size of its own files.
	Bytes     int64
	Recording bool
	// Err is why it is not recording.
	Err error
}

// Dir is a directory of rotating recordings, which one process writes at a time.
type Dir struct {
	queue   chan queued
	closed  chan error
	status  atomic.Pointer[DirStatus]
	stalled atomic.Bool

	mu      sync.Mutex
	closing bool
	// missed has what dropped samples said that no later one repeats.
	missed observed.Sample
}

type queued struct {
	sample    observed.Sample
	inTrouble bool
}

// OpenDir creates the directory if need be, and locks it until Close. A full disk is no error, but shows in Status.
func OpenDir(path string, limits DirLimits) (*Dir, error) {
	r, err := newRotator(path, limits, (*os.File).Write)
	if err != nil {
		return nil, err
	}
	return startDir(r), nil
}

func (l DirLimits) resolve() (DirLimits, error) {
	l = DirLimits{cmp.Or(l.MaxBytes, DefaultMaxBytes), cmp.Or(l.MaxAge, DefaultMaxAge)}
	switch {
	case l.MaxBytes < leastMaxBytes:
		return l, fmt.Errorf("%d bytes are too few for recordings\nGive a --max-size of at least %dk", l.MaxBytes, leastMaxBytes/1000)
	case l.MaxAge < leastMaxAge:
		return l, fmt.Errorf("%s is too short a time to keep recordings\nGive a --max-age of at least %s", l.MaxAge, leastMaxAge)
	}
	return l, nil
}

func startDir(r *rotator) *Dir {
	d := &Dir{queue: make(chan queued, queueLength), closed: make(chan error, 1)}
	d.status.Store(new(r.status()))
	go d.run(r)
	return d
}

// run does all the work on the disk.
func (d *Dir) run(r *rotator) {
	idle := time.NewTimer(flushEvery)
	defer idle.Stop()
	for {
		select {
		case next, open := <-d.queue:
			if !open {
				err := r.close()
				d.status.Store(new(r.status()))
				d.closed <- err
				return
			}
			r.write(next.sample, next.inTrouble)
			idle.Reset(flushEvery)
		case <-idle.C:
			r.flush()
		}
		d.status.Store(new(r.status()))
	}
}

// Write saves a sample in the background, so the caller must not change it afterwards.
// Samples that are in trouble, and those shortly before, are the last to be deleted for space.
func (d *Dir) Write(sample observed.Sample, inTrouble bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closing {
		return
	}
	sample.Config, sample.Topology = cmp.Or(sample.Config, d.missed.Config), cmp.Or(sample.Topology, d.missed.Topology)
	taken := d.enqueue(queued{sample, inTrouble})
	if d.missed = (observed.Sample{}); !taken {
		d.missed = observed.Sample{Config: sample.Config, Topology: sample.Topology}
	}
	d.stalled.Store(!taken)
}

func (d *Dir) enqueue(next queued) bool {
	select {
	case d.queue <- next:
		return true
	default:
	}
	if d.stalled.Load() {
		return false
	}
	select {
	case d.queue <- next:
		return true
	case <-time.After(queueWait):
		return false
	}
}

// Status may be called from any goroutine.
func (d *Dir) Status() DirStatus {
	status := *d.status.Load()
	if d.stalled.Load() {
		status.Recording, status.Err = false, errStalled
	}
	return status
}

// Close saves what is waiting, and releases the directory. It fails only if the
// current file cannot be finished, and not for a failure that Status has shown.
func (d *Dir) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closing {
		return nil
	}
	d.closing = true
	close(d.queue)
	select {
	case err := <-d.closed:
		return err
	case <-time.After(closeWait):
		return errStalled
	}
}
