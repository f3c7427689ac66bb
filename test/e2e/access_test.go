//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectlapf/kubectl-apf/test/lab"
)

var (
	explainArgs  = asking(operator, "list", "pods", "-A")
	everyCommand = [][]string{explainArgs, asking(operator), {"ladder"}, {"levels"}, {"top", "--once"}}
)

func TestMinimalRBACIsEnough(t *testing.T) {
	onSharedServers(t, func(t *testing.T, server *lab.Server) {
		apf := plugin(t, server).with("--context=observer")
		wantConfiguration(t, server, apf)
		wantLevels(t, server, report[levelsReport](t, apf, "levels"), totalConcurrency)
		for _, args := range everyCommand {
			if text := apf.run(t, args...).all(); mentions(text, "forbidden") || mentions(text, "assumed") {
				t.Errorf("%q lacked something:\n%s", args, text)
			}
		}
	})
}

func TestListAloneShowsTheConfiguration(t *testing.T) {
	onSharedServers(t, func(t *testing.T, server *lab.Server) {
		apf := plugin(t, server).with("--context=lister")
		wantConfiguration(t, server, apf)
		levels := report[levelsReport](t, apf, "levels").byName()
		equal(t, "levels", slices.Sorted(maps.Keys(levels)), levelNames(t, server))
		wantMentions(t, apf.run(t, "levels").all(), "assumed", "/metrics")
	})
}

func TestWithoutListNamesTheGrant(t *testing.T) {
	onSharedServers(t, func(t *testing.T, server *lab.Server) {
		for _, args := range [][]string{explainArgs, {"ladder"}, {"levels"}} {
			out := plugin(t, server).with("--context=alice").exit(t, 2, args...)
			equal(t, "stdout", out.stdout, "")
			wantMentions(t, out.stderr, "list", "flowschemas", "prioritylevelconfigurations",
				"--local", "--kube-version", server.Release.Minor())
		}
	})
}

func TestRefusedCredentials(t *testing.T) {
	onSharedServers(t, func(t *testing.T, server *lab.Server) {
		for _, args := range everyCommand {
			out := plugin(t, server).with("--token=expired").exit(t, 2, args...)
			equal(t, "stdout", out.stdout, "")
			wantMentions(t, out.stderr, "credentials")
		}
	})
}

func TestExecCredentialPlugin(t *testing.T) {
	const apiVersion = "client.authentication.k8s.io/v1"
	onSharedServers(t, func(t *testing.T, server *lab.Server) {
		credential, kubeconfig := filepath.Join(t.TempDir(), "credential"), filepath.Join(t.TempDir(), "kubeconfig")
		must(t, os.WriteFile(credential, fmt.Appendf(nil,
			`{"apiVersion": %q, "kind": "ExecCredential", "status": {"token": %q}}`, apiVersion, server.Token("observer")), 0o600))
		config, err := clientcmd.LoadFromFile(server.Kubeconfig)
		must(t, err)
		config.AuthInfos = map[string]*clientcmdapi.AuthInfo{"observer": {Exec: &clientcmdapi.ExecConfig{
			APIVersion: apiVersion, Command: "cat", Args: []string{credential},
			InteractiveMode: clientcmdapi.IfAvailableExecInteractiveMode,
		}}}
		config.CurrentContext = "observer"
		must(t, clientcmd.WriteToFile(*config, kubeconfig))

		apf := pluginWith(t, kubeconfig)
		wantConfiguration(t, server, apf)
		waitForLevels(t, apf.onTerminal(t, lab.TerminalOptions{Width: 80, Height: 24}, "top"), levelNames(t, server))
	})
}

// wantConfiguration requires the answers that need only the two lists.
func wantConfiguration(t *testing.T, server *lab.Server, apf program) {
	t.Helper()
	equal(t, "ladder", report[ladderReport](t, apf, "ladder"), serverLadder(t, server))
	wantVerdict(t, explainArgs, report[explanation](t, apf, explainArgs...),
		classify(t, server, operator, http.MethodGet, "/api/v1/pods"))
}
