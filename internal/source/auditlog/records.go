package auditlog

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// MaxRecordBytes is the limit on one event with its wrapper, and on a line that is not JSON alone.
const MaxRecordBytes = 32 << 20

var (
	errTooLong  = fmt.Errorf("it is longer than the limit of %d MiB", MaxRecordBytes>>20)
	errUnclosed = errors.New("the export is cut off here, so the rest is lost")
)

// record is a line, a JSON value or a row, within the text of its chunk.
type record struct {
	line, start, end int
	// fault is set if there is no text to decode.
	fault error
}

// chunk is a run of whole records: one worker's job.
type chunk struct {
	text    []byte
	records []record
}

// grow adds text to a record, or past the limit drops all of its text.
func (c *chunk) grow(r *record, part []byte) {
	if len(c.text)-r.start+len(part) > MaxRecordBytes {
		c.text, r.fault = c.text[:r.start], errTooLong
	}
	if r.fault == nil {
		c.text = append(c.text, part...)
	}
}

func (c *chunk) add(r record) {
	r.end = len(c.text)
	c.records = append(c.records, r)
}

// splitter cuts text into records. It steps into arrays and batches, so that a
// document of any size is streamed. A broken record ends with its line, or with
// the lines indented under it, so that it never spoils the next.
type splitter struct {
	text *bufio.Reader
	// line counts those that have ended, and indent is that of the present one.
	line, indent int
	// open are the brackets of the batches that it is in.
	open []byte
	// key is the latest in the object around a batch, and valueNext is set after its colon, on the same line.
	key       string
	valueNext bool
	paging    paging
	// cut is set if the last record is broken, which explains any bracket that stays open.
	cut bool
	// table is set if the text is CSV.
	table *table
	// head is the start of the text.
	head []byte
}

func newSplitter(text io.Reader) *splitter {
	s := &splitter{text: bufio.NewReaderSize(text, bufferBytes)}
	head, _ := s.text.Peek(headBytes) // Reading it reports any error.
	s.head = bytes.Clone(head)
	s.table = newTable(s.head, s.text)
	return s
}

// fill adds records until the chunk is a fair job, and reports whether the text goes on.
func (s *splitter) fill(c *chunk) (more bool) {
	for len(c.text) < chunkBytes && len(c.records) < chunkRecords {
		err := s.next(c)
		switch {
		case err == nil:
			continue
		case !errors.Is(err, io.EOF):
			// The break and the line that it cuts are one fault.
			r := record{line: s.line + 1, fault: fmt.Errorf("the compressed data is cut off or damaged, so the rest is lost (%w)", err)}
			if last := len(c.records) - 1; s.cut && last >= 0 {
				c.records = c.records[:last]
			}
			c.records = append(c.records, r)
		case len(s.open) > 0 && !s.cut:
			c.records = append(c.records, record{line: s.line + 1, fault: errUnclosed})
		}
		return false
	}
	return true
}

// next adds at most one record to the chunk. Its error is the stream's.
func (s *splitter) next(c *chunk) error {
	if s.table != nil {
		return s.table.next(c, &s.line)
	}
	if err := s.skipSpace(); err != nil {
		return err
	}
	r := record{line: s.line + 1, start: len(c.text)}
	s.cut = false
	if line := s.plainEvent(); line != nil {
		c.grow(&r, line)
		c.add(r)
		s.skip(len(line))
		return nil
	}
	head, _ := s.text.Peek(64) // Reading it reports any error.
	inside := byte(0)
	if len(s.open) > 0 {
		inside = s.open[len(s.open)-1]
	}
	switch b := head[0]; {
	case inside == '{':
		return s.nextInWrapper(c, b)
	case b == ']' && inside == '[':
		s.open = s.open[:len(s.open)-1]
		s.skip(1)
	case b == ',' || b == ']':
		s.skip(1)
	case inside == '[' && bytes.HasPrefix(head, []byte("null")):
		s.skip(len("null"))
	case inside == 0 && opensArray(view(head)):
		s.open = append(s.open, '[')
		s.skip(1)
	case opensObject(view(head)) || opensArray(view(head)) || inside == '[' && b == '"':
		batch, err := s.readValue(c, &r, b == '{')
		if batch {
			s.paging.more = false // This is the next page.
			return err
		}
		s.paging.entries++
		c.add(r)
		return err
	default:
		err := s.readLine(c, &r)
		c.add(r)
		return err
	}
	return nil
}

// nextInWrapper passes over what an object has besides its batch.
func (s *splitter) nextInWrapper(c *chunk, b byte) error {
	valueNext := s.valueNext
	s.valueNext = b == ':'
	switch opener := b == '{' || b == '['; {
	case opener && !valueNext: // Another document begins.
		s.open = s.open[:0]
		c.records = append(c.records, record{line: s.line + 1, fault: errUnclosed})
		return nil
	case opener && wrappers[s.key] == inBatch && len(s.open) < maxWrappers:
		s.open = append(s.open, b)
	case opener || b == '"':
		r := record{start: len(c.text)}
		_, err := s.readValue(c, &r, false)
		if valueNext {
			s.paging.note(s.key, c.text[r.start:])
		} else {
			s.key = string(bytes.Trim(c.text[r.start:], `"`))
		}
		c.text = c.text[:r.start]
		s.cut = false // No record tells of this break.
		return err
	case b == '}':
		s.open = s.open[:len(s.open)-1]
	}
	s.skip(1)
	return nil
}

