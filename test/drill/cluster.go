package drill

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kubectlapf/kubectl-apf/test/lab"
)

const (
	serverSeats = 60
	nodeCount   = 100

	// The ConfigMaps that clients list. Each has a label, shard, from 0 to 9.
	catalog        = "catalog"
	configMapCount = 600
	configMapBytes = 2000
)

var (
	admins = []string{"kubernetes-admin", "backup-admin", "break-glass"}
	people = []string{"ana@example.com", "ben@example.com", "chen@example.com", "dara@example.com"}
)

func nodeName(i int) string { return fmt.Sprintf("worker-%02d", i) }

const groundwork = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: drill}
rules:
- {apiGroups: [""], resources: [configmaps, events, pods, secrets], verbs: [get, list, watch, create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: drill}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: drill}
subjects: [{kind: Group, name: "system:authenticated"}]
---
apiVersion: v1
kind: Namespace
metadata: {name: ` + catalog + `}
`

const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata}]
`

// Options describe the server that incidents are staged on.
type Options struct {
	KubeVersion string
	// Plugin is the path of the built plugin.
	Plugin string
	// AuditLog, if set, is a file for the server to write one to.
	AuditLog string
}

// Cluster is a server that stages one incident after another.
type Cluster struct {
	*lab.Cluster
	plugin   string
	auditLog string
	api      kubernetes.Interface
	// users are by user agent, which is all that the server's log says of a client.
	users map[string]string
}

// Start returns a server whose LISTs of ConfigMaps are wide. The caller closes it.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	release, err := lab.Install(ctx, options.KubeVersion)
	if err != nil {
		return nil, err
	}
	flags := []string{
		"-v=3", "--etcd-count-metric-poll-period=3s",
		fmt.Sprint("--max-requests-inflight=", serverSeats*2/3), fmt.Sprint("--max-mutating-requests-inflight=", serverSeats/3),
	}
	if options.AuditLog != "" {
		dir, err := os.MkdirTemp("", "apf-drill-")
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.RemoveAll(dir) }() // The server reads the policy only as it starts.
		policy := filepath.Join(dir, "policy.yaml")
		if err := os.WriteFile(policy, []byte(auditPolicy), 0o600); err != nil {
			return nil, err
		}
		// The size, in megabytes, keeps the log in one file.
		flags = append(flags, "--audit-policy-file="+policy, "--audit-log-path="+options.AuditLog, "--audit-log-maxsize=100000")
	}
	servers, err := lab.Start(ctx, lab.Options{Release: release, Users: staticUsers(), Flags: flags})
	if err != nil {
		return nil, err
	}
	c := &Cluster{Cluster: servers, plugin: options.Plugin, auditLog: options.AuditLog, users: map[string]string{}}
	if err := c.populate(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func staticUsers() (users []lab.User) {
	for _, name := range admins {
		users = append(users, lab.User{Name: name, Groups: []string{"system:masters"}})
	}
	for _, name := range people {
		users = append(users, lab.User{Name: name})
	}
	for i := range nodeCount {
		users = append(users, lab.User{Name: "system:node:" + nodeName(i), Groups: []string{"system:nodes"}})
	}
	return users
}

func (c *Cluster) populate(ctx context.Context) (err error) {
	if c.api, err = kubernetes.NewForConfig(c.RESTConfig()); err != nil {
		return err
	}
	if err := c.ApplyYAML(ctx, groundwork); err != nil {
		return err
	}
	for i := range configMapCount {
		settings := &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("settings-", i), Labels: map[string]string{"shard": fmt.Sprint(i % 10)}},
			Data:       map[string]string{"padding": strings.Repeat("x", configMapBytes)},
		}
		if _, err := c.api.CoreV1().ConfigMaps(catalog).Create(ctx, settings, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return lab.Until(ctx, func(ctx context.Context) error {
		metrics, err := c.Metrics(ctx)
		if err == nil && metrics.SumBy("apiserver_storage_objects", "resource")["configmaps"] < configMapCount {
			return errors.New("the server has not counted the ConfigMaps")
		}
		return err
	})
}

// Drain waits until an incident has left no request behind, and no exempt demand that squeezes the other levels.
func (c *Cluster) Drain(ctx context.Context) error {
	return lab.Until(ctx, func(ctx context.Context) error {
		metrics, err := c.Metrics(ctx)
		if err != nil {
			return err
		}
		for _, gauge := range []string{"current_inqueue_requests", "current_executing_requests"} {
			for level, requests := range metrics.ByLevel(gauge) {
				if level != exemptLevel && requests > 0 {
					return fmt.Errorf("level %s still has requests", level)
				}
			}
		}
		if seats := metrics.ByLevel("current_limit_seats")[exemptLevel]; seats > serverSeats/2 {
			return fmt.Errorf("the exempt level still takes %.0f seats", seats)
		}
		return nil
	})
}

// SaveMetrics writes one scrape, which has the object counts.
func (c *Cluster) SaveMetrics(ctx context.Context, path string) error {
	scrape, err := c.Get(ctx, "/metrics")
	if err != nil {
		return err
	}
	return os.WriteFile(path, scrape, 0o644)
}

// SaveConfig writes the FlowSchemas and levels, as an operator would export them.
func (c *Cluster) SaveConfig(ctx context.Context, path string) error {
	export, err := exec.CommandContext(ctx, c.Release.Kubectl, "--kubeconfig", c.Kubeconfig, "get", "flowschemas,prioritylevelconfigurations", "-o", "yaml").Output()
	if err != nil {
		return fmt.Errorf("exporting the configuration: %w", err)
	}
	return os.WriteFile(path, export, 0o644)
}

// SaveLogs copies the server's log and its audit log, as far as they are written, to a directory.
func (c *Cluster) SaveLogs(dir string) error {
	return errors.Join(CopyFile(filepath.Join(dir, "server.log"), c.LogPath()), CopyFile(filepath.Join(dir, TrialAuditLog), c.auditLog))
}

// CopyFile replaces to.
func CopyFile(to, from string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// connect returns a client whose connection is open, so that an incident does not start with handshakes.
func (c *Cluster) connect(ctx context.Context, user, token, program string) (*Client, error) {
	client := &Client{
		User: user, server: c.URL, token: token, http: &http.Client{Transport: c.NewTransport()},
		agent: fmt.Sprintf("%s (linux/amd64) %07x", program, len(c.users)),
	}
	c.users[client.agent] = user
	if status := client.send(ctx, Request{Method: http.MethodGet, URL: "/version", JSON: true}); status != http.StatusOK {
		return nil, fmt.Errorf("%s cannot reach the server: status %d", user, status)
	}
	return client, nil
}
