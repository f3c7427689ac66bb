package clientlog

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// pattern is a regular expression, behind a word that is far cheaper to look for.
type pattern struct {
	hint string
	expr func() *regexp.Regexp
}

// compile waits for the first use: together these take a fifth of every command's start.
func compile(expr string) func() *regexp.Regexp {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
	expressions = append(expressions, compiled)
	return compiled
}

// expressions lets a test check them all.
var expressions []func() *regexp.Regexp

func newPattern(hint, expr string) pattern { return pattern{hint, compile(expr)} }

// find gives the pattern's first group that took part, if it has any.
func (w pattern) find(text string) (group string, found bool) {
	if !strings.Contains(text, w.hint) {
		return "", false
	}
	groups := w.expr().FindStringSubmatch(text)
	for i := 1; i < len(groups) && group == ""; i++ {
		group = groups[i]
	}
	return group, groups != nil
}

func (w pattern) in(text string) bool {
	return strings.Contains(text, w.hint) && w.expr().MatchString(text)
}

func anyIn(patterns []pattern, text string) bool {
	return slices.ContainsFunc(patterns, func(w pattern) bool { return w.in(text) })
}

func firstOf(patterns []pattern, text string) (group string, found bool) {
	for _, w := range patterns {
		if group, found = w.find(text); found {
			break
		}
	}
	return group, found
}

const (
	uid = `([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b`
	// is joins a key to its value, in klog's text, logfmt and JSON.
	is       = `"?[=:] ?"?`
	method   = `(GET|HEAD|POST|PUT|PATCH|DELETE)`
	url      = `(https?://[^\s"']+)`
	duration = `(\d[\d.hmsµun]*)`
)

// The client's own limiter.
var (
	limiterWaits = []pattern{
		newPattern("Throttling request took", `Throttling request took `+duration),
		newPattern("Waited for", `Waited for `+duration+`(?: due to client-side throttling|, retries: \d)`),
		newPattern("Waited before sending request", `\bdelay`+is+duration+`|$`),
		newPattern("client-side throttling, not priority and fairness", ``),
	}
	limiterRefusal = newPattern("rate: Wait(n=1) would exceed context deadline", ``)
)

// client-go's notes on a retry. It writes the first only if its limiter delayed the retry too.
var (
	retryOf429  = newPattern("due to server-side throttling", `FlowSchema UID: "`+uid+`|$`)
	retryOfSome = newPattern("Got a Retry-After", ``)
)

// What kubectl -v=6 and above, curl and urllib3 show of an exchange.
var (
	requestStarts = []pattern{
		newPattern(" http", `(?:\] |"|\t)`+method+` `+url+`\s*(?:$|"[,}])`),
		newPattern("Request", `(?:"|\t)Request(?:"|\t).*\bverb`+is),
		newPattern("curl -", `curl (?:-k )?-v -X`),
	}
	statuses = []pattern{
		newPattern(" milliseconds", `(?:Response Status:|[A-Z]+ https?://\S+) (?:(\d{3}) [\w -]*)? in \d+ milliseconds`),
		newPattern("Response Status: ", `Response Status: (\d{3})`),
		newPattern("Response", `(?:"|\t)Response(?:"|\t).*?\bstatus`+is+`(\d{3})?`),
		newPattern("HTTP/", `(?:^|[\s'])HTTP/[123](?:\.\d)? (\d{3})\b| HTTP/[\d.]+" (\d{3})\b`),
	}
	schemaHeader = compile(`x-kubernetes-pf-flowschema-uid\W+` + uid)
	levelHeader  = compile(`x-kubernetes-pf-prioritylevel-uid\W+` + uid)
	contentType  = compile(`content-type\W+(text/plain|text/html|application/(?:json|yaml|cbor|vnd\.kubernetes))`)
	headerAtEnd  = compile(`(x-kubernetes-pf-\w+-uid|content-type)\W*$`)
	bareUID      = compile(`^(?:flowschema uid: )?["']?` + uid + `["']?$`)
)

// Where a line names its request.
var (
	methodAndURL = compile(`\b` + method + `(?:[: ]| at: )` + url)
	accessLine   = compile(`"` + method + ` (/\S*) HTTP/`)
	// slog writes the fields of a url.URL.
	urlObject   = compile(`"Path": ?"(/[^"]*)"(?:[^}]*"RawQuery": ?"([^"]*)")?`)
	methodField = compile(`(?:\bverb` + is + `| -X)` + method)
	anyURL      = compile(`(?:\b(?i:ur[li])` + is + `(?:URL\()?'?|attempt \d+ to |  ?'|ClientResponse\()(https?://[^\s"')]+|/api[^\s"')]+)`)
)

// refusals are the bodies of 429s, and the errors that clients make of them.
var refusals = []struct {
	pattern
	refusal observed.Refusal
}{
	{newPattern("Cannot evict pod as it would violate the pod", ``), observed.RefusalBudget},
	{newPattern("storage is (re)initializing", ``), observed.RefusalCache},
	{newPattern("The apiserver is shutting down, please try again later", ``), observed.RefusalShutdown},
	{newPattern("Too many requests, please try again later", ``), observed.RefusalOverload},
	{newPattern("the server has received too many requests and has asked us to try again later", ``), observed.RefusalNotStatus},
	{newPattern("returned 429 - backing off", ``), observed.RefusalUnseen},
	{newPattern("Error from server (TooManyRequests)", ``), observed.RefusalUnseen},
}

// A reflector warns that it failed to list a type, and most releases then repeat that as a failure to watch it.
var (
	failedList  = newPattern("failed to list ", `failed to list (\S+?(?:, \w+=\w+)?): `)
	failedWatch = newPattern("Failed to watch ", ``)
)

// responseNotes are kube-rs's, which like a status line come before any error about the response.
var responseNotes = []pattern{newPattern("Unsuccessful data error parse", ``), newPattern("Unsuccessful: ", `Unsuccessful: \w+ \{ status: (?:"Failure"|Some)`)}

// lastWords are kubectl's, after which it says no more of a response.
var lastWords = []pattern{newPattern("Error from server", ``), newPattern("error when evicting", ``)}

func refusalIn(text string) (observed.Refusal, bool) {
	for _, r := range refusals {
		if r.in(text) {
			return r.refusal, true
		}
	}
	return observed.RefusalUnseen, false
}
