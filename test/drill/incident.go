// Package drill stages real incidents on a real apiserver, confirms each from
// the server's own log, and scores a diagnosis against what the log shows.
package drill

import (
	"encoding/json"
	"fmt"
	"os"
	"time"
)

// Incident is the truth about one recording.
type Incident struct {
	Scenario    string  `json:"scenario"`
	Seed        uint64  `json:"seed"`
	KubeVersion string  `json:"kubeVersion"`
	Phases      []Phase `json:"phases"`
	// Users is everyone who sent requests. Those who are no cause are innocent.
	Users []string `json:"users"`
	// NotStaged says why the log does not confirm the incident, which is then not scored.
	NotStaged []string `json:"notStaged,omitempty"`
}

// Phase is a period with the same causes throughout.
type Phase struct {
	Start  time.Time `json:"start"`
	End    time.Time `json:"end"`
	Causes []Cause   `json:"causes"`
	// Victims are the steady clients that the log shows waiting.
	Victims []string `json:"victims"`
	// Steady is how every steady client fared, victim or not.
	Steady []ClientEvidence `json:"steadyClients"`
	// Fix, if set, is a change of configuration that ended the phase while its load went on.
	Fix *Fix `json:"fix,omitempty"`
}

// Fix was applied at the end of a phase.
type Fix struct {
	// LoadEnd is when the phase's load stopped.
	LoadEnd time.Time `json:"loadEnd"`
	// MeanWaiting is in the phase's level, once the fix has settled.
	MeanWaiting float64 `json:"meanWaiting"`
}

// Cause is one right answer. Culprit, Request and Webhook are all empty where nobody is to blame.
type Cause struct {
	Level string   `json:"level"`
	Kinds []string `json:"kinds"`
	// Culprit is a user, or a pattern such as system:node:*.
	Culprit string `json:"culprit,omitempty"`
	// Request is a verb and a resource, such as "list configmaps".
	Request string `json:"request,omitempty"`
	Webhook string `json:"webhook,omitempty"`
	// Holders are the users who hold the seats. They are guilty only given a Culprit or a Request.
	Holders  []string      `json:"holders"`
	Evidence LevelEvidence `json:"evidence"`
}

// LevelEvidence is what the log shows of a cause's level, once the phase has settled.
type LevelEvidence struct {
	MeanSeats   float64 `json:"meanSeats"`
	MeanWaiting float64 `json:"meanWaiting"`
	// QueuedFraction is the part of the seconds in which a request or more waited on average.
	QueuedFraction float64 `json:"queuedFraction"`
	Rejected       int     `json:"rejected"`
	// Share is the holders' part of the level's seat-seconds.
	Share           float64 `json:"share"`
	TopUserShare    float64 `json:"topUserShare"`
	TopRequest      string  `json:"topRequest"`
	TopRequestShare float64 `json:"topRequestShare"`
	// ExecutionSeconds is the mean over the holders' requests.
	ExecutionSeconds float64 `json:"executionSeconds"`
}

// ClientEvidence is how a steady client fared. Latencies are its own; the rest is from the log.
type ClientEvidence struct {
	User            string  `json:"user"`
	Level           string  `json:"level"`
	SeatShare       float64 `json:"seatShare"`
	QueueShare      float64 `json:"queueShare"`
	MeanWaitSeconds float64 `json:"meanWaitSeconds"`
	// Calm is absent where the recording starts in the middle.
	Calm    Latency `json:"calmLatency,omitzero"`
	Latency Latency `json:"latency"`
}

// ReadIncident reads what Write wrote.
func ReadIncident(path string) (Incident, error) {
	incident, err := readJSON[Incident](path)
	if err != nil {
		return incident, err
	}
	if len(incident.Phases) == 0 {
		return incident, fmt.Errorf("%s has no phases, so it is no incident", path)
	}
	return incident, nil
}

// Write saves the incident as JSON.
func (in Incident) Write(path string) error { return writeJSON(path, in) }

func readJSON[T Incident | Trial](path string) (value T, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return value, fmt.Errorf("%s: %w", path, err)
	}
	return value, nil
}

func writeJSON[T Incident | Trial](path string, value T) error {
	data, err := json.MarshalIndent(value, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(data, '\n'), 0o644)
}

// End is that of the last phase.
func (in Incident) End() time.Time { return in.Phases[len(in.Phases)-1].End }
