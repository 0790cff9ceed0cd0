package cli

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/optimus"
)

func (a *app) importOptimus(from string, options optimus.Options) error {
	report, err := optimus.Import(a.dir, from, options)
	if err != nil {
		return err
	}
	return a.showImport(report, len(report.Skipped) > 0)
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
