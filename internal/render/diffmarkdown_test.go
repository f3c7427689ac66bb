package render_test

import (
	"strings"
	"testing"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diff"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/model/modeltest"
	"github.com/kubectlapf/kubectl-apf/internal/render"
)

func TestACommentFitsGitHubsLimit(t *testing.T) {
	huge := modeltest.Schema("huge", 500, model.Exempt, modeltest.Rule(model.UserSubject(strings.Repeat("x", 70_000))))
	for name, after := range map[string]*model.Config{
		"many moves":  modeltest.Config(model.Newest, nil, modeltest.Tenants(600, modeltest.ByAccount)...),
		"a long name": modeltest.Config(model.Newest, nil, huge),
	} {
		var page render.Page
		page.DiffMarkdown(diff.Compare(model.DefaultConfig(model.Newest), after))
		text := page.String()
		if len(text) > 65_536 || !strings.HasPrefix(text, "### ") || !strings.Contains(text, " more, which") {
			t.Errorf("%s: want the verdict, and a count of what is left out, in at most 65,536 bytes; got %d: %.500s", name, len(text), text)
		}
		if opened := strings.Count(text, "<details>"); opened != strings.Count(text, "</details>") || name == "many moves" && opened == 0 {
			t.Errorf("%s: %d lists are folded, or one is left open", name, opened)
		}
	}
}
