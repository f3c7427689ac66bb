package main

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"kubectl-apf": main}) }

// TestScripts drives the real entry point. Besides testscript's own commands there are:
//
//	apf CODE ARG...     run the plugin, and require that exit code
//	apiserver [FAULT]   point the kubeconfig at a stand-in with 1.34's defaults
//	nameserver [FAULT]  point it at one with namespaces and service accounts
//	prometheus CLUSTER...  start a stand-in that scrapes a server of each
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("KUBECONFIG", filepath.Join(env.WorkDir, "kubeconfig"))
			examples, err := filepath.Abs("../../examples")
			env.Setenv("EXAMPLES", examples)
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"apf": runPlugin, "apiserver": startStandIn, "nameserver": startNameServer, "prometheus": startPrometheus},
	})
}

func runPlugin(ts *testscript.TestScript, _ bool, args []string) {
	code, err := 0, ts.Exec("kubectl-apf", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}
