package render

import (
	"fmt"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
)

type eventJSON struct {
	Event diagnose.EventType `json:"event"`
	Time  time.Time          `json:"time"`
	ID    string             `json:"id"`
	IncidentJSON
}

// EventLine is an event as one line of JSON. Its id has the incident's start, so that a restarted monitor repeats none.
func EventLine(e *diagnose.Event, flags string) ([]byte, error) {
	id := fmt.Sprintf("%s-%d", e.Start.UTC().Format("20060102T150405Z"), e.ID)
	return compactJSON(eventJSON{e.Type, e.Time.UTC(), id, NewIncidentJSON(&e.Incident, flags)})
}
