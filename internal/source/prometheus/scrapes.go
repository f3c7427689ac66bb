package prometheus

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	prom "github.com/prometheus/common/model"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
	"github.com/kubectlapf/kubectl-apf/internal/source/apfmetrics"
)

// evaluation is the scrapes that were the latest when a query was evaluated.
type evaluation struct {
	at      time.Time
	scrapes map[*target]*scrape
}

// scrape is one target's series. Its time is when Prometheus read them, not when we asked.
type scrape struct {
	at     time.Time
	points []point
	// incidents are what the cluster's monitors had open while it was the latest.
	incidents []observed.MonitorIncident
}

type point struct {
	*column
	value float64
}

// column is what the points of one series share.
type column struct {
	labels         prom.Metric
	family, suffix string
	// histogram is the same for a histogram's buckets, or for its sum and count.
	histogram prom.Fingerprint
	bound     float64
}

func (c *column) label(name string) string { return string(c.labels[prom.LabelName(name)]) }

// columnOf is nil for a series that was not asked for.
func columnOf(labels prom.Metric) *column {
	name := string(labels[partLabel])
	family, asked := familyOf[name]
	if !asked {
		return nil
	}
	c := &column{labels: labels.Clone(), family: family, suffix: strings.TrimPrefix(name, family)}
	if c.suffix == "_bucket" {
		var err error
		if c.bound, err = strconv.ParseFloat(c.label(prom.BucketLabel), 64); err != nil {
			return nil
		}
	}
	delete(c.labels, prom.BucketLabel)
	c.labels[partLabel] = prom.LabelValue(family)
	c.histogram = c.labels.Fingerprint()
	return c
}

// evaluations turns an answer to metricsQuery from series over time into times with their series.
func (c *cluster) evaluations(answer prom.Matrix) map[prom.Time]map[*target]*scrape {
	targets := map[string]*target{}
	for _, t := range c.servers {
		targets[c.key(t.labels)] = t
	}
	evaluations := map[prom.Time]map[*target]*scrape{}
	for _, series := range answer {
		t, col, isStamp := targets[c.key(prom.LabelSet(series.Metric))], columnOf(series.Metric), series.Metric[partLabel] == partStamp
		for _, pair := range series.Values {
			if evaluations[pair.Timestamp] == nil {
				evaluations[pair.Timestamp] = map[*target]*scrape{}
			}
			if t == nil || col == nil && !isStamp { // A moment with no scrapes says that they were absent.
				continue
			}
			s := cmp.Or(evaluations[pair.Timestamp][t], &scrape{})
			evaluations[pair.Timestamp][t] = s
			if isStamp {
				s.at = timeOf(pair.Value)
			} else {
				s.points = append(s.points, point{col, float64(pair.Value)})
			}
		}
	}
	for at, incidents := range c.incidents(answer) {
		for _, s := range evaluations[at] {
			s.incidents = incidents
		}
	}
	return evaluations
}

func (s *scrape) metrics() *observed.Metrics {
	type histogram struct {
		family string
		apfmetrics.Series
	}
	builder, histograms := apfmetrics.NewBuilder(), map[prom.Fingerprint]*histogram{}
	for _, p := range s.points {
		if p.suffix == "" {
			builder.Add(apfmetrics.All[p.family], apfmetrics.Series{Label: p.label, Value: p.value})
			continue
		}
		h := cmp.Or(histograms[p.histogram], &histogram{p.family, apfmetrics.Series{Label: p.label}})
		histograms[p.histogram] = h
		switch {
		case p.suffix == "_sum":
			h.Total.Sum = p.value
		case p.suffix == "_count", math.IsInf(p.bound, 1):
			h.Total.Count = p.value
		default:
			h.Buckets = append(h.Buckets, apfmetrics.Bucket{Bound: p.bound, Count: p.value})
		}
	}
	for _, h := range histograms {
		slices.SortFunc(h.Buckets, func(a, b apfmetrics.Bucket) int { return cmp.Compare(a.Bound, b.Bound) })
		builder.Add(apfmetrics.All[h.family], h.Series)
	}
	return builder.Metrics()
}

// coverage is the families that each job has been seen to keep. A server exports some only
// once it has used them, so one server's series show that another's absent ones are zero.
type coverage map[string]map[string]bool

// lastBucket stands for the wait histogram's +Inf bucket, without which the others say nothing.
const lastBucket = "+Inf"

func (c coverage) add(t *target, s *scrape) {
	if c[t.job()] == nil {
		c[t.job()] = map[string]bool{}
	}
	for _, p := range s.points {
		if math.IsInf(p.bound, 1) {
			c[t.job()][lastBucket] = true
		} else {
			c[t.job()][p.family] = true
		}
	}
}

// missing lists the metrics that are unknown, beyond those that the builder found to be.
func (c coverage) missing(t *target, metrics *observed.Metrics) []observed.Family {
	has := c[t.job()]
	known := map[observed.Family]bool{
		observed.FamilyExecuting:  has[apfmetrics.Executing],
		observed.FamilyQueued:     has[apfmetrics.Queued],
		observed.FamilyDispatched: has[apfmetrics.Dispatched],
		observed.FamilyWait:       has[apfmetrics.Wait] && has[lastBucket],
		// A server that has never answered 429 has rejected nothing.
		observed.FamilyRejected: has[apfmetrics.Rejected] || t.kube && len(metrics.TooManyRequests) == 0,
		// Servers that cannot borrow have neither of the newer gauges.
		observed.FamilyLimit: has[apfmetrics.CurrentLimit] || has[apfmetrics.LegacyLimit] && !has[apfmetrics.NominalLimit],
	}
	maps.DeleteFunc(known, func(_ observed.Family, known bool) bool { return known })
	return slices.Sorted(maps.Keys(known))
}

// seriesOf names the series behind each metric, for those who will look for them in a scrape configuration.
var seriesOf = map[observed.Family]string{
	observed.FamilyExecuting: apfmetrics.Executing, observed.FamilySeats: apfmetrics.Seats, observed.FamilyQueued: apfmetrics.Queued,
	observed.FamilyDispatched: apfmetrics.Dispatched, observed.FamilyRejected: apfmetrics.Rejected,
	observed.FamilyWait: apfmetrics.Wait + "_bucket", observed.FamilyLimit: apfmetrics.CurrentLimit,
}
