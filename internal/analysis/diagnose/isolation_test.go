package diagnose_test

import (
	"testing"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/usage"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/model/modeltest"
	"github.com/kubectlapf/kubectl-apf/internal/words"
)

func TestAFlowGetsTheGroupThatExplainsItsSchema(t *testing.T) {
	objects := model.Defaults(v134)
	objects.Schemas = append(objects.Schemas, modeltest.Schema("devs", 600, low, modeltest.Rule(model.GroupSubject("dev ops"))))
	config := model.NewConfig(objects, v134, model.DefaultConcurrency)
	i := diagnose.IsolationOf(&usage.Flow{User: "alice", Schema: "devs"}, &usage.Level{}, model.Maybe[int]{}, config)
	expect(t, "flags", words.IdentityFlags(i.User, i.Groups), "--as=alice --as-group='dev ops'")
}
