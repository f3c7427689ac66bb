package traffic

import "github.com/kubectlapf/kubectl-apf/internal/model"

// kind is a request without its object's name and namespace, of which there is no end.
type kind struct {
	model.RequestKind
	noNamespace bool
}

// kindRow is everyone's requests of one kind.
type kindRow struct {
	spending
	// text is as explain takes it. If the requests are inNamespace, it lacks which.
	text        string
	inNamespace bool
}

func (r *kindRow) name(k kind) {
	r.text, r.inNamespace = k.CanI(""), k.Namespaced() && !k.noNamespace
	if k.Namespaced() && k.noNamespace {
		r.text += " -A"
	}
}

// scope is the one namespace that some requests were in, if so.
type scope struct {
	namespace string
	several   bool
}

func (s *scope) cover(c *charge) {
	switch {
	case !c.kind.inNamespace:
	case s.namespace == "":
		s.namespace = c.Namespace
	case s.namespace != c.Namespace:
		s.several = true
	}
}

func (s scope) describe(text string) string {
	switch {
	case s.several:
		return text + " in several namespaces"
	case s.namespace != "":
		return text + " -n " + s.namespace
	}
	return text
}
