package auditlog

import (
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// cursor walks JSON text without copying it. Unlike a decoder into structs, it
// finds an event in one pass, under any wrappers, as an object or within a
// string. Of a value that it skips, it checks only that the brackets close.
type cursor struct {
	text   string
	at     int
	broken bool
	// unescaped holds the strings that had escapes.
	unescaped *[]byte
}

// view is valid until the bytes are written again.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) } //nolint:gosec // It spares a dozen allocations an event.

func (c *cursor) fail() { c.broken, c.at = true, len(c.text) }

// peek gives the next byte that is not white space, or 0 at the end.
func (c *cursor) peek() byte {
	for ; c.at < len(c.text); c.at++ {
		if b := c.text[c.at]; b > ' ' {
			return b
		}
	}
	return 0
}

// pass steps over the text, if it comes next.
func (c *cursor) pass(text string) bool {
	if !strings.HasPrefix(c.text[c.at:], text) {
		return false
	}
	c.at += len(text)
	return true
}

// enter steps into an object or an array, and reports whether it has anything in it. It skips any other value.
func (c *cursor) enter(opener, closer byte) bool {
	if c.peek() != opener {
		c.skip()
		return false
	}
	if c.at++; c.peek() == closer {
		c.at++
		return false
	}
	return true
}

// more steps to the next member or element, or past the closer.
func (c *cursor) more(closer byte) bool {
	b := c.peek()
	if c.at++; b != ',' && b != closer {
		c.fail()
	}
	return b == ','
}

// key reads a member's name and its colon.
func (c *cursor) key() string {
	if key := c.string(); c.peek() == ':' {
		c.at++
		return key
	}
	c.fail()
	return ""
}

// special finds the next quote or backslash, eight bytes at a time. Most strings are too short for IndexByte to pay.
func special(text string, at int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; at+8 <= len(text); at += 8 {
		s := text[at : at+8]
		word := uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 | uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
		if found := (((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones)) &^ word & highs; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(text) && text[at] != '"' && text[at] != '\\' {
		at++
	}
	return at
}

// raw reads the string that starts here, as it is written.
func (c *cursor) raw() (text string, escaped bool) {
	start := c.at + 1
	for end := special(c.text, start); end < len(c.text); end = special(c.text, end+2) {
		if c.text[end] == '"' {
			c.at = end + 1
			return c.text[start:end], escaped
		}
		escaped = true
	}
	c.fail()
	return "", false
}

// string reads a string. Any other value gives an empty one.
func (c *cursor) string() string {
	if c.peek() != '"' {
		c.skip()
		return ""
	}
	text, escaped := c.raw()
	if escaped {
		return c.unescape(text)
	}
	return text
}

// scalar reads a number or a boolean, which some exports quote.
func (c *cursor) scalar() string {
	if c.peek() == '"' {
		return c.string()
	}
	start := c.at
	c.skip()
	return c.text[start:c.at]
}

// integer reads a whole number, which an export by way of floats writes as 429.0.
func (c *cursor) integer() string { return strings.TrimSuffix(c.scalar(), ".0") }

// hasText reads a value, and reports whether it is a string that is not empty.
func (c *cursor) hasText() bool {
	quoted, start := c.peek() == '"', c.at
	c.skip()
	return quoted && c.at-start > len(`""`)
}

// first reads an array of strings, and gives the first.
func (c *cursor) first() (first string) {
	for more := c.enter('[', ']'); more; more = c.more(']') {
		if text := c.string(); first == "" {
			first = text
		}
	}
	return first
}

// nested gives a cursor for the next value, which a table may hold as JSON within a string.
func (c *cursor) nested(spare *cursor) *cursor {
	if c.peek() != '"' {
		return c
	}
	*spare = cursor{text: c.string(), unescaped: c.unescaped}
	if spare.text == "" {
		spare.text = "null"
	}
	return spare
}

func (c *cursor) skip() {
	switch c.peek() {
	case '"':
		c.raw()
	case '{', '[':
		c.skipBrackets()
	default:
		start := c.at
		for c.at < len(c.text) && !endsScalar(c.text[c.at]) {
			c.at++
		}
		if c.at == start {
			c.fail()
		}
	}
}

func endsScalar(b byte) bool { return b <= ' ' || b == ',' || b == '}' || b == ']' || b == '"' }

func (c *cursor) skipBrackets() {
	for depth := 0; c.at < len(c.text); {
		switch c.text[c.at] {
		case '"':
			c.raw()
			continue
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if c.at++; depth == 0 {
			return
		}
	}
	c.fail()
}

var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

func (c *cursor) unescape(text string) string {
	out := *c.unescaped
	start := len(out)
	for i := 0; i < len(text); i++ {
		b := text[i]
		if b == '\\' {
			r, ok := codeUnit(text[i:])
			if ok {
				i += len(`uXXXX`)
				if utf16.IsSurrogate(r) {
					low, _ := codeUnit(text[i+1:])
					if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
						i += len(`\uXXXX`)
					}
				}
				out = utf8.AppendRune(out, r)
				continue
			}
			i++
			if b = escapes[text[i]]; b == 0 {
				c.fail()
				return ""
			}
		}
		out = append(out, b)
	}
	*c.unescaped = out
	return view(out[start:])
}

// codeUnit reads \uXXXX.
func codeUnit(text string) (rune, bool) {
	if len(text) < len(`\uXXXX`) || text[:2] != `\u` {
		return 0, false
	}
	unit, err := strconv.ParseUint(text[2:6], 16, 16)
	return rune(unit), err == nil //nolint:gosec // It has 16 bits.
}
