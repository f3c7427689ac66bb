package prometheus

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	prom "github.com/prometheus/common/model"

	"github.com/kubectlapf/kubectl-apf/internal/source/apfmetrics"
)

// A query is a union of parts, so that all of them see the same scrape. partLabel tells them apart.
// Each selector names one metric exactly, since Google's service takes no pattern for a name.
const partLabel = "apf_part"

const (
	// partStamp is the time of a target's latest scrape.
	partStamp = "stamp"
	partStart = "start"
	// partSize counts a target's series, of which a scrape configuration may drop some.
	partSize = "size"
	// partKube marks the targets that serve FlowSchemas, which aggregated apiservers do not.
	partKube = "kube"
	partDown = "down"
	// partNative is there if any histogram is stored as a native one.
	partNative = "native"
	// partIncident is what monitors have open.
	partIncident = "incident"
	// partClock tells Prometheus's time even if there are no series.
	partClock = "clock"
)

// identifyingFamilies are the families of which a target must have one. Any of them may be dropped.
var identifyingFamilies = []string{
	apfmetrics.Executing, apfmetrics.NominalLimit, apfmetrics.LegacyLimit, apfmetrics.CurrentLimit,
	apfmetrics.Dispatched, apfmetrics.Queued, apfmetrics.Rejected,
}

func part(name, expression string) string { return withLabel(partLabel, name, expression) }

func withLabel(name, value, expression string) string {
	return fmt.Sprintf(`label_replace(%s,%q,%q,"","")`, expression, name, value)
}

// union has the first term's series where two have the same labels. It nests by
// halves, since the engine goes over all the series on the left of each "or".
func union(terms ...string) string {
	if len(terms) == 1 {
		return terms[0]
	}
	return "(" + union(terms[:len(terms)/2]...) + " or " + union(terms[len(terms)/2:]...) + ")"
}

func (s Selector) and(matchers ...matcher) Selector { return slices.Concat(s, matchers) }

// stamps takes one family at a time, since timestamp drops the names that keep families apart.
func stamps(s Selector, grouping string) string {
	terms := make([]string, len(identifyingFamilies))
	for i, name := range identifyingFamilies {
		terms[i] = fmt.Sprintf("max %s(timestamp(%s%s))", grouping, name, s)
	}
	return union(terms...)
}

// targetsQuery gives a few series for each target, with all of the target's labels.
func targetsQuery(s Selector) string {
	const ofRequest = "without(code,component,contentType,dry_run,group,resource,scope,subresource,verb,version)"
	var native []string
	for _, name := range slices.Sorted(maps.Keys(apfmetrics.All)) {
		if apfmetrics.All[name].Shape != apfmetrics.Value {
			native = append(native, fmt.Sprintf("count(%s%s)", name, s))
		}
	}
	return union(
		part(partStamp, stamps(s, ofTarget)),
		part(partSize, sizes(s)),
		part(partStart, fmt.Sprintf("%s%s and %s", apfmetrics.StartTime, s, stamps(s, ofTarget))),
		part(partKube, fmt.Sprintf("count %s(%s%s)", ofRequest, apfmetrics.Requests, s.and(matcher{"resource", "=", "flowschemas"}))),
		part(partDown, fmt.Sprintf("up%s==0", s.and(matcher{prom.JobLabel, "=~", ".*apiserver.*"}))),
		part(partNative, union(native...)),
		part(partClock, "vector(1)"),
	)
}

// ofTarget groups the series of the APF families by their target.
const ofTarget = "without(priority_level,flow_schema,reason,execute,le)"

// sizes counts a histogram once, whether it is classic or native.
func sizes(s Selector) string {
	count := func(name string, s Selector) string { return fmt.Sprintf("count %s(%s%s)", ofTarget, name, s) }
	waits := union(count(apfmetrics.Wait+"_bucket", s.and(matcher{prom.BucketLabel, "=", lastBucket})), count(apfmetrics.Wait, s))
	terms := []string{part(apfmetrics.Wait, waits)}
	for _, name := range slices.Concat(identifyingFamilies, []string{apfmetrics.Seats}) {
		terms = append(terms, part(name, count(name, s)))
	}
	return fmt.Sprintf("sum without(%s)(%s)", partLabel, union(terms...))
}

