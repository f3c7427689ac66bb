package cluster

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// The server escapes nothing in dump_requests, so a comma or a newline in a
// user name or a path breaks its row, and can imitate other rows. A row counts
// only if its cells agree with each other and with the rows around it.

func (c *Client) requests(ctx context.Context) (*model.Requests, reply, error) {
	return fetch(ctx, c, request{path: dumpPath + "dump_requests?includeRequestDetails=1"},
		func(body io.Reader, r reply) (*model.Requests, error) {
			return decodeRequests(body, serverClock(r.header, time.Now()))
		})
}

// serverClock is the local time, unless the server's Date shows that the clocks disagree.
func serverClock(header http.Header, local time.Time) time.Time {
	date, err := http.ParseTime(header.Get("Date"))
	if skew := local.Sub(date); err != nil || skew >= 0 && skew < 2*time.Second {
		return local
	}
	return date.Add(time.Second / 2)
}

// requestColumns are the places of cells in a row whose text has no commas.
type requestColumns struct {
	count                                                   int
	level, schema, queue, position, distinguisher           int
	arrived, initialSeats, finalSeats, started              int
	user, verb, path, namespace, name, apiVersion, resource int
	subresource                                             int
}

func findRequestColumns(t dumpTable) (requestColumns, error) {
	c := requestColumns{
		count: len(t.headers),
		level: t.column("PriorityLevelName"), schema: t.column("FlowSchemaName"),
		queue: t.column("QueueIndex"), position: t.column("RequestIndexInQueue"),
		distinguisher: max(t.column("FlowDistingsher"), t.column("FlowDistinguisher")), //nolint:misspell // The server's spelling.
		arrived:       t.column("ArriveTime"), started: t.column("StartTime"),
		initialSeats: t.column("InitialSeats"), finalSeats: t.column("FinalSeats"),
		user: t.column("UserName"), verb: t.column("Verb"), path: t.column("APIPath"),
		namespace: t.column("Namespace"), name: t.column("Name"), apiVersion: t.column("APIVersion"),
		resource: t.column("Resource"), subresource: t.column("SubResource"),
	}
	if min(c.level, c.schema, c.queue, c.position, c.distinguisher, c.arrived, c.user, c.verb, c.path,
		c.namespace, c.name, c.apiVersion, c.resource, c.subresource) < 0 || c.arrived != c.distinguisher+1 || c.user < c.arrived {
		return c, errors.New("its columns are not those of a request dump with details")
	}
	return c, nil
}

// queuePlace is a waiting request's place, which no other can have.
type queuePlace struct {
	level           string
	queue, position int
}

func decodeRequests(body io.Reader, now time.Time) (*model.Requests, error) {
	table, err := readDumpTable(body)
	if err != nil {
		return nil, err
	}
	columns, err := findRequestColumns(table)
	if err != nil {
		return nil, err
	}
	lines := min(strings.Count(table.body, "\n"), len(table.body)/64)
	requests := &model.Requests{Rows: make([]model.HeldRequest, 0, lines), WaitingOnly: columns.started < 0}
	places := make([]queuePlace, 0, lines)
	rowsBeforeBreak := -1 // Rows that came before the last broken one, whose tail may still follow.
	for cells := range table.lines() {
		place, startsRow := columns.place(cells)
		if !startsRow {
			switch {
			case len(cells) > 1 && cells[1] == "<none>": // Old servers' row for the exempt level.
			case rowsBeforeBreak < 0:
				requests.Untrusted++
				rowsBeforeBreak = len(places)
			default: // The tail of a broken row: what looked like rows since then was its text.
				requests.Untrusted += len(places) - rowsBeforeBreak
				requests.Rows, places = requests.Rows[:rowsBeforeBreak], places[:rowsBeforeBreak]
			}
			continue
		}
		if row, ok := columns.parse(cells, place, now); ok {
			requests.Rows, places = append(requests.Rows, row), append(places, place)
		} else {
			requests.Untrusted++
			rowsBeforeBreak = len(places)
		}
	}
	dropContestedPlaces(requests, places)
	return requests, nil
}

// dropContestedPlaces removes rows that claim the same place: one is an imitation, and either could be.
func dropContestedPlaces(requests *model.Requests, places []queuePlace) {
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

// place reports false if the line does not begin as a row does.
func (c requestColumns) place(cells []string) (queuePlace, bool) {
	if len(cells) <= max(c.level, c.queue, c.position) {
		return queuePlace{}, false
	}
	queue, queueErr := strconv.Atoi(cells[c.queue])
	position, positionErr := strconv.Atoi(cells[c.position])
	return queuePlace{cells[c.level], queue, position}, queueErr == nil && positionErr == nil && queue >= -1 && position >= -1
}

func (c requestColumns) parse(cells []string, place queuePlace, now time.Time) (row model.HeldRequest, ok bool) {
	if len(cells) > c.count {
		cells = c.rejoinUserName(cells)
	}
	if len(cells) != c.count {
		return row, false
	}
	row = model.HeldRequest{
		Level: place.level, Schema: cells[c.schema], Queue: place.queue, Executing: place.position < 0,
		Distinguisher: cells[c.distinguisher], User: cells[c.user], Verb: cells[c.verb], Seats: 1,
		Resource: cells[c.resource], Subresource: cells[c.subresource], Namespace: cells[c.namespace], Name: cells[c.name],
	}
	if c.initialSeats >= 0 {
		initial, final := countAt(cells, c.initialSeats), countAt(cells, c.finalSeats)
		if !initial.Known {
			return row, false
		}
		row.Seats = max(initial.Value, final.Value)
	}
	sinceColumn := c.arrived
	if row.Executing && c.started >= 0 {
		sinceColumn = c.started
	}
	since, err := time.Parse(time.RFC3339Nano, cells[sinceColumn])
	row.Age = max(now.Sub(since), 0).Round(time.Millisecond)

	path := cells[c.path]
	if err != nil || !strings.HasPrefix(path, "/") || strings.ContainsAny(row.Verb, " /,") {
		return row, false
	}
	if row.Resource == "" {
		row.Path = path
		return row, row.Namespace == "" && row.Name == "" && row.Subresource == ""
	}
	if group, _, grouped := strings.Cut(cells[c.apiVersion], "/"); grouped {
		row.APIGroup = group
	}
	for _, part := range [...]string{cells[c.apiVersion], row.Namespace, row.Resource, row.Subresource} {
		if !strings.Contains(path, part) {
			return row, false
		}
	}
	return row, true
}

// rejoinUserName mends a row whose user name has commas, as a certificate's
// often does. The name is followed by a fixed number of cells, and where it is
// also the distinguisher it is followed by a time. It returns nil if the extra
// cells could have come from the path instead.
func (c requestColumns) rejoinUserName(cells []string) []string {
	join := func(at, extra int) {
		cells = slices.Replace(cells, at, at+extra+1, strings.Join(cells[at:at+extra+1], ", "))
	}
	extra := slices.IndexFunc(cells[c.arrived:], func(cell string) bool {
		_, err := time.Parse(time.RFC3339Nano, cell)
		return err == nil
	})
	if extra < 0 || len(cells)-extra < c.count {
		return nil
	}
	join(c.distinguisher, extra)
	if slices.ContainsFunc(cells[c.user+1:c.user+1+len(cells)-c.count], func(cell string) bool { return strings.HasPrefix(cell, "/") }) {
		return nil
	}
	join(c.user, len(cells)-c.count)
	if extra > 0 && cells[c.user] != cells[c.distinguisher] {
		return nil
	}
	return cells
}
