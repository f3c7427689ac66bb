package render

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/lint"
)

// These types are the part of SARIF 2.1.0 that GitHub's code scanning reads.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version *string     `json:"version,omitempty"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID               string    `json:"id"`
		ShortDescription sarifText `json:"shortDescription"`
		FullDescription  sarifText `json:"fullDescription"`
		Help             sarifText `json:"help"`
	}
	sarifInvocation struct {
		ExecutionSuccessful bool           `json:"executionSuccessful"`
		Notifications       []sarifMessage `json:"toolExecutionNotifications,omitempty"`
	}
	sarifMessage struct {
		Level   string    `json:"level"`
		Message sarifText `json:"message"`
	}
	sarifResult struct {
		RuleID string `json:"ruleId"`
		sarifMessage
		Locations []sarifLocation `json:"locations"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
)

const sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

var (
	sarifLevels = map[lint.Severity]string{lint.Error: "error", lint.Warning: "warning", lint.Info: "note"}

	// In a SARIF message, braces mark a placeholder and [text](target) is a link.
	sarifLiteral = strings.NewReplacer("{", "{{", "}", "}}", "](", "] (")
)

// SARIF encodes a review as one run. The plugin's version is nil if it is unknown.
func SARIF(review Review, version *string) ([]byte, error) {
	driver := sarifDriver{Name: "kubectl-apf " + review.Command, Version: version, Rules: []sarifRule{}}
	run := sarifRun{Results: []sarifResult{}}
	for _, a := range review.Annotations {
		if !slices.ContainsFunc(driver.Rules, func(rule sarifRule) bool { return rule.ID == a.Rule }) {
			summary := sarifText{a.RuleSummary + "."}
			driver.Rules = append(driver.Rules, sarifRule{a.Rule, sarifText{a.RuleSummary}, summary, summary})
		}
		var location sarifLocation
		location.Physical.Artifact.URI, location.Physical.Region.StartLine = sarifURI(a), max(a.Line, 1)
		run.Results = append(run.Results, sarifResult{a.Rule, newSARIFMessage(a.Severity, a.text()), []sarifLocation{location}})
	}
	invocation := sarifInvocation{ExecutionSuccessful: true}
	for _, note := range review.Notes {
		invocation.Notifications = append(invocation.Notifications, newSARIFMessage(lint.Info, CleanLines(note)))
	}
	run.Tool.Driver, run.Invocations = driver, []sarifInvocation{invocation}
	return JSON(sarifLog{sarifSchema, "2.1.0", []sarifRun{run}})
}

func newSARIFMessage(severity lint.Severity, text string) sarifMessage {
	return sarifMessage{sarifLevels[severity], sarifText{sarifLiteral.Replace(text)}}
}

// sarifURI lets the subject stand in for a missing file, since code scanning refuses a result with no location.
func sarifURI(a Annotation) string {
	if a.File == "" {
		return (&url.URL{Path: a.Subject}).String()
	}
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(a.File))}
	if filepath.IsAbs(a.File) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/") // A path on Windows starts with its drive.
	}
	return uri.String()
}
