//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	prom "github.com/prometheus/common/model"
	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectlapf/kubectl-apf/test/lab"
)

// deployment is deploy/ on a server, with what a kubelet would give its pod.
type deployment struct {
	kubectl               program
	container             core.Container
	kubeconfig, tokenFile string
	account               string
}

func applyDeployment(t *testing.T, server *lab.Server) *deployment {
	t.Helper()
	admin, dir := kubectlOf(server), t.TempDir()
	admin.run(t, "apply", "--warnings-as-errors", "--validate=strict", "-k", "../../deploy")
	d := &deployment{kubectl: admin.with("-n", "kubectl-apf"), kubeconfig: filepath.Join(dir, "kubeconfig"), tokenFile: filepath.Join(dir, "token")}
	pod := report[apps.Deployment](t, d.kubectl, "get", "deployment", "monitor").Spec.Template.Spec
	d.container, d.account = pod.Containers[0], pod.ServiceAccountName

	// Pod Security is enforced on pods, and no controller runs to make one.
	pods := kubernetes.NewForConfigOrDie(server.RESTConfig()).CoreV1().Pods("kubectl-apf")
	admit := func() error {
		_, err := pods.Create(t.Context(), &core.Pod{ObjectMeta: metav1.ObjectMeta{Name: "monitor"}, Spec: pod}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
	must(t, admit())
	pod.SecurityContext = nil
	wantMentions(t, fmt.Sprint(admit()), "violates PodSecurity", "restricted")

	// The components' kinds are not served here, so they are only built.
	must(t, os.CopyFS(filepath.Join(dir, "deploy"), os.DirFS("../../deploy")))
	const overlay = "resources: [deploy/base]\ncomponents: [deploy/components/service-monitor, deploy/components/prometheus-rule]\n"
	must(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(overlay), 0o600))
	wantMentions(t, admin.run(t, "kustomize", dir).stdout, "kind: ServiceMonitor", "kind: PrometheusRule")

	config, err := clientcmd.LoadFromFile(server.Kubeconfig)
	must(t, err)
	config.AuthInfos = map[string]*clientcmdapi.AuthInfo{lab.Admin: {TokenFile: d.tokenFile}}
	must(t, clientcmd.WriteToFile(*config, d.kubeconfig))
	return d
}

// issueToken replaces the token file at once, as a kubelet does. The token is valid until it is revoked.
func (d *deployment) issueToken(t *testing.T, name string) (revoke func()) {
	t.Helper()
	d.kubectl.run(t, "create", "secret", "generic", name)
	token := d.kubectl.run(t, "create", "token", d.account, "--bound-object-kind=Secret", "--bound-object-name="+name).stdout
	must(t, os.WriteFile(d.tokenFile+".new", []byte(token), 0o600))
	must(t, os.Rename(d.tokenFile+".new", d.tokenFile))
	return func() { d.kubectl.run(t, "delete", "secret", name) }
}

// wantDashboardData runs every query of the dashboard as Grafana would, over a period.
func wantDashboardData(t *testing.T, client v1.API, period v1.Range) {
	t.Helper()
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr, LegendFormat string }
		}
		Templating struct {
			List []struct{ Type, Query string }
		}
	}
	data, err := os.ReadFile("../../deploy/grafana/dashboard.json")
	must(t, err)
	must(t, json.Unmarshal(data, &dashboard))
	if len(dashboard.Panels) == 0 {
		t.Error("the dashboard has no panels")
	}
	variables := strings.NewReplacer("$cluster", "prod", "$level", ".*", "$__rate_interval", "15s")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			value, _, _, err := client.QueryRange(t.Context(), variables.Replace(target.Expr), period)
			must(t, err)
			named := map[string]bool{}
			for _, series := range value.(prom.Matrix) {
				for name := range series.Metric {
					named[string(name)] = true
				}
			}
			for _, label := range regexp.MustCompile(`{{(\w+)}}`).FindAllStringSubmatch(target.LegendFormat, -1) {
				equal(t, panel.Title+" has series with "+label[1], named[label[1]], true)
			}
			equal(t, panel.Title+" has data", len(named) > 0, true)
		}
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			metric, label, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(variable.Query, "label_values("), ")"), ", ")
			values, _, _, err := client.LabelValues(t.Context(), label, []string{metric}, period.Start, time.Now())
			must(t, err)
			equal(t, variable.Query+" has values", len(values) > 0, true)
		}
	}
}
