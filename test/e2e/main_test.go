//go:build e2e

// Package e2e tests the built plugin from outside, against real apiservers.
package e2e

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/kubectlapf/kubectl-apf/test/lab"
)

var (
	// releases are the Kubernetes versions under test, the current one first.
	releases []lab.Release
	// workDir holds the plugin, and is the home of every program that tests run.
	workDir string
)

func TestMain(m *testing.M) {
	var err error
	if releases, err = installReleases(context.Background()); err == nil {
		workDir, err = os.MkdirTemp("", "apf-e2e-")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "the end-to-end tests cannot start:", err)
		os.Exit(1)
	}
	defer func() { _ = os.RemoveAll(workDir) }()
	defer closeSharedClusters()
	m.Run()
}

// installReleases returns the current version and one before 1.26. Whatever
// KUBEBUILDER_ASSETS holds stands in for one of them, or else is a third.
func installReleases(ctx context.Context) ([]lab.Release, error) {
	assets, err := lab.Assets(ctx)
	if err != nil {
		return nil, err
	}
	current, err := lab.Install(ctx, lab.Current)
	if err != nil {
		return nil, err
	}
	if assets != nil && !assets.AtLeast(26) {
		return []lab.Release{current, *assets}, nil
	}
	legacy, err := lab.Install(ctx, lab.Legacy)
	if err != nil {
		return nil, err
	}
	if assets != nil && assets.Minor() != current.Minor() {
		return []lab.Release{current, legacy, *assets}, nil
	}
	return []lab.Release{current, legacy}, nil
}
