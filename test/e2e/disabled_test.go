//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"testing"
	"time"

	"github.com/kubectlapf/kubectl-apf/test/lab"
)

func TestTopWithAPFDisabled(t *testing.T) {
	const held = 5
	onEachRelease(t, func(t *testing.T, release lab.Release) {
		server := ownCluster(t, release, "--enable-priority-and-fairness=false").Server
		apf := plugin(t, server)

		got := report[topReport](t, apf, "top", "--once")
		equal(t, "apfEnabled", got.APFEnabled, new(false))
		if got.LegacyInflight == nil || got.LegacyInflight.ReadOnly == nil {
			t.Fatalf("legacyInflight is incomplete: %s", show(got.LegacyInflight))
		}
		if text := apf.run(t, "top", "--once").all(); !regexp.MustCompile(`\b(off|disabled)\b`).MatchString(text) {
			t.Errorf("top does not say that APF is off:\n%s", text)
		}

		hold(t, server, "alice", lab.Counts{Executing: held})
		trickleWrites(t, server)
		eventually(t, func() error {
			got := report[topReport](t, apf, "top", "--once").LegacyInflight
			if got == nil || got.Mutating == nil || *got.Mutating != held+1 {
				return fmt.Errorf("legacyInflight is %s, want mutating %d", show(got), held+1)
			}
			return nil
		})
	})
}

// trickleWrites sends one refused write at a time, until the test ends. The
// legacy gauge is the highest count that a passing request saw in the last
// second, so it reads 0 while requests are only held.
func trickleWrites(t *testing.T, server *lab.Server) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	go func() {
		for range time.Tick(100 * time.Millisecond) {
			if _, err := server.Classify(ctx, lab.Identity{Context: "bob"}, http.MethodPost, "/api/v1/nodes"); err != nil {
				return
			}
		}
	}()
}
