package evidence

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/source/auditlog"
	"github.com/kubectlapf/kubectl-apf/internal/source/logfile"
)

// headBytes is how much of a file tells its kind.
const headBytes = 256 << 10

const gzipMagic = "\x1f\x8b"

// input is a file or a pipe whose head has been read.
type input struct {
	path string
	// inDir is true if the user named only its directory, which may hold other things too.
	inDir bool
	// size is negative for a pipe.
	size     int64
	modified time.Time
	// head is the start of its text, and headErr why there is no more of that.
	head    []byte
	headErr error
	gzipped bool
	// pipe gives a pipe's bytes from the first.
	pipe io.Reader
}

func (in *input) name() string {
	if in.path == auditlog.Stdin {
		return "standard input"
	}
	return in.path
}

func (f *Files) peek(ctx context.Context, path string, stdin io.Reader) (*input, error) {
	in := &input{path: path, size: -1, modified: time.Now()}
	stream := stdin
	if path != auditlog.Stdin {
		file, err := os.Open(path)
		if err != nil {
			return nil, unreadable(path, err)
		}
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			in.size, in.modified = info.Size(), info.ModTime()
			defer file.Close()
		} else {
			f.cleanups = append(f.cleanups, file.Close)
		}
		stream = file
	}
	var taken bytes.Buffer
	if in.size < 0 {
		stream = interruptible(ctx, stream)
		in.pipe = io.MultiReader(&taken, stream)
	}
	text, err := logfile.Text(io.TeeReader(stream, &taken))
	if err == nil {
		in.head, err = io.ReadAll(io.LimitReader(text, headBytes))
	}
	if _, failed := errors.AsType[*fs.PathError](err); failed {
		return nil, unreadable(in.name(), err)
	}
	in.headErr, in.gzipped = err, bytes.HasPrefix(taken.Bytes(), []byte(gzipMagic))
	return in, context.Cause(ctx)
}

// interruptible ends with the context, even if nothing is ever written to the pipe.
func interruptible(ctx context.Context, pipe io.Reader) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(context.Cause(ctx)) })
	go func() {
		_, err := io.Copy(writer, pipe)
		writer.CloseWithError(err)
	}()
	return reader
}

// open gives the bytes as stored, from the first.
func (in *input) open() (io.ReadCloser, error) {
	if in.pipe != nil {
		return io.NopCloser(in.pipe), nil
	}
	file, err := os.Open(in.path)
	if err != nil {
		return nil, unreadable(in.path, err)
	}
	return file, nil
}

// stored is a path that can be read again and again. For a pipe it is that of a temporary copy.
func (f *Files) stored(in *input) (string, error) {
	if in.pipe == nil {
		return in.path, nil
	}
	var file *os.File
	dir, err := f.tempDir()
	if err == nil {
		file, err = os.CreateTemp(dir, "")
	}
	if err == nil {
		f.cleanups = append(f.cleanups, file.Close)
		in.size, err = io.Copy(file, in.pipe)
		in.pipe = io.NewSectionReader(file, 0, in.size)
	}
	if err != nil {
		return "", fmt.Errorf("cannot keep a temporary copy of %s: %w\nSave it as a file, and name that", in.name(), err)
	}
	return file.Name(), nil
}

func unreadable(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w\nName a file that you may read, a directory, or - for standard input", name, err)
}

// KeepPipes copies the audit logs that are pipes, so that they can be read more than once.
func (f *Files) KeepPipes() error {
	for i := range f.AuditLogs {
		log := &f.AuditLogs[i]
		if log.Size >= 0 {
			continue
		}
		in := &input{path: log.Path, pipe: log.Stream}
		if _, err := f.stored(in); err != nil {
			return err
		}
		log.Stream, log.Size = in.pipe, in.size
	}
	return nil
}
