package workload

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/kubectlapf/kubectl-apf/internal/loadspec"
	"github.com/kubectlapf/kubectl-apf/internal/source/yamldoc"
	"github.com/kubectlapf/kubectl-apf/internal/words"
)

// mapping is the fields of the workload or of one client. It keeps the first
// fault that is found, so that its readers need not check each step.
type mapping struct {
	file string
	line int
	// owner starts each message, as in `client "scraper": `.
	owner  string
	values map[string]*yaml.Node
	err    error
}

func newMapping(file, owner string, node *yaml.Node, known []string) *mapping {
	m := &mapping{file: file, line: node.Line, owner: owner, values: map[string]*yaml.Node{}}
	if node.Kind != yaml.MappingNode {
		m.failAt(node.Line, "expected fields, and found %s\nThe fields are %s", describe(node), strings.Join(known, ", "))
		return m
	}
	m.gather(node, known)
	return m
}

// gather takes a node's own fields before those that it merges with <<, which they override.
func (m *mapping) gather(node *yaml.Node, known []string) {
	var merged []*yaml.Node
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := followed(pair[0]), followed(pair[1])
		switch earlier, repeated := lines[key.Value]; {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case !slices.Contains(known, key.Value):
			m.failAt(key.Line, "unknown field %s\n%s", describe(key), fieldAdvice(key.Value, known))
			return
		case repeated:
			m.failAt(key.Line, "%s is given again, after line %d\nKeep one of them; each client starts with a dash", key.Value, earlier)
		default:
			lines[key.Value] = key.Line
			m.values[key.Value] = cmp.Or(m.values[key.Value], value)
		}
	}
	for _, source := range merged {
		if source = followed(source); source.Kind != yaml.MappingNode {
			m.failAt(source.Line, "<< merges fields, and is given %s\nGive it the alias of another client", describe(source))
		}
		if m.err != nil {
			return
		}
		m.gather(source, known)
	}
}

// otherNames are what load generators call our fields.
var otherNames = map[string]string{
	"rate": "ratePerSecond", "qps": "ratePerSecond", "rps": "ratePerSecond", "workers": "concurrency",
	"replicas": "copies", "count": "copies", "latency": "serviceTime", "end": "stop", "width": "seats", "retry": "retries",
}

