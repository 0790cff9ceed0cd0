package cli

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/optimus"
)

func (a *app) importCommand() *cobra.Command {
	var options optimus.Options
	cmd := &cobra.Command{
		Use: "import optimus DIR", Short: "Write a project from an Optimus project", Args: cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			if args[0] != "optimus" {
				return fault.Usagef("cannot import from %q", args[0]).WithFix("use `partita import optimus DIR`")
			}
			report, err := optimus.Import(a.dir, a.resolve(args[1]), options)
			if err != nil {
				return err
			}
			err = a.show(report, func() {
				a.printf("%s", printable(report.String()))
				a.next("%s", a.command("check"))
			})
			if err == nil && len(report.Skipped) > 0 {
				return errUnmet
			}
			return err
		},
	}
	cmd.Flags().StringVar(&options.Connection, "connection", "", "make bq2bq jobs queries on a BigQuery connection of this `NAME`")
	cmd.Flags().StringVar(&options.Run, "run", "", "give each dataset this shell `COMMAND` as its job")
	return cmd
}

func (a *app) migrateCommand() *cobra.Command {
	var write bool
	cmd := a.ask("migrate", "Turn legacy windows into data windows, where they mean the same", cobra.NoArgs, &engine.Request{},
		func(ctx context.Context, e *engine.Engine, req engine.Request) error {
			m, err := optimus.Migrate(e.Project, os.LookupEnv)
			if err != nil {
				return err
			}
			if write && len(m.Migrated) > 0 {
				if err := e.Carry(ctx, m.After, m.Migrated, req.Now, m.Write); err != nil {
					return err
				}
			}
			return a.show(m, func() { a.printMigration(m, write) })
		})
	cmd.Flags().BoolVar(&write, "write", false, "apply the changes")
	return cmd
}

func (a *app) printMigration(m *optimus.Migration, written bool) {
	a.printf("%s", m.Diff)
	for _, kept := range m.Kept {
		a.printf("%s keeps its window: %s\n", kept.Dataset, kept.Reason)
	}
	switch {
	case len(m.Migrated) == 0:
		a.printf("nothing to migrate\n")
	case written:
		a.printf("migrated %s; nothing needs rebuilding\n", strings.Join(m.Migrated, ", "))
		a.next("%s", a.command("check"))
	default:
		a.next("%s", a.command("migrate", "--write"))
	}
}
