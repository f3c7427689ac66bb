package yamldoc

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubectlapf/kubectl-apf/internal/words"
)

// MaxTextBytes bounds one value of a Mapping.
const MaxTextBytes = 4096

// Form is what a Mapping may hold.
type Form struct {
	Fields []string
	// Item is what the file lists, such as "client".
	Item string
	// Advice is the next step for a field that is not among those known.
	Advice func(name string, known []string) string
}

// Mapping reads fields strictly. It keeps the first fault that is found, so that its readers need not check each step.
type Mapping struct {
	File string
	line int
	// Owner starts each message, as in `client "scraper": `.
	Owner  string
	Values map[string]*yaml.Node
	Err    error
}

// NewMapping refuses a field that is unknown or repeated.
func NewMapping(file, owner string, node *yaml.Node, form Form) *Mapping {
	m := &Mapping{File: file, line: node.Line, Owner: owner, Values: map[string]*yaml.Node{}}
	if node.Kind != yaml.MappingNode {
		m.FailAt(node.Line, "expected fields, and found %s\nThe fields are %s", Describe(node), strings.Join(form.Fields, ", "))
		return m
	}
	m.gather(node, form)
	return m
}

// gather takes a node's own fields before those that it merges with <<, which they override.
func (m *Mapping) gather(node *yaml.Node, form Form) {
	var merged []*yaml.Node
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := Followed(pair[0]), Followed(pair[1])
		switch earlier, repeated := lines[key.Value]; {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case !slices.Contains(form.Fields, key.Value):
			m.FailAt(key.Line, "unknown field %s\n%s", Describe(key), form.Advice(Shortened(key.Value), form.Fields))
			return
		case repeated:
			m.FailAt(key.Line, "%s is given again, after line %d\nKeep one of them; each %s starts with a dash", key.Value, earlier, form.Item)
		default:
			lines[key.Value] = key.Line
			m.Values[key.Value] = cmp.Or(m.Values[key.Value], value)
		}
	}
	for _, source := range merged {
		if source = Followed(source); source.Kind != yaml.MappingNode {
			m.FailAt(source.Line, "<< merges fields, and is given %s\nGive it the alias of another %s", Describe(source), form.Item)
		}
		if m.Err != nil {
			return
		}
		m.gather(source, form)
	}
}

// Followed is the node, or what it is an alias of.
func Followed(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

// Describe names a value in a message.
func Describe(node *yaml.Node) string {
	switch {
	case node.Kind == yaml.SequenceNode:
		return "a list"
	case node.Kind == yaml.MappingNode:
		return "a set of fields"
	case node.Tag == "!!null":
		return "nothing"
	}
	return fmt.Sprintf("%q", Shortened(node.Value))
}

// Shortened is text that fits in a message.
func Shortened(text string) string {
	const shown = 60
	if len(text) <= shown {
		return text
	}
	return strings.ToValidUTF8(text[:shown], "") + "…"
}

// Has takes a field with no value as left out, so that a client can drop one that it merges.
func (m *Mapping) Has(field string) bool {
	node := m.Values[field]
	return node != nil && node.Tag != "!!null"
}

// Require fails if the field is left out.
func (m *Mapping) Require(field, example string) {
	if !m.Has(field) {
		m.Fail(field, "is missing\nAdd it, as in %s: %s", field, example)
	}
}

// LineOf is the line of a field's value, or else of the mapping.
func (m *Mapping) LineOf(field string) int {
	if node := m.Values[field]; node != nil {
		return node.Line
	}
	return m.line
}

// Fail completes a sentence that starts with the field's name.
func (m *Mapping) Fail(field, format string, args ...any) {
	m.FailAt(m.LineOf(field), "%s %s", field, fmt.Sprintf(format, args...))
}

// FailAt keeps a fault, unless there is an earlier one.
func (m *Mapping) FailAt(line int, format string, args ...any) {
	if m.Err == nil {
		m.Err = fmt.Errorf("%s: %s%s", Place{File: m.File, Line: line}, m.Owner, fmt.Sprintf(format, args...))
	}
}

// Text reads one value. Like each reader, it gives the zero value for a field that is left out or faulty.
func (m *Mapping) Text(field string) string {
	if !m.Has(field) {
		return ""
	}
	return m.Scalar(field, m.Values[field])
}

// Scalar reads one value of a field, such as an item of its list.
func (m *Mapping) Scalar(field string, node *yaml.Node) string {
	text := strings.TrimSpace(node.Value)
	switch {
	case node.Kind != yaml.ScalarNode:
		m.Fail(field, "has %s where one value belongs\nPut it in quotes if it holds a bracket, or a colon and a space", Describe(node))
	case text == "" || node.Tag == "!!null":
		m.Fail(field, "has an empty value\nFill it in")
	case len(text) > MaxTextBytes:
		m.Fail(field, "is longer than the limit of %d bytes\nShorten it", MaxTextBytes)
	default:
		return text
	}
	return ""
}

// Texts reads a list of values.
func (m *Mapping) Texts(field, example string) (texts []string) {
	if !m.Has(field) {
		return nil
	}
	node := m.Values[field]
	if node.Kind != yaml.SequenceNode {
		m.Fail(field, "must be a list, and is %s\nWrite it as in %s: [%s]", Describe(node), field, example)
		return nil
	}
	for _, item := range node.Content {
		texts = append(texts, m.Scalar(field, Followed(item)))
	}
	return texts
}

// Choice reads one of a few words, in any letter case.
func (m *Mapping) Choice(field string, choices ...string) string {
	text := strings.ToLower(m.Text(field))
	if text != "" && !slices.Contains(choices, text) {
		nearest, _ := words.Nearest(text, choices)
		m.Fail(field, "must be %s, and is %s\nThe nearest is %s", strings.Join(choices, " or "), Describe(m.Values[field]), nearest)
	}
	return text
}

// Flag takes a switch as kubectl's YAML does.
func (m *Mapping) Flag(field string) (on bool) {
	if m.Has(field) && m.Values[field].Decode(&on) != nil {
		m.Fail(field, "must be true or false, and is %s\nWrite it with no quotes", Describe(m.Values[field]))
	}
	return on
}

// Number reads digits as decimal even after a zero, where YAML would read octal.
func (m *Mapping) Number(field string, most int) float64 {
	text := m.Text(field)
	if text == "" {
		return 0
	}
	n, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	switch {
	case err != nil && !errors.Is(err, strconv.ErrRange), math.IsNaN(n):
		m.Fail(field, "must be a number, and is %s\nWrite digits alone, with a point before any fraction", Describe(m.Values[field]))
	case n < 0:
		m.Fail(field, "is negative: %s\nTake the minus sign out", Shortened(text))
	case n > float64(most):
		m.Fail(field, "is %s, past the limit of %d\nLower it", Shortened(text), most)
	default:
		return n
	}
	return 0
}

// Count reads a whole number.
func (m *Mapping) Count(field string, most int) int {
	n := m.Number(field, most)
	if n != math.Trunc(n) {
		m.Fail(field, "must be a whole number, and is %s\nRound it", m.Text(field))
	}
	return int(n)
}

// Written is the text of a field, before the fields have been checked.
func Written(node *yaml.Node, field string) string {
	for i := 0; i < len(node.Content) && node.Kind == yaml.MappingNode; i += 2 {
		if node.Content[i].Value == field {
			return Followed(node.Content[i+1]).Value
		}
	}
	return ""
}
