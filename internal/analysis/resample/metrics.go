package resample

import (
	"maps"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/replay"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

const (
	// anyWebhook stands for them all, since a log gives only the sum of their time.
	anyWebhook = ""
	// webhookLife, in seconds, is how long webhooks are reported after a call. Only slow calls are
	// logged, so their old mean would make any later slow write look like a webhook that hangs.
	webhookLife = 10
	// maxResources bounds the names that 429s are counted under.
	maxResources = 1000
	unusualBytes = 400
)

// unusual is what only a scrape would show of one second.
type unusual struct {
	webhooks    observed.Total
	etcdSeconds float64
	// other429s are those that APF did not send, by resource.
	other429s map[string]float64
}

func (s *Resampler) addEnd(r *replay.Request, at *second) {
	note := func() *unusual {
		if at.unusual == nil {
			at.unusual = &unusual{other429s: map[string]float64{}}
			s.charge(at, unusualBytes)
		}
		return at.unusual
	}
	if r.Webhooks.Value > 0 {
		note().webhooks = note().webhooks.Plus(observed.Total{Sum: r.Webhooks.Value.Seconds(), Count: 1})
	}
	// Etcd's time is logged only for slow requests. The others count as none, so that one slow request is not the mean.
	if r.Kind.Resource != "" && !model.IsCollectionVerb(r.Kind.Verb) && !r.Outcome.Throttled() {
		if at.singles++; r.Etcd.Value > 0 {
			note().etcdSeconds += r.Etcd.Value.Seconds()
		}
	}
	if r.Outcome == replay.Other429 {
		if note().other429s[r.Kind.Resource]++; note().other429s[r.Kind.Resource] == 1 {
			s.charge(at, tallyBytes)
		}
	}
}

// counters are the metrics that a log can tell.
type counters struct {
	// started is set from the first unusual second. Until then there is nothing to scrape.
	started        bool
	webhooks, etcd observed.Total
	called         int64
	other429s      map[string]float64
}

func (c *counters) count(tick int64, at *second) {
	c.etcd.Count += float64(at.singles)
	u := at.unusual
	if u == nil {
		return
	}
	c.started, c.etcd.Sum = true, c.etcd.Sum+u.etcdSeconds
	if u.webhooks.Count > 0 {
		c.webhooks, c.called = c.webhooks.Plus(u.webhooks), tick
	}
	if len(u.other429s) == 0 {
		return
	}
	// Earlier samples keep the map that they were given.
	counts := make(map[string]float64, len(c.other429s))
	maps.Copy(counts, c.other429s)
	for resource, count := range u.other429s {
		if counts[resource] > 0 || len(counts) < maxResources {
			counts[resource] += count
		}
	}
	c.other429s = counts
}

// leftToDumps are the families that the metrics do without. Rejections are not among them:
// APF's are left out of both counts of 429s, whose difference is all that is read.
var leftToDumps = []observed.Family{
	observed.FamilyExecuting, observed.FamilySeats, observed.FamilyQueued, observed.FamilyDispatched, observed.FamilyWait, observed.FamilyLimit,
}

func (c *counters) metrics(tick int64) *observed.Metrics {
	if !c.started {
		return nil
	}
	m := &observed.Metrics{Etcd: c.etcd, TooManyRequests: c.other429s, Missing: leftToDumps}
	if tick-c.called > webhookLife {
		c.webhooks = observed.Total{}
	} else if c.webhooks.Count > 0 {
		m.Webhooks = map[string]observed.Total{anyWebhook: c.webhooks}
	}
	return m
}
