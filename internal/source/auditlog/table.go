package auditlog

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
)

var errRow = errors.New("it is cut off, or is not a row of this CSV table")

// table reads the CSV that a cloud's console saves. Each row becomes the object that a JSON export has for it.
type table struct {
	rows    *csv.Reader
	limit   io.LimitedReader
	columns []string
}

// newTable gives nil unless the first line names a column that holds events.
func newTable(head []byte, text io.Reader) *table {
	head, rows, _ := bytes.Cut(bytes.TrimSpace(head), []byte("\n"))
	if bytes.ContainsRune(head, '{') || opensObject(view(rows)) {
		return nil
	}
	for _, comma := range ",;\t" {
		header := csv.NewReader(bytes.NewReader(head))
		header.Comma = comma
		columns, _ := header.Read()
		for i, name := range columns {
			columns[i], _, _ = strings.Cut(strings.TrimSpace(name), " [") // Azure's portal adds the time zone.
		}
		if slices.ContainsFunc(columns, func(name string) bool { return wrappers[name] == inLine || fieldOf(name) == "requestURI" }) {
			t := &table{limit: io.LimitedReader{R: text, N: MaxRecordBytes}, columns: columns}
			t.rows = csv.NewReader(&t.limit)
			t.rows.Comma, t.rows.ReuseRecord = comma, true
			t.rows.LazyQuotes, t.rows.TrimLeadingSpace = comma == '\t', comma != '\t' // Between tabs, JSON needs no quotes.
			_, _ = t.rows.Read()                                                      // The header again.
			return t
		}
	}
	return nil
}

// next adds one row to the chunk, and counts the lines before it. Its error is the stream's.
func (t *table) next(c *chunk, lines *int) error {
	t.limit.N = MaxRecordBytes
	cells, err := t.rows.Read()
	r := record{start: len(c.text)}
	if bad, ok := errors.AsType[*csv.ParseError](err); ok {
		r.line, r.fault = bad.StartLine, errRow
	} else if err != nil {
		return err
	} else {
		r.line, _ = t.rows.FieldPos(0)
	}
	if *lines = r.line; t.limit.N == 0 {
		r.fault = errTooLong
	}
	if r.fault == nil {
		separator := byte('{')
		for i, cell := range cells {
			c.text = appendQuoted(append(c.text, separator), t.columns[i])
			c.text = appendQuoted(append(c.text, ':'), cell)
			separator = ','
		}
		c.text = append(c.text, '}')
	}
	c.add(r)
	return nil
}

// appendQuoted escapes only what a cursor needs escaped.
func appendQuoted(out []byte, text string) []byte {
	out = append(out, '"')
	for i := range len(text) {
		if text[i] == '"' || text[i] == '\\' {
			out = append(out, '\\')
		}
		out = append(out, text[i])
	}
	return append(out, '"')
}
