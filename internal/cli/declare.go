package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/engine"
)

func (a *app) markCommand() *cobra.Command {
	return a.declareCommand("mark", "Declare partitions present and fresh", "marked", &engine.Request{}, (*engine.Engine).Mark)
}

func (a *app) restateCommand() *cobra.Command {
	req := &engine.Request{}
	const short = "Declare a source changed, built partitions stale, or deleted ones no longer wanted"
	cmd := a.declareCommand("restate", short, "restated", req, (*engine.Engine).Restate)
	cmd.Flags().BoolVar(&req.AllowLoss, "allow-loss", false, "let what was built from expired partitions be overwritten without them")
	return cmd
}

type declareFunc func(*engine.Engine, context.Context, engine.Request) (*engine.Declared, error)

func (a *app) declareCommand(verb, short, done string, req *engine.Request, declare declareFunc) *cobra.Command {
	return withWhere(a.ask(verb+" DATASET SPEC", short, cobra.ExactArgs(2), req,
		func(ctx context.Context, e *engine.Engine, req engine.Request) error {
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
