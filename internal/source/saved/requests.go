package saved

import (
	"maps"
	"slices"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// addRequests gives a dump the rows whose users are known. Its levels keep the counts of all.
func (m *Moment) addRequests(dump *observed.Dump, requests observed.Requests, schemas *model.Config) {
	// Requests wait only behind others, so a dump that lists none executing has lost them.
	if !requests.WaitingOnly && len(requests.Rows) > 0 && !slices.ContainsFunc(requests.Rows, func(row observed.InflightRequest) bool { return row.Executing && row.Level != model.Exempt }) {
		requests.WaitingOnly = slices.ContainsFunc(requests.Rows, func(row observed.InflightRequest) bool { return !row.Executing })
	}
	listed := countRows(&requests)
	for _, level := range dump.Levels {
		counted, rows := level.Queued.Value, listed[level.Name].Queued.Value+listed[level.Name].Executing.Value
		if !requests.WaitingOnly {
			counted += level.Executing.Value
		}
		// Two dumps are never of the very same instant.
		const drift = 10
		requests.Partial = requests.Partial || rows < counted
		m.Trimmed = m.Trimmed || counted-rows > max(drift, counted/4)
	}
	dump.Levels = fill(dump.Levels, slices.Collect(maps.Values(listed)))

	// lead is how many more of a level's rows have a user than have none.
	lead, rows := map[string]int{}, slices.Clone(requests.Rows)
	for i := range rows {
		row := &rows[i]
		if row.Verb == "" {
			row.User = userOf(row, schemas)
		}
		if row.User != "" {
			lead[row.Level]++
		} else if lead[row.Level]--; row.Level != model.Exempt { // The request for the dump is there.
			m.Unnamed++
		}
	}
	// Where most are unknown, the few that are known would take the blame.
	rows = slices.DeleteFunc(rows, func(row observed.InflightRequest) bool { return row.User == "" || lead[row.Level] <= 0 })
	if len(rows) > 0 || len(requests.Rows) == 0 {
		requests.Rows, requests.Partial = rows, requests.Partial || len(rows) < len(requests.Rows)
		dump.Requests = &requests
	}
}

func countRows(requests *observed.Requests) map[string]observed.LevelState {
	levels := map[string]observed.LevelState{}
	for i := range requests.Rows {
		row := &requests.Rows[i]
		level := levels[row.Level]
		level.Name, level.Queued.Known = row.Level, true
		if row.Executing {
			level.Executing, level.Seats = model.Some(level.Executing.Value+1), model.Some(level.Seats.Value+row.Seats)
		} else {
			level.Queued.Value++
		}
		levels[row.Level] = level
	}
	return levels
}

// userOf is empty unless the distinguisher is a user's name: because its FlowSchema says so, or because no namespace could have that name.
func userOf(row *observed.InflightRequest, schemas *model.Config) string {
	byUser := len(validation.IsDNS1123Label(row.Distinguisher)) > 0
	if schema := schemas.Schema(row.Schema); schema != nil && schema.Spec.DistinguisherMethod != nil {
		byUser = schema.Spec.DistinguisherMethod.Type == flowcontrol.FlowDistinguisherMethodByUserType
	}
	if byUser {
		return row.Distinguisher
	}
	return ""
}
