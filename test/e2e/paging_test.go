//go:build e2e && unix

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	core "k8s.io/api/core/v1"

	"github.com/kubectlapf/kubectl-apf/test/lab"
)

// pagedIncident is an incident of a report or, with its Event, a line of the monitor's.
type pagedIncident struct {
	Event, Kind, PriorityLevel, Culprit string
	Start, End                          time.Time
	Ongoing                             bool
	Victims                             []struct{ User string }
}

// monitorProcess writes to files, which can be read while it runs.
type monitorProcess struct {
	*exec.Cmd
	stdout string
}

func startMonitorProcess(t *testing.T, apf program) monitorProcess {
	t.Helper()
	create := func() *os.File {
		file, err := os.CreateTemp(t.TempDir(), "")
		must(t, err)
		t.Cleanup(func() { file.Close() })
		return file
	}
	cmd, stdout, stderr := apf.command(t.Context()), create(), create()
	cmd.Stdout, cmd.Stderr = stdout, stderr
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // The test may have waited already.
		if t.Failed() {
			events, _ := os.ReadFile(stdout.Name())
			log, _ := os.ReadFile(stderr.Name())
			t.Logf("a monitor's output:\n%s%s", events, log)
		}
	})
	return monitorProcess{cmd, stdout.Name()}
}

func (m monitorProcess) events(t *testing.T, event string) (found []pagedIncident) {
	t.Helper()
	data, err := os.ReadFile(m.stdout)
	must(t, err)
	for line := range strings.Lines(string(data)) {
		var incident pagedIncident
		if strings.HasSuffix(line, "\n") {
			must(t, json.Unmarshal([]byte(line), &incident))
		}
		if incident.Event == event {
			found = append(found, incident)
		}
	}
	return found
}

// await requires an event about the flood, within a limit from now.
func (m monitorProcess) await(t *testing.T, event string, limit time.Duration) {
	t.Helper()
	since := time.Now()
	eventually(t, func() error {
		if len(m.events(t, event)) == 0 {
			return errors.New("no incident has been " + event)
		}
		return nil
	})
	took := time.Since(since).Round(100 * time.Millisecond)
	if t.Logf("%s after %s", event, took); took > limit {
		t.Errorf("that is over %s", limit)
	}
	wantTheFlood(t, m.events(t, event))
}

func wantTheFlood(t *testing.T, incidents []pagedIncident) {
	t.Helper()
	if len(incidents) != 1 {
		t.Fatalf("got %s, want one incident", show(incidents))
	}
	got := incidents[0]
	equal(t, "the incident", []string{got.Kind, got.PriorityLevel, got.Culprit}, []string{"flood", "crowded", flooder})
	equal(t, "victims", got.Victims, []struct{ User string }{{victim}})
}

func awaitProbe(t *testing.T, address string, probe *core.Probe) {
	t.Helper()
	eventually(t, func() error {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+probe.HTTPGet.Path, nil)
		must(t, err)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		if response.Body.Close(); response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s", probe.HTTPGet.Path, response.Status)
		}
		return nil
	})
}

// awaitRotation returns as soon as the directory has a new file.
func awaitRotation(t *testing.T, dir string) {
	t.Helper()
	before, err := filepath.Glob(filepath.Join(dir, "*"))
	must(t, err)
	eventually(t, func() error {
		now, err := filepath.Glob(filepath.Join(dir, "*"))
		if err == nil && !slices.ContainsFunc(now, func(name string) bool { return !slices.Contains(before, name) }) {
			return fmt.Errorf("the files are still %q", now)
		}
		return err
	})
}