// plainEvent gives the line ahead if it is as kube-apiserver writes one, which needs no closer look.
func (s *splitter) plainEvent() []byte {
	ahead, _ := s.text.Peek(len(eventStart))
	if len(s.open) > 0 || string(ahead) != eventStart {
		return nil
	}
	ahead, _ = s.text.Peek(s.text.Buffered())
	end := bytes.IndexByte(ahead, '\n')
	if end < 0 && len(ahead) < s.text.Size()/2 {
		ahead, _ = s.text.Peek(s.text.Size())
		end = bytes.IndexByte(ahead, '\n')
	}
	if end < 0 || ahead[end-1] != '}' {
		return nil
	}
	return ahead[:end]
}

func (s *splitter) skip(peeked int) { _, _ = s.text.Discard(peeked) }

// buffered gives some of the text ahead, or else an error.
func (s *splitter) buffered() ([]byte, error) {
	if _, err := s.text.Peek(1); err != nil {
		return nil, err
	}
	return s.text.Peek(s.text.Buffered())
}

func (s *splitter) skipSpace() error {
	for indenting := false; ; {
		ahead, err := s.buffered()
		if err != nil {
			return err
		}
		for i, b := range ahead {
			switch {
			case b > ' ':
				s.skip(i)
				return nil
			case b == '\n':
				s.line, s.indent, s.valueNext, indenting = s.line+1, 0, false, true
			case indenting:
				s.indent++
			}
		}
		s.skip(len(ahead))
	}
}

// readLine leaves the line's ending unread.
func (s *splitter) readLine(c *chunk, r *record) error {
	for {
		ahead, err := s.buffered()
		if err != nil {
			s.cut = true
			return err
		}
		part, _, ended := bytes.Cut(ahead, []byte("\n"))
		c.grow(r, part)
		if s.skip(len(part)); ended {
			return nil
		}
	}
}

// readValue reads an object, an array or a string. If it may, it stops inside an object's batch and keeps nothing.
func (s *splitter) readValue(c *chunk, r *record, mayEnter bool) (batch bool, err error) {
	var scan scanner
	for indent := s.indent; ; {
		ahead, err := s.buffered()
		if err != nil {
			s.cut = true
			return false, err
		}
		n, stop := scan.until(ahead)
		c.grow(r, ahead[:n])
		s.skip(n)
		switch stop {
		case atEnd:
			return false, nil
		case atMember:
			if mayEnter && len(s.open) < maxWrappers && wrappers[string(lastKey(c.text[r.start:]))] == inBatch {
				s.open = append(s.open, '{', c.text[len(c.text)-1])
				c.text = c.text[:r.start]
				return true, nil
			}
		case atNewline:
			if scan.inString || !s.continues(indent) {
				s.cut = true
				return false, nil
			}
		}
	}
}

// continues steps to the next line, and tells whether it belongs to a value that opened at that indentation.
func (s *splitter) continues(indent int) bool {
	if s.skipSpace() != nil {
		return true // Reading on reports the error.
	}
	next, _ := s.text.Peek(1)
	return s.indent > indent || bytes.ContainsAny(next, `}]",`)
}

// lastKey gives the key in text that ends as "key": [ does.
func lastKey(text []byte) []byte {
	text = bytes.TrimRight(text, "[{: \t\r\"")
	return text[bytes.LastIndexByte(text, '"')+1:]
}

// scanner follows the brackets and strings of a value that comes in parts.
type scanner struct {
	depth             int
	inString, escaped bool
}

// stop is a place where the splitter has something to decide.
type stop uint8

const (
	atNothing stop = iota
	// atEnd is after the value.
	atEnd
	// atMember is after the bracket that opens one of the value's own members.
	atMember
	// atNewline is before one.
	atNewline
)

var structural = [256]bool{'"': true, '\\': true, '\n': true, '{': true, '[': true, '}': true, ']': true}

// until says how much of the text comes before the next stop.
func (s *scanner) until(text []byte) (int, stop) {
	for i, b := range text {
		switch {
		case !structural[b]:
			s.escaped = false
		case b == '\n':
			return i, atNewline
		case s.escaped:
			s.escaped = false
		case b == '\\':
			s.escaped = s.inString
		case b == '"':
			if s.inString = !s.inString; !s.inString && s.depth == 0 {
				return i + 1, atEnd
			}
		case s.inString:
		case b == '{' || b == '[':
			if s.depth++; s.depth == 2 {
				return i + 1, atMember
			}
		default:
			if s.depth--; s.depth == 0 {
				return i + 1, atEnd
			}
		}
	}
	return len(text), atNothing
}
