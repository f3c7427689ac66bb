package recording

import "time"

// outOfOrder is how far back a sample may be with no jump of the clock, since several pollers feed one stream.
const outOfOrder = 5 * time.Second

// steadyClock measures the age of files. It follows the samples' times, but not their jumps, which would expire every file at once.
type steadyClock struct {
	now time.Duration
	// longestStep is the most that one sample moves it.
	longestStep time.Duration
	latest      time.Time
}

// resume goes on from the reading that an earlier process took at a time. Only the system's clock knows how long ago that was.
func (c *steadyClock) resume(reading time.Duration, taken, now time.Time) {
	const longestStop = 10 * 365 * 24 * time.Hour // Far from overflow.
	c.now = reading + min(max(now.Sub(taken), 0), longestStop)
}

// advance reports whether the system's clock has jumped, or the machine has slept.
func (c *steadyClock) advance(to time.Time) (jumped bool) {
	if c.latest.IsZero() {
		c.latest = to
	}
	// Sub uses the monotonic clock where the times have it, and Round takes it off.
	step, wallStep := to.Sub(c.latest), to.Round(0).Sub(c.latest.Round(0))
	c.now += min(max(step, 0), c.longestStep)
	if jumped = wallStep < -outOfOrder || wallStep > c.longestStep; jumped || step > 0 {
		c.latest = to
	}
	return jumped
}
