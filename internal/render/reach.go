package render

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/usage"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
	"github.com/kubectlapf/kubectl-apf/internal/words"
)

// Reach says how much of the control plane is seen. It is empty if that is unknown.
func Reach(reach model.Maybe[usage.Reach]) string {
	if !reach.Known {
		return ""
	}
	r := &reach.Value
	text := serversSeen(r)
	for _, name := range slices.Sorted(maps.Keys(r.Duplicates)) {
		text += fmt.Sprintf(" %s is the same process as %s, and counts once.", name, r.Duplicates[name])
	}
	if r.Unidentified {
		text += " Without /metrics, two addresses of one server would count twice."
	}
	return text
}

// reach leaves out the address of a fleet's cluster, which would keep equal results apart.
func (p *Page) reach(reach model.Maybe[usage.Reach]) string {
	switch r := &reach.Value; {
	case !p.inFleet || r.Scope != observed.ScopeOne || r.PerRequest:
		return Reach(reach)
	case r.Expected.Value > 1 || r.Incomplete:
		return "Seeing only one apiserver of several. Add --all-apiservers."
	}
	return ""
}

func serversSeen(r *usage.Reach) string {
	// A count below what is plainly there says nothing.
	count, expected := words.Count(r.Polled, "apiserver"), ""
	if r.Expected.Value >= max(r.Polled, 1) {
		expected = fmt.Sprintf(" (the cluster lists %d)", r.Expected.Value)
	}
	switch {
	case r.Scope == observed.ScopeOne:
		return oneServerSeen(r)
	case r.Scope == observed.ScopeFound && r.Seen == 0:
		return "Looking for apiservers."
	case r.Scope == observed.ScopeFound && r.Incomplete:
		return "Found only " + count + expected + ". Name them with --apiserver."
	case r.Scope == observed.ScopeFound:
		return "Found " + count + expected + "; there may be more."
	case r.Partial:
		return "Prometheus gave a partial answer, so servers or series may be missing."
	case r.Scope == observed.ScopeScraped:
		return "Prometheus scrapes " + count + "; there may be more."
	case r.Polled == 1:
		return "Polling apiserver " + r.Answering + expected + "."
	}
	return "Polling the " + count + " named" + expected + "."
}

func oneServerSeen(r *usage.Reach) string {
	switch {
	case r.PerRequest:
		return "A load balancer routes each request separately, so these numbers mix several apiservers. Name each with --apiserver."
	case r.Answering == "":
		return ""
	case r.Expected.Value > 1:
		return fmt.Sprintf("Seeing only apiserver %s of %d. Add --all-apiservers.", r.Answering, r.Expected.Value)
	case r.Incomplete:
		return "Seeing only apiserver " + r.Answering + " of several. Add --all-apiservers."
	}
	return "Seeing apiserver " + r.Answering + "."
}
