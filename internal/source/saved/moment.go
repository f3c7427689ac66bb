package saved

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// together is how far apart files may have been saved, and still be of one moment.
const together = 2 * time.Minute

// Moment is what was saved together: from one server, or from each pod of a must-gather.
type Moment struct {
	// Time is that of the latest request if Dated, and otherwise that of the files.
	Time  time.Time
	Dated bool
	Files []string
	// Samples have one for each server.
	Samples []observed.Sample
	// Trimmed is set if the requests listed are clearly fewer than those counted.
	Trimmed bool
	// Unnamed counts the requests whose user is unknown, and Unreadable the lines that were cut or garbled.
	Unnamed, Unreadable int
}

// copies are one server's parts of a moment.
type copies struct {
	server string
	// place is their directory, and pods that of all the pods if they are a must-gather's.
	place, pods string
	modified    time.Time
	parts       [contents]*Part
}

// Gather puts parts together into moments, in order of time. A file does not say which server it is from, and
// its own time may be that of a download. So no two moments share a server's name, and no rate comes of them.
// Schemas tell whose requests those without details are.
func Gather(parts []Part, schemas *model.Config) []*Moment {
	var all []*copies
	names := map[string]int{}
	for i := range parts {
		p := &parts[i]
		if p.content == scrape && !hasAPF(p.metrics) {
			continue
		}
		at := slices.IndexFunc(all, func(c *copies) bool {
			return c.place == filepath.Dir(p.file) && c.parts[p.content] == nil && (c.pods != "" || p.modified.Sub(c.modified).Abs() <= together)
		})
		if at < 0 {
			c := &copies{server: filepath.Base(p.file), place: filepath.Dir(p.file), modified: p.modified}
			if pod, pods, ok := podOf(p.file); ok {
				c.server, c.pods = pod, pods
			}
			if names[c.server]++; names[c.server] > 1 {
				c.server = fmt.Sprintf("%s (%d)", c.server, names[c.server])
			}
			at, all = len(all), append(all, c)
		}
		all[at].parts[p.content] = p
	}
	var moments []*Moment
	ofPods := map[string]*Moment{}
	for _, c := range all {
		m := ofPods[c.pods]
		if m == nil || c.pods == "" {
			m = &Moment{Time: c.modified.UTC()}
			moments, ofPods[c.pods] = append(moments, m), m
		}
		m.add(c, schemas)
	}
	for _, m := range moments {
		for i := range m.Samples {
			m.Samples[i].Time = m.Time
		}
	}
	slices.SortStableFunc(moments, func(a, b *Moment) int { return a.Time.Compare(b.Time) })
	return moments
}

func (m *Moment) add(c *copies, schemas *model.Config) {
	sample := observed.Sample{Server: c.server}
	var dump observed.Dump
	for _, p := range c.parts {
		if p == nil {
			continue
		}
		if !slices.Contains(m.Files, p.file) {
			m.Files = append(m.Files, p.file)
		}
		if !p.time.IsZero() && (!m.Dated || p.time.After(m.Time)) {
			m.Time, m.Dated = p.time.UTC(), true
		}
		m.Unreadable += p.unreadable
		switch p.content {
		case scrape:
			sample.Metrics = p.metrics
		case requestsDump:
			m.addRequests(&dump, *p.requests, schemas)
		default:
			dump.Levels = fill(dump.Levels, p.levels)
		}
		if p.content != scrape {
			sample.Dump = &dump
		}
	}
	m.Samples = append(m.Samples, sample)
}

// fill adds what a lesser dump has and a better one lacks. Seats count only if both saw as many requests execute.
func fill(levels, lesser []observed.LevelState) []observed.LevelState {
	for _, other := range lesser {
		at, found := slices.BinarySearchFunc(levels, other.Name, func(l observed.LevelState, name string) int { return cmp.Compare(l.Name, name) })
		if !found {
			levels = slices.Insert(levels, at, other)
		} else if l := &levels[at]; l.Executing.Or(other.Executing) == other.Executing {
			l.Queued, l.Executing, l.Seats = l.Queued.Or(other.Queued), other.Executing, l.Seats.Or(other.Seats)
		}
	}
	return levels
}
