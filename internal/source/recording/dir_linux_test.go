package recording

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// The limit is for a whole process, so the test runs again in one of its own.
func TestRecordingOutlivesALimitOnTheSizeOfFiles(t *testing.T) {
	const inChild = "APF_TEST_FILE_SIZE_LIMIT"
	if os.Getenv(inChild) == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), inChild+"=1")
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	var original syscall.Rlimit
	equal(t, "getrlimit", syscall.Getrlimit(syscall.RLIMIT_FSIZE, &original), nil)
	limit := func(bytes uint64) {
		equal(t, "setrlimit", syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: bytes, Max: original.Max}), nil)
	}
	m := newMonitor(t, DirLimits{})
	m.watch(30, false)
	m.flush()
	limit(100)
	m.watch(30, false)
	wantError(t, m.status().Err, "file too large")
	equal(t, "files", len(recordingsIn(m.path)), 1)
	limit(original.Cur)
	m.watch(30, false)
	m.flush()
	equal(t, "status", m.status(), DirStatus{Bytes: bytesIn(m.path), Recording: true})
	equal(t, "dumps before and after", []int{m.dumpsKept(0, 30), m.dumpsKept(63, 90)}, []int{30, 27})
}
