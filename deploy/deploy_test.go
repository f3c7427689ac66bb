// Package deploy_test holds the manifests to the plugin and the rules that they copy.
package deploy_test

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/yaml"

	"github.com/kubectlapf/kubectl-apf/internal/cli"
)

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func plugin(t *testing.T, args string) string {
	t.Helper()
	streams, _, out, errOut := genericiooptions.NewTestIOStreams()
	if code := cli.Run(t.Context(), strings.Fields(args), streams); code != 0 {
		t.Fatalf("%s: exit code %d\n%s%s", args, code, out, errOut)
	}
	return out.String()
}

func TestObserverIsWhatSuggestWrites(t *testing.T) {
	const args = "suggest observer --local --as=system:serviceaccount:kubectl-apf:monitor"
	comments := regexp.MustCompile(`(?m)^#.*\n`)
	if comments.ReplaceAllString(plugin(t, args), "") != comments.ReplaceAllString(string(read(t, "base/observer.yaml")), "") {
		t.Errorf("they differ; run: kubectl apf %s >deploy/base/observer.yaml", args)
	}
}

func TestObserverPassesLint(t *testing.T) {
	plugin(t, "lint --local --fail-on=warning -f base/observer.yaml")
}

func TestPrometheusRuleIsTheRuleFile(t *testing.T) {
	var file any
	var object struct{ Spec any }
	if err := yaml.Unmarshal(read(t, "../alerts/monitor.rules.yaml"), &file); err != nil {
		t.Fatal(err)
	}
	if err := yaml.Unmarshal(read(t, "components/prometheus-rule/prometheusrule.yaml"), &object); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(file, object.Spec) {
		t.Error("they differ; copy the rule file's groups into the PrometheusRule")
	}
}
