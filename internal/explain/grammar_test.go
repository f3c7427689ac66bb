package explain

import (
	"strings"
	"testing"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

var builtinTypes = model.BuiltinTypes(model.Newest)

// Each line must be the request that upstream's parser finds in the URL beside it.
func TestLinesNameTheRequestOfTheirURL(t *testing.T) {
	for line, wire := range map[string]string{
		"list pods":                             "GET /api/v1/namespaces/shop/pods",
		"LIST Po -A":                            "GET /api/v1/pods",
		"get deploy/web -n a":                   "GET /apis/apps/v1/namespaces/a/deployments/web",
		"get Deployment.apps web":               "GET /apis/apps/v1/namespaces/shop/deployments/web",
		"get deployments.v1.apps/web":           "GET /apis/apps/v1/namespaces/shop/deployments/web",
		"patch no/n1 -n a --subresource=status": "PATCH /api/v1/nodes/n1/status",
		"delete ns/a -n b":                      "DELETE /api/v1/namespaces/a",
		"update ns/a --subresource finalize":    "PUT /api/v1/namespaces/a/finalize",
		"list namespaces -n a":                  "GET /api/v1/namespaces",
		"create namespaces/a":                   "POST /api/v1/namespaces",
		"watch cm":                              "GET /api/v1/namespaces/shop/configmaps?watch=true",
		"list widgets.example.com":              "GET /apis/example.com/v1/namespaces/shop/widgets",
		"get https://10.0.0.1:443/api/v1/pods":  "GET /api/v1/pods",
		"GET /api/v1/pods?limit=5 HTTP/2.0":     "GET /api/v1/pods",
		"/healthz":                              "GET /healthz",
	} {
		got, err := ParseLine(line, "shop", builtinTypes)
		if err != nil {
			t.Errorf("%s: %v", line, err)
			continue
		}
		method, url, _ := strings.Cut(wire, " ")
		want, err := model.ParseURL(method, url)
		if err != nil {
			t.Fatal(err)
		}
		if got.IsResource != want.IsResource || got.Verb != want.Verb || got.APIGroup != want.APIGroup ||
			got.FullResource() != want.FullResource() || got.Namespace != want.Namespace {
			t.Errorf("%s: got %+v, want %+v", line, got.Request, want)
		}
	}
}

func TestMalformedLinesNameTheirFault(t *testing.T) {
	for line, want := range map[string]string{
		"":                          "incomplete",
		"pods":                      "incomplete",
		"post pods":                 "create",
		"list /api/v1/pods":         "not an HTTP method",
		"get pods/a/log":            "--subresource",
		"get api/v1/pods":           "start a URL with /",
		"get pods/":                 "names no type or no object",
		"list pods,nodes":           "not one type",
		"list pods a b":             "too many words",
		"list pods -n a -A":         "contradict",
		"list pods --selector":      "unknown flag",
		"list po --subresource=log": "one object",
		"GET /%zz":                  "not a URL",
	} {
		if _, err := ParseLine(line, "", builtinTypes); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got error %v, want one with %q", line, err, want)
		}
	}
}

func TestDoubtfulLinesWarn(t *testing.T) {
	for line, want := range map[string]string{
		"list podz":                `nearest is "pods"`,
		"list deployments.aps":     `nearest is "deployments.apps"`,
		"GET /api/v1/deployments":  `no type "deployments"`,
		"get pods/log":             "--subresource=log",
		"GET /api/v1/pods -n shop": "ignored",
		"get pods/web":             "",

		"get pods/web --subresource=logs":            `nearest is "log"`,
		"GET /api/v1/nodes/a/metrics":                `no subresource "metrics"`,
		"GET /api/v1/nodes/a/proxy/metrics":          "",
		"update deployments/web --subresource=scale": "",
	} {
		parsed, err := ParseLine(line, "", builtinTypes)
		got := strings.Join(parsed.Warnings, "\n")
		if err != nil || !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%q: got %q and error %v, want %q", line, got, err, want)
		}
	}
}
