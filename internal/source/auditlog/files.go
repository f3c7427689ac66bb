package auditlog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Logs are the files to read.
type Logs struct {
	// Size is their total in bytes as stored, or zero if one is a pipe.
	Size int64

	files []file
	read  atomic.Int64
}

type file struct {
	path string
	// inDir is true if the user named only its directory, which may hold other things too.
	inDir  bool
	stream io.Reader
}

func (f file) name() string {
	if f.path == Stdin {
		return "standard input"
	}
	return f.path
}

// File is a log that the caller has chosen.
type File struct {
	// Path may be Stdin.
	Path string
	// Size is in bytes as stored, or negative for a pipe.
	Size int64
	// Stream, if set, is read in place of Path. It gives the bytes as stored, from the first: a pipe whose head was peeked.
	Stream io.Reader
	// InDir is true if the user named only its directory. Then it is no error if it holds no event.
	InDir bool
}

// Of gives the logs in the files, to be read in that order.
func Of(files []File) *Logs {
	l := &Logs{}
	sized := true
	for _, f := range files {
		l.files, sized = append(l.files, file{f.Path, f.InDir, f.Stream}), sized && f.Size >= 0
		l.Size += f.Size
	}
	if !sized {
		l.Size = 0
	}
	return l
}

// BytesRead is how much of Size has been read. It may be called during Read.
func (l *Logs) BytesRead() int64 { return l.read.Load() }

func unreadable(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w\nName an audit log that you may read, a directory of them, or - for standard input", name, err)
}

// rawFile is a file's own bytes. It keeps a failure to read them apart from damage within them.
type rawFile struct {
	io.ReadCloser
	count *atomic.Int64
	err   error
}

func (s *rawFile) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	s.count.Add(int64(n))
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
	}
	return n, err
}

func (l *Logs) open(f file) (*rawFile, error) {
	if stored, ok := f.stream.(*io.SectionReader); ok { // It may have been read before.
		f.stream = io.NewSectionReader(stored, 0, stored.Size())
	}
	if f.stream != nil {
		return &rawFile{ReadCloser: io.NopCloser(f.stream), count: &l.read}, nil
	}
	opened, err := os.Open(f.path)
	return &rawFile{ReadCloser: opened, count: &l.read}, err
}
