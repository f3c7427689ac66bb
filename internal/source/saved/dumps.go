package saved

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
	"github.com/kubectlapf/kubectl-apf/internal/source/apiserver/dump"
)

// table is the lines of one dump, from its header.
type table struct {
	lines []string
	// ended is set once other text has followed it.
	ended bool
}

type tables []table

func isHeader(line string) bool { return strings.HasPrefix(line, "PriorityLevelName,") }

var (
	// rowStart is a level's name, and then a number or another name.
	rowStart = regexp.MustCompile(`^[a-z0-9][-a-z0-9.]*,\s+(<none>|[a-z0-9][-a-z0-9.:]*)(,|$)`)
	// tableEnd is the end of a block of Markdown or Jira, or a shell's prompt.
	tableEnd = regexp.MustCompile("^(```|~~~|\\{code|\\{noformat|(\\S*|\\[.*\\])[$%#] )")
)

// add reports whether the line is kept. One with no comma is blank, or says that rows were cut.
func (all *tables) add(line string) bool {
	if isHeader(line) {
		*all = append(*all, table{})
	}
	if len(*all) == 0 {
		return false
	}
	t := &(*all)[len(*all)-1]
	if t.ended = t.ended || tableEnd.MatchString(line); t.ended || !strings.Contains(line, ",") {
		return false
	}
	t.lines = append(t.lines, line)
	return true
}

func (all tables) parse() (parts []Part, err error) {
	for _, t := range all {
		var p Part
		switch header := t.lines[0]; {
		case strings.Contains(header, "\r"):
			err = errors.New("its lines end in a carriage return alone")
		case strings.Contains(header, "FlowSchemaName"):
			p.content = requestsDump
			if p.requests, p.time, err = dump.ParseSavedRequests(t.requestRows()); err == nil {
				p.unreadable = p.requests.Untrusted
			}
		case strings.Contains(header, "PendingRequests"):
			p.content = queuesDump
			p.levels, err = dump.ParseQueues(t.wholeRows(&p.unreadable))
		default:
			p.levels, err = dump.ParseLevels(t.wholeRows(&p.unreadable))
			p.levels = slices.CompactFunc(p.levels, func(a, b observed.LevelState) bool { return a.Name == b.Name })
		}
		// Only a dump of requests can truly be empty.
		if err == nil && len(p.levels) == 0 && (p.requests == nil || len(p.requests.Rows) == 0 && p.unreadable > 0) {
			err = errors.New("it has no whole row")
		}
		if err != nil {
			return nil, fmt.Errorf("a dump cannot be read, since %w", err)
		}
		parts = append(parts, p)
	}
	return parts, nil
}

// wholeRows leaves out prose, and counts the rows that were cut or garbled.
func (t table) wholeRows(cut *int) *strings.Reader {
	kept, commas := t.lines[:1], strings.Count(t.lines[0], ",")
	for _, line := range t.lines[1:] {
		switch starts, fits := rowStart.MatchString(line), strings.Count(line, ",") == commas; {
		case starts && fits && strings.HasSuffix(line, ",") == strings.HasSuffix(t.lines[0], ","):
			kept = append(kept, line)
		case starts || fits:
			*cut++
		}
	}
	return text(kept)
}

// requestRows keeps broken rows, since they decide which of the rows around them can be trusted.
// It leaves out prose at the end, which would pass for the tail of the last row.
func (t table) requestRows() *strings.Reader {
	const tailCommas = 4 // After the path, a row has at least a namespace, a name, a version, a resource and a subresource.
	end := len(t.lines)
	for end > 1 && !rowStart.MatchString(t.lines[end-1]) && strings.Count(t.lines[end-1], ",") < tailCommas {
		end--
	}
	return text(t.lines[:end])
}

func text(lines []string) *strings.Reader { return strings.NewReader(strings.Join(lines, "\n") + "\n") }
