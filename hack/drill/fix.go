package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kubectlapf/kubectl-apf/test/drill"
)

func stageFixes(ctx context.Context, options drill.Options, scenarios []drill.Scenario, seeds []uint64) (err error) {
	fixes := drill.TrialOptions{Suggest: !*sizesOnly}
	if *sizeList != "" || *sizesOnly {
		if fixes.Sizes, err = parseNumbers("-sizes", *sizeList); err != nil {
			return err
		}
	}
	for _, seed := range seeds {
		for _, scenario := range scenarios {
			name, began := fmt.Sprint(scenario.Name, "-", seed), time.Now()
			fixes.Dir = filepath.Join(*out, name)
			if err := stageFix(ctx, options, scenario, seed, fixes); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			fmt.Fprintf(os.Stderr, "%s (%.0f s)\n", name, time.Since(began).Seconds())
		}
	}
	return nil
}

// stageFix uses a new server, because a level's limit remembers its demand for minutes, and a fix may edit a default object.
func stageFix(ctx context.Context, options drill.Options, scenario drill.Scenario, seed uint64, fixes drill.TrialOptions) (err error) {
	if err := os.Mkdir(fixes.Dir, 0o755); err != nil {
		return fmt.Errorf("%w; remove it, or choose another -out", err)
	}
	logs := fixes.Dir + "-whole"
	options.AuditLog = logs + "-audit.log"
	cluster, err := drill.Start(ctx, options)
	if err != nil {
		return err
	}
	defer func() {
		if *keepLogs {
			err = errors.Join(err, drill.CopyFile(logs+"-server.log", cluster.LogPath()), cluster.Close())
		} else {
			err = errors.Join(err, cluster.Close(), os.Remove(options.AuditLog))
		}
	}()
	trial, err := cluster.Try(ctx, scenario, seed, fixes)
	if err != nil {
		return err
	}
	return trial.Write(fixes.Dir)
}

func reportFixes(w io.Writer, dir string) error {
	paths, _ := filepath.Glob(filepath.Join(dir, "*", drill.TrialResult))
	for _, path := range paths {
		t, err := drill.ReadTrial(filepath.Dir(path))
		if err != nil {
			return err
		}
		for _, u := range slices.Sorted(maps.Keys(t.Calm.Victims)) {
			fmt.Fprintf(w, "%s-%d victim %s, culprit %s with %d workers\n  calm %.1f ms\n  incident %.1f ms, culprit %.1f/s\n", t.Scenario, t.Seed, u, t.Culprit, t.Workers, 1000*t.Calm.Victims[u].P50, 1000*t.Incident.Victims[u].P50, t.Incident.Throughput)
			for _, o := range t.Outcomes {
				fmt.Fprintf(w, "  %d seats %.1f ms, culprit %.1f/s\n", o.Seats, 1000*o.Measured.Victims[u].P50, o.Measured.Throughput)
			}
		}
	}
	return nil
}
