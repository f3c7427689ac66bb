package dump

import (
	"errors"
	"io"
	"strings"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// The server escapes nothing in dump_requests, so a comma or a newline in a
// user name or a path breaks its row, and can imitate other rows. A row counts
// only if its cells agree with each other and with the rows around it.
// A path that completes its own row and then imitates whole ones, at places that
// are free, gives the very bytes that real rows would: no reader can tell.

// queuePlace is a waiting request's place, which no other can have.
type queuePlace struct {
	level           string
	queue, position int
}

// ParseRequests reads dump_requests?includeRequestDetails=1. Ages count up to now, which is by the server's clock.
func ParseRequests(body io.Reader, now time.Time) (*observed.Requests, error) {
	table, err := readTable(body)
	if err != nil {
		return nil, err
	}
	columns, err := findRequestColumns(table)
	if err != nil || !columns.detailed {
		return nil, errors.New("its columns are not those of a request dump with details")
	}
	return parseRows(table, columns, now), nil
}

// ParseSavedRequests reads dump_requests with or without details. A dump does not say when
// it was made, so ages count up to its latest time, which is zero if it has no rows.
func ParseSavedRequests(body io.Reader) (*observed.Requests, time.Time, error) {
	var latest time.Time
	table, err := readTable(body)
	if err != nil {
		return nil, latest, err
	}
	columns, err := findRequestColumns(table)
	if err != nil {
		return nil, latest, err
	}
	for _, cells := range table.lines() {
		for _, column := range [...]int{columns.arrived, columns.started} {
			if column >= 0 && column < len(cells) {
				if at, err := time.Parse(time.RFC3339Nano, cells[column]); err == nil && at.After(latest) {
					latest = at
				}
			}
		}
	}
	return parseRows(table, columns, latest), latest, nil
}

func parseRows(table textTable, columns requestColumns, now time.Time) *observed.Requests {
	lines := min(strings.Count(table.body, "\n"), len(table.body)/64)
	requests := &observed.Requests{Rows: make([]observed.InflightRequest, 0, lines), WaitingOnly: columns.started < 0}
	places := make([]queuePlace, 0, lines)
	var (
		texts = interner{}
		// rowsBeforeBreak came before the last broken row, whose tail may still follow.
		rowsBeforeBreak = -1
		// owed are the cells that a row cut by a newline has yet to show.
		owed int
	)
	for line, cells := range table.lines() {
		place, startsRow := columns.place(cells)
		switch {
		case owed > 0:
			owed -= len(cells) - 1
		case startsRow:
			owed = columns.count - len(cells)
			if row, ok := columns.parse(line, cells, place, now); ok {
				requests.Rows, places = append(requests.Rows, texts.detach(row)), append(places, place)
			} else {
				requests.Untrusted++
				rowsBeforeBreak = len(places)
			}
		case len(cells) > 1 && cells[1] == "<none>": // Old servers' row for the exempt level.
		case rowsBeforeBreak < 0 && len(places) == 0:
			requests.Untrusted++
			rowsBeforeBreak = 0
		default: // The tail of a broken row: what looked like rows since it began was its text.
			if rowsBeforeBreak < 0 {
				rowsBeforeBreak = len(places) - 1
			}
			requests.Untrusted += len(places) - rowsBeforeBreak
			requests.Rows, places = requests.Rows[:rowsBeforeBreak], places[:rowsBeforeBreak]
		}
	}
	dropContestedPlaces(requests, places)
	return requests
}

// interner copies each distinct text once, so that a name kept in a history does not keep its whole dump alive.
type interner map[string]string

func (texts interner) detach(row observed.InflightRequest) observed.InflightRequest {
	for _, text := range [...]*string{
		&row.Level, &row.Schema, &row.Distinguisher, &row.User, &row.Verb, &row.Path,
		&row.APIGroup, &row.Resource, &row.Subresource, &row.Namespace, &row.Name,
	} {
		kept, seen := texts[*text]
		if !seen {
			kept = strings.Clone(*text)
			texts[kept] = kept
		}
		*text = kept
	}
	return row
}

// dropContestedPlaces removes rows that claim the same place: one is an imitation, and either could be.
func dropContestedPlaces(requests *observed.Requests, places []queuePlace) {
	claims := make(map[queuePlace]int, len(places))
	for _, place := range places {
		claims[place]++
	}
	kept := requests.Rows[:0]
	for i, place := range places {
		if place.position < 0 || claims[place] == 1 {
			kept = append(kept, requests.Rows[i])
		}
	}
	requests.Untrusted += len(requests.Rows) - len(kept)
	requests.Rows = kept
}
