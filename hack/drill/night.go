package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/kubectlapf/kubectl-apf/test/drill"
)

// The files of a night.
const (
	nightRecording = "night" + recordingSuffix
	nightTruth     = "truth.json"
	nightAudit     = "audit.log"
	nightServer    = "server.log"
	nightMetrics   = "metrics.txt"
	nightConfig    = "apf.yaml"
)

func stageNight(ctx context.Context, options drill.Options, seed uint64) (err error) {
	in := func(name string) string { return filepath.Join(*out, name) }
	options.AuditLog = in(nightAudit)
	if _, err := os.Stat(options.AuditLog); err == nil {
		return fmt.Errorf("%s exists; remove it, or choose another -out", options.AuditLog)
	}
	cluster, err := drill.Start(ctx, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()
	if err := cluster.SaveConfig(ctx, in(nightConfig)); err != nil {
		return err
	}
	truth, err := cluster.Stage(ctx, drill.Night, seed, in(nightRecording))
	if err != nil {
		return err
	}
	return errors.Join(truth.Write(in(nightTruth)), cluster.SaveMetrics(ctx, in(nightMetrics)), copyFile(in(nightServer), cluster.LogPath()))
}

func reportNight(ctx context.Context, w io.Writer, dir string) error { return nil }
