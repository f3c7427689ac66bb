package serverlog

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"time"
	"unsafe"

	json "github.com/goccy/go-json"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// line is a request's line, before its time has a year and a zone.
type line struct {
	observed.ServerLogEntry
	// clock is klog's, in year 0 and as if in UTC. It is zero in JSON, where Ended is set.
	clock time.Time
	// prefix is what a container runtime or a journal put before it.
	prefix string
}

const (
	textMark = `] "HTTP" verb=`
	jsonMark = `"msg":"HTTP"`
)

// parse reports whether the text is about a request, and whether it is whole. The strings point into the text.
func (l *line) parse(text []byte) (isRequest, ok bool) {
	*l = line{}
	s := unsafe.String(unsafe.SliceData(text), len(text))
	// Docker's json-file driver keeps the line in a string.
	if strings.HasPrefix(s, `{"log":"`) && strings.Contains(s, `\"HTTP\"`) {
		var wrapped struct{ Log, Time string }
		if json.Unmarshal(text, &wrapped) != nil {
			return true, false
		}
		s = wrapped.Time + " " + strings.TrimSpace(wrapped.Log)
	}
	// What comes first decides, since a user agent can imitate either mark.
	if brace := strings.IndexAny(s, "{\""); brace < 0 {
		return false, false
	} else if s[brace] == '{' {
		if !strings.Contains(s[brace:], jsonMark) {
			return false, false
		}
		ok = l.parseJSON(s[brace:])
	} else {
		if brace < 2 || !strings.HasPrefix(s[brace-2:], textMark) {
			return false, false
		}
		ok = l.parseHeader(s[:brace-2]) && l.parsePairs(s[brace+len(`"HTTP"`):])
	}
	if ok = ok && l.URI != ""; ok {
		l.Verb = auditVerb(l.Verb, l.URI)
	}
	return true, ok
}

// parseHeader reads "I0301 02:10:00.100000       1 httplog.go:134", after any prefix.
func (l *line) parseHeader(header string) bool {
	const length = len("I0301 02:10:00.100000")
	dot := len(header)
	for {
		if dot = strings.LastIndexByte(header[:dot], '.'); dot < 14 {
			return false
		}
		if at := dot - 14; header[at] == 'I' && at+length <= len(header) {
			h := header[at:]
			month, day, hour, minute, second, micro := digits(h[1:3]), digits(h[3:5]), digits(h[6:8]), digits(h[9:11]), digits(h[12:14]), digits(h[15:21])
			l.prefix, l.clock = header[:at], time.Date(0, time.Month(month), day, hour, minute, second, micro*1000, time.UTC)
			return min(month-1, day-1, hour, minute, second, micro) >= 0 && month <= 12 && day <= 31 && hour < 24
		}
	}
}

// digits is -1 for any other text.
func digits(text string) (n int) {
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			return -1
		}
		n = n*10 + int(text[i]-'0')
	}
	return n
}

// parsePairs reads klog's key="value" pairs, as far as the one that ends a request's own.
func (l *line) parsePairs(rest string) bool {
	for {
		key, after, found := strings.Cut(rest, "=")
		if !found {
			return false
		}
		value, after, ok := cutValue(after, ' ')
		if key = strings.TrimLeft(key, " "); !ok || !l.set(key, value) {
			return false
		}
		if rest = after; key == "resp" || key == "hijacked" {
			return true
		}
	}
}

// parseJSON reads a flat object. A decoder of any JSON is several times slower.
func (l *line) parseJSON(rest string) bool {
	for rest != "" {
		key, after, ok := cutValue(rest[1:], ':')
		if !ok || after == "" {
			return false
		}
		value, after, ok := cutValue(after[1:], ',')
		if !ok {
			return false
		}
		if after == "" {
			value = strings.TrimRight(value, "} \t")
		}
		if !l.set(key, value) {
			return false
		}
		if rest = after; key == "resp" || key == "hijacked" {
			return !l.Ended.IsZero()
		}
	}
	return false
}

// cutValue takes a quoted string, or else the text up to a separator.
func cutValue(text string, separator byte) (value, rest string, ok bool) {
	if !strings.HasPrefix(text, `"`) {
		if end := strings.IndexByte(text, separator); end >= 0 {
			return text[:end], text[end:], true
		}
		return text, "", true
	}
	end := 1 + strings.IndexByte(text[1:], '"')
	if end > 0 && strings.IndexByte(text[:end], '\\') < 0 {
		return text[1:end], text[end+1:], true
	}
	quoted, err := strconv.QuotedPrefix(text)
	value, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it.
	return value, text[len(quoted):], err == nil
}

func (l *line) set(key, value string) (ok bool) {
	const maxSeats = 1 << 20
	ok = true
	duration := func() time.Duration {
		d, err := time.ParseDuration(value)
		ok = err == nil && d >= 0
		return d
	}
	count := func(most int) int {
		n, err := strconv.Atoi(value)
		ok = err == nil && n >= 0 && n <= most
		return n
	}
	switch key {
	case "verb":
		l.Verb = value
	case "URI":
		l.URI = value
	case "userAgent":
		l.UserAgent = value
	case "audit-ID":
		l.AuditID = value
	case "srcIP":
		l.Address = strings.Trim(value[:max(strings.LastIndexByte(value, ':'), 0)], "[]")
	case "apf_pl":
		l.Level = value
	case "apf_fs":
		l.Schema = value
	case "latency":
		l.Latency = duration()
	case "apf_additionalLatency":
		l.AdditionalLatency = duration()
	case "apf_execution_time":
		l.Execution = model.Some(duration())
	case "apf_iseats":
		l.Seats = model.Some(count(maxSeats))
	case "apf_fseats":
		l.FinalSeats = model.Some(count(maxSeats))
	case "resp":
		l.Code = count(999)
		ok = ok && (len(value) == 3 || value == "0") // A shorter one was cut off.
	case "hijacked":
		l.Code = 101
	case "ts":
		l.Ended, ok = epoch(value)
	}
	return ok
}

// epoch reads the JSON format's time, which is in milliseconds, or in some releases in seconds.
func epoch(value string) (time.Time, bool) {
	n, err := strconv.ParseFloat(value, 64)
	if n < 1e11 {
		n *= 1000
	}
	millis, fraction := math.Modf(n)
	return time.UnixMicro(int64(millis)*1000 + int64(math.Round(fraction*1000))).UTC(), err == nil && n > 0 && n < 1e14
}

// auditVerb turns the log's verb, which is mostly the HTTP method, into that of an audit event.
func auditVerb(logged, uri string) string {
	switch logged {
	case "LIST":
		return "list"
	case "WATCH":
		return "watch"
	case "APPLY":
		return "patch"
	case "CONNECT": // It hides the method, and APF does not see these.
		logged = "GET"
	}
	if request, err := model.ParseURL(logged, uri); err == nil {
		return request.Verb
	}
	return strings.ToLower(logged)
}

// Recognize tells whether a text has a request's line.
func Recognize(head []byte) bool {
	var l line
	for text := range bytes.Lines(head) {
		if _, ok := l.parse(bytes.TrimSpace(text)); ok {
			return true
		}
	}
	return false
}
