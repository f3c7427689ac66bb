package auditlog

import "strconv"

// paging is what an export says of its own completeness. Clouds and log stores cut an answer short without an error.
type paging struct {
	// entries are those in its batches, and matched how many its query found.
	entries, matched int
	// more is set if its last page names another, or its query had not ended.
	more bool
}

func (p *paging) partial() bool { return p.more || p.matched > p.entries }

// note takes a member of the object around a batch.
func (p *paging) note(key string, value []byte) {
	c := cursor{text: view(value), unescaped: new([]byte)}
	switch key {
	case "nextToken", "NextToken", "nextPageToken":
		p.more = c.hasText()
	case "status": // Of Logs Insights.
		p.more = p.more || c.string() == "Running"
	case "statistics", "total": // Of Logs Insights, and of Elasticsearch's hits.
		for more := c.enter('{', '}'); more; more = c.more('}') {
			if name := c.key(); name != "recordsMatched" && name != "value" {
				c.skip()
			} else if n, err := strconv.Atoi(c.integer()); err == nil {
				p.matched = max(p.matched, n)
			}
		}
	}
}
