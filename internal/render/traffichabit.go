package render

import (
	"fmt"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/traffic"
)

// HabitEvidence names a habit, and gives its evidence and its share of the client's cost.
func HabitEvidence(h traffic.Habit) string {
	var name, detail string
	switch h.Kind {
	case traffic.RepeatedLists:
		name, detail = "Lists again and again", fmt.Sprintf(", up to %s a minute", Int(h.PeakPerMinute))
	case traffic.UnpagedLists:
		name = "Large lists without pages"
	case traffic.EveryNodeLists:
		name, detail = "Every node lists the whole cluster", fmt.Sprintf(", from %d nodes", h.Nodes)
	case traffic.CacheMisses:
		name = "Lists miss the watch cache"
	case traffic.WatchStorm:
		name, detail = "Watches restart in a storm", fmt.Sprintf(", up to %s a minute", Int(h.PeakPerMinute))
		if h.InitialEvents > 0 {
			detail += fmt.Sprintf("; %d sent every object again", h.InitialEvents)
		}
	}
	if h.ShareOfCost.Known {
		name += " (" + costShare(h.ShareOfCost.Value, 1) + " of its cost)"
	}
	return fmt.Sprintf("%s: %s, %d times%s.", name, h.Request, h.Requests, detail)
}

// HabitFix tells the client's author what to do.
func HabitFix(h traffic.Habit) string { return habitFixes[h.Kind] }

var habitFixes = map[traffic.HabitKind]string{
	traffic.RepeatedLists:  "List once and then watch, as an informer does.",
	traffic.UnpagedLists:   "Use a selector, or limit=500 without resourceVersion=0.",
	traffic.EveryNodeLists: "Select only what the node needs, as by spec.nodeName for pods.",
	traffic.CacheMisses:    "Set resourceVersion=0, if slightly stale data will do.",
	traffic.WatchStorm:     "Resume from the last resourceVersion, and back off on errors.",
}
