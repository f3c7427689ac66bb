// Package render writes results as plain text, JSON or YAML, and holds the
// formatting that the TUI shares.
package render

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Clean makes text from a cluster or a file safe on one line of a terminal,
// by writing control characters and invalid bytes as Go escapes.
func Clean(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, unprintable) {
		return text
	}
	var clean strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if char := text[:size]; unprintable(r) || r == utf8.RuneError && size == 1 {
			clean.WriteString(strings.Trim(strconv.QuoteToASCII(char), `"`))
		} else {
			clean.WriteString(char)
		}
		text = text[size:]
	}
	return clean.String()
}

// unprintable covers the marks that reverse the direction of text too.
func unprintable(r rune) bool { return !unicode.IsGraphic(r) }

// CleanLines is Clean for a message whose line breaks are our own.
func CleanLines(text string) string {
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = Clean(lines[i])
	}
	return strings.Join(lines, "\n")
}
