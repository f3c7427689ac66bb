package dump

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// ParseLevels reads dump_priority_levels.
func ParseLevels(body io.Reader) ([]observed.LevelState, error) {
	table, err := readTable(body, "PriorityLevelName", "IsQuiescing", "WaitingRequests", "ExecutingRequests")
	if err != nil {
		return nil, err
	}
	var levels []observed.LevelState
	for _, cells := range table.lines() {
		if len(cells) != len(table.headers) {
			// Skipping it would show the level as deleted.
			return nil, fmt.Errorf("a row has %d cells under %d headers", len(cells), len(table.headers))
		}
		levels = append(levels, observed.LevelState{
			Name:       strings.Clone(cells[table.column("PriorityLevelName")]),
			Draining:   cells[table.column("IsQuiescing")] == "true",
			Queued:     countAt(cells, table.column("WaitingRequests")),
			Executing:  countAt(cells, table.column("ExecutingRequests")),
			Dispatched: countAt(cells, table.column("DispatchedRequests")),
			Rejected:   countAt(cells, table.column("RejectedRequests")),
		})
	}
	slices.SortFunc(levels, func(a, b observed.LevelState) int { return cmp.Compare(a.Name, b.Name) })
	return levels, nil
}

// ParseQueueSeats reads the seats in use in each queuing level from dump_queues.
func ParseQueueSeats(body io.Reader) (map[string]model.Maybe[int], error) {
	table, err := readTable(body, "PriorityLevelName", "SeatsInUse")
	if err != nil {
		return nil, err
	}
	seats := map[string]model.Maybe[int]{}
	name, inUse := table.column("PriorityLevelName"), table.column("SeatsInUse")
	for _, cells := range table.lines() {
		if n := countAt(cells, inUse); n.Known && n.Value <= maxSeats && name < len(cells) {
			seats[cells[name]] = model.Some(seats[cells[name]].Value + n.Value)
		}
	}
	return seats, nil
}

// ParseQueues adds up each level's queues in dump_queues. It has no level without queues.
func ParseQueues(body io.Reader) ([]observed.LevelState, error) {
	table, err := readTable(body, "PriorityLevelName", "PendingRequests", "ExecutingRequests")
	if err != nil {
		return nil, err
	}
	var levels []observed.LevelState
	name, pending, executing, inUse := table.column("PriorityLevelName"), table.column("PendingRequests"), table.column("ExecutingRequests"), table.column("SeatsInUse")
	for _, cells := range table.lines() {
		if name >= len(cells) || !countAt(cells, pending).Known {
			continue
		}
		at, found := slices.BinarySearchFunc(levels, cells[name], func(l observed.LevelState, name string) int { return cmp.Compare(l.Name, name) })
		if !found {
			levels = slices.Insert(levels, at, observed.LevelState{Name: strings.Clone(cells[name])})
		}
		add := func(total *model.Maybe[int], column int) {
			if n := countAt(cells, column); n.Known && n.Value <= maxSeats {
				*total = model.Some(total.Value + n.Value)
			}
		}
		add(&levels[at].Queued, pending)
		add(&levels[at].Executing, executing)
		add(&levels[at].Seats, inUse)
	}
	return levels, nil
}
