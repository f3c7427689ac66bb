package recording

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"

	json "github.com/goccy/go-json"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
	"github.com/kubectlapf/kubectl-apf/internal/source/logfile"
)

// errCutOff is the end of a file that was not closed, or whose compression is broken.
var errCutOff = errors.New("the recording is cut off")

// firstGzipByte is too little to be recognized as compressed.
const firstGzipByte = "\x1f"

var errEmpty = errors.New("is empty, or ends before its first sample")

// reader makes one pass over a recording, holding one line at a time.
type reader struct {
	name       string
	header     header
	text       *bufio.Reader
	line       []byte
	lineNumber int
	// end is why there is no more text. A line that comes with it had no line ending.
	end error
}

// newReader reads the header.
func newReader(name string, file io.Reader) (*reader, error) {
	text, err := logfile.Text(file) // People unpack a recording to look at it, and browsers do it unasked.
	if err != nil {
		return nil, errNoSamples(name)
	}
	r := &reader{name: name, text: bufio.NewReaderSize(text, 64<<10)}
	line, err := r.nextLine()
	switch {
	case errors.Is(err, errTooLarge):
		return nil, errForeign(name)
	case errors.Is(err, io.EOF), errors.Is(err, errCutOff), errors.Is(r.end, io.ErrUnexpectedEOF), string(line) == firstGzipByte:
		return nil, errNoSamples(name)
	case err != nil:
		return nil, err
	}
	r.header, err = parseHeader(name, line)
	return r, err
}

func errNoSamples(name string) error {
	return fmt.Errorf("%s %w\nCopy it again, or make a new one with: kubectl apf top --record FILE", name, errEmpty)
}

// next returns io.EOF or errCutOff after the last sample.
func (r *reader) next() (observed.Sample, error) {
	line, err := r.nextLine()
	if err != nil {
		return observed.Sample{}, err
	}
	return r.parse(line)
}

// parse checks the line that was read last.
func (r *reader) parse(line []byte) (observed.Sample, error) {
	if err := checkSize(line); err != nil {
		return observed.Sample{}, r.errLine(err)
	}
	var sample observed.Sample
	err := json.Unmarshal(line, &sample)
	if err == nil {
		err = validate(&sample)
	} else if r.end != nil && !json.Valid(line) {
		return observed.Sample{}, errCutOff
	}
	if err != nil {
		return observed.Sample{}, r.errLine(err)
	}
	return sample, nil
}

// nextLine skips blank lines. Its result is good until the next call.
func (r *reader) nextLine() ([]byte, error) {
	for r.end == nil {
		r.lineNumber++
		r.line, r.end = r.line[:0], bufio.ErrBufferFull
		for errors.Is(r.end, bufio.ErrBufferFull) {
			if len(r.line) > maxRecordBytes {
				return nil, r.errLine(errTooLarge)
			}
			var piece []byte
			piece, r.end = r.text.ReadSlice('\n')
			r.line = append(r.line, piece...)
		}
		if line := bytes.TrimSpace(r.line); len(line) > 0 {
			return line, nil
		}
	}
	_, unreadable := errors.AsType[*fs.PathError](r.end)
	switch {
	case errors.Is(r.end, io.EOF):
		return nil, io.EOF
	case unreadable:
		return nil, fmt.Errorf("cannot read the recording: %w\nCheck the disk, or play a copy", r.end)
	}
	return nil, errCutOff
}

func (r *reader) errLine(cause error) error {
	return fmt.Errorf("cannot play line %d of %s: %.300w\nTo play the rest, leave that line out: zcat -f < FILE | sed %dd > NEW", r.lineNumber, r.name, cause, r.lineNumber)
}
