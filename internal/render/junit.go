package render

import (
	"encoding/xml"
	"slices"
	"strings"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/expect"
)

type (
	junitReport struct {
		XMLName xml.Name `xml:"testsuites"`
		junitTotals
		Suites []junitSuite `xml:"testsuite"`
	}
	junitSuite struct {
		junitTotals
		Cases []junitCase `xml:"testcase"`
	}
	junitTotals struct {
		Name     string `xml:"name,attr"`
		Tests    int    `xml:"tests,attr"`
		Failures int    `xml:"failures,attr"`
	}
	junitCase struct {
		Name      string        `xml:"name,attr"`
		ClassName string        `xml:"classname,attr"`
		File      string        `xml:"file,attr"`
		Line      int           `xml:"line,attr"`
		Failure   *junitFailure `xml:"failure"`
	}
	junitFailure struct {
		Message string `xml:"message,attr"`
		Details string `xml:",chardata"`
	}
)

// JUnit encodes a suite for each test file, with one failure for each failed test.
func JUnit(report *expect.Report) ([]byte, error) {
	junit := junitReport{junitTotals: junitTotals{"kubectl apf test", len(report.Tests), report.Failed}}
	for i := range report.Tests {
		test, file := &report.Tests[i], Clean(report.Tests[i].File)
		at := slices.IndexFunc(junit.Suites, func(s junitSuite) bool { return s.Name == file })
		if at < 0 {
			at, junit.Suites = len(junit.Suites), append(junit.Suites, junitSuite{junitTotals: junitTotals{Name: file}})
		}
		suite, testCase := &junit.Suites[at], junitCase{Name: Clean(test.Name), ClassName: file, File: file, Line: test.Line}
		if !test.Passed {
			details := CleanLines(test.Message)
			first, _, _ := strings.Cut(details, "\n")
			testCase.Failure = &junitFailure{first, details}
			suite.Failures++
		}
		suite.Tests, suite.Cases = suite.Tests+1, append(suite.Cases, testCase)
	}
	encoded, err := xml.MarshalIndent(junit, "", "  ")
	return slices.Concat([]byte(xml.Header), encoded, []byte("\n")), err
}
