package clientlog

import (
	"slices"
	"strings"
)

// message follows one log message over its lines: an exception with its causes, or a printed object.
type message struct {
	// number counts the messages.
	number int
	depth  int
	// labels has a bit for each of exceptionLabels that was seen. A repeated one is another exception's.
	labels uint
	// Python's traceback ends in an unindented line, and is chained to the next by a sentence.
	hadTraceback, inTraceback bool
	blank, afterBlank         bool
	// inPage is set from an HTML body's opening tag to its closing one, and awaitsPage on the line before.
	inPage, awaitsPage bool
}

// exceptionLabels start the later lines of the official clients' exceptions.
var exceptionLabels = []string{"HTTP response code:", "HTTP response body:", "HTTP response headers:", "Reason: ", "Message: ", "Body: ", "Headers: "}

var (
	causes = []string{"Caused by", "The above exception was", "During handling of the above", "Original traceback"}
	// afterBody are how fabric8's message goes on after a body that ends in a newline.
	afterBody = []string{". Received status: ", ", metadata="}
	markup    = compile(`^<[/!a-zA-Z]`)
	// listedName is a header's, or the number of a cause in Rust.
	listedName = compile(`^(?i:x-[\w-]+|content-\w+|retry-after|audit-id|cache-control|date|server|vary|connection|\d\d?):$`)
)

// advance takes the next line, and reports whether it belongs to the same message.
func (m *message) advance(text string) bool {
	words := strings.TrimLeft(text, " \t")
	if m.afterBlank, m.blank = m.blank, words == ""; m.blank {
		return true
	}
	defer m.followPage(words)
	// One space only aligns a level's name.
	indent := text[:len(text)-len(words)]
	depth := (len(indent) + 3*strings.Count(indent, "\t")) / 2
	if m.continuesWith(words, depth) && m.number > 0 {
		return true
	}
	*m = message{number: m.number + 1, depth: depth, afterBlank: m.afterBlank, labels: labelOf(words)}
	m.inTraceback = strings.HasPrefix(words, "Traceback (")
	m.hadTraceback = m.inTraceback
	return false
}

func (m *message) followPage(words string) {
	if opened, closed := lastTag(words, "<html"), lastTag(words, "</html"); opened != closed {
		m.inPage = opened > closed
	}
	m.awaitsPage = !m.inPage && lastTag(words, "<!doctype") > lastTag(words, "</html") || strings.HasSuffix(strings.TrimSpace(words), "response body:")
}

func lastTag(words, tag string) int {
	if !strings.Contains(words, "<") {
		return -1
	}
	return strings.LastIndex(strings.ToLower(words), tag)
}

// continuesPage takes markup only, since a page may be cut off. The page may follow its doctype or its label.
func (m *message) continuesPage(words string) bool {
	if !markup().MatchString(words) {
		return false
	}
	if lastTag(words, "<html") >= 0 || lastTag(words, "<!doctype") >= 0 {
		return m.awaitsPage
	}
	return m.inPage
}

func startsWithAny(words string, starts []string) bool {
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(words, start) })
}

func (m *message) continuesWith(words string, depth int) bool {
	switch label := labelOf(words); {
	case m.continuesPage(words), startsWithAny(words, afterBody):
		return true
	case startsWithAny(words, causes):
		m.labels, m.hadTraceback = 0, false
		return true
	case depth > m.depth:
		return true
	case strings.HasPrefix(words, "Traceback ("):
		first := !m.hadTraceback
		m.labels, m.hadTraceback, m.inTraceback = 0, true, true
		return first
	case m.inTraceback:
		m.inTraceback = false
		return true
	case label != 0:
		first := m.labels&label == 0
		m.labels |= label
		return first
	}
	first, _, _ := strings.Cut(words, " ")
	return strings.ContainsAny(words[:1], "}])") || strings.HasSuffix(first, ":") && listedName().MatchString(first)
}

func labelOf(words string) uint {
	// These are distinct enough to be known behind a log collector's prefix, unless the whole exception is on the line.
	if before, _, found := strings.Cut(words, "HTTP response "); found && !strings.Contains(before, "Reason: ") && !strings.Contains(before, "Message: ") {
		words = words[len(before):]
	} else if strings.HasSuffix(words, " Reason: Too Many Requests") && !strings.Contains(words, "(429)") {
		words = "Reason: "
	}
	for i, label := range exceptionLabels {
		if strings.HasPrefix(words, label) {
			return 1 << i
		}
	}
	return 0
}