// The monitor runs with the Deployment's arguments and its ServiceAccount's token.
func TestMonitorPagesAndKeepsTheEvidence(t *testing.T) {
	const opensWithin, resolvesWithin = 20 * time.Second, 45 * time.Second
	server := crowdedServer(t, releases[0])
	d := applyDeployment(t, server)
	revokeFirstToken := d.issueToken(t, "first")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	address, dir := listener.Addr().String(), filepath.Join(t.TempDir(), "recordings")
	must(t, listener.Close())
	// This age starts a new file every 20 s.
	apf := pluginWith(t, d.kubeconfig).with(d.container.Args...).with("--listen="+address, "--dir="+dir, "--max-age=160s")
	first := startMonitorProcess(t, apf)
	awaitProbe(t, address, d.container.ReadinessProbe)

	rules, err := filepath.Abs("../../alerts/monitor.rules.yaml")
	must(t, err)
	prod := map[string]string{"cluster": "prod"}
	prometheus := startPrometheus(t,
		lab.Job{Name: "apiserver", Servers: []*lab.Server{server}, Labels: prod, Drop: ".*_bucket"},
		lab.Job{Name: "kubectl-apf", Address: address, Labels: prod, RuleFile: rules})
	client, err := prometheus.API()
	must(t, err)
	must(t, prometheus.Await(t.Context(), "kubectl_apf_apiserver_seen == 1"))
	d.issueToken(t, "second")

	began := time.Now()
	flood(t, server)
	first.await(t, "opened", opensWithin)
	must(t, prometheus.Await(t.Context(), `ALERTS{alertstate="firing"}`))
	paged := time.Now()
	t.Logf("the alert fired after %s", paged.Sub(began).Round(time.Second))
	alerts, err := client.Alerts(t.Context())
	must(t, err)
	firing := slices.DeleteFunc(alerts.Alerts, func(a v1.Alert) bool { return a.State != v1.AlertStateFiring })
	equal(t, "alerts", len(firing), 1)
	wantMentions(t, firing[0].Annotations.String(), flooder, "priority level crowded", "kubectl apf top")

	// A restart ends the held requests, and empties the server's cache of tokens.
	revokeFirstToken()
	server.Kill()
	must(t, prometheus.Await(t.Context(), "max(kubectl_apf_apiserver_seen) == 0"))
	awaitProbe(t, address, d.container.LivenessProbe)
	awaitProbe(t, address, d.container.ReadinessProbe)
	must(t, server.Restart(t.Context()))
	release := flood(t, server)
	must(t, prometheus.Await(t.Context(), "kubectl_apf_apiserver_seen == 1"))

	awaitRotation(t, dir)
	must(t, first.Process.Kill())
	_ = first.Wait() // It was killed.
	wantTheFlood(t, first.events(t, "opened"))
	equal(t, "resolved while the flood lasted", first.events(t, "resolved"), nil)
	second := startMonitorProcess(t, apf)
	second.await(t, "opened", opensWithin)
	release()
	ended := time.Now()
	second.await(t, "resolved", resolvesWithin)
	must(t, prometheus.Await(t.Context(), "absent(kubectl_apf_incident) and on() kubectl_apf_recording == 1"))
	must(t, second.Process.Signal(syscall.SIGTERM))
	must(t, second.Wait())

	t.Run("report has the whole incident", func(t *testing.T) {
		incidents := report[struct{ Incidents []pagedIncident }](t, offline(t), "report", dir).Incidents
		wantTheFlood(t, incidents)
		const slack = 5 * time.Second
		if got := incidents[0]; got.Ongoing || got.Start.Sub(began).Abs() > slack || got.End.Sub(ended).Abs() > slack {
			t.Errorf("got %s, want it from %s to %s", show(got), began, ended)
		}
	})
	t.Run("top names the culprit afterwards", func(t *testing.T) {
		past := offline(t).with("--prometheus="+prometheus.URL, "-l", "cluster=prod")
		got := report[incidentReport](t, past, "top", "--at="+paged.Format(time.RFC3339Nano)).Diagnosis
		equal(t, "then", []string{got.Kind, got.PriorityLevel, got.Culprit}, []string{"flood", "crowded", flooder})
		equal(t, "now", report[incidentReport](t, past, "top").Diagnosis.Culprit, "")
	})
	t.Run("it paged once", func(t *testing.T) {
		must(t, prometheus.Await(t.Context(), `count(count_over_time(ALERTS{alertstate="firing"}[10m])) == 1 and on() changes(ALERTS_FOR_STATE{alertname="APFIncident"}[10m]) == 0`))
	})
	t.Run("the dashboard has data", func(t *testing.T) {
		wantDashboardData(t, client, v1.Range{Start: began, End: time.Now(), Step: 5 * time.Second})
	})
}
