package diff

import (
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/requestset"
)

// CompareOutOfBudget is Compare with too little work allowed to decide anything.
func CompareOutOfBudget(before, after *model.Config) *Report {
	leases := newLeaseFinder(after.Version)
	r := compare(requestset.NewBudget(1), before, after, model.Maybe[model.Identity]{}, leases)
	r.findDangers(before, after, leases)
	return r
}
