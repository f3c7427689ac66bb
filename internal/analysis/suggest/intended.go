package suggest

import (
	"fmt"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/words"
)

// SeatsAnnotation has the nominal seats that a level was written for. Its shares give those only on a server of the same size.
const SeatsAnnotation = "kubectl-apf/intended-seats"

func setIntendedSeats(meta *metav1.ObjectMeta, seats int) {
	metav1.SetMetaDataAnnotation(meta, SeatsAnnotation, strconv.Itoa(seats))
}

// SizeWarnings name the levels that are off their intended seats by a factor of two or more, and by more than one seat.
// With manifests, only their levels count. An assumed total tells nothing.
func SizeWarnings(config *model.Config, manifests []model.ManifestObject) (warnings []string) {
	if config.Concurrency.Basis == model.BasisAssumed {
		return nil
	}
	for _, level := range config.Levels {
		intended, err := strconv.Atoi(level.Annotations[SeatsAnnotation])
		asked := len(manifests) == 0 || slices.ContainsFunc(manifests, func(o model.ManifestObject) bool { return o.Ref == level.Ref() })
		if err != nil || intended < 1 || !asked || level.Type() == model.TypeExempt {
			continue
		}
		seats := level.Seats.Value.Nominal
		if low, high := min(seats, intended), max(seats, intended); high >= 2*low && high > low+1 {
			warnings = append(warnings, fmt.Sprintf("the level %s was written for %s, but its shares give it %d of this server's %d. Run suggest again for this server, or correct the annotation %s",
				level.Name, words.Count(intended, "seat"), seats, config.Concurrency.Seats, SeatsAnnotation))
		}
	}
	return warnings
}
