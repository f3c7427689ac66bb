// Package app does the work of the commands: it reads the sources, and runs the
// analyses on what they give. It takes plain options, and prints nothing.
package app

import (
	"io"
	"os"
	"strings"
	"sync"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/source/apiserver"
)

// App is what a command has of its surroundings.
type App struct {
	Stdin io.Reader
	// Warn and Note take messages that should be seen at once.
	Warn, Note func(messages ...string)
	// Connect prepares a client, and names its context. It sends nothing yet.
	Connect func() (client *apiserver.Client, name string, err error)
	// DefaultNamespace is that of the context.
	DefaultNamespace func() string
	// ClusterFlags name the cluster in a printed command, if it is one of a fleet.
	ClusterFlags string

	// inputs is nil outside a fleet.
	inputs *sharedInputs
	// version is that of the configuration last read.
	version model.Maybe[model.Version]

	tempMu sync.Mutex
	temp   string
}

// tempDir is made on first use.
func (a *App) tempDir() (_ string, err error) {
	a.tempMu.Lock()
	defer a.tempMu.Unlock()
	if a.temp == "" {
		a.temp, err = os.MkdirTemp("", "kubectl-apf-")
	}
	return a.temp, err
}

// Close removes the temporary files. It may be called while a command that was interrupted still runs.
func (a *App) Close() error {
	a.tempMu.Lock()
	defer a.tempMu.Unlock()
	return os.RemoveAll(a.temp)
}

// Result is a report, and the messages to show after it.
type Result[T any] struct {
	Report T
	// Source names what the report is about.
	Source          string
	Warnings, Notes []string
	// Verdict is set if a script should notice the result.
	Verdict bool
}

// Progress starts to show how far some work has got. A size of zero is unknown.
type Progress func(size int64, done func() int64) (stop func())

func (p Progress) start(size int64, done func() int64) (stop func()) {
	if p == nil {
		return func() {}
	}
	return p(size, done)
}

// firstLine is an error without its next step, for a note that has its own.
func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}
