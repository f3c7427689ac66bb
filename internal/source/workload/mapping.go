package workload

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/kubectlapf/kubectl-apf/internal/loadspec"
	"github.com/kubectlapf/kubectl-apf/internal/source/yamldoc"
	"github.com/kubectlapf/kubectl-apf/internal/words"
)

// mapping is the fields of the workload or of one client.
type mapping struct{ *yamldoc.Mapping }

func newMapping(file, owner string, node *yaml.Node, known []string) *mapping {
	return &mapping{yamldoc.NewMapping(file, owner, node, yamldoc.Form{Fields: known, Item: "client", Advice: fieldAdvice})}
}

// otherNames are what load generators call our fields.
var otherNames = map[string]string{
	"rate": "ratePerSecond", "qps": "ratePerSecond", "rps": "ratePerSecond", "workers": "concurrency",
	"replicas": "copies", "count": "copies", "latency": "serviceTime", "end": "stop", "width": "seats", "retry": "retries",
}

func fieldAdvice(name string, known []string) string {
	switch {
	case slices.Contains(contentionFields, name):
		return "It belongs to contention: indent it under that"
	case slices.Contains(clientFields, name):
		return "It belongs to a client: indent it under one"
	case slices.Contains(workloadFields, name):
		return "It belongs to the whole workload: write it with no indent. A client has start and stop"
	}
	nearest, _ := words.Nearest(name, known)
	if meant := otherNames[strings.ToLower(name)]; slices.Contains(known, meant) {
		nearest = meant
	}
	return fmt.Sprintf("The nearest is %s. The fields are %s", nearest, strings.Join(known, ", "))
}

var (
	bareNumber = regexp.MustCompile(`^\+?[\d.]+(e[+-]?\d+)?$`)
	wellFormed = regexp.MustCompile(`^\+?((\d+\.?\d*|\.\d+)([num]?s|µs|m|h))+$`)
)

func (m *mapping) duration(field string) time.Duration {
	text := m.Text(field)
	if text == "" {
		return 0
	}
	d, err := time.ParseDuration(text)
	switch {
	case strings.HasPrefix(text, "-"):
		m.Fail(field, "is negative: %s\nTake the minus sign out", yamldoc.Shortened(text))
	case err != nil && bareNumber.MatchString(text):
		m.Fail(field, "has no unit: %s\nWrite one, as in %[1]ss or %[1]sms", yamldoc.Shortened(text))
	case d > loadspec.MaxDuration, err != nil && wellFormed.MatchString(text): // It overflowed.
		m.Fail(field, "is %s, past the limit of %.0fh\nShorten it", yamldoc.Shortened(text), loadspec.MaxDuration.Hours())
	case err != nil:
		m.Fail(field, "must be a duration, and is %s\nWrite a number and a unit with no space, as in 300ms, 1.5s, 2m or 1h", yamldoc.Describe(m.Values[field]))
	default:
		return d
	}
	return 0
}

// positive refuses a zero that was written out.
func positive[T int | float64 | time.Duration](m *mapping, field string, value T) T {
	if m.Has(field) && value == 0 {
		m.Fail(field, "is zero\nGive it a value above zero")
	}
	return value
}
