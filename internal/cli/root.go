// Package cli holds the commands, and how their answers are shown to people.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/fault"
)

// errUnmet ends a command with exit 1 after its answer has said why.
var errUnmet = errors.New("unmet")

// Main runs the process's own command line, and returns its exit code. Once the project is loaded the process works
// in its root, since DuckDB and SQLite take a query's relative paths from the working directory.
func Main(ctx context.Context) int {
	a := newApp(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	a.enter = os.Chdir
	return a.run(ctx)
}

// Run is Main for a process that has other work, and so keeps its working directory.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	return newApp(args, stdin, stdout, stderr).run(ctx)
}

func (a *app) run(ctx context.Context) int {
	root := a.rootCommand()
	root.SetArgs(a.args)
	root.SetOut(a.out)
	root.SetErr(a.stderr)
	command, err := root.ExecuteContextC(ctx)
	if flushing := a.out.Flush(); err == nil {
		err = flushing
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errUnmet):
		return int(fault.Unmet)
	case ctx.Err() != nil:
		err = fault.New(fault.Unmet, "interrupted")
	case !a.parsed:
		err = fault.Usagef("%s", strings.TrimSpace(err.Error())).WithFix("see `%s --help`", command.CommandPath())
	}
	_, _ = fmt.Fprintln(a.stderr, printable(err.Error()))
	return int(fault.KindOf(err))
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "partita",
		Short: "make for partitioned data",
		Long: "Partita works out which partitions are needed, missing and stale, and builds exactly those.\n\n" +
			"A TARGET is a dataset's name, a glob or a selector: a,b, +a (with all upstream), a+ (with all downstream),\n" +
			"owner:NAME or label:KEY=VALUE. A SPEC selects partitions: 2024-03, 2024-03-01/2024-03-15,\n" +
			"'2024-03|FR/IT', yesterday or today-3d. Start with `partita init`.",
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			a.parsed = true
			if cmd.Flags().Changed("env") && a.env == "" { // as from a variable that is not set, which must not mean production
				return fault.Usagef("--env is empty").WithFix("name an environment, or write --env production")
			}
			return nil
		},
	}
	flags := root.PersistentFlags()
	flags.StringVarP(&a.dir, "directory", "C", ".", "the project's root `DIR`")
	flags.StringVar(&a.nowText, "now", "", "use this `TIME` in place of the clock")
	flags.StringVar(&a.env, "env", "", "work in the environment `NAME`, and leave production alone (or set PARTITA_ENV)")
	flags.BoolVar(&a.json, "json", false, "print the answer as JSON")
	root.AddCommand(
		a.initCommand(),
		a.checkCommand(),
		a.graphCommand(),
		a.depsCommand(),
		a.planCommand(),
		a.writing(a.buildCommand()),
		a.statusCommand(),
		a.impactCommand(),
		a.whyCommand(),
		a.queryCommand(),
		a.previewCommand(),
		a.auditCommand(),
		a.writing(a.markCommand()),
		a.writing(a.restateCommand()),
		a.writing(a.pauseCommand()),
		a.writing(a.resumeCommand()),
		a.cleanCommand(),
		a.diffCommand(),
		a.promoteCommand(),
		a.envCommand(),
		a.runsCommand(),
		a.waitCommand(),
		a.periodsCommand(),
		a.historyCommand(),
		a.logCommand(),
		a.serveCommand(),
		a.importCommand(),
		a.dbtJobCommand(),
		a.dbtOverridesCommand(),
		a.migrateCommand(),
		a.workerCommand(),
		a.ledgerCommand(),
		a.schemaCommand(),
		a.versionCommand(),
	)
	return root
}
