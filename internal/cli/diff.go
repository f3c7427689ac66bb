package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diff"
	"github.com/kubectlapf/kubectl-apf/internal/app"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/render"
)

func newDiff(a *globals) *cobra.Command {
	var (
		d       app.DiffOptions
		output  outputFlags
		deleted deletion
	)
	cmd := &cobra.Command{
		Use:   "diff [--delete [TYPE/NAME...]]",
		Short: "Show what a change would do to requests and seats",
		Long: `Show what applying files, deleting objects, a new total of seats or an upgrade
would do: which requests move to another schema or level, each move with an
example, and the seats of every level before and after. Nothing is applied.

--as and --as-group keep to the requests of one identity; your own credentials
still read the configuration.

The exit code is 1 if there is a difference.`,
		Example: `  # What would applying these files do?
  kubectl apf diff -f examples/

  # And to one service account?
  kubectl apf diff -f examples/ --as=system:serviceaccount:shop:operator

  # What would deleting a schema do?
  kubectl apf diff --delete flowschema/service-accounts

  # The seats on a larger server
  kubectl apf diff --to-concurrency=1200

  # What an upgrade does to the defaults, with no cluster
  kubectl apf diff --local --kube-version=1.33 --to-version=1.34`,
		ValidArgsFunction: cobra.NoFileCompletions,
		Args: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("delete") {
				return noArgs(cmd, args)
			}
			return deleted.add(args...)
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			d.Subject, d.Delete.Value, d.Delete.Known = a.takeSubject(), deleted, cmd.Flags().Changed("delete")
			if a.fleet.given() {
				return runFleet(cmd.Context(), a, output, render.DiffView, func(a *app.App) (*app.Result[*diff.Report], error) { return a.Diff(cmd.Context(), d) })
			}
			r, err := a.app.Diff(cmd.Context(), d)
			return printResult(a.console, output, r, err, (*render.Page).Diff)
		},
	}
	flags := cmd.Flags()
	addConfigFlags(flags, &d.Config)
	output.addFlags(flags)
	flags.VarPF(&deleted, "delete", "", "Delete the objects named as TYPE/NAME, or with none those in the files").NoOptDefVal = bare
	flags.IntVar(&d.ToConcurrency.Value, "to-concurrency", 0, "The total seats afterwards")
	flags.StringVar(&d.ToVersion.Value, "to-version", "", "The Kubernetes version afterwards, with its defaults")
	markUse(flags, "to-concurrency", &d.ToConcurrency.Known)
	markUse(flags, "to-version", &d.ToVersion.Known)
	return cmd
}

// deletion is the objects that --delete names. The flag can also stand alone, as a switch does.
type deletion []model.Ref

// bare is what pflag gives a switch that has no value.
const bare = "true"

func (d *deletion) String() string   { return "false" }
func (d *deletion) Type() string     { return "bool" }
func (d *deletion) IsBoolFlag() bool { return true }

func (d *deletion) Set(value string) error {
	if value == bare {
		return nil
	}
	return d.add(value)
}

var kindsByType = map[string]model.Kind{
	"flowschema": model.KindSchema, "schema": model.KindSchema, "fs": model.KindSchema,
	"prioritylevelconfiguration": model.KindLevel, "prioritylevel": model.KindLevel, "level": model.KindLevel, "plc": model.KindLevel,
}

// add takes objects as kubectl get -o name prints them, or shorter.
func (d *deletion) add(objects ...string) error {
	for _, object := range objects {
		typeName, name, _ := strings.Cut(object, "/")
		typeName = strings.TrimSuffix(strings.ToLower(typeName), "."+model.APIGroup)
		kind, known := kindsByType[typeName]
		if !known {
			kind, known = kindsByType[strings.TrimSuffix(typeName, "s")]
		}
		if !known || name == "" {
			return fmt.Errorf("%q does not name an object\nWrite flowschema/NAME or level/NAME, or give a file with -f", object)
		}
		*d = append(*d, model.Ref{Kind: kind, Name: name})
	}
	return nil
}
