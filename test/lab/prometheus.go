package lab

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
)

const prometheusVersion = "2.34.0"

// Job is one of Prometheus's scrape configurations.
type Job struct {
	Name    string
	Servers []*Server
	// Address is scraped over plain HTTP, in place of Servers.
	Address string
	// RuleFile is the absolute path of rules to evaluate.
	RuleFile string
	Labels   map[string]string
	// Drop is a pattern of the series names to leave out.
	Drop string
}

// Prometheus is a real one, on loopback, that scrapes every second.
type Prometheus struct {
	URL string

	dir     string
	process *process
}

// StartPrometheus installs it if need be, and returns once it has scraped each job's servers twice.
func StartPrometheus(ctx context.Context, jobs ...Job) (_ *Prometheus, err error) {
	program, err := installPrometheus(ctx)
	if err != nil {
		return nil, err
	}
	addresses, err := freeAddresses(1)
	if err != nil {
		return nil, err
	}
	p := &Prometheus{URL: "http://" + addresses[0]}
	if p.dir, err = os.MkdirTemp("", "apf-lab-"); err != nil {
		return nil, err
	}
	config, logPath := filepath.Join(p.dir, "config.json"), filepath.Join(p.dir, "log")
	defer func() {
		if err != nil {
			err = withLogTail(fmt.Errorf("starting Prometheus: %w", err), logPath)
			p.Close()
		}
	}()
	targets, err := p.writeConfig(config, jobs)
	if err != nil {
		return nil, err
	}
	p.process, err = daemon(logPath, program, "--config.file="+config, "--storage.tsdb.path="+filepath.Join(p.dir, "data"), "--web.listen-address="+addresses[0])
	if err != nil {
		return nil, err
	}
	return p, p.Await(ctx, fmt.Sprintf("count(sum_over_time(up[1m]) >= 2) == %d", targets))
}

func (p *Prometheus) writeConfig(path string, jobs []Job) (targets int, err error) {
	type object = map[string]any
	var configs []object
	var ruleFiles []string
	for i, job := range jobs {
		config := object{
			"job_name": job.Name, "scrape_interval": "1s",
			"metric_relabel_configs": []object{{"action": "drop", "source_labels": []string{"__name__"}, "regex": job.Drop}},
		}
		var addresses []string
		for _, server := range job.Servers {
			addresses = append(addresses, server.address)
		}
		if job.Address != "" {
			addresses = []string{job.Address}
		} else {
			ca := filepath.Join(p.dir, fmt.Sprint("ca-", i))
			if err := os.WriteFile(ca, job.Servers[0].credentials.certPEM, 0o600); err != nil {
				return 0, err
			}
			config["scheme"], config["bearer_token"], config["tls_config"] = "https", job.Servers[0].Token(Admin), object{"ca_file": ca}
		}
		if job.RuleFile != "" {
			ruleFiles = append(ruleFiles, job.RuleFile)
		}
		config["static_configs"] = []object{{"targets": addresses, "labels": job.Labels}}
		targets, configs = targets+len(addresses), append(configs, config)
	}
	data, err := json.Marshal(object{"scrape_configs": configs, "rule_files": ruleFiles})
	if err != nil {
		return 0, err
	}
	return targets, os.WriteFile(path, data, 0o600)
}

// API is a client of its query API.
func (p *Prometheus) API() (v1.API, error) {
	client, err := api.NewClient(api.Config{Address: p.URL, RoundTripper: &http.Transport{DisableKeepAlives: true}})
	return v1.NewAPI(client), err
}

// Await waits until a query has a result.
func (p *Prometheus) Await(ctx context.Context, query string) error {
	client, err := p.API()
	if err != nil {
		return err
	}
	return Until(ctx, func(ctx context.Context) error {
		if !p.process.running() {
			return hopeless{fmt.Errorf("it ended with %s", p.process.cmd.ProcessState)}
		}
		value, _, _, err := client.Query(ctx, query, time.Time{})
		if vector, _ := value.(model.Vector); err == nil && len(vector) == 0 {
			return fmt.Errorf("%s has no result", query)
		}
		return err
	})
}

// Close ends Prometheus and removes its files.
func (p *Prometheus) Close() error {
	p.process.kill()
	return os.RemoveAll(p.dir)
}

func installPrometheus(ctx context.Context) (string, error) {
	prefix, err := cachePath("prometheus-" + prometheusVersion)
	program := filepath.Join(prefix, "bin", "prometheus")
	if err != nil || exists(program) {
		return program, err
	}
	return program, runIn(ctx, "", "micromamba", "create", "--yes", "--quiet", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", "prometheus="+prometheusVersion)
}

// Promtool is the one on PATH or else, since conda-forge has none, the system's
// Debian package of it, unpacked into the user's cache. That needs no root.
func Promtool(ctx context.Context) (string, error) {
	if program, err := exec.LookPath("promtool"); err == nil {
		return program, nil
	}
	dir, err := cachePath("promtool")
	program := filepath.Join(dir, "usr", "bin", "promtool")
	if err != nil || exists(program) {
		return program, err
	}
	if err := os.MkdirAll(filepath.Join(dir, "lists", "partial"), 0o755); err != nil {
		return "", err
	}
	// Newer releases split it from the prometheus package.
	const unpack = `apt() { apt-get -qq -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD/lists" "$@"; }
		apt update; { apt download promtool || apt download prometheus; } && dpkg-deb -x ./*.deb . && rm -r ./*.deb lists`
	if err := runIn(ctx, dir, "sh", "-c", unpack); err != nil {
		return "", fmt.Errorf("put promtool on PATH, since it cannot be fetched with apt: %w", err)
	}
	return program, nil
}
