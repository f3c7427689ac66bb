package manifest

import (
	"path"
	"path/filepath"
	"slices"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/admission"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// isCatchAll is false for an attempt to edit catch-all, which no cluster can have stored.
func (o object) isCatchAll() bool {
	if o.Name != model.CatchAll {
		return false
	}
	_, defects := admission.Admit(o.json, model.NewestServing(path.Base(o.APIVersion)))
	return !slices.ContainsFunc(defects, isInvalid)
}

// splitExport takes a file that holds a catch-all for an export. If it holds nothing else, the export
// has a file for each object, as must-gather and Velero save it, and the stored objects beside it are the rest.
func splitExport(objects []object) (export, change []object) {
	hasCatchAll, hasOthers, exportDirs := sets.New[string](), sets.New[string](), sets.New[string]()
	for _, o := range objects {
		if o.isCatchAll() {
			hasCatchAll.Insert(o.File)
		} else {
			hasOthers.Insert(o.File)
		}
	}
	for file := range hasCatchAll.Difference(hasOthers).Delete(model.StdinName) {
		exportDirs.Insert(filepath.Dir(file))
	}
	for _, o := range objects {
		if o.InExport = hasCatchAll.Has(o.File) || o.stored && o.File != model.StdinName && exportDirs.Has(filepath.Dir(o.File)); o.InExport {
			export = append(export, o)
		} else {
			change = append(change, o)
		}
	}
	return export, change
}

// ExportFiles are the files that are a cluster's export.
func (f *Files) ExportFiles() []string { return filesOf(f.export) }

// HasExport reports whether there is any.
func (f *Files) HasExport() bool { return len(f.export) > 0 }

// ChangeNames name the change: as it was asked for or, beside an export, file by file.
func (f *Files) ChangeNames() []string {
	if f.HasExport() {
		return filesOf(f.change)
	}
	return f.names
}

func filesOf(objects []object) (files []string) {
	for _, o := range objects {
		files = append(files, o.File)
	}
	return slices.Compact(files)
}

// Exports reports whether the export replaces the default objects of a kind.
func (f *Files) Exports(kind model.Kind) bool {
	return slices.ContainsFunc(f.export, func(o object) bool { return o.Ref == model.Ref{Kind: kind, Name: model.CatchAll} })
}

// Base is what the change applies to when there is no cluster: the export, and the defaults of any kind that it lacks.
func (f *Files) Base(version model.Version) (model.Objects, []model.ManifestObject) {
	base := model.Defaults(version)
	if f.Exports(model.KindSchema) {
		base.Schemas = nil
	}
	if f.Exports(model.KindLevel) {
		base.Levels = nil
	}
	s := newStore(base)
	manifests := make([]model.ManifestObject, len(f.export))
	for i, o := range f.export {
		admitted, defects := admission.Admit(o.json, version)
		s.put(o.Ref, admitted, o.lastApplied)
		manifests[i] = o.manifest(defects)
	}
	return s.Objects, manifests
}

// ExportVersions are the releases that fit the export best, oldest first. There is always one.
func (f *Files) ExportVersions() (best []model.Version) {
	var least []int
	for v := model.Oldest; v.Minor <= model.Newest.Minor; v.Minor++ {
		mismatches := f.mismatches(v)
		if least == nil || slices.Compare(mismatches, least) < 0 {
			least, best = mismatches, nil
		}
		if slices.Equal(mismatches, least) {
			best = append(best, v)
		}
	}
	return best
}

// mismatches counts what speaks against a release, weightiest first: objects in an API version that it
// does not serve, differences from its defaults, and objects in a version that kubectl get would not choose.
func (f *Files) mismatches(v model.Version) []int {
	var unserved, differences, unpreferred int
	defaults := model.DefaultConfig(v)
	var builtin []object
	for _, o := range f.export {
		apiVersion := path.Base(o.APIVersion)
		if !v.Serves(apiVersion) {
			unserved++
		}
		if apiVersion != v.PreferredAPIVersion() {
			unpreferred++
		}
		if o.Kind == model.KindSchema && defaults.Schema(o.Name) != nil || o.Kind == model.KindLevel && defaults.Level(o.Name) != nil {
			builtin = append(builtin, o)
		} else if o.Annotations[flowcontrol.AutoUpdateAnnotationKey] == "true" {
			differences++ // That release would have deleted it.
		}
	}
	// Admitted as the newest release would, so that fields which v lacks count against it.
	objects, _ := (&Files{export: builtin}).Base(model.Newest)
	exported := model.NewConfig(objects, v, model.DefaultConcurrency)
	for _, schema := range defaults.Schemas {
		if found := exported.Schema(schema.Name); f.Exports(model.KindSchema) && (found == nil || found.Origin(defaults) == model.OriginEdited) {
			differences++
		}
	}
	for _, level := range defaults.Levels {
		if found := exported.Level(level.Name); f.Exports(model.KindLevel) && (found == nil || found.Origin(defaults) == model.OriginEdited) {
			differences++
		}
	}
	return []int{unserved, differences, unpreferred}
}
