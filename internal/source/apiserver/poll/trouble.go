package poll

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// These are signs to poll harder, and so lie well below what the diagnosis calls trouble.
const (
	longRunning = time.Second
	manyExempt  = 10
	busyCPU     = 0.5
	manyWatches = 100
	// troubleHold outlasts the 30 s that rates from the metrics go back.
	troubleHold = 40 * time.Second
)

// troubleDetector follows one server's dumps and scrapes for signs of trouble. Any goroutine may use it.
type troubleDetector struct {
	mu sync.Mutex
	// until is when the last sign expires. began is set from the first sign until a scrape has taken note.
	until time.Time
	began bool

	dumped   bool
	rejected map[string]int
	// crowded is set if the last dump had a request executing for every core.
	crowded bool
	scrape  *observed.Metrics
	scraped time.Time
}

func (d *troubleDetector) active() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return time.Now().Before(d.until)
}

// sign needs the lock. It reports whether there was calm before.
func (d *troubleDetector) sign() (first bool) {
	first = !time.Now().Before(d.until)
	d.until = time.Now().Add(troubleHold)
	return first
}

// noteDump reports whether trouble begins with this dump. What the first one shows began earlier.
func (d *troubleDetector) noteDump(dump *observed.Dump) (begins bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	found := dump.Requests != nil && anyLongRunning(dump.Requests.Rows)
	executing, rejected := 0, make(map[string]int, len(dump.Levels))
	for _, level := range dump.Levels {
		executing += level.Executing.Value
		rejected[level.Name] = level.Rejected.Value
		found = found || level.Queued.Value > 0 || d.dumped && level.Rejected.Value > d.rejected[level.Name] ||
			level.Name == model.Exempt && level.Executing.Value >= manyExempt
	}
	crowded := d.scrape != nil && d.scrape.Cores.Known && executing > d.scrape.Cores.Value // One is this poll.
	if found || crowded && d.crowded {
		begins = d.sign() && d.dumped
	}
	d.dumped, d.rejected, d.crowded, d.began = true, rejected, crowded, d.began || begins
	return begins
}

// anyLongRunning counts from the age of the poll itself, which is how far the two clocks differ.
func anyLongRunning(rows []observed.InflightRequest) bool {
	limit := longRunning
	if i := slices.IndexFunc(rows, func(r observed.InflightRequest) bool {
		return r.Executing && strings.HasSuffix(r.Path, "/dump_requests")
	}); i >= 0 {
		limit += rows[i].Age
	}
	return slices.ContainsFunc(rows, func(r observed.InflightRequest) bool { return r.Age >= limit })
}

// noteScrape reports whether this is the first scrape since trouble began.
func (d *troubleDetector) noteScrape(metrics *observed.Metrics) (first bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.scrape != nil && troubleBetween(d.scrape, metrics, time.Since(d.scraped)) {
		first = d.sign()
	}
	first = first || d.began
	d.scrape, d.scraped, d.began = metrics, time.Now(), false
	return first
}

// troubleBetween finds what no dump shows, or none of an old release.
func troubleBetween(before, after *observed.Metrics, elapsed time.Duration) bool {
	cpu := after.CPUSeconds.Value - before.CPUSeconds.Value
	return refusals(after) > refusals(before) || after.Watches.Value >= before.Watches.Value+manyWatches ||
		after.Cores.Known && cpu > busyCPU*float64(after.Cores.Value)*elapsed.Seconds() ||
		slices.ContainsFunc(after.Schemas, func(s observed.SchemaMetrics) bool { return s.Level == model.Exempt && s.Executing >= manyExempt })
}

// refusals rises with every 429, from APF or not.
func refusals(metrics *observed.Metrics) (n float64) {
	for _, count := range metrics.TooManyRequests {
		n += count
	}
	for _, schema := range metrics.Schemas {
		for _, count := range schema.Rejected {
			n += count
		}
	}
	return n
}
