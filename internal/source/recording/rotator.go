package recording

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

const (
	// Each flush costs about as many bytes as a calm sample does, so calm samples share one.
	flushEvery = 2500 * time.Millisecond
	flushBytes = 64 << 10
	retryEvery = 2 * time.Second

	// A file is a small part of either limit, so that deleting one loses little.
	longestFile = 15 * time.Minute
	largestFile = 8 << 20
	filesInSize = 16
	filesInAge  = 8
	// leadOut keeps trouble that comes and goes in one file.
	leadOut = 15 * time.Second
)

// rotator writes samples to one file after another. It is the part of a Dir that waits for the disk.
type rotator struct {
	*directory
	limits    DirLimits
	writeFile func(*os.File, []byte) (int, error)

	clock steadyClock
	known carried
	// run names the files that follow each other with no sample lost. It is empty after a break.
	run string
	// current is nil between files.
	current *openRecording
	// troubleUntil and retryAt are by the clock.
	troubleUntil, retryAt time.Duration
	failure               error
	// freedInVain is set once deleting files has not made room on the disk, so that the rest are spared.
	freedInVain bool
}

// openRecording is the file being written, which is the last of the directory's.
type openRecording struct {
	*ownFile
	file    *os.File
	writer  *Writer
	pending pendingBytes
	// firstSize is its size after its first flush, and zero until then.
	firstSize int64
	flushed   time.Duration
}

// pendingBytes are compressed and not yet on the disk, so that room can be made for them first.
type pendingBytes struct{ bytes.Buffer }

func (*pendingBytes) Close() error { return nil }

func newRotator(path string, limits DirLimits, writeFile func(*os.File, []byte) (int, error)) (*rotator, error) {
	limits, err := limits.resolve()
	if err != nil {
		return nil, err
	}
	r := &rotator{directory: &directory{path: path}, limits: limits, writeFile: writeFile}
	r.clock.longestStep = min(5*time.Minute, limits.MaxAge/2)
	if err := r.claim(); isDiskFull(err) {
		r.fail(err)
	} else if err != nil {
		return nil, err
	}
	return r, nil
}

func (r *rotator) status() DirStatus {
	return DirStatus{Bytes: r.files.bytes(), Recording: r.failure == nil, Err: r.failure}
}

func (r *rotator) write(sample observed.Sample, inTrouble bool) {
	if r.clock.latest.IsZero() && len(r.files) > 0 {
		last := r.files[len(r.files)-1]
		r.clock.resume(last.Clock, last.Started, sample.Time)
	}
	if jumped := r.clock.advance(sample.Time); jumped {
		r.finish()
		r.run, r.known.metrics = "", nil
	}
	if inTrouble {
		r.freedInVain = r.freedInVain && r.inIncident() // A new incident is worth another try.
		r.troubleUntil = r.clock.now + leadOut
	}
	if r.current != nil && r.isDue(r.current) {
		r.finish()
	}
	r.expire()
	if r.current == nil && r.clock.now >= r.retryAt {
		r.fail(r.begin(sample.Time))
	}
	if c := r.current; c != nil {
		_ = c.writer.add(sample) // It fails only for a sample of which nothing can be recorded, and the next may do.
		if inTrouble || c.firstSize == 0 || c.writer.unflushed >= flushBytes || r.clock.now-c.flushed >= flushEvery {
			r.flush()
		}
	}
	r.known.observe(sample)
}

func (r *rotator) inIncident() bool { return r.clock.now < r.troubleUntil }

func (r *rotator) span() time.Duration { return min(longestFile, r.limits.MaxAge/filesInAge) }

func (r *rotator) isDue(c *openRecording) bool {
	return c.Incident != r.inIncident() ||
		r.clock.now-c.Clock >= c.Span ||
		c.size-c.firstSize >= min(largestFile, r.limits.MaxBytes/filesInSize) || c.size >= r.limits.MaxBytes/2
}

// begin starts a file with what a reader needs from the earlier ones.
func (r *rotator) begin(at time.Time) error {
	if err := r.claim(); err != nil {
		return err
	}
	r.files.forgetMissing()
	r.run = cmp.Or(r.run, rand.Text()[:idLength])
	repeats := r.known.samples(at)
	c := &openRecording{}
	err := r.freeing(func() (err error) {
		c.ownFile, c.file, err = r.create(rotation{Run: r.run, Started: at, Clock: r.clock.now, Span: r.span(), Incident: r.inIncident(), Repeats: len(repeats)})
		return err
	})
	if err != nil {
		return err
	}
	r.current = c
	c.writer, err = startWriter(c.path, &c.pending, &c.rotation)
	for _, sample := range repeats {
		err = cmp.Or(err, c.writer.add(sample))
	}
	return err
}

func (r *rotator) flush() {
	c := r.current
	if c == nil || c.writer.unflushed == 0 {
		return
	}
	if err := cmp.Or(c.writer.flush(), r.save(c)); err != nil {
		r.fail(err)
		return
	}
	c.firstSize, c.flushed = cmp.Or(c.firstSize, c.size), r.clock.now
	r.failure, r.freedInVain = nil, false
}

// finish closes the current file, if there is one.
func (r *rotator) finish() {
	if c := r.current; c != nil {
		r.fail(cmp.Or(c.writer.Close(), r.save(c), c.file.Close()))
		r.current = nil
	}
}

func (r *rotator) close() error {
	before := r.failure
	r.failure = nil
	r.finish()
	err := r.failure
	r.failure = cmp.Or(err, before)
	return errors.Join(err, r.release())
}

// save puts the pending bytes on the disk.
func (r *rotator) save(c *openRecording) error {
	if !c.isThere() {
		return fmt.Errorf("%s was removed while it was being written\nA new file takes its place", c.path)
	}
	if err := r.makeRoom(int64(c.pending.Len())); err != nil {
		return err
	}
	return r.freeing(func() error {
		n, err := r.writeFile(c.file, c.pending.Bytes())
		c.pending.Next(n)
		c.size += int64(n)
		return err
	})
}

// fail gives up the current file, unless the error is nil. What the file holds still plays.
func (r *rotator) fail(err error) {
	if err == nil {
		return
	}
	r.failure, r.run, r.retryAt = explainFailure(err), "", r.clock.now+retryEvery
	if c := r.current; c != nil {
		r.current = nil
		c.file.Close()
		if c.firstSize == 0 {
			_ = r.files.remove(c.ownFile) // If it stays, it is counted and goes in its turn.
		} else {
			r.retryAt = 0 // The fault may be this file's alone.
		}
	}
}

func explainFailure(err error) error {
	_, fromSystem := err.(*os.PathError) //nolint:errorlint // One that is wrapped has been explained.
	if pathErr, ok := errors.AsType[*os.PathError](err); ok && isDiskFull(err) {
		return fmt.Errorf("the disk is full: %w\nFree some space, or lower --max-size. Recording resumes by itself", pathErr.Err)
	} else if fromSystem {
		return fmt.Errorf("cannot save recordings: %w\nCheck the directory and its disk. Recording resumes by itself", pathErr.Err)
	}
	return err
}
