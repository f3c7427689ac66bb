package auditlog

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// gkeEntry is a LogEntry of Cloud Logging, into which GKE rewrites an event.
// It has no groups, no query, and one time where an event has two.
type gkeEntry struct {
	service, method, resource string
	user, address, userAgent  string
	impersonated              string
	insertID, operationID     string
	first, last               bool
	labels                    wireAnnotations
	time, code                string
}

// httpCodes are the statuses behind the numbers of google.rpc.Code. Zero is often left out.
var httpCodes = map[string]int{
	"": http.StatusOK, "0": http.StatusOK, "3": http.StatusBadRequest, "4": http.StatusGatewayTimeout,
	"5": http.StatusNotFound, "6": http.StatusConflict, "7": http.StatusForbidden, "8": http.StatusTooManyRequests,
	"10": http.StatusConflict, "13": http.StatusInternalServerError, "14": http.StatusServiceUnavailable, "16": http.StatusUnauthorized,
}

// field reads the value of a key, if a LogEntry has that key.
func (g *gkeEntry) field(d *decoder, c *cursor, key string) bool {
	switch key {
	case "insertId":
		g.insertID = c.string()
	case "timestamp":
		g.time = timeText(c)
	case "labels":
		g.labels = *d.annotations(c)
	case "operation", "protoPayload":
		g.members(c, key)
	default:
		return false
	}
	return true
}

// members reads an object within the entry, named by its key.
func (g *gkeEntry) members(c *cursor, object string) {
	type path struct{ object, key string }
	for more := c.enter('{', '}'); more; more = c.more('}') {
		switch key := c.key(); (path{object, key}) {
		case path{"operation", "id"}:
			g.operationID = c.string()
		case path{"operation", "first"}:
			g.first = c.scalar() == "true"
		case path{"operation", "last"}:
			g.last = c.scalar() == "true"
		case path{"protoPayload", "serviceName"}:
			g.service = c.string()
		case path{"protoPayload", "methodName"}:
			g.method = c.string()
		case path{"protoPayload", "resourceName"}:
			g.resource = c.string()
		case path{"protoPayload", "authenticationInfo"}, path{"protoPayload", "requestMetadata"}, path{"protoPayload", "status"}:
			g.members(c, key)
		case path{"authenticationInfo", "principalEmail"}:
			g.user = c.string()
		case path{"authenticationInfo", "authoritySelector"}:
			g.impersonated = c.string()
		case path{"requestMetadata", "callerIp"}:
			g.address = c.string()
		case path{"requestMetadata", "callerSuppliedUserAgent"}:
			g.userAgent = c.string()
		case path{"status", "code"}:
			g.code = c.integer()
		default:
			c.skip()
		}
	}
}

func (d *decoder) addGKE(g *gkeEntry, e *wireEvent) miss {
	if g.service != "k8s.io" {
		return errOtherLog
	}
	e.AuditID, e.Stage, e.received = cmp.Or(g.operationID, g.insertID), observed.StageComplete, g.time
	if g.first && !g.last {
		e.Stage = observed.StageStarted
	}
	e.Identity.User, e.Address, e.UserAgent, e.Code = g.user, g.address, g.userAgent, httpCodes[g.code]
	e.annotate(&g.labels)
	e.impersonated.User = g.impersonated
	e.Verb, e.NoQuery = g.method[strings.LastIndexByte(g.method, '.')+1:], true
	switch {
	case g.method == "":
		return errFields
	case g.method == "io.k8s."+e.Verb: // It names no resource, so it is a plain URL.
		e.URI = "/" + strings.TrimPrefix(g.resource, "/")
	case g.resource == "":
		return errFields
	case strings.HasPrefix(g.resource, "core/"):
		e.URI = "/api" + strings.TrimPrefix(g.resource, "core")
	default:
		e.URI = "/apis/" + g.resource
	}
	return d.add(e, false) // The start and the end of a watch have their own times.
}
