package poll

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
	"github.com/kubectlapf/kubectl-apf/internal/source/apiserver"
)

const (
	// The configuration is listed this often even if nothing suggests a change.
	relistWatched, relistUnwatched = 10 * time.Minute, time.Minute
	// maxMismatches bounds what forged rows of a dump can make us remember.
	maxMismatches = 1000
)

// mismatch is a level that only one of a dump and the configuration has, or a schema that sends requests to an unexpected level.
type mismatch struct{ level, schema string }

// relister decides when the configuration is worth listing again.
type relister struct {
	// soon wakes the loop that lists, to which watch belongs.
	soon  trigger
	watch *configWatch

	mu       sync.Mutex
	listedAt time.Time
	// current is false until a list has succeeded, and from any sign of a change.
	current   bool
	troubleAt time.Time
	// levels and routes are those of the last list. routes has each schema's level.
	levels map[string]bool
	routes map[string]string
	// checked are the mismatches that have had their list.
	checked map[mismatch]bool
}

func newRelister() *relister {
	return &relister{soon: make(trigger, 1), checked: map[mismatch]bool{}}
}

// due asks after etcd if nothing else calls for a list: a watch stays quiet when etcd fails, and a list shows it.
func (r *relister) due(ctx context.Context, client *apiserver.Client) bool {
	r.mu.Lock()
	current, age, troubled := r.current, time.Since(r.listedAt), time.Since(r.troubleAt) < dumpPolicy.maxInterval
	r.mu.Unlock()
	if !current || age >= relistWatched || !r.watch.covers() && (troubled || age >= relistUnwatched) {
		return true
	}
	return client.EtcdInDoubt(ctx)
}

// list calls read, and watches from where that ends. A change meanwhile calls for another list.
func (r *relister) list(ctx context.Context, client *apiserver.Client, read func() (apiserver.Listing, error)) (apiserver.Listing, error) {
	if r.watch.stop(); r.watch.mayRetry() {
		r.watch = nil
	}
	r.mu.Lock()
	r.current, r.listedAt = true, time.Now()
	r.mu.Unlock()
	found, err := read()
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.current = false
		return found, err
	}
	r.remember(found.Objects)
	if r.watch == nil && len(found.Cursors) > 0 {
		r.watch = startWatch(ctx, client, found.Cursors, r.outdate)
	}
	return found, nil
}

// remember needs the lock.
func (r *relister) remember(objects model.Objects) {
	levels, routes := map[string]bool{}, map[string]string{}
	for i := range objects.Levels {
		levels[objects.Levels[i].Name] = true
	}
	for i := range objects.Schemas {
		routes[objects.Schemas[i].Name] = objects.Schemas[i].Spec.PriorityLevelConfiguration.Name
	}
	if r.levels != nil && (!maps.Equal(levels, r.levels) || !maps.Equal(routes, r.routes)) || len(r.checked) >= maxMismatches {
		clear(r.checked)
	}
	r.levels, r.routes = levels, routes
}

// outdate asks for a list: at once, unless there has just been one. Constant edits so cost one list an interval.
func (r *relister) outdate() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current = false; time.Since(r.listedAt) >= configPolicy.interval {
		r.soon.fire()
	}
}

// reconnected asks for a list at once, since another release may be answering.
func (r *relister) reconnected() {
	r.outdate()
	r.soon.fire()
}

// noteDump takes any server's dump, and whether that server is in trouble.
func (r *relister) noteDump(dump *observed.Dump, troubled bool) {
	r.mu.Lock()
	if troubled {
		r.troubleAt = time.Now()
	}
	known := len(r.checked)
	for _, m := range r.mismatches(dump) {
		if len(r.checked) < maxMismatches {
			r.checked[m] = true
		}
	}
	news := len(r.checked) > known
	r.mu.Unlock()
	if news {
		r.outdate()
	}
}

// mismatches needs the lock.
func (r *relister) mismatches(dump *observed.Dump) (found []mismatch) {
	if r.levels == nil {
		return nil
	}
	unseen := maps.Clone(r.levels)
	for _, level := range dump.Levels {
		if delete(unseen, level.Name); r.levels[level.Name] == level.Draining {
			found = append(found, mismatch{level: level.Name})
		}
	}
	for level := range unseen {
		found = append(found, mismatch{level: level})
	}
	if dump.Requests != nil {
		for i := range dump.Requests.Rows {
			if row := &dump.Requests.Rows[i]; r.routes[row.Schema] != row.Level {
				found = append(found, mismatch{row.Level, row.Schema})
			}
		}
	}
	return found
}
