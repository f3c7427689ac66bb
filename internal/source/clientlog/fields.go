package clientlog

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// target is the request that a line names. Either part may be missing.
type target struct{ method, url string }

func targetIn(text string) (t target) {
	// The pattern has no fixed start, so it is slow on all that comes before the URL.
	nearURL := text[max(strings.Index(text, "http")-len(" DELETE at: "), 0):]
	if m := methodAndURL().FindStringSubmatch(nearURL); m != nil {
		return target{m[1], strings.TrimSuffix(m[2], ".")}
	}
	if strings.Contains(text, " HTTP/") {
		if m := accessLine().FindStringSubmatch(text); m != nil {
			return target{m[1], m[2]}
		}
	}
	if m := methodField().FindStringSubmatch(from(text, "verb", " -X")); m != nil {
		t.method = m[1]
	}
	if m := anyURL().FindStringSubmatch(from(text, "ur", "UR", "Ur", "attempt ", " '", "ClientResponse(")); m != nil {
		t.url = m[1]
	} else if m := urlObject().FindStringSubmatch(text); m != nil {
		t.url = m[1] + "?" + m[2]
	}
	return t
}

// from passes over the text before the first of some words, to spare a pattern that starts with one.
func from(text string, words ...string) string {
	start := len(text)
	for _, word := range words {
		if i := strings.Index(text, word); i >= 0 {
			start = min(start, max(i-1, 0))
		}
	}
	return text[start:]
}

// path leaves out the query, which changes between a request and its retry.
func (t target) path() string {
	path, _, _ := strings.Cut(t.url, "?")
	return path
}

// mayBe reports whether nothing tells two targets apart. One may lack the host.
func (t target) mayBe(other target) bool {
	return t.url == "" || other.url == "" || strings.HasSuffix(t.path(), other.path()) || strings.HasSuffix(other.path(), t.path())
}

// apiPath passes over a proxy's prefix, such as /k8s/clusters/ID.
var apiPath = compile(`/apis?(?:[/?].*|$)`)

var (
	// namedHost is a URL with a path, at a domain's default port. An address or a port may well be an apiserver's.
	namedHost = compile(`^https?://(?:[^/@]*@)?((?:[\w-]+\.)+[a-zA-Z]{2,})(?::443)?(/[^?]*\w)`)
	// clusterHost and serverPath are the signs of an apiserver, whose paths may follow a proxy's prefix.
	clusterHost = compile(`(?i)kube|k8s|apiserver|\.eks\.|\.gke\.`)
	serverPath  = compile(`/(?:api$|api/v1\b|(?:apis|clusters|version|healthz|livez|readyz|statusz|flagz|metrics|logs|debug|openapi|openid|\.well-known)\b)`)
)

// isOtherService reports whether the URL is plainly no Kubernetes API's.
func (t target) isOtherService() bool {
	m := namedHost().FindStringSubmatch(t.url)
	return m != nil && !clusterHost().MatchString(m[1]) && !serverPath().MatchString(m[2])
}

// String gives only the type, and the verb if the log shows it: a host, a name or a query may hold a credential.
func (t target) String() string {
	if t.url == "" {
		return ""
	}
	request, err := model.ParseURL(cmp.Or(t.method, http.MethodGet), apiPath().FindString(t.url))
	switch {
	case err != nil:
		return ""
	case !request.IsResource:
		return "discovery"
	case t.method == "" && request.Verb != "watch":
		_, resource, _ := strings.Cut(request.Kind().Qualified(), " ")
		return resource
	}
	return request.Kind().Qualified()
}

// waitOf reads Go's form of a duration, or a bare number: zap's seconds, or the nanoseconds of slog and logrus.
func waitOf(text string) model.Maybe[time.Duration] {
	// No wait is logged below a millisecond, and none lasts a million seconds.
	if number, err := strconv.ParseFloat(text, 64); err == nil && number >= float64(time.Millisecond) {
		text += "ns"
	} else if err == nil {
		text += "s"
	}
	wait, err := time.ParseDuration(text)
	return model.Maybe[time.Duration]{Value: wait, Known: err == nil}
}

// headers are those of a response that tell who sent it.
type headers struct {
	schema, level types.UID
	body          observed.Refusal
	// unfinished is a header whose value is on the next line.
	unfinished string
}

var bodyByType = map[string]observed.Refusal{"text/plain": observed.RefusalPlain, "text/html": observed.RefusalForeign}

func headersIn(text string) (h headers) {
	if !strings.Contains(text, "-") {
		return h
	}
	if text = from(strings.ToLower(text), "x-kubernetes-pf-", "content-type"); text == "" {
		return h
	}
	h.schema, h.level = uidBy(schemaHeader(), text), uidBy(levelHeader(), text)
	if m := contentType().FindStringSubmatch(text); m != nil {
		h.body = cmp.Or(bodyByType[m[1]], observed.RefusalStatus)
	}
	if h == (headers{}) {
		h.unfinished = strings.Clone(headerAtEnd().FindString(text))
	}
	return h
}

func uidBy(pattern *regexp.Regexp, text string) types.UID {
	if m := pattern.FindStringSubmatch(text); m != nil {
		return types.UID(strings.Clone(m[1]))
	}
	return ""
}

func bareUIDIn(text string) types.UID {
	const longest = len(`FlowSchema UID: ""`) + 36
	if text = strings.TrimSpace(text); len(text) > longest {
		return ""
	}
	return uidBy(bareUID(), strings.ToLower(text))
}

// IsUID reports whether text is a UID and nothing else.
func IsUID(text string) bool { return bareUIDIn(text) != "" }
