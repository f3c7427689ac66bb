package prometheus

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	prom "github.com/prometheus/common/model"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// incidentsQuery gives the incidents with a culprit in each monitor's latest scrape, since older series
// linger where there are no staleness markers. A blind monitor is left out: it cannot tell that one has ended.
func incidentsQuery(s Selector) string {
	seen := "kubectl_apf_apiserver_seen" + s.String()
	return part(partIncident, fmt.Sprintf(
		"timestamp(kubectl_apf_incident%s)>=ignoring(kind,severity,priority_level,culprit) group_left() max without(apiserver)(timestamp(%s) and %[2]s==1)",
		s.and(matcher{"culprit", "!=", ""}), seen))
}

// incidents are those of this cluster's monitors at each time of an answer, in order and without repeats.
func (c *cluster) incidents(answer prom.Matrix) map[prom.Time][]observed.MonitorIncident {
	open := map[prom.Time][]observed.MonitorIncident{}
	for _, series := range answer {
		labels := prom.LabelSet(series.Metric)
		if labels[partLabel] != partIncident {
			continue
		}
		if !slices.ContainsFunc(c.servers, func(t *target) bool { return sameCluster(t.labels, labels) }) {
			c.notes = distinct(append(c.notes, "a monitor's incidents are left out, as its labels name another cluster than the apiservers' do"))
			continue
		}
		incident := observed.MonitorIncident{Kind: string(labels["kind"]), Level: string(labels["priority_level"]), Culprit: string(labels["culprit"])}
		for _, point := range series.Values {
			if at, found := slices.BinarySearchFunc(open[point.Timestamp], incident, compareIncidents); !found {
				open[point.Timestamp] = slices.Insert(open[point.Timestamp], at, incident)
			}
		}
	}
	return open
}

func compareIncidents(a, b observed.MonitorIncident) int {
	return cmp.Or(strings.Compare(a.Level, b.Level), strings.Compare(a.Culprit, b.Culprit), strings.Compare(a.Kind, b.Kind))
}

// sameCluster needs a label that names the cluster to be on both or on neither, since no culprit is better than another cluster's.
func sameCluster(server, monitor prom.LabelSet) bool {
	for name := range server.Merge(monitor) {
		if server[name] != monitor[name] && clusterLabel.MatchString(string(name)) {
			return false
		}
	}
	return !disagree(server, monitor, siteLabel)
}

// backdateIncidents gives a scrape what monitors reported before the next one. An incident opens some
// seconds after the queue that it explains, and a scrape becomes a sample where it is first seen.
func backdateIncidents(evaluations []evaluation) {
	for i := len(evaluations) - 1; i > 0; i-- {
		for t, later := range evaluations[i].scrapes {
			if earlier := evaluations[i-1].scrapes[t]; earlier != nil && earlier.at.Equal(later.at) && len(later.incidents) > 0 {
				earlier.incidents = later.incidents
			}
		}
	}
}
