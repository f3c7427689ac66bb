package render

import (
	"strings"
	"testing"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

func TestMergedResultsKeepTheirOwnCommands(t *testing.T) {
	view := FleetView[string]{Summary: func(r string) string { return r }, Draw: func(p *Page, r string) {
		p.line("%s", r)
		p.line("Next: fix%s", p.clusterFlags)
		p.originCaption("Source: %s", p.Source)
	}}
	var r FleetReport[string]
	for _, c := range [][2]string{{"a", "full"}, {"b\x1b", "calm"}, {"ab", "full"}} {
		r.Clusters = append(r.Clusters, ClusterReport[string]{Context: c[0], Flags: " --context=" + c[0], Report: model.Some(c[1])})
	}
	var p Page
	view.Fleet(&p, r)
	b := Clean("b\x1b")
	want := "\n== a, ab\nfull\nNext: fix --context=a\nFor ab: Next: fix --context=ab\n\n== " + b + "\ncalm\nNext: fix --context=" + b + "\n"
	if got := p.String(); !strings.HasSuffix(got, want) || strings.Contains(got, "\x1b") {
		t.Errorf("got:\n%s\nwant it to end with:\n%s", got, want)
	}
}
