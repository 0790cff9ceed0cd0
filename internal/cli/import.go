package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/dbt"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/optimus"
)

func (a *app) importCommand() *cobra.Command {
	var connection, run, target string
	cmd := &cobra.Command{
		Use: "import dbt|optimus DIR", Short: "Write a project from a dbt or an Optimus project", Args: cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			tool, from := args[0], a.resolve(args[1])
			switch {
			case tool == "dbt" && run != "":
				return fault.Usagef("--run is for Optimus's jobs; dbt runs its own models").WithFix("leave it out")
			case tool == "dbt":
				return a.importDbt(from, dbt.Options{Connection: connection, Target: target})
			case tool == "optimus" && target != "":
				return fault.Usagef("--target is for dbt").WithFix("leave it out")
			case tool == "optimus":
				return a.importOptimus(from, optimus.Options{Connection: connection, Run: run})
			}
			return fault.Usagef("cannot import from %q", tool).WithFix("use `partita import dbt DIR` or `partita import optimus DIR`")
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&connection, "connection", "", "give the connection this `NAME`; for Optimus, make bq2bq jobs queries on it")
	flags.StringVar(&run, "run", "", "for Optimus, give each dataset this shell `COMMAND` as its job")
	flags.StringVar(&target, "target", "", "for dbt, use the profile's target of this `NAME`")
	return cmd
}

func (a *app) importDbt(from string, options dbt.Options) error {
	report, err := dbt.Import(a.dir, from, options)
	if err != nil {
		return err
	}
	return a.showImport(report, false)
}

func (a *app) showImport(report fmt.Stringer, skippedSome bool) error {
	err := a.show(report, func() {
		a.printf("%s", printable(report.String()))
		a.next("%s", a.command("check"))
	})
	if err == nil && skippedSome {
		return errUnmet
	}
	return err
}

// dbtJobCommand is hidden because only the jobs of an imported project have a use for it.
func (a *app) dbtJobCommand() *cobra.Command {
	return &cobra.Command{
		Use: "dbt-job DIR NODE SHAPE -- COMMAND...", Short: "Run dbt for a dataset that `import dbt` wrote",
		Args: cobra.MinimumNArgs(4), Hidden: true,
		RunE: func(_ *cobra.Command, args []string) error {
			job := dbt.Job{Dir: a.resolve(args[0]), Node: args[1], Shape: args[2], Command: args[3:]}
			return job.Run(a.stderr)
		},
	}
}

// dbtOverridesCommand is the probe of an imported project.
func (a *app) dbtOverridesCommand() *cobra.Command {
	return &cobra.Command{
		Use: "dbt-overrides DIR TAGS...", Short: "Print a version of the list of a dbt project's macros that override others",
		Args: cobra.MinimumNArgs(1), Hidden: true,
		RunE: func(_ *cobra.Command, args []string) error {
			version, err := dbt.Overrides(a.resolve(args[0]), args[1:])
			if err == nil {
				a.printf("NP\t%s\n", version)
			}
			return err
		},
	}
}
