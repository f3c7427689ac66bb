package diff

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// DriftKind is how an object of a cluster departs from the files.
type DriftKind string

// The kinds of Drift.
const (
	// DriftStray is in the cluster, and neither in the files nor a default.
	DriftStray DriftKind = "stray"
	// DriftEdited differs from its file or, if it has none, from the default.
	DriftEdited DriftKind = "edited"
	// DriftMissing is not in the cluster.
	DriftMissing DriftKind = "missing"
)

// Drift is an object that is not as the files have it.
type Drift struct {
	Kind  model.Kind `json:"kind"`
	Name  string     `json:"name"`
	State DriftKind  `json:"state"`
	// FieldManagers wrote the cluster's object. The server itself is left out.
	FieldManagers []string `json:"fieldManagers"`
}

// Ignored says which objects are someone else's, such as a provider's.
type Ignored struct {
	Selectors []labels.Selector
	Managers  []string
}

// covers needs every manager to be ignored, so that a hand edit of a provider's object still shows.
func (i Ignored) covers(o metav1.Object) bool {
	managers := clientManagers(o)
	return len(managers) > 0 && sets.New(i.Managers...).HasAll(managers...) ||
		slices.ContainsFunc(i.Selectors, func(s labels.Selector) bool { return s.Matches(labels.Set(o.GetLabels())) })
}

func clientManagers(o metav1.Object) []string {
	return slices.DeleteFunc(model.FieldManagers(o), model.IsServerManager)
}

// untouched reports whether only the server has written an object, whose spec may then be a default that we do not know.
// An edit that only removes a field leaves no manager, but raises the generation.
func untouched(o metav1.Object) bool {
	neverEdited, maintained := o.GetGeneration() == 1, model.AutoUpdates(o).Value
	if len(model.FieldManagers(o)) == 0 { // kubectl get leaves them out of an export.
		return neverEdited && maintained
	}
	return len(clientManagers(o)) == 0 && (neverEdited || maintained)
}

// Pruned is a cluster's objects without what its users did, ready for the files, which hold the declared objects, to be applied.
func Pruned(live *model.Config, declared []model.Ref, ignored Ignored) model.Objects {
	inFiles := sets.New(declared...)
	reset := slices.Clone(declared)
	for _, ref := range refsOf(live.Objects) {
		if o := objectOf(live, ref); !inFiles.Has(ref) && !untouched(o) && !ignored.covers(o) {
			reset = append(reset, ref)
		}
	}
	// Later servers create a deleted default again. Earlier ones do not, nor do they add probes in an upgrade.
	if !live.Version.Has(model.AutoUpdate) {
		for _, ref := range refsOf(model.Defaults(live.Version)) {
			if objectOf(live, ref) == nil && ref.Name != probesSchema {
				reset = append(reset, ref)
			}
		}
	}
	return Reset(live.Objects, reset, live.Version)
}

// Reset deletes some objects, and puts back those of them that are defaults of the release.
func Reset(objects model.Objects, refs []model.Ref, version model.Version) model.Objects {
	reset, defaults := sets.New(refs...), model.Defaults(version)
	restored := Without(defaults, slices.DeleteFunc(refsOf(defaults), reset.Has))
	objects = Without(objects, refs)
	objects.Schemas, objects.Levels = append(objects.Schemas, restored.Schemas...), append(objects.Levels, restored.Levels...)
	lastApplied := map[model.Ref]string{}
	for ref, applied := range objects.LastApplied {
		if !reset.Has(ref) {
			lastApplied[ref] = applied
		}
	}
	objects.LastApplied = lastApplied
	return objects
}

// Settled is the wanted objects, with the cluster's own copy of each that equals its namesake in alternative.
// A file that omits a field of a default object means one thing to kubectl apply, and another to kubectl replace.
func Settled(live, wanted, alternative *model.Config) model.Objects {
	objects := Without(wanted.Objects, nil)
	for i, schema := range objects.Schemas {
		if is := live.Schema(schema.Name); is != nil && sameSchema(is, alternative.Schema(schema.Name)) {
			objects.Schemas[i] = *is.FlowSchema
		}
	}
	for i, level := range objects.Levels {
		if is := live.Level(level.Name); is != nil && sameLevel(is, alternative.Level(level.Name)) {
			objects.Levels[i] = *is.PriorityLevelConfiguration
		}
	}
	return objects
}

// Drifts are the objects whose specs differ between a cluster and what is wanted of it.
func Drifts(live, wanted *model.Config, only model.Maybe[model.Identity]) []Drift {
	drifts := []Drift{}
	add := func(kind model.Kind, name string) {
		ref := model.Ref{Kind: kind, Name: name}
		switch o := objectOf(live, ref); {
		case o == nil:
			drifts = append(drifts, Drift{kind, name, DriftMissing, []string{}})
		case objectOf(wanted, ref) == nil:
			drifts = append(drifts, Drift{kind, name, DriftStray, clientManagers(o)})
		default:
			drifts = append(drifts, Drift{kind, name, DriftEdited, clientManagers(o)})
		}
	}
	for _, name := range namesOf(live.Schemas, wanted.Schemas) {
		if is, want := live.Schema(name), wanted.Schema(name); !sameSchema(is, want) && (!only.Known || names(is, only.Value) || names(want, only.Value)) {
			add(model.KindSchema, name)
		}
	}
	for _, name := range namesOf(live.Levels, wanted.Levels) {
		if !sameLevel(live.Level(name), wanted.Level(name)) {
			add(model.KindLevel, name)
		}
	}
	return drifts
}

func refsOf(objects model.Objects) (refs []model.Ref) {
	for i := range objects.Schemas {
		refs = append(refs, model.Ref{Kind: model.KindSchema, Name: objects.Schemas[i].Name})
	}
	for i := range objects.Levels {
		refs = append(refs, model.Ref{Kind: model.KindLevel, Name: objects.Levels[i].Name})
	}
	return refs
}

// objectOf is nil if there is none.
func objectOf(c *model.Config, ref model.Ref) metav1.Object {
	if schema := c.Schema(ref.Name); ref.Kind == model.KindSchema && schema != nil {
		return schema.FlowSchema
	}
	if level := c.Level(ref.Name); ref.Kind == model.KindLevel && level != nil {
		return level.PriorityLevelConfiguration
	}
	return nil
}
