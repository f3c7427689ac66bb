package evidence

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
	"github.com/kubectlapf/kubectl-apf/internal/source/recording"
)

func TestAMonitorsDirectoryHasNothingToRemarkOn(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	path := t.TempDir()
	source, err := recording.Open("../recording/testdata/v1.apf.gz")
	check(err)
	defer source.Close()
	dir, err := recording.OpenDir(path, recording.DirLimits{})
	check(err)
	written := 0
	check(source.Run(t.Context(), func(sample observed.Sample) {
		written++
		dir.Write(sample, written > 5)
	}))
	check(dir.Close())

	// What kill -9 can leave: a file with no end, an empty one, and one with half a header.
	files, err := filepath.Glob(filepath.Join(path, "*-incident.apf.gz"))
	check(err)
	last, err := os.ReadFile(files[0])
	check(err)
	check(os.WriteFile(files[0], last[:len(last)-13], 0o600))
	check(os.WriteFile(strings.Replace(files[0], "-000002", "-000003", 1), nil, 0o600))
	check(os.WriteFile(strings.Replace(files[0], "-000002", "-000004", 1), last[:30], 0o600))

	found, err := Find(t.Context(), []string{path}, nil, nil)
	check(err)
	read := 0
	check(found.Samples(t.Context(), func(observed.Sample) { read++ }))
	if read != written || len(found.All) != 2 || len(found.Strays)+len(found.Failures) > 0 || found.Recordings[1].Condition != recording.Whole {
		t.Errorf("read %d of %d samples from %v, with strays %v and failures %v", read, written, found.All, found.Strays, found.Failures)
	}
}
