package replay

import (
	"net/http"
	"strings"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// maxTargets bounds a cache of targets.
const maxTargets = 1024

// target is what a verb and a path ask for.
type target struct {
	request   model.Request
	kind      model.RequestKind
	namespace string
}

type verbAndPath struct{ verb, path string }

// targets is a cache, since clients ask for the same things again and again.
type targets map[verbAndPath]*target

// of parses the URL, since objectRef may have taken a namespace from the body.
// The query decides only the verb, and the log has the server's own.
func (known targets) of(e *observed.AuditEvent) *target {
	path, _, _ := strings.Cut(e.URI, "?")
	if t := known[verbAndPath{e.Verb, path}]; t != nil {
		return t
	}
	key := verbAndPath{strings.Clone(e.Verb), strings.Clone(path)}
	request, err := model.ParseURL(http.MethodGet, key.path)
	if err != nil {
		request = model.Request{Path: key.path}
	}
	request.Verb = key.verb
	t := &target{request, kindOf(request), truncated(request.Namespace)}
	if len(known) >= maxTargets {
		clear(known)
	}
	if len(key.verb)+len(key.path) <= maxNameBytes {
		known[key] = t
	}
	return t
}

func kindOf(request model.Request) model.RequestKind {
	k := request.Kind()
	for _, text := range []*string{&k.Verb, &k.APIGroup, &k.Resource, &k.Subresource, &k.Path} {
		*text = truncated(*text)
	}
	return k
}

// maxNameBytes bounds what is kept of a name or a path, which a client can make a megabyte long.
const maxNameBytes = 512

// truncated is a copy of the text, cut short if need be.
func truncated(text string) string {
	if len(text) <= maxNameBytes {
		return strings.Clone(text)
	}
	return strings.ToValidUTF8(text[:maxNameBytes], "") + "…"
}
