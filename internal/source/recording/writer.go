package recording

import (
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// Writer appends samples to a recording. Use it from one goroutine at a time.
type Writer struct {
	name   string
	file   io.Closer
	stream *gzip.Writer
	// unflushed counts the bytes of text that would not play yet.
	unflushed int
}

// Create starts a recording that only its owner can read. It never overwrites a file.
func Create(path string) (*Writer, error) {
	file, err := createNew(path)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s already exists, and a recording never overwrites a file\nChoose another name, or remove it first", path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot create the recording: %w\nName a file in a directory that you can write to", err)
	}
	w, err := newWriter(path, file)
	if err != nil {
		// The file holds nothing, and would stand in the way of the next attempt.
		file.Close()
		return nil, errors.Join(err, os.Remove(path))
	}
	return w, nil
}

func newWriter(name string, file io.WriteCloser) (*Writer, error) {
	w, err := startWriter(name, file, nil)
	if err != nil {
		return nil, err
	}
	return w, w.flush()
}

func startWriter(name string, file io.WriteCloser, place *rotation) (*Writer, error) {
	w := &Writer{name: name, file: file, stream: gzip.NewWriter(file)}
	if place != nil { // A Dir is bounded by size and writes in the background, so a twelfth less is worth the time.
		w.stream, _ = gzip.NewWriterLevel(file, gzip.BestCompression) // The level is valid.
	}
	line, err := json.Marshal(header{formatName, formatVersion, place})
	if err != nil {
		return nil, err
	}
	return w, w.writeLine(line)
}

// Write saves a sample, which plays from then on even if the process is killed.
// After an error the file keeps what was written before, and takes no more.
func (w *Writer) Write(sample observed.Sample) error {
	if err := w.add(sample); err != nil {
		return err
	}
	return w.flush()
}

// add leaves the sample for a later flush.
func (w *Writer) add(sample observed.Sample) error {
	sample = redact(sample)
	line, err := encode(sample)
	if err != nil {
		// One sample that the reader would refuse must not cost the whole recording.
		line, err = encode(withoutBulk(sample, err))
	}
	if err != nil {
		return fmt.Errorf("cannot record a sample in %s: %w\nThe samples before it still play", w.name, err)
	}
	return w.writeLine(line)
}

func encode(sample observed.Sample) ([]byte, error) {
	line, err := json.Marshal(sample)
	return line, cmp.Or(err, checkSize(line), validate(&sample))
}

// withoutBulk puts a problem in the place of the part of a sample that cannot be recorded.
func withoutBulk(sample observed.Sample, cause error) observed.Sample {
	leftOut := func(part observed.Part) {
		sample.Problems = append(sample.Problems, observed.Problem{
			Part: part, Cause: observed.Unreadable, What: "this was left out of the recording: " + cause.Error(),
		})
	}
	if sample.Config != nil && validateSettings(sample.Config) != nil {
		sample.Config = nil
		leftOut(observed.PartConfig)
	}
	if sample.Metrics != nil {
		sample.Metrics = nil
		leftOut(observed.PartMetrics)
	}
	if dump := sample.Dump; dump != nil && validateLevelStates(dump.Levels) != nil {
		sample.Dump = nil
		leftOut(observed.PartLevels)
	} else if dump != nil && dump.Requests != nil {
		sample.Dump = &observed.Dump{Connection: dump.Connection, Levels: dump.Levels}
		leftOut(observed.PartRequests)
	}
	return sample
}

func (w *Writer) writeLine(line []byte) error {
	_, err := w.stream.Write(append(line, '\n'))
	w.unflushed += len(line)
	return w.explain(err)
}

func (w *Writer) flush() error {
	w.unflushed = 0
	return w.explain(w.stream.Flush())
}

// Close marks the recording as complete.
func (w *Writer) Close() error { return w.explain(cmp.Or(w.stream.Close(), w.file.Close())) }

func (w *Writer) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot save the recording: %w\nWhat %s holds so far still plays. Check the disk's free space, and record to a new file", err, w.name)
}
