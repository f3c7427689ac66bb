package auditlog

import (
	"bufio"
	"bytes"
)

// Recognize tells whether a file is an audit log, or an export of one, from
// its head: the first 64 kB or so of what logfile.Text gives.
func Recognize(head []byte) bool {
	s := splitter{text: bufio.NewReader(bytes.NewReader(head))}
	var c chunk
	var d decoder
	for s.next(&c) == nil {
	}
	for _, r := range c.records {
		if events, _ := d.decode(nil, bytes.TrimSpace(c.text[r.start:r.end])); len(events) > 0 {
			return true
		}
	}
	// One event, with its objects, may be longer than the head.
	return bytes.Contains(head, []byte(`"auditID"`)) && bytes.Contains(head, []byte(`"requestURI"`))
}
