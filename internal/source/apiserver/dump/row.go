package dump

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// The server allows no more queues than this, and no request comes near this many seats.
const (
	maxQueues = 10_000_000
	maxSeats  = 1 << 20
)

// requestColumns are the places of cells in a row whose text has no commas.
type requestColumns struct {
	count                                                   int
	level, schema, queue, position, distinguisher           int
	arrived, initialSeats, finalSeats, started              int
	user, verb, path, namespace, name, apiVersion, resource int
	subresource                                             int
	// detailed is set if there are the columns from user on.
	detailed bool
}

func findRequestColumns(t textTable) (requestColumns, error) {
	c := requestColumns{
		count: len(t.headers),
		level: t.column("PriorityLevelName"), schema: t.column("FlowSchemaName"),
		queue: t.column("QueueIndex"), position: t.column("RequestIndexInQueue"),
		distinguisher: max(t.column("FlowDistingsher"), t.column("FlowDistinguisher")), // The first is how the server spells it.
		arrived:       t.column("ArriveTime"), started: t.column("StartTime"),
		initialSeats: t.column("InitialSeats"), finalSeats: t.column("FinalSeats"),
		user: t.column("UserName"), verb: t.column("Verb"), path: t.column("APIPath"),
		namespace: t.column("Namespace"), name: t.column("Name"), apiVersion: t.column("APIVersion"),
		resource: t.column("Resource"), subresource: t.column("SubResource"),
	}
	if min(c.level, c.schema, c.queue, c.position, c.distinguisher, c.arrived) < 0 || c.arrived != c.distinguisher+1 {
		return c, errors.New("its columns are not those of a request dump")
	}
	c.detailed = min(c.user, c.verb, c.path, c.namespace, c.name, c.apiVersion, c.resource, c.subresource) > c.arrived
	return c, nil
}

// place reports false if the line does not begin as a row does.
func (c requestColumns) place(cells []string) (queuePlace, bool) {
	if len(cells) <= max(c.level, c.queue, c.position) {
		return queuePlace{}, false
	}
	queue, queueErr := strconv.Atoi(cells[c.queue])
	position, positionErr := strconv.Atoi(cells[c.position])
	return queuePlace{cells[c.level], queue, position}, queueErr == nil && positionErr == nil && queue >= -1 && queue < maxQueues && position >= -1
}

func (c requestColumns) parse(line string, cells []string, place queuePlace, now time.Time) (row observed.InflightRequest, ok bool) {
	if len(cells) > c.count {
		cells = c.rejoinUserName(line, cells)
	}
	if len(cells) != c.count || slices.ContainsFunc(cells, hasPadding) {
		return row, false
	}
	row = observed.InflightRequest{
		Level: place.level, Schema: cells[c.schema], Queue: place.queue, Executing: place.position < 0,
		Distinguisher: cells[c.distinguisher], Seats: 1,
	}
	if c.initialSeats >= 0 {
		initial, final := countAt(cells, c.initialSeats), countAt(cells, c.finalSeats)
		row.Seats = max(initial.Value, final.Value)
		if !initial.Known || !final.Known || row.Seats > maxSeats {
			return row, false
		}
	}
	sinceColumn := c.arrived
	if row.Executing && c.started >= 0 {
		sinceColumn = c.started
	}
	since, err := time.Parse(time.RFC3339Nano, cells[sinceColumn])
	row.Age = max(now.Sub(since), 0).Round(time.Millisecond)
	if err != nil || !c.detailed {
		return row, err == nil
	}

	row.User, row.Verb = cells[c.user], cells[c.verb]
	row.Resource, row.Subresource, row.Namespace, row.Name = cells[c.resource], cells[c.subresource], cells[c.namespace], cells[c.name]
	path := cells[c.path]
	if !strings.HasPrefix(path, "/") || strings.ContainsAny(row.Verb, " /,") {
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
		if !hasSegment(path, part) {
			return row, false
		}
	}
	// A list or a watch can take its name from a field selector.
	return row, row.Verb == "list" || row.Verb == "watch" || hasSegment(path, row.Name)
}

// hasPadding reports text in which the server has turned a tab into some number of spaces.
func hasPadding(cell string) bool { return strings.Contains(cell, "  ") }

// hasSegment reports whether part is empty, or stands between slashes in the path.
func hasSegment(path, part string) bool {
	for rest, more := path, part != ""; more; {
		_, rest, more = strings.Cut(rest, "/")
		if after, ok := strings.CutPrefix(rest, part); ok && (after == "" || after[0] == '/') {
			return true
		}
	}
	return part == ""
}

// rejoinUserName mends a row whose user name has commas, as a certificate's
// often does. The name is followed by a fixed number of cells, and where it is
// also the distinguisher it is followed by a time. It returns nil if the extra
// cells could have come from the path instead, or a comma had padding after it.
func (c requestColumns) rejoinUserName(line string, cells []string) []string {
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
	if join(c.distinguisher, extra); !c.detailed {
		return cells
	}
	if slices.ContainsFunc(cells[c.user+1:c.user+1+len(cells)-c.count], func(cell string) bool { return strings.HasPrefix(cell, "/") }) {
		return nil
	}
	join(c.user, len(cells)-c.count)
	if extra > 0 && cells[c.user] != cells[c.distinguisher] || !strings.Contains(line, cells[c.user]+",") {
		return nil
	}
	return cells
}
