package poll

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
	"github.com/kubectlapf/kubectl-apf/internal/source/apiserver"
)

// shortestWatch is how long a watch must have lasted to be resumed, so that one which keeps ending is no storm.
const shortestWatch = 10 * time.Second

var errWatchLate = &apiserver.Error{Cause: observed.Delayed, What: "the watch did not begin"}

// configWatch waits for the first change after one list, in any of its resources.
type configWatch struct {
	began   time.Time
	cancel  context.CancelFunc
	running sync.WaitGroup
	// unopened counts the resources whose watch the server has yet to accept.
	unopened atomic.Int32
	// failure is set once any has been given up.
	failure atomic.Pointer[apiserver.Error]
}

func startWatch(ctx context.Context, client *apiserver.Client, cursors []apiserver.Cursor, onChange func()) *configWatch {
	ctx, cancel := context.WithCancel(ctx)
	w := &configWatch{began: time.Now(), cancel: cancel}
	w.unopened.Store(int32(len(cursors)))
	for _, cursor := range cursors {
		w.running.Go(func() {
			defer cancel() // One resource alone does not spare a list.
			switch changed, err := awaitChange(ctx, client, cursor, sync.OnceFunc(func() { w.unopened.Add(-1) })); {
			case changed:
				onChange()
			case ctx.Err() == nil:
				w.failure.Store(apiserver.AsError(err))
			}
		})
	}
	return w
}

// awaitChange resumes a watch for as long as that works.
func awaitChange(ctx context.Context, client *apiserver.Client, cursor apiserver.Cursor, opened func()) (changed bool, err error) {
	for {
		began, accepted := time.Now(), new(atomic.Bool)
		r, err := client.Watch(ctx, cursor, func() { accepted.Store(true); opened() })
		if r.Changed || !accepted.Load() || apiserver.IsTimeout(err) || time.Since(began) < shortestWatch {
			return r.Changed, err
		}
		cursor = r.Next
	}
}

// covers reports whether a change would be noticed.
func (w *configWatch) covers() bool {
	return w != nil && w.unopened.Load() == 0 && w.failure.Load() == nil
}

// mayRetry keeps a watch that fails from being tried with every list.
func (w *configWatch) mayRetry() bool {
	if w == nil || w.failure.Load() == nil {
		return true
	}
	if w.failure.Load().Cause.Lasting() {
		return time.Since(w.began) >= relistWatched
	}
	return time.Since(w.began) >= relistUnwatched
}

// stop counts it as a failure if the watch still waits in a queue.
func (w *configWatch) stop() {
	if w == nil {
		return
	}
	w.cancel()
	w.running.Wait()
	if w.unopened.Load() > 0 && time.Since(w.began) >= overdueAfter {
		w.failure.CompareAndSwap(nil, errWatchLate)
	}
}
