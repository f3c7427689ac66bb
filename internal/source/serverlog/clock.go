package serverlog

import (
	"regexp"
	"time"
)

// Dating is where a log's year and time zone came from, since klog's text has neither.
type Dating int

// The datings, from the best.
const (
	// Own is a log in JSON, or with a full time before each line.
	Own Dating = iota
	// ByRequest took both from a request that other evidence has too.
	ByRequest
	// ByEvidence and ByFile took the year from the other evidence or the file's time, and assume UTC.
	ByEvidence
	ByFile
)

// zoneStep is what all time zones are multiples of.
const zoneStep = 15 * time.Minute

// calendar gives klog's times their year and zone.
type calendar struct {
	// near is within half a year of the next line.
	near time.Time
	// ahead is how far klog's clock is ahead of UTC.
	ahead time.Duration
}

// date follows a log over the turn of a year.
func (c *calendar) date(clock time.Time) time.Time {
	const halfYear = 183 * 24 * time.Hour
	_, month, day := clock.Date()
	sinceMidnight := clock.Sub(clock.Truncate(24 * time.Hour))
	in := func(year int) time.Time {
		return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Add(sinceMidnight - c.ahead)
	}
	year := c.near.Year()
	switch distance := in(year).Sub(c.near); {
	case distance > halfYear:
		year--
	case distance < -halfYear:
		year++
	}
	c.near = in(year)
	return c.near
}

// calendarAt is the one in which klog's clock showed that at a known moment.
func calendarAt(clock, moment time.Time) calendar {
	c := calendar{near: moment.UTC()}
	c.ahead = c.date(clock).Sub(moment).Round(zoneStep)
	return c
}

// calendarBefore is for a log that was written in the year before a moment. A day allows for the zone.
func calendarBefore(moment time.Time) calendar {
	return calendar{near: moment.UTC().AddDate(0, 0, 1-182)}
}

// prefixTime is as kubectl logs --timestamps, a container runtime or journalctl -o short-iso writes it.
var prefixTime = regexp.MustCompile(`(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d(?:\.\d+)?)(Z|[+-]\d\d):?(\d\d)?`)

func timeOfPrefix(prefix string) (time.Time, bool) {
	m := prefixTime.FindStringSubmatch(prefix)
	if m == nil {
		return time.Time{}, false
	}
	if m[4] != "" {
		m[3] += ":" + m[4]
	}
	at, err := time.Parse(time.RFC3339Nano, m[1]+"T"+m[2]+m[3])
	return at, err == nil
}
