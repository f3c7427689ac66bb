package exporter

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"
	"k8s.io/client-go/util/cert"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/monitoring"
)

var blind = Source{
	Status: func() monitoring.Status {
		alert := monitoring.Alert{Kind: "flood", Severity: "critical", Level: "low", Culprit: "alice"}
		return monitoring.Status{
			Alerts: []monitoring.Alert{alert, alert}, Servers: []monitoring.Server{{Name: "a\xff"}},
			Totals: []monitoring.Total{{Client: monitoring.Client{Level: "low", User: "bob"}, WaitSeconds: 7}},
		}
	},
	DroppedEvents: func() int64 { return 0 },
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestABlindMonitorIsHealthyAndLeavesOutWhatItDoesNotKnow(t *testing.T) {
	var body string
	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		response := httptest.NewRecorder()
		Handler(blind).ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
		if body = response.Body.String(); response.Code != http.StatusOK {
			t.Errorf("%s: %d %s", path, response.Code, body)
		}
	}
	for text, want := range map[string]int{
		`kubectl_apf_incident{culprit="alice",kind="flood",priority_level="low",severity="critical"} 1`: 1,
		`kubectl_apf_client_wait_seconds_total{priority_level="low",user="bob"} 7`:                      1,
		`kubectl_apf_incidents_total{kind="slow"} 0`:                                                    1, "kubectl_apf_last_sample_timestamp_seconds 0\n": 1,
		"kubectl_apf_apiserver_seen{": 1, "seat_seconds": 0, "kubectl_apf_recording": 0,
	} {
		if got := strings.Count(body, text); got != want {
			t.Errorf("%s is there %d times in\n%s", text, got, body)
		}
	}
}

func TestNoHostIsLoopback(t *testing.T) {
	for _, address := range []string{"0", ":0"} {
		server, err := Listen(address, "")
		must(t, err)
		if server.Close(); !strings.HasPrefix(server.Addr().String(), "127.0.0.1:") {
			t.Errorf("%q is %s", address, server.Addr())
		}
	}
	for _, address := range []string{"localhost", ":", "70000", "http://localhost:1"} {
		if _, err := Listen(address, ""); err == nil || !strings.Contains(err.Error(), "neither a port") {
			t.Errorf("%q: %v", address, err)
		}
	}
}

func TestTLSAndBasicAuthentication(t *testing.T) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	must(t, err)
	hash, err := bcrypt.GenerateFromPassword([]byte("right"), bcrypt.MinCost)
	must(t, err)
	file := filepath.Join(t.TempDir(), "web.yaml")
	must(t, os.WriteFile(file, fmt.Appendf(nil, "tls_server_config: {cert: %q, key: %q}\nbasic_auth_users: {prometheus: %q}\n", certificate, key, hash), 0o600))
	server, err := Listen("0", file)
	must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- server.Serve(ctx, blind, slog.New(slog.DiscardHandler)) }()

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	for start, want := range map[string]int{"https://prometheus:right@": 200, "https://prometheus:wrong@": 401, "https://": 401, "http://": 400} {
		response, err := client.Get(start + server.Addr().String() + "/metrics")
		must(t, err)
		body, _ := io.ReadAll(response.Body)
		if response.Body.Close(); response.StatusCode != want || strings.Contains(string(body), "alice") != (want == 200) {
			t.Errorf("%s: %d %s", start, response.StatusCode, body)
		}
	}
	stop()
	must(t, <-done)
}
