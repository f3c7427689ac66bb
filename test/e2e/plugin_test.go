//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubectlapf/kubectl-apf/test/lab"
)

var buildPlugin = sync.OnceValues(func() (string, error) {
	path := filepath.Join(workDir, "kubectl-apf")
	if out, err := exec.Command("go", "build", "-o", path, "../../cmd/kubectl-apf").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the plugin: %w\n%s", err, out)
	}
	return path, nil
})

// program is a program with a kubeconfig and some leading arguments.
type program struct {
	path, kubeconfig string
	args             []string
}

// plugin returns the plugin, connected to server as its admin.
func plugin(t testing.TB, server *lab.Server) program {
	t.Helper()
	return pluginWith(t, server.Kubeconfig)
}

// offline returns the plugin with no cluster configured.
func offline(t testing.TB) program {
	t.Helper()
	return pluginWith(t, filepath.Join(workDir, "no-kubeconfig"))
}

func pluginWith(t testing.TB, kubeconfig string) program {
	t.Helper()
	path, err := buildPlugin()
	must(t, err)
	return program{path: path, kubeconfig: kubeconfig}
}

// with adds flags to every later run.
func (p program) with(flags ...string) program {
	p.args = slices.Concat(p.args, flags)
	return p
}

// command keeps the developer's own clusters, proxies and settings out.
func (p program) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.path, slices.Concat(args, p.args)...)
	cmd.Env = []string{"KUBECONFIG=" + p.kubeconfig, "HOME=" + workDir, "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8"}
	return cmd
}

type output struct{ stdout, stderr string }

func (o output) all() string { return o.stdout + o.stderr }

// exit runs the program, and requires it to end with the given code.
func (p program) exit(t testing.TB, code int, args ...string) output {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := p.command(ctx, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		must(t, err)
	}
	if cmd.ProcessState.ExitCode() != code {
		t.Fatalf("%q: %s, want exit status %d\n%s%s", cmd.Args[1:], cmd.ProcessState, code, &stdout, &stderr)
	}
	return output{stdout.String(), stderr.String()}
}

func (p program) run(t testing.TB, args ...string) output {
	t.Helper()
	return p.exit(t, 0, args...)
}

// report runs the program with -o json, and decodes what it prints.
func report[T any](t testing.TB, p program, args ...string) T {
	t.Helper()
	return decode[T](t, p.with("-o", "json").run(t, args...))
}

func decode[T any](t testing.TB, out output) T {
	t.Helper()
	var value T
	if err := json.Unmarshal([]byte(out.stdout), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, out.stdout)
	}
	return value
}

func (p program) onTerminal(t *testing.T, options lab.TerminalOptions, args ...string) *lab.Terminal {
	t.Helper()
	terminal, err := lab.StartTerminal(p.command(t.Context(), args...), options)
	must(t, err)
	t.Cleanup(func() { terminal.Close() })
	return terminal
}

// asking returns the arguments that ask explain about an identity.
func asking(id lab.Identity, request ...string) []string {
	args := slices.Concat([]string{"explain"}, request, []string{"--as=" + id.As})
	for _, group := range id.AsGroups {
		args = append(args, "--as-group="+group)
	}
	return args
}
