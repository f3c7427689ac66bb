package render

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/lint"
)

var (
	githubCommands = map[lint.Severity]string{lint.Error: "error", lint.Warning: "warning", lint.Info: "notice"}

	// These are the escapes that the runner undoes in a workflow command's message and in its properties.
	githubMessage  = strings.NewReplacer("%", "%25", "\n", "%0A")
	githubProperty = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

// GitHub writes a workflow command of GitHub Actions for each annotation and note, and then the summary.
func GitHub(review Review) []byte {
	var out []byte
	for _, a := range review.Annotations {
		var place string
		if a.File != "" {
			place = fmt.Sprintf("file=%s,", githubProperty.Replace(Clean(filepath.ToSlash(filepath.Clean(a.File)))))
		}
		if a.Line > 0 {
			place += fmt.Sprintf("line=%d,", a.Line)
		}
		out = fmt.Appendf(out, "::%s %stitle=%s::%s\n", githubCommands[a.Severity], place, githubProperty.Replace(a.Rule), githubMessage.Replace(a.text()))
	}
	for _, note := range review.Notes {
		out = fmt.Appendf(out, "::notice::%s\n", githubMessage.Replace(CleanLines(note)))
	}
	return fmt.Appendf(out, "Result: %s\n", review.Summary)
}