// suffixes are those of the series that make up each shape of family.
var suffixes = map[apfmetrics.Shape][]string{apfmetrics.Value: {""}, apfmetrics.Totals: {"_sum", "_count"}, apfmetrics.Buckets: {"_bucket"}}

// familyOf gives the family of each series that metricsQuery asks for.
var familyOf = func() map[string]string {
	names := map[string]string{}
	for name, family := range apfmetrics.All {
		for _, suffix := range suffixes[family.Shape] {
			if !family.ScrapeOnly {
				names[name+suffix] = name
			}
		}
	}
	return names
}()

// metricsQuery has a part for each series name, in which the engine adds up every label that is neither read nor tells targets apart.
// It reads native histograms only on request, since engines that store none may lack their functions.
func metricsQuery(s Selector, c *cluster, native bool) string {
	identity := c.identity
	// Any program has a process's metrics, and the job may have thousands.
	ofProcess := s.and(oneOf(prom.InstanceLabel, valuesOf(c.servers, prom.InstanceLabel)))
	parts := []string{part(partStamp, stamps(s, by(identity))), part(partClock, "vector(1)")}
	for _, name := range slices.Sorted(maps.Keys(familyOf)) {
		family := apfmetrics.All[familyOf[name]]
		picked, labels := s.only(family.Only).String(), family.By
		if !strings.HasPrefix(name, "apiserver_") && family.Shape == apfmetrics.Value {
			picked = ofProcess.only(family.Only).String()
		}
		if family.Shape == apfmetrics.Buckets {
			labels = slices.Concat(labels, []string{prom.BucketLabel})
		}
		series := name + picked
		if suffix := strings.TrimPrefix(name, familyOf[name]); native && suffix != "" {
			series = union(series, asClassic(familyOf[name], suffix, picked, family.Bounds))
		}
		parts = append(parts, part(name, fmt.Sprintf("sum %s(%s)", by(identity, labels), series)))
	}
	return union(parts...)
}

func (s Selector) only(filter apfmetrics.Filter) Selector {
	switch {
	case filter.Label == "":
		return s
	case filter.Negated:
		return s.and(matcher{filter.Label, "!=", filter.Value})
	}
	return s.and(matcher{filter.Label, "=", filter.Value})
}

// asClassic has the engine turn native histograms into the classic series of one suffix. Whole ones
// would make the answer many times as large, and their bounds change from one scrape to the next.
func asClassic(family, suffix, picked string, bounds []float64) string {
	count := "histogram_count(" + family + picked + ")"
	switch suffix {
	case "_sum":
		return "histogram_sum(" + family + picked + ")"
	case "_count":
		return count
	}
	// The engine takes a bound of zero to lie below the observations of zero.
	const nanosecond = 1e-9
	fractions := []string{withLabel(prom.BucketLabel, lastBucket, count+"^0")} // All of them.
	for _, bound := range bounds {
		fraction := fmt.Sprintf("histogram_fraction(-Inf,%g,%s%s)", max(bound, nanosecond), family, picked)
		fractions = append(fractions, withLabel(prom.BucketLabel, fmt.Sprint(bound), fraction))
	}
	// Classic buckets of the same histogram may spell a bound in another way, so "or" alone would keep both.
	return fmt.Sprintf("(%s*ignoring(le) group_left() %s unless ignoring(le) %s_bucket%s)", union(fractions...), count, family, picked)
}

func by(lists ...[]string) string {
	names := distinct(slices.Concat(lists...))
	for i, name := range names {
		names[i] = labelName(name)
	}
	return "by(" + strings.Join(names, ",") + ")"
}

func distinct(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }
