package cli

import (
	"context"
	"slices"

	"github.com/spf13/pflag"

	"github.com/kubectlapf/kubectl-apf/internal/explain"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// requestFlags complete a request's words, as for kubectl auth can-i.
type requestFlags struct {
	allNamespaces bool
	subresource   string
}

func (f *requestFlags) addFlags(flags *pflag.FlagSet) {
	flags.BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "The request is across all namespaces")
	flags.StringVar(&f.subresource, "subresource", "", "Subresource of the request, such as status or log")
}

func (a *app) phrase(f requestFlags, words []string, o *origin) explain.Phrase {
	phrase := explain.Phrase{Words: words, Namespace: *a.kube.Namespace, AllNamespaces: f.allNamespaces, Subresource: f.subresource}
	if o.client != nil {
		phrase.DefaultNamespace = a.defaultNamespace()
	}
	return phrase
}

// resolve reads a request. Only a type that is not on every server costs discovery.
func (a *app) resolve(ctx context.Context, phrase explain.Phrase, c *configuration) (model.Request, error) {
	parsed, err := phrase.Parse(model.UniversalTypes())
	if parsed.UnknownType {
		types, complete := c.types(ctx)
		if parsed, err = phrase.Parse(types); parsed.UnknownType && !complete {
			a.note("the server did not list all its types, so write a custom one in full, as RESOURCE.GROUP")
		}
	}
	a.warn(parsed.Warnings...)
	return parsed.Request, err
}

// types are the cluster's, with the built-in ones standing in for any that it did not list.
func (c *configuration) types(ctx context.Context) (types model.Types, complete bool) {
	if c.client == nil {
		return model.BuiltinTypes(c.Version), true
	}
	if types, complete = c.client.Types(ctx); !complete {
		types = slices.Concat(model.BuiltinTypes(c.Version), types)
	}
	return types, complete
}
