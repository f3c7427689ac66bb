package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	flowcontrol "k8s.io/api/flowcontrol/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/source/yamldoc"
	"github.com/kubectlapf/kubectl-apf/internal/words"
)

const (
	kindKustomization  = "Kustomization"
	kindServiceAccount = "ServiceAccount"
)

// fields are an object before it has a type: it may be partial, or wrong.
type fields = map[string]any

func textOf(f fields, key string) string {
	text, _ := f[key].(string)
	return text
}

func fieldsOf(f fields, key string) fields {
	inner, _ := f[key].(fields)
	return inner
}

// object is an APF object as a file has it.
type object struct {
	model.ManifestObject
	json []byte
	// lastApplied is the annotation that kubectl apply left, which only an export's objects use.
	lastApplied string
	// stored is set if the object bears the marks of a server.
	stored bool
}

// Place is where an object is written, as FILE:LINE.
func Place(o model.ManifestObject) string { return yamldoc.Place{File: o.File, Line: o.Line}.String() }

// isAPF also takes an object with a mistake in its kind or its group, so that it is reported and not passed over.
func isAPF(apiVersion, kind string) bool {
	group, _, grouped := strings.Cut(apiVersion, "/")
	if _, known := kindOf(kind); known {
		return !grouped || strings.HasPrefix(strings.ToLower(group), "flow") || strings.HasSuffix(group, "k8s.io")
	}
	return group == model.APIGroup
}

func kindOf(written string) (kind model.Kind, known bool) {
	for _, kind := range []model.Kind{model.KindSchema, model.KindLevel} {
		if strings.EqualFold(written, string(kind)) {
			return kind, true
		}
	}
	return model.Kind(written), false
}

// collect keeps an object if it is APF's, or those of a list that are.
func (r *reader) collect(content fields, shape outline, at yamldoc.Place) error {
	at.Line = cmp.Or(shape.line, at.Line)
	apiVersion, kind := textOf(content, "apiVersion"), textOf(content, "kind")
	_, hasItems := content["items"]
	switch {
	case strings.HasSuffix(kind, "List"), hasItems && kind == "":
		return r.collectItems(content, shape, at)
	case isAPF(apiVersion, kind):
		return r.keep(content, shape, at)
	case kind == kindServiceAccount:
		metadata := fieldsOf(content, "metadata")
		r.accounts = append(r.accounts, types.NamespacedName{Namespace: textOf(metadata, "namespace"), Name: textOf(metadata, "name")})
	case kind == kindKustomization && strings.HasPrefix(apiVersion, "kustomize.config"), strings.HasPrefix(filepath.Base(at.File), "kustomization."):
		r.warn("%s is a kustomization, which -f does not build; -k does", at.File)
	case kind == "" && content["API Version"] != nil:
		r.warn("%s: skipped what kubectl describe prints. %s", at, saveAgain)
	case kind == "" && len(content) > 0:
		r.warn(skippedKindless, at)
	}
	return nil
}

func (r *reader) collectItems(list fields, shape outline, at yamldoc.Place) error {
	items, isList := list["items"].([]any)
	if !isList && list["items"] != nil {
		return at.Wrap(errNotObject)
	}
	if err := r.budget.SpendObjects(len(items)); err != nil {
		return at.Wrap(err)
	}
	if len(shape.items) != len(items) {
		shape.items = make([]outline, len(items))
	}
	itemKind := strings.TrimSuffix(textOf(list, "kind"), "List")
	for i, item := range items {
		content, isObject := item.(fields)
		if !isObject && item != nil {
			return yamldoc.Place{File: at.File, Line: cmp.Or(shape.items[i].line, at.Line)}.Wrap(errNotObject)
		}
		if len(content) > 0 && itemKind != "" {
			content["kind"] = cmp.Or(textOf(content, "kind"), itemKind)
			content["apiVersion"] = cmp.Or(textOf(content, "apiVersion"), textOf(list, "apiVersion"))
		}
		if err := r.collect(content, shape.items[i], at); err != nil {
			return err
		}
	}
	return nil
}

// quotedAction finds a template's action that is valid YAML, being in quotes.
var quotedAction = regexp.MustCompile(`\{\{[-\s.$].*\}\}`)

func (r *reader) keep(content fields, shape outline, at yamldoc.Place) error {
	metadata := fieldsOf(content, "metadata")
	kind, _ := kindOf(textOf(content, "kind"))
	o := object{
		ManifestObject: model.ManifestObject{
			Ref: model.Ref{Kind: kind, Name: textOf(metadata, "name")}, File: at.File, Line: at.Line,
			Annotations: map[string]string{}, Defects: shape.repeated, APIVersion: textOf(content, "apiVersion"),
		},
	}
	if quotedAction.MatchString(fmt.Sprint(o.Name, content["spec"])) {
		return at.Wrap(yamldoc.ErrTemplate)
	}
	annotations := fieldsOf(metadata, "annotations")
	o.lastApplied = textOf(annotations, corev1.LastAppliedConfigAnnotation)
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	for key, value := range annotations {
		o.Annotations[key] = fmt.Sprint(value)
	}
	o.stored = cmp.Or(textOf(metadata, "uid"), textOf(metadata, "resourceVersion"), textOf(metadata, "creationTimestamp")) != "" ||
		o.Annotations[flowcontrol.AutoUpdateAnnotationKey] == "true"
	managers, _ := metadata["managedFields"].([]any)
	for _, manager := range managers {
		entry, _ := manager.(fields)
		delete(entry, "fieldsV1") // The bulk of an export, which nothing reads.
	}
	var err error
	if o.json, err = json.Marshal(content); err != nil {
		return at.Wrap(err)
	}
	r.objects = append(r.objects, o)
	return nil
}

func (r *reader) finish(names []string, findExport bool) *Files {
	if len(r.objects) == 0 && !r.revision {
		r.warn("no FlowSchema or PriorityLevelConfiguration in %s", words.List(names, 3))
	}
	var export []object
	change := r.objects
	if findExport {
		export, change = splitExport(r.objects)
	}
	export, change = r.lastOfEach(export), r.lastOfEach(change)
	return &Files{names: names, Warnings: r.warnings, Missing: r.missing, export: export, change: change, accounts: sets.New(r.accounts...)}
}

// lastOfEach drops an object that comes again later, as applying them in turn would.
func (r *reader) lastOfEach(objects []object) (kept []object) {
	last := make(map[model.Ref]int, len(objects))
	for i, o := range objects {
		last[o.Ref] = i
	}
	for i, o := range objects {
		if winner := last[o.Ref]; winner != i && o.Name != "" {
			r.warn("%s %s is given twice, at %s and %s; the last wins", o.Kind, o.Name, Place(o.ManifestObject), Place(objects[winner].ManifestObject))
			continue
		}
		kept = append(kept, o)
	}
	return slices.Clip(kept)
}
