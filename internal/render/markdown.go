package render

import (
	"regexp"
	"slices"
	"strings"
)

// markdown is a document in GitHub's dialect being put together. Everything written to it stays text.
type markdown struct{ text strings.Builder }

func (m *markdown) bytes() []byte { return []byte(m.text.String()) }

func (m *markdown) block(lines ...string) {
	if m.text.Len() > 0 {
		m.text.WriteByte('\n')
	}
	m.text.WriteString(strings.Join(lines, "\n") + "\n")
}

func (m *markdown) heading(depth int, text string) {
	m.block(strings.Repeat("#", depth) + " " + markdownText(text))
}

func (m *markdown) paragraph(text string) { m.block(markdownLine(text)) }

// labelled is one or more lines under a label.
type labelled struct {
	Label string
	Lines []string
}

// list puts a single line beside its label, and nests several below it.
func (m *markdown) list(items []labelled) {
	var lines []string
	for _, item := range items {
		lead := "- **" + markdownText(item.Label) + ":**"
		if len(item.Lines) == 1 {
			lines = append(lines, lead+" "+markdownText(item.Lines[0]))
			continue
		}
		lines = append(lines, lead)
		for _, line := range item.Lines {
			lines = append(lines, "  - "+markdownLine(line))
		}
	}
	if len(lines) > 0 {
		m.block(lines...)
	}
}

func (m *markdown) command(command string) {
	fence := backticksAround(command, 3)
	m.block(fence+"sh", Clean(command), fence)
}

func (m *markdown) table(t table) {
	row := func(cells []string) string {
		line := "|"
		for _, cell := range cells {
			line += " " + markdownText(cell) + " |"
		}
		return line
	}
	rule := "|"
	for i := range t.headers {
		if t.numeric(i) {
			rule += " --: |"
		} else {
			rule += " --- |"
		}
	}
	lines := []string{row(t.headers), rule}
	for _, cells := range t.rows {
		lines = append(lines, row(cells))
	}
	m.block(lines...)
}

// numeric reports whether a column holds only numbers, and so is aligned to the right.
func (t table) numeric(column int) bool {
	return !slices.ContainsFunc(t.rows, func(row []string) bool { return strings.Trim(row[column], "0123456789.<%k"+Unknown+None) != "" })
}

// markdownLine is for text at the start of a line, where its first word could open a list or be a rule.
func markdownLine(text string) string {
	line := markdownText(strings.TrimLeft(text, " "))
	first, _, _ := strings.Cut(line, " ")
	if first != "" && strings.Trim(first, "-") == "" || first == "+" || len(first) > 1 && slices.Contains([]string{".", ")"}, strings.TrimLeft(first, "0123456789")) {
		return codeSpan(first) + line[len(first):]
	}
	return line
}

// markdownText puts each word that could mean something in a code span.
// Backslashes would not do: trackers find mentions, references and addresses after they have removed them.
func markdownText(text string) string {
	words := strings.Split(Clean(text), " ")
	for i, word := range words {
		// A table splits at a pipe even within a code span, so pipes stay outside.
		parts := strings.Split(word, "|")
		for j, part := range parts {
			opened := strings.TrimLeft(part, "(")
			if core := strings.TrimRight(opened, ".,:;)"); !inertWord.MatchString(core) || ticketKey.MatchString(core) {
				parts[j] = part[:len(part)-len(opened)] + codeSpan(core) + opened[len(core):]
			}
		}
		words[i] = strings.Join(parts, `\|`)
	}
	return strings.Join(words, " ")
}

var (
	// inertWord has a dot or a colon only between digits, so it is no host, URL or emoji.
	inertWord = regexp.MustCompile(`^(\d+([.:]\d+)+[a-z%]*|[\pL\pN/%'?,()+-]*)$`)
	ticketKey = regexp.MustCompile(`([A-Z]|\bgh)-\d`)
)

func codeSpan(text string) string {
	ticks := backticksAround(text, 1)
	if len(ticks) > 1 {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// backticksAround is a run longer than any in the text.
func backticksAround(text string, least int) string {
	run := 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}
