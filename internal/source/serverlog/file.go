// Package serverlog streams the requests in kube-apiserver's own log, which it writes from -v=3.
package serverlog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/source/logfile"
)

// MaxLineBytes is far more than the server lets a request's URL and user agent be.
const MaxLineBytes = 4 << 20

// File is one log. It is open only while it is read.
type File struct {
	Name   string
	Dating Dating
	// Unreadable counts the lines of requests that were cut or garbled, and Broken is set if
	// the compressed data ends early. Both are known once the file has been read to its end.
	Unreadable int
	Broken     bool

	path     string
	size     int64
	calendar calendar
	// first has only its times.
	first line
}

var (
	// ErrNoRequest is for a log that was written below -v=3, or is not kube-apiserver's.
	ErrNoRequest = errors.New("it is a log with no line for a request")
	errStop      = errors.New("stopped")
)

// Open reads as far as the first request. The name is for messages.
func Open(ctx context.Context, name, path string) (*File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	f := &File{Name: name, path: path, size: info.Size(), Dating: ByFile, calendar: calendarBefore(info.ModTime())}
	found := false
	err = f.each(ctx, func(l *line) bool {
		found, f.first.clock, f.first.Ended = true, l.clock, l.Ended
		if _, dated := timeOfPrefix(l.prefix); dated || l.clock.IsZero() {
			f.Dating = Own
		}
		return false
	})
	if err == nil && !found {
		err = ErrNoRequest
	}
	return f, err
}

// Start is the time of its first request.
func (f *File) Start() time.Time { return f.first.Ended }

// Ahead is how far the log's clock is taken to be ahead of UTC, unless its Dating is Own.
func (f *File) Ahead() time.Duration { return f.calendar.ahead }

// DateNear takes the year from the time of other evidence, if the file has no better.
func (f *File) DateNear(moment time.Time) {
	if f.Dating > ByEvidence && !moment.IsZero() {
		f.setCalendar(calendar{near: moment.UTC()}, ByEvidence)
	}
}

// DateBy takes the year and the zone from when one of its requests truly ended, and when the file says that it did.
func (f *File) DateBy(logged, truly time.Time) {
	c := calendarAt(logged.Add(f.calendar.ahead), truly)
	if f.Dating > ByRequest && c.ahead.Abs() <= 14*time.Hour { // Any further, and the request's ID was used again.
		f.setCalendar(c, ByRequest)
	}
}

func (f *File) setCalendar(c calendar, dating Dating) {
	f.calendar, f.Dating = c, dating
	f.first.Ended = c.date(f.first.clock)
}

// each visits the requests in the file's order, until visit returns false. A line is good only during its visit.
func (f *File) each(ctx context.Context, visit func(*line) bool) error {
	file, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer file.Close()
	var (
		l          line
		calendar   = f.calendar
		checked    time.Time
		unreadable int
		pieces     pieces
	)
	text, err := logfile.Text(io.LimitReader(file, f.size))
	if err == nil {
		err = logfile.Lines(text, MaxLineBytes, func(text []byte, tooLong bool) error {
			isRequest, ok := l.parse(pieces.join(text))
			if !ok {
				if isRequest || tooLong {
					unreadable++
				}
				return ctx.Err()
			}
			if !l.clock.IsZero() {
				// Summer time moves klog's clock, so a prefix is read again whenever that clock has moved on or back.
				if l.prefix != "" && l.clock.Sub(checked).Abs() > time.Minute {
					if at, dated := timeOfPrefix(l.prefix); dated {
						calendar = calendarAt(l.clock, at)
					}
					checked = l.clock
				}
				l.Ended = calendar.date(l.clock)
			}
			if !visit(&l) {
				return errStop
			}
			return ctx.Err()
		})
	}
	if _, failed := errors.AsType[*fs.PathError](err); failed {
		return fmt.Errorf("cannot read %s: %w\nCheck the disk, or name a copy", f.Name, err)
	}
	if !errors.Is(err, errStop) && ctx.Err() == nil {
		f.Unreadable, f.Broken = unreadable, err != nil
	}
	return ctx.Err()
}

// pieces joins a line that a container runtime has split, marking all but its last piece with P.
type pieces []byte

// join is empty until the line is whole.
func (p *pieces) join(text []byte) []byte {
	const stream, tag = " stderr ", len("P ")
	at := bytes.IndexByte(text, ' ')
	if at < 0 || len(text) < at+len(stream)+tag || !bytes.HasPrefix(text[at:], []byte(" std")) {
		return text
	}
	partial, content := text[at+len(stream)] == 'P', text[at+len(stream)+tag:]
	switch {
	case len(*p) == 0 && !partial:
		return text
	case len(*p) == 0:
		*p = append(*p, text...)
	case len(*p) < MaxLineBytes:
		*p = append(*p, content...)
	}
	if partial {
		return nil
	}
	whole := slices.Clone(*p)
	*p = (*p)[:0]
	return whole
}

// IsLog tells whether a text is written by klog, in either format, whether or not it shows a request.
func IsLog(head []byte) bool {
	var l line
	for text := range strings.Lines(string(head)) {
		header, _, found := strings.Cut(text, "] ")
		// A header within a string is that of an export of many logs, unless it is Docker's.
		if found && l.parseHeader(header) && (!strings.Contains(l.prefix, `"`) || l.prefix == `{"log":"`) ||
			strings.Contains(text, `{"ts":`) && strings.Contains(text, `"msg":`) {
			return true
		}
	}
	return false
}
