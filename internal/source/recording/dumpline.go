package recording

import (
	"bytes"
	"time"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// maxNames bounds the memory of a recording in which every request has a name of its own.
const maxNames = 20_000

// dumpLine decodes a sample of dumps exactly as Writer spells it, which is nearly all of a recording's
// bytes. It gives up on anything else, such as a space, an escape or another field, for encoding/json to judge.
type dumpLine struct {
	rest   []byte
	failed bool
	// names has one copy of each text, since rows repeat a few.
	names map[string]string
	// levels and rows are gathered here, and then copied at their true length.
	levels []observed.LevelState
	rows   []observed.InflightRequest
}

func (d *dumpLine) decode(line []byte) (sample observed.Sample, ok bool) {
	if d.rest, d.failed = line, false; d.names == nil || len(d.names) > maxNames {
		d.names = map[string]string{}
	}
	sample.Time = d.time()
	d.need(`,"server":`).text(&sample.Server, "")
	d.need(`,"dump":{"connection":`)
	if d.failed {
		return sample, false
	}
	sample.Dump = &observed.Dump{Connection: d.number()}
	d.levels = d.levels[:0]
	d.need(`,"levels":[`).list(d.level)
	sample.Dump.Levels = append([]observed.LevelState{}, d.levels...)
	if d.has(`,"requests":{"rows":[`) {
		d.rows = d.rows[:0]
		d.list(d.row)
		sample.Dump.Requests = &observed.Requests{Rows: append([]observed.InflightRequest{}, d.rows...), WaitingOnly: d.has(`,"waitingOnly":true`)}
		sample.Dump.Requests.Untrusted = d.optional(`,"untrusted":`).Value
		d.need(`}`)
	}
	if d.need(`}`); d.has(`,"poll":{`) {
		var uid string
		if d.has(`"levelUID":`) {
			d.text(&uid, "").need(`,`)
		}
		sample.Poll = &observed.Poll{LevelUID: types.UID(uid), Classified: d.has(`"classified":true`)}
		if !sample.Poll.Classified {
			d.need(`"classified":false`)
		}
		sample.Poll.Took = time.Duration(d.need(`,"took":`).number())
		d.need(`}`)
	}
	d.need(`}`)
	return sample, !d.failed && len(d.rest) == 0
}

// timeOf reads no more than the start of any sample.
func timeOf(line []byte) (time.Time, bool) {
	d := dumpLine{rest: line}
	at := d.time()
	return at, !d.failed
}

func (d *dumpLine) time() (at time.Time) {
	d.failed = at.UnmarshalText(d.need(`{"time":`).quoted()) != nil || d.failed
	return at
}

func (d *dumpLine) level() {
	var l observed.LevelState
	d.need(`{"name":`).text(&l.Name, "")
	l.Draining = d.has(`,"draining":true`)
	l.Queued, l.Executing, l.Seats = d.optional(`,"queued":`), d.optional(`,"executing":`), d.optional(`,"seats":`)
	l.Dispatched, l.Rejected = d.optional(`,"dispatched":`), d.optional(`,"rejected":`)
	d.need(`}`)
	d.levels = append(d.levels, l)
}

// row guesses that each text is the same as in the row before.
func (d *dumpLine) row() {
	d.rows = append(d.rows, observed.InflightRequest{})
	r, last := &d.rows[len(d.rows)-1], &d.rows[max(len(d.rows)-2, 0)]
	optional := func(key string, into *string, guess string) {
		if d.has(key) {
			d.text(into, guess)
		}
	}
	d.need(`{"level":`).text(&r.Level, last.Level)
	d.need(`,"schema":`).text(&r.Schema, last.Schema)
	r.Queue = d.need(`,"queue":`).number()
	optional(`,"distinguisher":`, &r.Distinguisher, last.Distinguisher)
	r.Executing = d.has(`,"executing":true`)
	r.Seats = d.need(`,"seats":`).number()
	r.Age = time.Duration(d.need(`,"age":`).number())
	d.need(`,"user":`).text(&r.User, r.Distinguisher)
	d.need(`,"verb":`).text(&r.Verb, last.Verb)
	optional(`,"path":`, &r.Path, last.Path)
	optional(`,"apiGroup":`, &r.APIGroup, last.APIGroup)
	optional(`,"resource":`, &r.Resource, last.Resource)
	optional(`,"subresource":`, &r.Subresource, last.Subresource)
	optional(`,"namespace":`, &r.Namespace, last.Namespace)
	optional(`,"name":`, &r.Name, last.Name)
	d.need(`}`)
}

// list reads up to the closing bracket.
func (d *dumpLine) list(item func()) {
	for more := !bytes.HasPrefix(d.rest, []byte("]")); more && !d.failed; more = d.has(`,`) {
		item()
	}
	d.need(`]`)
}

func (d *dumpLine) has(literal string) bool {
	found := len(d.rest) >= len(literal) && string(d.rest[:len(literal)]) == literal
	if found {
		d.rest = d.rest[len(literal):]
	}
	return found
}

func (d *dumpLine) need(literal string) *dumpLine {
	d.failed = !d.has(literal) || d.failed
	return d
}

func (d *dumpLine) optional(key string) model.Maybe[int] {
	if !d.has(key) {
		return model.Maybe[int]{}
	}
	return model.Some(d.number())
}

func (d *dumpLine) number() int {
	const maxDigits = 18
	sign, n, length := int64(1), int64(0), 0
	if d.has("-") {
		sign = -1
	}
	for ; length < len(d.rest) && d.rest[length]-'0' <= 9; length++ {
		n = n*10 + int64(d.rest[length]-'0')
	}
	d.failed = d.failed || length == 0 || length > maxDigits || length > 1 && d.rest[0] == '0' || int64(int(n)) != n
	d.rest = d.rest[length:]
	return int(sign * n)
}

// quoted is the text up to the next quote, which may turn out to be an escaped one.
func (d *dumpLine) quoted() []byte {
	end := bytes.IndexByte(d.need(`"`).rest, '"')
	if end < 0 {
		d.failed = true
		return nil
	}
	text := d.rest[:end]
	d.rest = d.rest[end+1:]
	return text
}

// text checks each name only the first time that it sees it.
func (d *dumpLine) text(into *string, guess string) *dumpLine {
	text := d.quoted()
	if *into = guess; string(text) == guess {
		return d
	}
	var known bool
	if *into, known = d.names[string(text)]; known {
		return d
	}
	if !utf8.Valid(text) || bytes.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '\\' }) {
		d.failed = true
		return d
	}
	*into = string(text)
	d.names[*into] = *into
	return d
}
