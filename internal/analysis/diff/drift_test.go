package diff_test

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diff"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

func driftOf(objects model.Objects, v model.Version, ignored diff.Ignored) string {
	live := model.NewConfig(objects, v, model.DefaultConcurrency)
	return fmt.Sprint(diff.Drifts(live, model.NewConfig(diff.Pruned(live, nil, ignored), v, model.DefaultConcurrency), model.Maybe[model.Identity]{}))
}

func TestTheDefaultsOfEveryReleaseAreNoDrift(t *testing.T) {
	for v := model.Oldest; v.Minor <= model.Newest.Minor; v.Minor++ {
		if got := driftOf(model.Defaults(v), v, diff.Ignored{}); got != "[]" {
			t.Errorf("%s: %s", v, got)
		}
	}
	deleted := diff.Without(model.Defaults(model.Oldest), []model.Ref{{Kind: model.KindSchema, Name: "system-nodes"}})
	if got := driftOf(deleted, model.Oldest, diff.Ignored{}); got != "[{FlowSchema system-nodes missing []}]" {
		t.Errorf("a default that stays deleted gives %s", got)
	}
}

func TestWhoWroteAnObjectDecidesWhetherItDrifts(t *testing.T) {
	const server = "api-priority-and-fairness-config-producer-v1"
	for name, c := range map[string]struct {
		generation int64
		managers   []string
		want       string
	}{
		"a default that we do not know":  {1, []string{server}, "[]"},
		"the same on an old server":      {1, []string{"kube-apiserver"}, "[]"},
		"an edit that removed a field":   {2, []string{server}, "[{FlowSchema global-default edited []}]"},
		"an export without managers":     {2, nil, "[{FlowSchema global-default edited []}]"},
		"a provider's edit":              {2, []string{server, "cloud"}, "[]"},
		"a hand edit after a provider's": {3, []string{server, "cloud", "hand"}, "[{FlowSchema global-default edited [cloud hand]}]"},
	} {
		schema := *defaults.Schema("global-default").DeepCopy()
		schema.Spec.DistinguisherMethod, schema.Annotations, schema.Generation = nil, nil, c.generation
		for _, manager := range c.managers {
			schema.ManagedFields = append(schema.ManagedFields, metav1.ManagedFieldsEntry{Manager: manager})
		}
		objects := diff.Without(defaults.Objects, []model.Ref{{Kind: model.KindSchema, Name: schema.Name}})
		objects.Schemas = append(objects.Schemas, schema)
		if got := driftOf(objects, model.Newest, diff.Ignored{Managers: []string{"cloud"}}); got != c.want {
			t.Errorf("%s gives %s, want %s", name, got, c.want)
		}
	}
}
