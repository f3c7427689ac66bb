package manifest

import (
	"fmt"

	"k8s.io/cli-runtime/pkg/resource"

	"github.com/kubectlapf/kubectl-apf/internal/words"
)

// readKustomization names the folder as each object's file, since kustomize does not say where one came from.
func (r *reader) readKustomization(folder string) error {
	builder := resource.NewLocalBuilder().Unstructured().FilenameParam(false, &resource.FilenameOptions{Kustomize: folder})
	built, err := contents(builder)
	if err != nil {
		return fmt.Errorf("cannot build %s: %w\nMend it until this works: kubectl kustomize %s", folder, err, words.ShellQuote(folder))
	}
	for _, content := range built {
		if err := r.collect(content, outline{}, place{file: folder}); err != nil {
			return err
		}
	}
	return nil
}
