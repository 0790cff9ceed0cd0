package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/project"
)

func (a *app) ledgerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "ledger", Short: "Move the ledger between SQLite and PostgreSQL", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.ledgerCopyCommand())
	return cmd
}

func (a *app) ledgerCopyCommand() *cobra.Command {
	var replace bool
	cmd := &cobra.Command{
		Use:   "copy FROM TO",
		Short: "Copy a whole ledger, with its history and logs",
		Long: "Copy a whole ledger, with its history and logs.\n\n" +
			"FROM and TO are each a postgres:// URL or the path of an SQLite file. A project's own is .partita/ledger.db.",
		Example: `  partita ledger copy .partita/ledger.db "$LEDGER_URL"`,
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			from, err := a.ledgerLocation(args[0])
			if err != nil {
				return err
			}
			to, err := a.ledgerLocation(args[1])
			if err != nil {
				return err
			}
			copied, err := engine.CopyLedger(cmd.Context(), from, to, replace)
			if err != nil {
				return err
			}
			return a.show(copied, func() {
				a.printf("copied the records of %s, with %s and %s\n", plural(copied.Datasets, "dataset"),
					plural(copied.Builds, "build"), plural(copied.Tasks, "task"))
				if strings.Contains(to, "://") {
					a.next("set `ledger:` in partita.yaml to that URL")
				} else {
					a.next("a project without `ledger:` uses the file .partita/ledger.db")
				}
			})
		},
	}
	cmd.Flags().BoolVar(&replace, "replace", false, "discard what TO already holds")
	return cmd
}

// ledgerLocation reads an argument that names a ledger. A folder stands for the SQLite ledger of that project.
func (a *app) ledgerLocation(typed string) (string, error) {
	switch {
	case strings.TrimSpace(typed) == "":
		return "", fault.Usagef("a ledger's location is empty").WithFix("give a postgres:// URL, or the path of an SQLite file")
	case strings.Contains(typed, "://"):
		return typed, nil
	case strings.Contains(typed, "password="):
		return "", fault.Usagef("a PostgreSQL ledger must be given as a URL").WithFix("write postgres://USER:PASSWORD@HOST:PORT/DATABASE")
	}
	path, err := filepath.Abs(a.resolve(typed))
	if info, missing := os.Stat(path); missing == nil && info.IsDir() {
		if filepath.Base(path) == ".partita" {
			path = filepath.Dir(path)
		}
		return sqliteLedgerOf(path), err
	}
	return path, err
}

func sqliteLedgerOf(root string) string {
	// A ledger can be copied out of a project that does not load.
	if p, err := project.Load(root, os.LookupEnv); err == nil && p.LedgerFile() != "" {
		return p.LedgerFile()
	}
	return engine.LedgerLocation(&project.Project{Root: root})
}