func fieldAdvice(name string, known []string) string {
	name = shortened(name)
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

func followed(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

func describe(node *yaml.Node) string {
	switch {
	case node.Kind == yaml.SequenceNode:
		return "a list"
	case node.Kind == yaml.MappingNode:
		return "a set of fields"
	case node.Tag == "!!null":
		return "nothing"
	}
	return fmt.Sprintf("%q", shortened(node.Value))
}

func shortened(text string) string {
	const shown = 60
	if len(text) <= shown {
		return text
	}
	return strings.ToValidUTF8(text[:shown], "") + "…"
}

// has takes a field with no value as left out, so that a client can drop one that it merges.
func (m *mapping) has(field string) bool {
	node := m.values[field]
	return node != nil && node.Tag != "!!null"
}

func (m *mapping) require(field, example string) {
	if !m.has(field) {
		m.fail(field, "is missing\nAdd it, as in %s: %s", field, example)
	}
}

func (m *mapping) lineOf(field string) int {
	if node := m.values[field]; node != nil {
		return node.Line
	}
	return m.line
}

// fail completes a sentence that starts with the field's name.
func (m *mapping) fail(field, format string, args ...any) {
	m.failAt(m.lineOf(field), "%s %s", field, fmt.Sprintf(format, args...))
}

func (m *mapping) failAt(line int, format string, args ...any) {
	if m.err == nil {
		m.err = fmt.Errorf("%s: %s%s", yamldoc.Place{File: m.file, Line: line}, m.owner, fmt.Sprintf(format, args...))
	}
}

// Each reader gives the zero value for a field that is left out or faulty.

func (m *mapping) text(field string) string {
	if !m.has(field) {
		return ""
	}
	return m.scalar(field, m.values[field])
}

func (m *mapping) scalar(field string, node *yaml.Node) string {
	text := strings.TrimSpace(node.Value)
	switch {
	case node.Kind != yaml.ScalarNode:
		m.fail(field, "has %s where one value belongs\nPut it in quotes if it holds a bracket, or a colon and a space", describe(node))
	case text == "" || node.Tag == "!!null":
		m.fail(field, "has an empty value\nFill it in")
	case len(text) > maxTextBytes:
		m.fail(field, "is longer than the limit of %d bytes\nShorten it", maxTextBytes)
	default:
		return text
	}
	return ""
}

func (m *mapping) texts(field, example string) (texts []string) {
	if !m.has(field) {
		return nil
	}
	node := m.values[field]
	if node.Kind != yaml.SequenceNode {
		m.fail(field, "must be a list, and is %s\nWrite it as in %s: [%s]", describe(node), field, example)
		return nil
	}
	for _, item := range node.Content {
		texts = append(texts, m.scalar(field, followed(item)))
	}
	return texts
}

func (m *mapping) choice(field string, choices ...string) string {
	text := strings.ToLower(m.text(field))
	if text != "" && !slices.Contains(choices, text) {
		nearest, _ := words.Nearest(text, choices)
		m.fail(field, "must be %s, and is %s\nThe nearest is %s", strings.Join(choices, " or "), describe(m.values[field]), nearest)
	}
	return text
}

// flag takes a switch as kubectl's YAML does.
func (m *mapping) flag(field string) (on bool) {
	if m.has(field) && m.values[field].Decode(&on) != nil {
		m.fail(field, "must be true or false, and is %s\nWrite it with no quotes", describe(m.values[field]))
	}
	return on
}

// number reads digits as decimal even after a zero, where YAML would read octal.
func (m *mapping) number(field string, most int) float64 {
	text := m.text(field)
	if text == "" {
		return 0
	}
	n, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	switch {
	case err != nil && !errors.Is(err, strconv.ErrRange), math.IsNaN(n):
		m.fail(field, "must be a number, and is %s\nWrite digits alone, with a point before any fraction", describe(m.values[field]))
	case n < 0:
		m.fail(field, "is negative: %s\nTake the minus sign out", shortened(text))
	case n > float64(most):
		m.fail(field, "is %s, past the limit of %d\nLower it", shortened(text), most)
	default:
		return n
	}
	return 0
}

func (m *mapping) count(field string, most int) int {
	n := m.number(field, most)
	if n != math.Trunc(n) {
		m.fail(field, "must be a whole number, and is %s\nRound it", m.text(field))
	}
	return int(n)
}

var (
	bareNumber = regexp.MustCompile(`^\+?[\d.]+(e[+-]?\d+)?$`)
	wellFormed = regexp.MustCompile(`^\+?((\d+\.?\d*|\.\d+)([num]?s|µs|m|h))+$`)
)

func (m *mapping) duration(field string) time.Duration {
	text := m.text(field)
	if text == "" {
		return 0
	}
	d, err := time.ParseDuration(text)
	switch {
	case strings.HasPrefix(text, "-"):
		m.fail(field, "is negative: %s\nTake the minus sign out", shortened(text))
	case err != nil && bareNumber.MatchString(text):
		m.fail(field, "has no unit: %s\nWrite one, as in %[1]ss or %[1]sms", shortened(text))
	case d > loadspec.MaxDuration, err != nil && wellFormed.MatchString(text): // It overflowed.
		m.fail(field, "is %s, past the limit of %.0fh\nShorten it", shortened(text), loadspec.MaxDuration.Hours())
	case err != nil:
		m.fail(field, "must be a duration, and is %s\nWrite a number and a unit with no space, as in 300ms, 1.5s, 2m or 1h", describe(m.values[field]))
	default:
		return d
	}
	return 0
}

// positive refuses a zero that was written out.
func positive[T int | float64 | time.Duration](m *mapping, field string, value T) T {
	if m.has(field) && value == 0 {
		m.fail(field, "is zero\nGive it a value above zero")
	}
	return value
}
