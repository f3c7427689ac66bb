package recording

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// calmServer makes samples of any length from those of a real healthy server. Requests are drawn from its dumps,
// with new ages and names. Times have all their digits, and every level and FlowSchema has traffic, as in a whole cluster.
type calmServer struct {
	random *rand.Rand
	config observed.Sample
	dumps  []observed.Sample
	scrape observed.Sample
	levels []observed.LevelState
	now    time.Time
	second int
}

func newCalmServer(t testing.TB) *calmServer {
	s := &calmServer{random: rand.New(rand.NewPCG(1, 2)), now: midnight}
	healthy := must(OpenBytes("healthy", must(os.ReadFile("../../../test/drill/testdata/healthy-1.apf.gz"))))
	err := healthy.Run(t.Context(), func(sample observed.Sample) {
		switch {
		case sample.Config != nil:
			s.config = sample
		case sample.Dump != nil:
			sample.Topology = nil
			s.dumps, s.levels = append(s.dumps, sample), sample.Dump.Levels
		case sample.Metrics != nil:
			s.scrape = sample
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	busy := s.scrape.Metrics.Schemas[len(s.scrape.Metrics.Schemas)-1]
	s.scrape.Metrics.Schemas = nil
	for _, schema := range s.config.Config.Schemas {
		busy.Schema, busy.Level = schema.Name, schema.Spec.PriorityLevelConfiguration.Name
		s.scrape.Metrics.Schemas = append(s.scrape.Metrics.Schemas, busy)
	}
	s.config.Topology = &observed.Topology{Scope: observed.ScopeOne, Answering: s.config.Server}
	return s
}

// next gives one second's samples: a dump, metrics every 20 s, and object counts every five minutes.
func (s *calmServer) next() (samples []observed.Sample) {
	if s.second == 0 {
		s.config.Time = s.now
		samples = append(samples, s.config)
	}
	samples = append(samples, s.dump())
	if s.second%20 == 0 {
		samples = append(samples, s.metrics())
	}
	s.second, s.now = s.second+1, s.now.Add(time.Second)
	return samples
}

func (s *calmServer) answered(sample observed.Sample, after time.Duration) observed.Sample {
	poll := *sample.Poll
	poll.Took = time.Millisecond + time.Duration(s.random.Int64N(2*int64(poll.Took))%int64(400*time.Millisecond))
	sample.Time, sample.Poll = s.now.Add(after+poll.Took+time.Duration(s.random.IntN(1e6))), &poll
	return sample
}

func (s *calmServer) dump() observed.Sample {
	sample := s.answered(s.dumps[s.random.IntN(len(s.dumps))], 0)
	s.levels = slices.Clone(s.levels)
	for i := range s.levels {
		s.levels[i].Dispatched.Value += s.random.IntN(30)
		s.levels[i].Executing = sample.Dump.Levels[i].Executing
	}
	rows := slices.Clone(sample.Dump.Requests.Rows)
	for i := range rows {
		if rows[i].Age = time.Duration(s.random.IntN(40)) * time.Millisecond; rows[i].Name != "" {
			rows[i].Name = fmt.Sprint("settings-", s.random.IntN(1000))
		}
	}
	sample.Dump = &observed.Dump{Connection: 1, Levels: s.levels, Requests: &observed.Requests{Rows: rows}}
	return sample
}

func (s *calmServer) metrics() observed.Sample {
	m := *s.scrape.Metrics
	grow := func(total observed.Total, n float64) observed.Total {
		return total.Plus(observed.Total{Sum: n * s.random.Float64() / 100, Count: n})
	}
	m.Schemas = slices.Clone(m.Schemas)
	for i := range m.Schemas {
		schema, n := &m.Schemas[i], float64(1+s.random.IntN(400))
		schema.Dispatched, schema.Execution, schema.Wait = schema.Dispatched+n, grow(schema.Execution, n), slices.Clone(schema.Wait)
		for bucket := 1; bucket < len(schema.Wait); bucket++ {
			schema.Wait[bucket] += n
		}
	}
	m.Etcd, m.EtcdLists = grow(m.Etcd, float64(s.random.IntN(2000))), grow(m.EtcdLists, float64(s.random.IntN(20)))
	m.CPUSeconds.Value += float64(s.random.IntN(300)) / 100
	m.MemoryBytes.Value = 4096 * (70_000 + s.random.Int64N(9000))
	if m.Storage = (model.Storage{}); s.second%300 == 0 {
		m.Storage = model.Storage{Objects: map[string]int64{}, Bytes: map[string]int64{}}
		for _, resource := range []string{"pods", "secrets", "configmaps", "events", "leases.coordination.k8s.io", "nodes"} {
			for group := range 12 {
				name := fmt.Sprint(resource, ".", group)
				m.Storage.Objects[name], m.Storage.Bytes[name] = s.random.Int64N(5000), s.random.Int64N(1e7)
			}
		}
	}
	s.scrape.Metrics = &m
	return s.answered(s.scrape, 500*time.Millisecond)
}

func BenchmarkACalmDayOnDisk(b *testing.B) {
	const bound = 15e6
	for b.Loop() {
		server, r := newCalmServer(b), must(newRotator(b.TempDir(), DirLimits{}, (*os.File).Write))
		for range 24 * 3600 {
			for _, sample := range server.next() {
				r.write(sample, false)
			}
		}
		if err := r.close(); err != nil {
			b.Fatal(err)
		}
		size := float64(r.status().Bytes)
		if b.ReportMetric(size/1e6, "MB/day"); size >= bound {
			b.Errorf("a calm day takes %.0f bytes, which is not under %.0f", size, bound)
		}
	}
}
