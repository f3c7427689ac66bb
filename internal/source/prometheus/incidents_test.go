package prometheus

import (
	"testing"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/render"
	mock "github.com/kubectlapf/kubectl-apf/internal/source/prometheus/prometheustest"
)

// incident is a flood of workload-low in cluster eu, but for the labels given in pairs.
// It opens after the apiserver's last scrape before noon.
func incident(culprit string, labels ...string) mock.Incident {
	usual := []string{"job", "kubectl-apf", "cluster", "eu", "kind", "flood", "priority_level", "workload-low", "culprit", culprit}
	return mock.Incident{Labels: process(99, append(usual, labels...)...).Labels, Opened: noon.Add(-time.Second)}
}

func TestAMonitorNamesTheCulprit(t *testing.T) {
	const account = "system:serviceaccount:ci:runner"
	type incidents = []mock.Incident
	for name, c := range map[string]struct {
		incidents
		kind             diagnose.Kind
		culprit, summary string
	}{
		"a user":           {incidents{incident(account)}, diagnose.KindFlood, account, "names ci/runner as the cause"},
		"two replicas":     {incidents{incident("bob", "replica", "a"), incident("bob", "replica", "b")}, diagnose.KindFlood, "bob", "names bob as"},
		"two culprits":     {incidents{incident("bob"), incident("alice")}, diagnose.KindFlood, "", "alice and bob"},
		"a family":         {incidents{incident("system:node:*", "kind", "crowd")}, diagnose.KindCrowd, "system:node:*", "system:node:*"},
		"a request":        {incidents{incident("list pods -A", "kind", "crowd")}, diagnose.KindCrowd, "", "list pods -A"},
		"a webhook":        {incidents{incident("webhook:policy", "kind", "slow")}, diagnose.KindSlow, "", "webhook:policy"},
		"contained":        {incidents{incident("bob", "kind", "contained")}, diagnose.KindContained, "bob", "holds back bob"},
		"beside contained": {incidents{incident("alice", "kind", "contained"), incident("bob"), incident("carol", "kind", "contained")}, diagnose.KindFlood, "bob", "names bob as"},
	} {
		t.Run(name, func(t *testing.T) {
			d, _ := diagnosisWith(t, c.incidents...)
			equal(t, "kind", d.Kind, c.kind)
			equal(t, "culprit", d.Culprit(), c.culprit)
			mentions(t, render.Summary(d), "workload-low", c.summary)
		})
	}
}

func TestOtherIncidentsChangeNothing(t *testing.T) {
	plain, _ := diagnosisWith(t)
	for name, c := range map[string]struct {
		mock.Incident
		noted bool
	}{
		"another cluster":     {incident("bob", "cluster", "us"), true},
		"no cluster":          {incident("bob", "cluster", ""), true},
		"another environment": {incident("bob", "env", "test"), true},
		"a calm level":        {incident("bob", "priority_level", "catch-all"), false},
		"an unknown kind":     {incident("bob", "kind", "healthy"), false},
	} {
		t.Run(name, func(t *testing.T) {
			d, notes := diagnosisWith(t, c.Incident)
			equal(t, "summary", render.Summary(d), render.Summary(plain))
			equal(t, "noted", notes != "", c.noted)
		})
	}
}

func diagnosisWith(t *testing.T, incidents ...mock.Incident) (d *diagnose.Diagnosis, notes string) {
	w := newHarness(t, with(process(1, "cluster", "eu", "env", "prod"), func(target *mock.Target) { target.QueueGrowth = 0.1 }))
	w.server.Incidents = incidents
	w.open()
	return &w.Snapshot().Diagnosis, w.notes
}
