// Package expect holds a configuration, and any logged requests, to the tests in a file.
package expect

import "github.com/kubectlapf/kubectl-apf/internal/model"

// Report is the result of each test, in the order of the files.
type Report struct {
	Tests  []Result `json:"tests"`
	Passed int      `json:"passed"`
	Failed int      `json:"failed"`
}

// Result is the verdict on one test.
type Result struct {
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	// Message says why the test failed, with a line for each expectation that is not met. It is empty if the test passed.
	Message string `json:"message"`
	// Example is nil unless a request breaks the test.
	Example *Example `json:"example"`
	// File and Line are where the test starts.
	File string `json:"file"`
	Line int    `json:"line"`
}

// Example is a real request that breaks a test, and where it goes.
type Example struct {
	model.Identity
	model.Example
	// Request is written as for explain.
	Request       string `json:"request"`
	FlowSchema    string `json:"flowSchema"`
	PriorityLevel string `json:"priorityLevel"`
	// File and Line are the FlowSchema's. They are unknown unless it came from a file.
	File model.Maybe[string] `json:"file"`
	Line model.Maybe[int]    `json:"line"`
}
