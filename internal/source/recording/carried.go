package recording

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// oldestRepeat is the age at which the diagnosis would drop metrics.
const oldestRepeat = 2 * time.Minute

// carried is what a new file repeats of the earlier ones, so that it plays alone.
type carried struct {
	// cluster has the configuration and the topology.
	cluster observed.Sample
	// metrics has each server's last scrape, or why that failed.
	metrics map[string]observed.Sample
	storage model.Storage
}

func (c *carried) observe(sample observed.Sample) {
	if sample.Config != nil {
		c.cluster.Server, c.cluster.Config, c.cluster.Source = sample.Server, sample.Config, ""
	} else if sample.Source != "" {
		c.cluster.Server, c.cluster.Source = sample.Server, sample.Source
	}
	c.cluster.Topology = cmp.Or(sample.Topology, c.cluster.Topology)
	scrape := observed.Sample{Time: sample.Time, Server: sample.Server}
	if sample.Metrics != nil {
		if len(sample.Metrics.Storage.Objects) > 0 {
			c.storage = sample.Metrics.Storage
		}
		scrape.Metrics, scrape.Poll = sample.Metrics, sample.Poll
	}
	for _, problem := range sample.Problems {
		if problem.Part == observed.PartMetrics {
			scrape.Problems = append(scrape.Problems, problem)
		}
	}
	if scrape.Metrics == nil && scrape.Problems == nil {
		return
	}
	if c.metrics == nil {
		c.metrics = map[string]observed.Sample{}
	}
	c.metrics[sample.Server] = scrape
}

// samples start a file at a time. Scrapes keep their own times, since rates are worked out from them.
func (c *carried) samples(at time.Time) []observed.Sample {
	maps.DeleteFunc(c.metrics, func(server string, scrape observed.Sample) bool {
		listed := c.cluster.Topology
		return at.Sub(scrape.Time) > oldestRepeat || listed != nil && len(listed.Servers) > 0 && !slices.Contains(listed.Servers, server)
	})
	scrapes := slices.SortedFunc(maps.Values(c.metrics), func(a, b observed.Sample) int { return a.Time.Compare(b.Time) })
	storage := c.storage
	for i := range scrapes {
		if scrapes[i].Metrics != nil {
			metrics := *scrapes[i].Metrics
			metrics.Storage, storage = storage, model.Storage{} // Once is enough.
			scrapes[i].Metrics = &metrics
		}
	}
	first := c.cluster
	if first.Config == nil && first.Source == "" {
		return scrapes
	}
	if first.Time = at; len(scrapes) > 0 {
		first.Time = scrapes[0].Time
	}
	return append([]observed.Sample{first}, scrapes...)
}
