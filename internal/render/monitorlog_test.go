package render

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/monitoring"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

func TestMonitorLogsEachChangeOnce(t *testing.T) {
	var out strings.Builder
	log, now := MonitorLog{Logger: slog.New(slog.NewTextHandler(&out, nil))}, time.Now()
	down := observed.Problem{Part: observed.PartLevels, Cause: observed.Unreachable, What: "502: Bearer s3cret", Quote: "Bearer s3cret", Next: "Try again"}
	forbidden := observed.Problem{Part: observed.PartRequests, Cause: observed.Forbidden, What: "403"}
	for _, c := range []struct {
		seen     bool
		problems []observed.Problem
		disk     error
		want     string
	}{
		{false, []observed.Problem{down}, nil, `why="502. Try again"`},
		{true, nil, nil, "sees the apiserver again"},
		{true, []observed.Problem{forbidden}, nil, "users are unknown"},
		{false, []observed.Problem{forbidden}, nil, "has not answered"},
		{true, []observed.Problem{forbidden}, nil, "sees the apiserver again"},
		{true, nil, nil, "reads the users again"},
		{true, nil, errors.New("disk full\nFree some"), `why="disk full. Free some"`},
		{true, nil, nil, "recording again"},
	} {
		out.Reset()
		for range 30 {
			now = now.Add(time.Second)
			log.Update(now, monitoring.Status{Servers: []monitoring.Server{{Name: "a", Seen: c.seen, Problems: c.problems}}, Recording: model.Some(monitoring.Recording{Failure: c.disk})})
		}
		if strings.Count(out.String(), "\n") != 1 || !strings.Contains(out.String(), c.want) {
			t.Errorf("want one line with %s, got:\n%s", c.want, &out)
		}
	}
}
