package poll

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
	"github.com/kubectlapf/kubectl-apf/internal/source/apiserver"
)

// pollPolicy is how often one kind of poll repeats. One of each kind is in flight at a time.
type pollPolicy struct {
	initialDelay, interval time.Duration
	// idleFactor stretches the interval to this many times the shorter of the last two polls, up to maxInterval.
	idleFactor  int
	maxInterval time.Duration
	// minDelay is how long a triggered poll still waits. Zero stands for a fifth of its delay.
	minDelay time.Duration
}

var (
	dumpPolicy      = pollPolicy{interval: time.Second, idleFactor: 5, maxInterval: 10 * time.Second}
	fastDumpPolicy  = pollPolicy{interval: 250 * time.Millisecond, idleFactor: 3, maxInterval: time.Second}
	metricsPolicy   = pollPolicy{interval: 10 * time.Second, idleFactor: 25, maxInterval: time.Minute}
	configPolicy    = pollPolicy{initialDelay: 5 * time.Second, interval: 5 * time.Second, idleFactor: 50, maxInterval: time.Minute}
	topologyPolicy  = pollPolicy{interval: recountAfter + configPolicy.interval, minDelay: configPolicy.interval}
	searchPolicy    = pollPolicy{interval: time.Minute, minDelay: time.Second}
	reconnectPolicy = pollPolicy{} // At once, unless it failed.
)

const (
	// calmScrapes replaces the interval of the metricsPolicy on a calm server.
	calmScrapes = 20 * time.Second
	// secondScrape follows the first one in trouble, whose rates are mostly of the calm before.
	secondScrape = 5 * time.Second
	// recountAfter is how often the cluster is asked how many servers it has.
	recountAfter = 5 * time.Minute
	// maxRetry is short, so that the screen comes back soon after the server does.
	maxRetry = 4 * time.Second
	// maxThrottledRetry is the longest Retry-After that the server sends.
	maxThrottledRetry = 32 * time.Second
	refusedRetry      = 30 * time.Second
)

type pollFunc func(context.Context) result

// result is what came of one poll.
type result struct {
	// sample describes the error too. Without a time it is not emitted.
	sample observed.Sample
	took   time.Duration
	err    error
	// delay, if set, replaces the policy's after a success.
	delay time.Duration
	// interval, if set, replaces the policy's. Slow polls still stretch it.
	interval time.Duration
	// resetBackoff forgets earlier failures even though this poll failed, and done ends the polling.
	resetBackoff, done bool
}

// run is the one polling loop. A trigger brings the next poll forward, unless the last one failed.
func (p pollPolicy) run(ctx context.Context, early trigger, poll pollFunc, emit func(observed.Sample)) {
	var failures backoff
	var tookBefore time.Duration
	for again := sleep(ctx, p.initialDelay, nil); again; {
		r := poll(ctx)
		if ctx.Err() == nil && !r.sample.Time.IsZero() {
			emit(r.sample)
		}
		if r.resetBackoff {
			failures = backoff{}
		}
		switch retry := failures.record(p, r.err); {
		case r.done:
			return
		case r.err != nil:
			again = sleep(ctx, wait.Jitter(retry, 0.2), nil)
		default:
			// One stall is how an incident often begins, and must not leave its next ten seconds unseen.
			took, next := min(r.took, cmp.Or(tookBefore, r.took)), p
			tookBefore, next.interval = r.took, cmp.Or(r.interval, p.interval)
			delay := cmp.Or(r.delay, next.afterSuccess(took))
			minDelay := cmp.Or(p.minDelay, cmp.Or(r.delay, p.afterSuccess(took))/5)
			again = sleep(ctx, minDelay, nil) && sleep(ctx, delay-minDelay, early)
		}
	}
}

func (p pollPolicy) afterSuccess(took time.Duration) time.Duration {
	return max(p.interval-took, min(time.Duration(p.idleFactor)*took, p.maxInterval))
}

func (p pollPolicy) afterFailure(err error, failures int) time.Duration {
	delay := time.Second << min(failures-1, 5)
	switch cause := apiserver.CauseOf(err); {
	case cause == observed.Throttled:
		return max(min(max(2*delay, apiserver.AsError(err).RetryAfter), maxThrottledRetry), p.interval)
	case cause.Lasting() || cause == observed.Unreadable:
		// A starting server refuses everything for a moment, so the first retries are quick.
		return min(2*delay, refusedRetry)
	}
	return min(delay, max(maxRetry, p.interval))
}

// backoff counts the failures in a row of one read, of which err is the last.
type backoff struct {
	failures int
	err      error
	until    time.Time
}

func (b *backoff) due() bool { return !time.Now().Before(b.until) }

// record gives the delay before the next try.
func (b *backoff) record(p pollPolicy, err error) (delay time.Duration) {
	// The outage before a first refusal must not slow the retries of a starting server.
	if err == nil || apiserver.CauseOf(err).Lasting() && !apiserver.CauseOf(b.err).Lasting() {
		*b = backoff{}
	}
	if err != nil {
		b.failures++
		delay = p.afterFailure(err, b.failures)
		b.err, b.until = err, time.Now().Add(delay)
	}
	return delay
}

// trigger ends a sleep early. It has room for one value, so that it is not missed during a poll.
type trigger chan struct{}

func (t trigger) fire() {
	select {
	case t <- struct{}{}:
	default:
	}
}

// sleep waits for the time to pass or for early, and reports false if the context has ended.
func sleep(ctx context.Context, d time.Duration, early <-chan struct{}) bool {
	if d > 0 {
		select {
		case <-ctx.Done():
		case <-early:
		case <-time.After(d):
		}
	}
	return ctx.Err() == nil
}
