package cli

import (
	"errors"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/project"
)

func (a *app) checkCommand() *cobra.Command {
	var data bool
	cmd := &cobra.Command{
		Use: "check", Short: "Check the project and its SQL, and point out likely mistakes", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, err := a.load()
			if err != nil {
				return err
			}
			warnings := []string{}
			warn := func(warning string) {
				warnings = append(warnings, warning)
				a.warn(warning)
			}
			for _, warning := range p.Warnings() {
				warn(warning.Error())
			}
			review, err := engine.ReviewQueries(cmd.Context(), p, data, warn)
			if err != nil {
				return err
			}
			if data && review.Unbound != nil {
				warn("not tried on data, as what they read has none yet: " + strings.Join(review.Unbound, ", "))
			}
			if review.Errors != nil {
				return errors.Join(review.Errors...)
			}
			return a.show(map[string]any{"datasets": len(p.Datasets), "warnings": warnings}, func() {
				a.printf("%s, no errors, %s\n", plural(int64(len(p.Datasets)), "dataset"), plural(int64(len(warnings)), "warning"))
				a.next("%s", a.command("status"))
			})
		},
	}
	cmd.Flags().BoolVar(&data, "data", false, "also try each query and check on the columns that the stores hold")
	return cmd
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use: "schema", Short: "Print the JSON Schema of partita.yaml, for editors", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) { a.printf("%s", project.Schema) },
	}
}

// release is set by the linker for a release archive.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); release == "" && ok {
		return info.Main.Version
	}
	return release
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			return a.show(map[string]any{"version": version(), "platform": platform, "ledger_format": engine.LedgerFormat()}, func() {
				a.printf("partita %s %s, ledger format %d\n", version(), platform, engine.LedgerFormat())
			})
		},
	}
}
