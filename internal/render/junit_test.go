package render_test

import (
	"encoding/xml"
	"fmt"
	"slices"
	"testing"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/expect"
	"github.com/kubectlapf/kubectl-apf/internal/render"
)

func awkwardTests() *expect.Report {
	return &expect.Report{Passed: 1, Failed: 2, Tests: []expect.Result{
		{Name: "fine", Passed: true, File: "a.yaml", Line: 2},
		{Name: "<b>&\"\x00\xff", Message: "One ]]>\x1b.\nTwo.", File: "a.yaml", Line: 5},
		{Name: "other", Message: "Three.", File: "b.yaml", Line: 2},
	}}
}

func TestJUnit(t *testing.T) {
	encoded, err := render.JUnit(awkwardTests())
	if err != nil {
		t.Fatal(err)
	}
	type totals struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
	}
	var read struct {
		totals
		Suites []struct {
			totals
			Name  string `xml:"name,attr"`
			Cases []struct {
				Name     string   `xml:"name,attr"`
				Line     int      `xml:"line,attr"`
				Failures []string `xml:"failure"`
			} `xml:"testcase"`
		} `xml:"testsuite"`
	}
	if err := xml.Unmarshal(encoded, &read); err != nil {
		t.Fatal(err)
	}
	got := []string{fmt.Sprint(read.totals)}
	for _, suite := range read.Suites {
		got = append(got, fmt.Sprintln(suite.Name, suite.totals, suite.Cases))
	}
	want := []string{"{3 2}", `a.yaml {2 1} [{fine 2 []} {<b>&"\x00\xff 5 [One ]]>\x1b.` + "\nTwo.]}]\n", "b.yaml {1 1} [{other 2 [Three.]}]\n"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyFailedTestsAreInSARIF(t *testing.T) {
	results := validSARIF(t, render.TestsReview(awkwardTests())).Results
	if len(results) != 2 || results[0].Level != "error" || *results[0].Locations[0].PhysicalLocation.Region.StartLine != 5 {
		t.Errorf("%+v", results)
	}
}
