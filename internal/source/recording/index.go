package recording

import (
	"bufio"
	"bytes"
	"compress/flate"
	"io"
	"sort"
	"time"

	json "github.com/goccy/go-json"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

const (
	chunkSpan = 30 * time.Second
	// After a seek, every sample of the last exactSpan is replayed, which covers the windows of the
	// diagnosis. Before that, one of each kind every thinInterval is enough to draw historySpan.
	exactSpan    = 45 * time.Second
	thinInterval = 10 * time.Second
	historySpan  = 15 * time.Minute
)

// index is a recording's lines in memory, compressed in chunks, since a gzip stream can only be read from its start.
type index struct {
	chunks []chunk

	// The rest is for building it.
	state      observed.Sample
	full, thin lines
	lastThin   map[sampleKind]time.Time
}

type chunk struct {
	// state is the configuration and topology in force at its start.
	state      observed.Sample
	full, thin []byte
}

type sampleKind struct {
	server        string
	dump, metrics bool
}

// lines compresses one chunk after another.
type lines struct {
	compressed bytes.Buffer
	writer     *flate.Writer
}

func (l *lines) add(line []byte) {
	if l.writer == nil {
		l.writer, _ = flate.NewWriter(&l.compressed, flate.BestSpeed) // The level is valid, and a buffer takes every write.
	}
	_, _ = l.writer.Write(line)
	_, _ = l.writer.Write([]byte{'\n'})
}

func (l *lines) take() []byte {
	l.add(nil)
	l.writer.Close()
	taken := bytes.Clone(l.compressed.Bytes())
	l.compressed.Reset()
	l.writer.Reset(&l.compressed)
	return taken
}

func newIndex() *index { return &index{lastThin: map[sampleKind]time.Time{}} }

func (x *index) add(sample *observed.Sample, line []byte) {
	if len(x.chunks) == 0 || sample.Time.Sub(x.chunks[len(x.chunks)-1].state.Time) >= chunkSpan {
		x.closeChunk()
		x.state.Time = sample.Time
		x.chunks = append(x.chunks, chunk{state: x.state})
	}
	x.full.add(line)
	kind := sampleKind{sample.Server, sample.Dump != nil, sample.Metrics != nil}
	if sample.Config != nil || sample.Topology != nil || sample.Time.Sub(x.lastThin[kind]) >= thinInterval {
		x.thin.add(line)
		x.lastThin[kind] = sample.Time
	}
	if sample.Config != nil {
		x.state.Server, x.state.Config = sample.Server, sample.Config
	}
	if sample.Topology != nil {
		x.state.Topology = sample.Topology
	}
	if sample.Source != "" {
		x.state.Source = sample.Source
	}
}

func (x *index) closeChunk() {
	if last := len(x.chunks) - 1; last >= 0 {
		x.chunks[last].full, x.chunks[last].thin = x.full.take(), x.thin.take()
	}
}

// chunkAt is the last that starts at or before a time, or else the first.
func (x *index) chunkAt(at time.Time) int {
	return max(sort.Search(len(x.chunks), func(i int) bool { return x.chunks[i].state.Time.After(at) })-1, 0)
}

// each yields enough of what came before a moment to show it, and all that comes after.
func (x *index) each(moment time.Time, yield func(observed.Sample) bool) error {
	first, exact := x.chunkAt(moment.Add(-historySpan)), x.chunkAt(moment.Add(-exactSpan))
	if first > 0 && !yield(x.chunks[first].state) {
		return nil
	}
	inflater, buffer := flate.NewReader(nil), make([]byte, 256<<10)
	for i := first; i < len(x.chunks); i++ {
		data := x.chunks[i].full
		if i < exact {
			data = x.chunks[i].thin
		}
		if more, err := decode(inflater, data, buffer, yield); !more {
			return err
		}
	}
	return nil
}

func decode(inflater io.Reader, data, buffer []byte, yield func(observed.Sample) bool) (more bool, err error) {
	if err := inflater.(flate.Resetter).Reset(bytes.NewReader(data), nil); err != nil {
		return false, err
	}
	scanner := bufio.NewScanner(inflater)
	scanner.Buffer(buffer, maxRecordBytes+1)
	for scanner.Scan() && len(scanner.Bytes()) > 0 {
		var sample observed.Sample
		if err := json.Unmarshal(scanner.Bytes(), &sample); err != nil || !yield(sample) {
			return false, err
		}
	}
	return scanner.Err() == nil, scanner.Err()
}
