//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubectlapf/kubectl-apf/test/lab"
)

func TestGeneratedSchemas(t *testing.T) {
	onEachRelease(t, func(t *testing.T, release lab.Release) {
		server := ownCluster(t, release).Server
		for seed := range uint64(3) {
			t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
				g := newGenerator(seed)
				schemas := g.schemas(20)
				must(t, server.Apply(t.Context(), schemas...))
				defer func() { must(t, server.Delete(t.Context(), schemas...)) }()

				seen := sampleVerdicts(t, server, g)
				t.Run("explain", func(t *testing.T) { checkSamples(t, server, seen) })
				t.Run("routes", func(t *testing.T) { checkRoutesCover(t, server, seen) })
				t.Run("ladder", func(t *testing.T) {
					equal(t, "ladder", report[ladderReport](t, plugin(t, server), "ladder"), serverLadder(t, server))
				})
			})
		}
	})
}

// sample is a request that the server has classified.
type sample struct {
	identity    int // index into identities
	method, url string
	verdict     lab.Verdict
}

// sampleVerdicts sends many requests, which is cheap, and keeps one for each
// identity and schema, since running the plugin is not.
func sampleVerdicts(t *testing.T, server *lab.Server, g generator) []sample {
	var samples []sample
	generated := map[string]bool{}
	for i, id := range identities {
		seen := map[string]bool{}
		for range 150 {
			method, url := g.request()
			verdict := classify(t, server, id, method, url)
			// Before 1.22 a watch is not classified.
			if verdict.FlowSchema == "" && !server.Release.AtLeast(22) || seen[verdict.FlowSchema] {
				continue
			}
			seen[verdict.FlowSchema] = true
			samples = append(samples, sample{i, method, url, verdict})
			if strings.Contains(verdict.FlowSchema, "-generated-") {
				generated[verdict.FlowSchema] = true
			}
		}
	}
	if len(generated) < 5 {
		t.Fatalf("the requests reached only these generated schemas, too few to prove much: %v", generated)
	}
	t.Logf("%d samples, over %d generated schemas", len(samples), len(generated))
	return samples
}

func checkSamples(t *testing.T, server *lab.Server, samples []sample) {
	for _, s := range samples {
		args := asking(identities[s.identity], s.method, s.url)
		wantVerdict(t, args, report[explanation](t, plugin(t, server), args...), s.verdict)
	}
}

// checkRoutesCover shows that no route is missing; confirmedRoutes, that none
// is invented.
func checkRoutesCover(t *testing.T, server *lab.Server, samples []sample) {
	for i, id := range identities {
		routes := confirmedRoutes(t, server, id)
		for _, s := range samples {
			if s.identity == i && !slices.Contains(routes, s.verdict.FlowSchema) {
				t.Errorf("%+v: %s %s lands in %s, but the routes are %v", id, s.method, s.url, s.verdict.FlowSchema, routes)
			}
		}
	}
}
