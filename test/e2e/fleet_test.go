//go:build e2e

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectlapf/kubectl-apf/test/lab"
)

func TestFleetOfTwoVersionsAndARefusedContext(t *testing.T) {
	config := clientcmdapi.NewConfig()
	names := []string{"current", "legacy"}
	for i, name := range names {
		server := sharedServer(t, releases[i])
		own, err := clientcmd.LoadFromFile(server.Kubeconfig)
		must(t, err)
		config.Clusters[name] = own.Clusters["lab"]
		config.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: server.Token(lab.Admin)}
		config.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	}
	config.AuthInfos["refused"] = &clientcmdapi.AuthInfo{Token: "expired"}
	config.Contexts["refused"] = &clientcmdapi.Context{Cluster: "current", AuthInfo: "refused"}
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, clientcmd.WriteToFile(*config, kubeconfig))
	p := pluginWith(t, kubeconfig)

	type fleet struct {
		Clusters []struct {
			Context, Version, Error string
			ExitCode                int
			Report                  *struct{}
		}
	}
	for command, code := range map[string]int{"lint": 0, "top --once": 0, "diff --delete flowschema/service-accounts": 1} {
		got := decode[fleet](t, p.with("--all-contexts", "-o", "json").exit(t, 2, strings.Fields(command)...)).Clusters
		for i, name := range names {
			if c := got[i]; c.Context != name || !strings.HasPrefix(c.Version, releases[i].Minor()+".") || c.ExitCode != code || c.Report == nil {
				t.Errorf("%s: got %+v, want a report on %s with code %d", command, c, name, code)
			}
		}
		if c := got[2]; c.ExitCode != 2 || c.Report != nil || !strings.Contains(c.Error, "401") {
			t.Errorf("%s: got %+v, want a refusal", command, c)
		}
	}
	if out := p.run(t, "lint", "--contexts=cur*,legacy"); !strings.Contains(out.stdout, "\n== current, legacy\n") {
		t.Errorf("the defaults have no findings on either, but are not merged:\n%s", out.stdout)
	}
}
