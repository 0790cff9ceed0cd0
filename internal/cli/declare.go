package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/engine"
)

func (a *app) markCommand() *cobra.Command {
	return a.declareCommand("mark", "Declare partitions present and fresh", "marked", (*engine.Engine).Mark)
}

func (a *app) restateCommand() *cobra.Command {
	return a.declareCommand("restate", "Declare a source changed, or built partitions stale", "restated", (*engine.Engine).Restate)
}

func (a *app) declareCommand(verb, short, done string, declare func(*engine.Engine, context.Context, engine.Request) (*engine.Declared, error)) *cobra.Command {
	req := &engine.Request{}
	return withWhere(a.ask(verb+" DATASET SPEC", short, cobra.ExactArgs(2), req, func(ctx context.Context, e *engine.Engine, req engine.Request) error {
		declared, err := declare(e, ctx, req)
		if err != nil {
			return err
		}
		return a.show(declared, func() {
			a.table(rowsOfSets(declared.Datasets, done))
			a.next("%s", a.command("plan"))
		})
	}), req)
}
