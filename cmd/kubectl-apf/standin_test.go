package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/version"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

const kubeconfig = `current-context: prod
contexts: [{name: prod, context: {cluster: c, user: u, namespace: shop}}]
clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}]
users: [{name: u, user: {token: s3cret}}]
`

// startStandIn serves the APF objects and withholds everything else. It says
// that every request landed in catch-all. A fault is "401", "403", "429" or "dead".
func startStandIn(ts *testscript.TestScript, _ bool, faults []string) {
	objects := model.Defaults(model.Version{Minor: 34})
	for i := range objects.Schemas {
		objects.Schemas[i].UID = types.UID(objects.Schemas[i].Name)
	}
	for i := range objects.Levels {
		objects.Levels[i].UID = types.UID(objects.Levels[i].Name)
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(flowcontrol.ResponseHeaderMatchedFlowSchemaUID, model.CatchAll)
		w.Header().Set(flowcontrol.ResponseHeaderMatchedPriorityLevelConfigurationUID, model.CatchAll)
		switch encoder, name := json.NewEncoder(w), path.Base(r.URL.Path); {
		case slices.Contains(faults, "401"):
			w.WriteHeader(http.StatusUnauthorized)
		case slices.Contains(faults, "429"):
			w.WriteHeader(http.StatusTooManyRequests)
		case name == "version":
			_ = encoder.Encode(version.Info{GitVersion: "v1.34.3-eks-1"})
		case slices.Contains(faults, "403"), r.Header.Get("Impersonate-User") != "":
			w.WriteHeader(http.StatusForbidden)
		case name == "flowschemas":
			_ = encoder.Encode(flowcontrol.FlowSchemaList{Items: objects.Schemas})
		case name == "prioritylevelconfigurations":
			_ = encoder.Encode(flowcontrol.PriorityLevelConfigurationList{Items: objects.Levels})
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // The plugin may exit in the middle of a handshake.
	server.StartTLS()
	ts.Defer(server.Close)
	ts.Check(os.WriteFile(ts.Getenv("KUBECONFIG"), fmt.Appendf(nil, kubeconfig, server.URL), 0o600))
	if slices.Contains(faults, "dead") {
		server.Close()
	}
}
