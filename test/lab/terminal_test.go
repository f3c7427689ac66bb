//go:build unix

package lab

import (
	"os/exec"
	"strings"
	"testing"
)

func shell(t *testing.T, options TerminalOptions, script string) *Terminal {
	t.Helper()
	terminal, err := StartTerminal(exec.Command("sh", "-c", script), options)
	must(t, err)
	t.Cleanup(func() { terminal.Close() })
	return terminal
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTerminalCarriesKeysAndSize(t *testing.T) {
	terminal := shell(t, TerminalOptions{Width: 80, Height: 24}, `stty size; read word; stty size; echo "got $word"; exit 3`)
	must(t, terminal.WaitFor(t.Context(), "24 80"))
	must(t, terminal.Resize(100, 30))
	must(t, terminal.Send("hello"+KeyEnter))
	must(t, terminal.WaitFor(t.Context(), "30 100", "got hello"))
	if code, err := terminal.Wait(t.Context()); code != 3 {
		t.Errorf("exit code %d (%v), want 3", code, err)
	}
	if err := terminal.WaitFor(t.Context(), "never"); err == nil || !strings.Contains(err.Error(), "has ended") {
		t.Errorf("waiting on a program that has ended gave %v", err)
	}
}

func TestTerminalAnswersQueriesUnlessSilent(t *testing.T) {
	// This asks where the cursor is, and shows the next six bytes of input.
	const script = `stty raw -echo; printf '\033[6nasked '; dd bs=1 count=6 2>/dev/null | tr '\033' E`

	answering := shell(t, TerminalOptions{Width: 80, Height: 24}, script)
	must(t, answering.WaitFor(t.Context(), "asked E[1;1R"))

	silent := shell(t, TerminalOptions{Width: 80, Height: 24, Silent: true}, script)
	must(t, silent.WaitFor(t.Context(), "asked"))
	must(t, silent.Send("typed!"))
	must(t, silent.WaitFor(t.Context(), "asked typed!"))
}
