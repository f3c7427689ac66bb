package lab

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// Keys for Terminal.Send, besides plain text.
const (
	KeyEnter = "\r"
	KeyTab   = "\t"
	KeyEsc   = "\x1b"
	KeyUp    = "\x1b[A"
	KeyDown  = "\x1b[B"
	KeyCtrlC = "\x03"
)

// TerminalOptions describe a terminal.
type TerminalOptions struct {
	Width, Height int
	// Silent leaves queries unanswered, as some remote shells and CI runners do.
	Silent bool
}

// Terminal is a program on a pseudo-terminal, with an emulator for a screen.
type Terminal struct {
	pty     *os.File
	process *process
	drained chan struct{} // closed once all the program's output is drawn

	mu       sync.Mutex
	emulator *vt.Emulator
	output   bytes.Buffer
}

// StartTerminal starts cmd on a new terminal. It runs until Close at the latest.
func StartTerminal(cmd *exec.Cmd, options TerminalOptions) (*Terminal, error) {
	// Under CI=true, terminal libraries behave as they do for no real user.
	env := slices.DeleteFunc(cmd.Environ(), func(v string) bool { return strings.HasPrefix(v, "CI=") })
	cmd.Env = slices.Concat(env, []string{"TERM=xterm-256color"})

	t := &Terminal{emulator: vt.NewEmulator(options.Width, options.Height), drained: make(chan struct{})}
	var err error
	t.process, err = spawn(cmd, func() (err error) {
		t.pty, err = pty.StartWithSize(cmd, winsize(options.Width, options.Height))
		return err
	})
	if err != nil {
		return nil, err
	}
	go t.draw()
	go func() {
		if !options.Silent {
			_, _ = io.Copy(t.pty, t.emulator)
		}
		// The emulator blocks until its answers are read, wanted or not.
		_, _ = io.Copy(io.Discard, t.emulator)
	}()
	return t, nil
}

func (t *Terminal) draw() {
	defer close(t.drained)
	// This ends the reader of answers. Emulator.Close would race with it.
	defer t.emulator.InputPipe().(io.Closer).Close()
	buf := make([]byte, 32<<10)
	for {
		n, err := t.pty.Read(buf)
		t.mu.Lock()
		t.output.Write(buf[:n])
		_, _ = t.emulator.Write(buf[:n]) // Only a closed emulator fails.
		t.mu.Unlock()
		if err != nil {
			return
		}
	}
}

// Send types keys.
func (t *Terminal) Send(keys string) error {
	_, err := io.WriteString(t.pty, keys)
	return err
}

// Resize changes the window's size, and so signals the program.
func (t *Terminal) Resize(width, height int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.emulator.Resize(width, height)
	return pty.Setsize(t.pty, winsize(width, height))
}

// Screen returns the text now visible, without styles.
func (t *Terminal) Screen() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.emulator.String()
}

// Output returns all that the program has written, with its escape sequences.
func (t *Terminal) Output() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.output.String()
}

// Restored reports whether the main screen and the cursor are showing.
func (t *Terminal) Restored() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.emulator.IsAltScreen() && !t.emulator.CursorHidden()
}

// WaitFor waits until one screen shows all of texts.
func (t *Terminal) WaitFor(ctx context.Context, texts ...string) error {
	return t.WaitUntil(ctx, func(screen string) error {
		for _, text := range texts {
			if !strings.Contains(screen, text) {
				return fmt.Errorf("%q is not showing", text)
			}
		}
		return nil
	})
}

// WaitUntil waits until check accepts the screen. Its error shows the screen.
func (t *Terminal) WaitUntil(ctx context.Context, check func(screen string) error) error {
	return Until(ctx, func(context.Context) error {
		ended := t.ended() // Ask first, so that the screen below is the final one.
		screen := t.Screen()
		switch err := check(screen); {
		case err == nil:
			return nil
		case ended:
			return hopeless{fmt.Errorf("%w, and the program has ended with this screen:\n%s", err, screen)}
		default:
			return fmt.Errorf("%w on this screen:\n%s", err, screen)
		}
	})
}

// Wait waits for the program to end, and returns its exit code.
func (t *Terminal) Wait(ctx context.Context) (int, error) {
	err := t.WaitUntil(ctx, func(string) error {
		if !t.ended() {
			return errors.New("the program is still running")
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return t.process.cmd.ProcessState.ExitCode(), nil
}

// Close kills the program if it is still running.
func (t *Terminal) Close() error {
	t.process.kill()
	return t.pty.Close()
}

func (t *Terminal) ended() bool {
	select {
	case <-t.drained:
		return !t.process.running()
	default:
		return false
	}
}

func winsize(width, height int) *pty.Winsize {
	return &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}
}
