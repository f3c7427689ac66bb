package yamldoc

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// Stdin is the path that means standard input.
const Stdin = "-"

// ReadFile gives up to most bytes of a file, and its name for messages.
func ReadFile(path string, stdin io.Reader, most int64) (name string, data []byte, err error) {
	name, stream := model.StdinName, stdin
	if path != Stdin {
		file, err := os.Open(path)
		if err != nil {
			return "", nil, unreadable(path, err)
		}
		defer file.Close()
		name, stream = path, file
	}
	if data, err = io.ReadAll(io.LimitReader(stream, most)); err != nil {
		return "", nil, unreadable(name, err)
	}
	return name, data, nil
}

func unreadable(name string, err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("cannot read %s: %w", name, err)
}
