package render

import (
	"slices"
	"strings"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/fit"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// doubtWords say what each doubt is, and what evidence would lift it.
func doubtWords(d fit.Doubt) (what, wanted string) {
	const moreMetrics = "Add a saved /metrics scrape, or a new recording: older ones lack this."
	switch d.Kind {
	case fit.TooShort:
		return "It covers too little time.", "Record half a minute or more, with top --record."
	case fit.NoUsers:
		return "It does not say whose requests held the seats.", "Add the audit log of that time."
	case fit.NoCores:
		return "It lacks the server's cores, so the culprit's effect on other levels is unknown.", moreMetrics
	case fit.NoSeats:
		return "The server's total of seats, or the seats that a LIST takes, are unknown.", moreMetrics
	}
	return "Replayed in the simulator, it does not match what was observed of " + model.ShortUser(d.Client) + ".",
		"Choose a steadier period with --since and --until, or try a recording with and without the audit log."
}

func describeDoubts(doubts []fit.Doubt) (what, wanted string) {
	var whats, wants []string
	for _, d := range doubts {
		what, wanted := doubtWords(d)
		whats, wants = append(whats, what), append(wants, wanted)
	}
	return strings.Join(whats, " "), strings.Join(slices.Compact(wants), " ")
}
