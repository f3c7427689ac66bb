package lint_test

import (
	"fmt"
	"testing"

	"github.com/kubectlapf/kubectl-apf/internal/lint"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/modeltest"
)

func BenchmarkTenants(b *testing.B) {
	const low = "workload-low"
	byAccount := func(name string, _ int) flowSchema { return schema(name, 1000, low, rule(account(name, "app"))) }
	byNamespace := func(name string, _ int) flowSchema {
		return schema(name, 2000, low, rule(group("system:authenticated"), resources("*", "*", "*", name)))
	}
	for _, shape := range []struct {
		name   string
		tenant func(name string, i int) flowSchema
	}{
		{"accounts", byAccount},
		{"namespaces", byNamespace},
		{"both", func(name string, i int) flowSchema {
			return []func(string, int) flowSchema{byAccount, byNamespace}[i%2](name, i)
		}},
		{"mistakes", func(name string, _ int) flowSchema {
			return schema(name, 1000, name+"-level", rule(account(name, "*"), resources("list", "apps/v1,", "*", "*")))
		}},
	} {
		for _, n := range []int{500, 5000} {
			b.Run(fmt.Sprint(shape.name, "/", n), func(b *testing.B) {
				var schemas []flowSchema
				var levels []level
				for i := range n {
					name := fmt.Sprint("tenant-", i)
					schemas, levels = append(schemas, shape.tenant(name, i)), append(levels, reject(name, 1))
				}
				config := modeltest.Config(model.Newest, levels, schemas...)
				for b.Loop() {
					if report := check(config, lint.Options{}); len(report.Undecided) > 0 || len(only(report, lint.UnusedLevel)) != n {
						b.Fatal(report.Summary())
					}
				}
			})
		}
	}
}
