package render_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/xeipuuv/gojsonschema"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/lint"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/render"
)

// awkwardFindings come from every kind of place, with text that each format gives a meaning to.
func awkwardFindings() *lint.Report {
	finding := func(rule lint.Rule, name, file string, line int) lint.Finding {
		return lint.Finding{
			Subject: lint.Subject{Rule: rule, Ref: model.Ref{Kind: model.KindSchema, Name: name}}, Severity: rule.Severity(),
			File: model.Maybe[string]{Value: file, Known: file != ""}, Line: model.Maybe[int]{Value: line, Known: line > 0}, Message: "M.", Fix: "F.",
		}
	}
	awkward := finding(lint.InvalidObject, "a\n::error::b", "./a:b,c %.yaml", 7)
	awkward.Message = "100%0A\r\x1b {0} [x](y)\n::stop-commands::z"
	return &lint.Report{
		Findings: []lint.Finding{
			awkward, finding(lint.LeasesMoved, "piped", model.StdinName, 40), finding(lint.LeasesMoved, "live #1", "", 0),
			finding(lint.LeasesUnprotected, "built", "overlays/prod/", 0), finding(lint.LeasesUnprotected, "far", "/src/a b.yaml", 2),
		},
		Undecided: []lint.Subject{{Rule: lint.ShadowedSchema, Ref: model.Ref{Kind: model.KindSchema, Name: "hard"}}},
		Notes:     []string{"one\n::error::two"},
	}
}

func TestGitHubCommands(t *testing.T) {
	want := `::error file=a%3Ab%2Cc %25.yaml,line=7,title=invalid-object::FlowSchema/a\n::error::b: 100%250A\r\x1b {0} [x](y)%0A::stop-commands::z%0AFix: F.
::warning title=leases-moved::FlowSchema/piped: M.%0AFix: F.
::warning title=leases-moved::FlowSchema/live #1: M.%0AFix: F.
::notice file=overlays/prod,title=leases-unprotected::FlowSchema/built: M.%0AFix: F.
::notice file=/src/a b.yaml,line=2,title=leases-unprotected::FlowSchema/far: M.%0AFix: F.
::warning title=shadowed-schema::FlowSchema/hard: This check is undecided. ` + render.Undecided + `
::notice::one%0A::error::two
Result: 1 error, 2 warnings, 2 info, 1 check undecided
`
	if got := string(render.GitHub(render.FindingsReview(awkwardFindings()))); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

// publishedSchema is OASIS's, from the source of go-sarif. That module's own Validate
// would check its structs' encoding, which drops unknown fields and adds missing ones.
func publishedSchema(t *testing.T) *gojsonschema.Schema {
	t.Helper()
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f={{.Dir}}", "github.com/owenrumney/go-sarif/v3").Output()
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "pkg/report/v210/sarif/schema.go"))
	if err != nil {
		t.Fatal(err)
	}
	schema, err := gojsonschema.NewSchema(gojsonschema.NewStringLoader(strings.Split(string(source), "`")[1]))
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

// validSARIF encodes a review, holds it to the schema, and reads it back with another's decoder.
func validSARIF(t *testing.T, review render.Review) *sarif.Run {
	t.Helper()
	encoded, err := render.SARIF(review, new("v1.2.3"))
	if err != nil {
		t.Fatal(err)
	}
	schema := publishedSchema(t)
	if result, err := schema.Validate(gojsonschema.NewBytesLoader(encoded)); err != nil || !result.Valid() {
		t.Fatalf("%v %v in:\n%s", err, result, encoded)
	}
	if result, err := schema.Validate(gojsonschema.NewStringLoader(strings.Replace(string(encoded), `"driver"`, `"diver"`, 1))); err != nil || result.Valid() {
		t.Fatalf("the schema passes a misspelt field: %v", err)
	}
	log, err := sarif.FromBytes(encoded)
	if err != nil {
		t.Fatal(err)
	}
	return log.Runs[0]
}

func TestSARIF(t *testing.T) {
	// An empty list closes old alerts, where null would say that the tool did not run.
	if run := validSARIF(t, render.FindingsReview(&lint.Report{})); run.Results == nil || len(run.Results) > 0 {
		t.Errorf("no findings give %v", run.Results)
	}
	run := validSARIF(t, render.FindingsReview(awkwardFindings()))
	want := []struct {
		level, uri string
		line       int
	}{
		{"error", "./a:b,c%20%25.yaml", 7}, {"warning", "FlowSchema/piped", 1}, {"warning", "FlowSchema/live%20%231", 1},
		{"note", "overlays/prod", 1}, {"note", "file:///src/a%20b.yaml", 2}, {"warning", "FlowSchema/hard", 1},
	}
	if len(run.Results) != len(want) || len(run.Tool.Driver.Rules) != 4 {
		t.Fatalf("%d results of %d rules", len(run.Results), len(run.Tool.Driver.Rules))
	}
	for i, result := range run.Results {
		place := result.Locations[0].PhysicalLocation
		if result.Level != want[i].level || *place.ArtifactLocation.URI != want[i].uri || *place.Region.StartLine != want[i].line {
			t.Errorf("%s at %s:%d, want %v", result.Level, *place.ArtifactLocation.URI, *place.Region.StartLine, want[i])
		}
	}
	if text := *run.Results[0].Message.Text; !strings.Contains(text, `\r\x1b {{0}} [x] (y)`) {
		t.Errorf("the message is %q", text)
	}
}
