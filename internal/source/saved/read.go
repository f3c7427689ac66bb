// Package saved reads what people keep of one moment: the debug dumps and a
// scrape of the metrics, whole, trimmed or pasted, and an OpenShift must-gather.
package saved

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
	"github.com/kubectlapf/kubectl-apf/internal/source/logfile"
)

const (
	maxLineBytes = 1 << 20
	// maxKeptBytes is for a file's dumps and the series that matter, which are held in memory.
	maxKeptBytes = 128 << 20
)

// ErrNoAPF is for the metrics of another program.
var ErrNoAPF = errors.New("it holds metrics, but none of APF's")

// content is what a Part is a copy of.
type content int

const (
	levelsDump content = iota
	queuesDump
	requestsDump
	scrape
	contents
)

// Part is one dump, or the series of one scrape.
type Part struct {
	file     string
	modified time.Time
	content  content

	// levels come from a dump of levels or of queues.
	levels   []observed.LevelState
	requests *observed.Requests
	metrics  *observed.Metrics
	// time is zero unless the text has one.
	time       time.Time
	unreadable int
}

// Kind is a dump or a scrape.
func (p Part) Kind() observed.EvidenceKind {
	if p.content == scrape {
		return observed.EvidenceScrape
	}
	return observed.EvidenceDump
}

// Version is the server's own, or empty.
func (p Part) Version() string {
	if p.metrics == nil {
		return ""
	}
	return p.metrics.Version
}

// Storage has the highest count of each resource's objects in the scrapes.
func Storage(parts []Part) (storage model.Storage) {
	for _, p := range parts {
		if p.metrics != nil {
			storage.Include(p.metrics.Storage)
		}
	}
	return storage
}

var anySeries = regexp.MustCompile(`^(# TYPE \w+ \w+$|apiserver_\w+(\{.*\})? +\S+( \d+)?$)`)

// Recognize tells whether a text has the start of a dump, or any metric. APF's may come long after a scrape's start.
func Recognize(head []byte) bool {
	for line := range bytes.Lines(head) {
		if text := unquote(line); isHeader(text) || anySeries.MatchString(text) {
			return true
		}
	}
	return false
}

var colour = regexp.MustCompile("\x1b\\[[0-9;]*[mK]")

// unquote removes what grep, a mail, a ticket or a web page adds to a pasted line.
func unquote(line []byte) string {
	if bytes.IndexByte(line, '\x1b') >= 0 {
		line = colour.ReplaceAll(line, nil)
	}
	return strings.TrimSpace(strings.TrimLeft(strings.ReplaceAll(string(line), "\u00a0", " "), "> \t"))
}

// Read finds the dumps and series in a file, among any commands and prose. Modified is the file's time.
func Read(name string, modified time.Time, file io.Reader) ([]Part, error) {
	text, err := logfile.Text(file)
	if err != nil {
		return nil, err
	}
	var (
		tables tables
		series series
		kept   int
	)
	err = logfile.Lines(text, maxLineBytes, func(raw []byte, _ bool) error {
		if line := unquote(raw); series.add(line) || tables.add(line) {
			kept += len(line)
		}
		if kept > maxKeptBytes {
			return fmt.Errorf("its dumps and series are larger than the limit of %d MiB", maxKeptBytes>>20)
		}
		return nil
	})
	parts, dumpErr := tables.parse()
	scraped, scrapeErr := series.parse()
	if err := cmp.Or(err, dumpErr, scrapeErr); err != nil {
		return nil, err
	}
	if parts = append(parts, scraped...); len(parts) == 0 {
		return nil, ErrNoAPF
	}
	for i := range parts {
		parts[i].file, parts[i].modified = name, modified
	}
	return parts, nil
}
