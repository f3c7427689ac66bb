package clientlog

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

const (
	// sniffBytes is how much of a log's start tells its format, and maxTitleLines how far down a CSV header may be.
	sniffBytes    = 8 << 10
	maxTitleLines = 10
	// maxEntryBytes bounds what is buffered of one element or row.
	maxEntryBytes = 32 * MaxLineBytes
)

// lineKeys are where log stores put the line that a container wrote, the surest first.
var lineKeys = []string{"textPayload", "log", "@message", "LogMessage", "LogEntry", "_raw", "line", "MESSAGE", "message", "content"}

var (
	arrayStart = compile(`^\s*\[\s*[{"]`)
	// comments may come before a pasted array, as may Markdown's fence.
	comments   = compile("^(?:(?:#|//|```).*\n)*")
	columnName = compile(`^(?:[@_a-zA-Z][\w@./ ()\[\]-]{0,99})?$`)
)

// readExports reads any JSON arrays or CSV at the start of a log. It gives the rest, which is to be read as lines.
func (r *reader) readExports(text io.Reader) (rest io.Reader, err error) {
	buffered := bufio.NewReaderSize(&stickyReader{Reader: text}, sniffBytes)
	start, _ := buffered.Peek(sniffBytes) // The next read reports any error.
	if skipped := len(comments().Find(start)); arrayStart().Match(start[skipped:]) {
		_, _ = buffered.Discard(skipped) // Peek has buffered these.
		return r.readArrays(buffered)
	}
	rows := io.Reader(buffered)
	if !bytes.Contains(start, []byte("\n")) { // Some spreadsheets end lines with CR alone.
		start, rows = bytes.Map(crToLF, start), transform.NewReader(buffered, runes.Map(crToLF))
	}
	offset := 0
	for i, line := range bytes.SplitAfterN(start, []byte("\n"), maxTitleLines) {
		offset += len(line)
		if table, found := tableOf(string(line)); found && (i == 0 || len(table.columns) > 1) {
			for title := range strings.Lines(string(start[:offset-len(line)])) {
				r.clients.read(1, strings.TrimRight(title, "\r\n"))
			}
			_, _ = buffered.Discard(offset) // Peek has buffered these.
			return buffered, r.readRows(rows, table)
		}
	}
	return buffered, nil
}

func crToLF(r rune) rune {
	if r == '\r' {
		return '\n'
	}
	return r
}

// stickyReader repeats an error, which a look ahead would otherwise use up.
type stickyReader struct {
	io.Reader
	err error
}

func (s *stickyReader) Read(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.Reader.Read(p)
	}
	return n, s.err
}

// readArrays stops at what is not an array, or no longer one: a log may be cut off, or merely start like one.
func (r *reader) readArrays(text io.Reader) (rest io.Reader, err error) {
	bounded := &io.LimitedReader{R: text, N: maxEntryBytes}
	decoder := json.NewDecoder(bounded)
	for nextIsArray(decoder) {
		_, invalid := decoder.Token()
		for invalid == nil && decoder.More() {
			var element json.RawMessage
			if invalid = decoder.Decode(&element); invalid == nil {
				bounded.N = maxEntryBytes
				if err := r.entry(lineOf(element)); err != nil {
					return nil, err
				}
			}
		}
		if invalid == nil {
			_, invalid = decoder.Token()
		}
		if invalid != nil {
			break
		}
	}
	ahead, _ := io.ReadAll(decoder.Buffered()) // It is in memory.
	return io.MultiReader(bytes.NewReader(bytes.TrimLeft(ahead, " \r\n")), text), nil
}

func nextIsArray(decoder *json.Decoder) bool {
	decoder.More() // This fills the buffer.
	start, _ := io.ReadAll(io.LimitReader(decoder.Buffered(), sniffBytes))
	return arrayStart().Match(start) || string(bytes.TrimSpace(start)) == "["
}

// lineOf gives the line that a log store has wrapped. A structured entry is its own line.
func lineOf(element []byte) string {
	var line string
	if json.Unmarshal(element, &line) == nil {
		return line
	}
	var compact bytes.Buffer
	var fields map[string]json.RawMessage
	if json.Compact(&compact, element) != nil || json.Unmarshal(element, &fields) != nil {
		return string(element)
	}
	for _, key := range lineKeys {
		if json.Unmarshal(fields[key], &line) == nil && !slices.ContainsFunc(structuredKeys, func(key string) bool { return fields[key] != nil }) {
			return lineOrAll(line, compact.String())
		}
	}
	return compact.String()
}

// structuredKeys show that the other fields of an entry are a part of its message.
var structuredKeys = []string{"msg", "err", "error", "exc_info", "exception", "stack_trace", "delay", "headers", "url", "URL", "lock"}

// lineOrAll keeps a whole entry if its 429 is in another field.
func lineOrAll(line, all string) string {
	if line != "" && reports429(all) && !reports429(line) {
		return all
	}
	return line
}

// table is the layout of a CSV export.
type table struct {
	comma   rune
	columns []string
	// line is the column of the log's lines.
	line int
}

func (t table) reader(text io.Reader) *csv.Reader {
	rows := csv.NewReader(text)
	rows.Comma, rows.LazyQuotes, rows.FieldsPerRecord = t.comma, true, -1
	return rows
}

func tableOf(header string) (t table, found bool) {
	for _, t.comma = range ",;\t|" {
		t.columns, _ = t.reader(strings.NewReader(header)).Read() // What is not CSV has no columns.
		for i := range t.columns {
			t.columns[i] = strings.TrimSpace(t.columns[i])
		}
		if slices.ContainsFunc(t.columns, func(name string) bool { return !columnName().MatchString(name) }) {
			continue
		}
		for _, key := range lineKeys {
			if t.line = slices.IndexFunc(t.columns, func(name string) bool { return strings.EqualFold(name, key) }); t.line >= 0 {
				return t, true
			}
		}
	}
	return t, false
}

func (r *reader) readRows(text io.Reader, t table) error {
	bounded := &io.LimitedReader{R: text}
	rows := t.reader(bounded)
	for {
		bounded.N = maxEntryBytes
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := r.entry(t.lineOf(row)); err != nil {
			return err
		}
	}
}

func (t table) lineOf(row []string) string {
	if len(row) != len(t.columns) { // No column can be trusted.
		return strings.Join(row, string(t.comma))
	}
	var pairs []string
	for i, value := range row {
		if value != "" {
			pairs = append(pairs, t.columns[i]+`="`+value+`"`)
		}
	}
	all := strings.Join(pairs, " ")
	if row[t.line] == "" && slices.ContainsFunc(t.columns, func(name string) bool { return strings.HasPrefix(name, "jsonPayload") }) {
		return all
	}
	return lineOrAll(row[t.line], all)
}
