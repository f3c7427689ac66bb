package words

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest is the candidate that a name most resembles, the first of equals.
// Close is false if even that one is too different to be a slip of the hand.
func Nearest(name string, candidates []string) (nearest string, close bool) {
	least := -1
	for _, candidate := range candidates {
		if distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); least < 0 || distance < least {
			nearest, least = candidate, distance
		}
	}
	return nearest, least >= 0 && least <= max(len(name)/3, 1)
}
