package diagnose

import (
	"slices"
	"strings"
)

// Named is a culprit as a monitor's metrics give it, without the seats and requests behind the verdict.
type Named struct {
	Name string
	// IsClient is set for a user or a pattern, and not for a kind of request or a webhook.
	IsClient bool
}

// namedByMonitor takes the cause from a monitor, which made this same diagnosis from the dumps.
// It explains only a level that the server's own metrics show to be in trouble.
func (c *levelCase) namedByMonitor() (d Diagnosis) {
	for _, incident := range c.MonitorIncidents {
		kind, named := Kind(incident.Kind), Named{Name: incident.Culprit}
		switch kind {
		case KindFlood, KindWideLists, KindContained:
			named.IsClient = true
		case KindCrowd, KindRejecting, KindExemptPressure: // A kind of request is a verb, a space and a resource.
			named.IsClient = !strings.Contains(named.Name, " ")
		case KindSlow:
		default:
			continue
		}
		switch {
		case incident.Level != c.level.Name, slices.Contains(d.Named, named):
		case d.Kind == "", d.Kind == KindContained && kind != KindContained: // A client that is held back is not what slows others.
			d = Diagnosis{Kind: kind, Named: []Named{named}}
		case (d.Kind == KindContained) == (kind == KindContained):
			d.Named = append(d.Named, named)
		}
	}
	return d
}
