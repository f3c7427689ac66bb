package recording

import (
	"bytes"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	flowcontrol "k8s.io/api/flowcontrol/v1"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// disk is a file in memory. Unless its capacity is zero, it fills up.
type disk struct {
	bytes.Buffer
	capacity int
}

func (d *disk) Close() error { return nil }

func (d *disk) Write(data []byte) (int, error) {
	if free := d.capacity - d.Len(); d.capacity > 0 && len(data) > free {
		return must(d.Buffer.Write(data[:free])), syscall.ENOSPC
	}
	return d.Buffer.Write(data)
}

func record(t *testing.T, samples ...observed.Sample) []byte {
	t.Helper()
	disk := &disk{}
	w := must(newWriter("file", disk))
	for _, sample := range samples {
		equal(t, "write", w.Write(sample), nil)
	}
	equal(t, "close", w.Close(), nil)
	return disk.Bytes()
}

func TestCreateIsPrivateAndNeverOverwrites(t *testing.T) {
	path := filepath.Join(t.TempDir(), "night.apf.gz")
	w := must(Create(path))
	equal(t, "write", w.Write(fixture(t)[0]), nil)
	equal(t, "close", w.Close(), nil)
	equal(t, "mode", must(os.Stat(path)).Mode(), fs.FileMode(0o600))

	_, err := Create(path)
	wantError(t, err, "already exists")
	r := must(Open(path))
	defer r.Close()
	equal(t, "samples", samplesOf(t, r), fixture(t)[:1])
}

func TestAFullDiskKeepsWhatWasWritten(t *testing.T) {
	samples := fixture(t)
	disk := &disk{capacity: len(fixtureBytes()) - 300}
	w := must(newWriter("file", disk))
	written := slices.IndexFunc(samples, func(s observed.Sample) bool { return w.Write(s) != nil })
	wantError(t, w.Close(), "free space")

	r := must(OpenBytes("file", disk.Bytes()))
	equal(t, "condition", r.Condition, CutOff)
	equal(t, "samples", samplesOf(t, r)[:written], samples[:written])
}

func TestFreeTextIsNotRecorded(t *testing.T) {
	const secret = "s3cret-token"
	sample := fixture(t)[0]
	schema, level := &sample.Config.Schemas[0], &sample.Config.Levels[0]
	schema.Annotations["example.com/webhook"] = secret
	level.Labels = map[string]string{"key": secret}
	sample.Problems = []observed.Problem{{Part: observed.PartMetrics, Cause: observed.Unauthorized, What: "bad header: Bearer " + secret}}

	data := record(t, sample)
	equal(t, "the file has the secret", strings.Contains(unpack(data), secret), false)
	got := samplesOf(t, must(OpenBytes("file", data)))[0]
	equal(t, "annotations", got.Config.Schemas[0].Annotations, map[string]string{flowcontrol.AutoUpdateAnnotationKey: "true"})
	equal(t, "cause", got.Problems[0].Cause, observed.Unauthorized)
	// The screen shows the same sample.
	equal(t, "the caller's annotation", schema.Annotations["example.com/webhook"], secret)
	equal(t, "the caller's message", sample.Problems[0].Message(), "bad header: Bearer "+secret)
}

func TestASamplePastTheLimitLosesOnlyItsRequests(t *testing.T) {
	samples := fixture(t)[:2]
	requests := samples[1].Dump.Requests
	requests.Rows[0].Path = strings.Repeat("x", maxRecordBytes)

	got := samplesOf(t, must(OpenBytes("file", record(t, samples...))))[1]
	equal(t, "dump", got.Dump, &observed.Dump{Connection: 1, Levels: samples[1].Dump.Levels})
	equal(t, "missing part", got.Problems[0].Part, observed.PartRequests)
}

func TestTenThousandWaitingRequestsAreWithinTheLimits(t *testing.T) {
	samples := fixture(t)[:2]
	requests := samples[1].Dump.Requests
	requests.Rows = slices.Repeat(requests.Rows[2:3], 10_000)
	equal(t, "rows", len(samplesOf(t, must(OpenBytes("file", record(t, samples...))))[1].Dump.Requests.Rows), 10_000)
}

// An idle cluster still has its controllers, so every counter moves in every sample.
func TestAnIdleHourIsUnderTwoMegabytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	samples := fixture(t)
	config, dump, scrape := samples[0], samples[len(samples)-1], samples[2]
	busy := scrape.Metrics.Schemas[2]
	scrape.Metrics.Schemas = nil
	for _, schema := range config.Config.Schemas {
		busy.Schema, busy.Level, busy.Wait = schema.Name, schema.Spec.PriorityLevelConfiguration.Name, slices.Clone(busy.Wait)
		scrape.Metrics.Schemas = append(scrape.Metrics.Schemas, busy)
	}

	disk := &disk{}
	w := must(newWriter("file", disk))
	equal(t, "write", w.Write(config), nil)
	write := func(sample observed.Sample, second int) {
		sample.Poll.Took = time.Duration(random.IntN(1e8))
		sample.Time = config.Time.Add(time.Duration(second)*time.Second + sample.Poll.Took)
		equal(t, "write", w.Write(sample), nil)
	}
	for second := range 3600 {
		for i := range dump.Dump.Levels {
			dump.Dump.Levels[i].Dispatched.Value += 1 + random.IntN(20)
		}
		write(dump, second)
		if second%10 != 0 {
			continue
		}
		for i := range scrape.Metrics.Schemas {
			s, n := &scrape.Metrics.Schemas[i], float64(1+random.IntN(200))
			s.Dispatched += n
			s.Execution = s.Execution.Plus(observed.Total{Sum: random.Float64(), Count: n})
			for bucket := 1; bucket < len(s.Wait); bucket++ {
				s.Wait[bucket] += n
			}
		}
		write(scrape, second)
	}
	t.Logf("an idle hour takes %d bytes", disk.Len())
	if disk.Len() >= 2e6 {
		t.Error("that is not under 2 MB")
	}
}
