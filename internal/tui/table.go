package tui

import (
	"fmt"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
)

// table is a list that can be moved through, sorted and filtered. Its selection follows a row, not a position.
type table[R any] struct {
	columns []column[R]
	// identify tells a row from the others, across snapshots.
	identify func(*R) string
	// mark, if set, gives the character beside a row.
	mark func(*R) span
	// empty is said in place of no rows.
	empty string

	sortBy    int
	inverted  bool
	filter    field
	filtering bool

	all, rows []*R
	longest   []int
	selected  string
	// chosen is set once the user has moved. Until then a view may select for them.
	chosen      bool
	cursor, top int
	// widths and page are those of the last drawing.
	widths []int
	page   int
}

func newTable[R any](identify func(*R) string, sortBy string, columns ...column[R]) table[R] {
	return table[R]{
		columns: columns, identify: identify, filter: newField(""),
		sortBy: slices.IndexFunc(columns, func(c column[R]) bool { return c.title == sortBy }),
	}
}

func pointers[R any](rows []R) []*R {
	all := make([]*R, len(rows))
	for i := range rows {
		all[i] = &rows[i]
	}
	return all
}

// setRows takes rows in the order that breaks ties.
func (t *table[R]) setRows(rows []*R) {
	t.all, t.longest = rows, longestValues(t.columns, rows)
	t.reorder()
}

func (t *table[R]) descending() bool { return t.columns[t.sortBy].numeric != t.inverted }

func (t *table[R]) reorder() {
	// Sorting positions, which break ties, is stable and quicker than a stable sort.
	wanted := strings.ToLower(t.filter.value())
	var order []int
	for i, row := range t.all {
		if wanted == "" || t.mentions(row, wanted) {
			order = append(order, i)
		}
	}
	compare, sign := t.columns[t.sortBy].compare, 1
	if t.descending() {
		sign = -1
	}
	slices.SortFunc(order, func(a, b int) int {
		if c := compare(t.all[a], t.all[b]); c != 0 {
			return sign * c
		}
		return a - b
	})
	t.rows = make([]*R, len(order))
	for i, position := range order {
		t.rows[i] = t.all[position]
	}
	t.selectRow(t.selected)
}

func (t *table[R]) mentions(row *R, wanted string) bool {
	return slices.ContainsFunc(t.columns, func(c column[R]) bool {
		return c.content != nil && strings.Contains(strings.ToLower(c.content(row)), wanted)
	})
}

// selectRow stays at the same position if that row has gone.
func (t *table[R]) selectRow(id string) {
	if t.cursor < len(t.rows) && t.identify(t.rows[t.cursor]) == id {
		return
	}
	if i := slices.IndexFunc(t.rows, func(row *R) bool { return t.identify(row) == id }); i >= 0 {
		t.cursor = i
	}
	t.moveTo(t.cursor)
}

func (t *table[R]) moveTo(position int) {
	t.cursor = max(min(position, len(t.rows)-1), 0)
	if row := t.current(); row != nil {
		t.selected = t.identify(row)
	}
}

// current is nil if there are no rows.
func (t *table[R]) current() *R {
	if len(t.rows) == 0 {
		return nil
	}
	return t.rows[t.cursor]
}

func (t *table[R]) typing() bool { return t.filtering }

// handle reports whether the key was one of the table's.
func (t *table[R]) handle(k tea.KeyMsg) bool {
	to, moves := movement(k, t.cursor, t.page, len(t.rows))
	switch {
	case moves && (!t.filtering || pressed(k, keyScroll)):
		t.chosen = true
		t.moveTo(to)
		return true
	case pressed(k, keyBack) && (t.filtering || t.filter.value() != ""):
		t.filter, t.filtering = newField(""), false
	case t.filtering && pressed(k, keyOpen):
		t.filtering = false
	case t.filtering:
		t.filter.press(k)
	case pressed(k, keyFilter):
		t.filtering = true
	case pressed(k, keySortNext):
		t.stepSort(1)
	case pressed(k, keySortBack):
		t.stepSort(len(t.columns) - 1)
	case pressed(k, keyInvert):
		t.inverted = !t.inverted
	default:
		return false
	}
	t.chosen = true
	t.reorder()
	return true
}

// movement is where a key takes a position, before it is kept in bounds.
func movement(k tea.KeyMsg, at, page, length int) (to int, moves bool) {
	switch {
	case pressed(k, keyUp):
		return at - 1, true
	case pressed(k, keyDown):
		return at + 1, true
	case pressed(k, keyPageUp):
		return at - max(page, 1), true
	case pressed(k, keyPageDown):
		return at + max(page, 1), true
	case pressed(k, keyFirst):
		return 0, true
	case pressed(k, keyLast):
		return length, true
	}
	return at, false
}

func (t *table[R]) stepSort(step int) {
	for range t.columns {
		t.sortBy = (t.sortBy + step) % len(t.columns)
		if t.columns[t.sortBy].compare != nil && (t.widths == nil || t.widths[t.sortBy] > 0) {
			break
		}
	}
	t.inverted = false
}

// hintsAfter puts a view's own keys before the table's.
func (t *table[R]) hintsAfter(own ...binding) []binding {
	switch {
	case t.filtering:
		return []binding{keyOpen.saying("keep"), keyBack.saying("clear")}
	case t.filter.value() != "":
		return append(own, keyBack.saying("clear"), keySortNext)
	}
	return append(own, keyFilter, keySortNext)
}

func (t *table[R]) filtered() bool { return t.filtering || t.filter.value() != "" }

// wantedHeight is enough to show every row.
func (t *table[R]) wantedHeight() int {
	if t.filtered() {
		return max(len(t.rows), 1) + 2
	}
	return max(len(t.rows), 1) + 1
}

// lines draws the titles, the rows in sight and, if it hides any, a footer.
func (t *table[R]) lines(width, height int) []line {
	l := arrange(t.columns, t.longest, width)
	footer := t.filtered() || t.wantedHeight() > height && height > 2
	t.widths, t.page = l.widths, max(height-1, 1)
	if footer {
		t.page = max(height-2, 1)
	}
	t.top = max(min(t.top, t.cursor, len(t.rows)-t.page), t.cursor-t.page+1, 0)
	end := min(t.top+t.page, len(t.rows))

	arrow := "▲"
	if t.descending() {
		arrow = "▼"
	}
	lines := []line{l.titles(t.sortBy, arrow)}
	for i := t.top; i < end; i++ {
		var mark span
		if t.mark != nil {
			mark = t.mark(t.rows[i])
		}
		lines = append(lines, l.row(t.rows[i], i == t.cursor, mark))
	}
	if len(t.all) == 0 {
		lines = append(lines, wrap(line{spaces(gutter)}, faint, t.empty, width)...)
	} else if len(t.rows) == 0 {
		lines = append(lines, line{spaces(gutter), {"Nothing matches the filter.", faint}})
	}
	if footer {
		lines = append(lines, t.footer(end, width))
	}
	return lines
}

func (t *table[R]) footer(end, width int) line {
	count := fmt.Sprintf("rows %d-%d of %d", min(t.top+1, end), end, len(t.rows))
	if !t.filtered() {
		return line{spaces(gutter), {count, faint}}
	}
	count = fmt.Sprintf("  %d of %d match", len(t.rows), len(t.all))
	l := append(text(heading, " / "), t.filter.draw(t.filtering, width-gutter-len(count))...)
	return append(l, span{count, faint})
}
