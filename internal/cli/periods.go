package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/engine"
)

func (a *app) periodsCommand() *cobra.Command {
	const short = "List the time ids of a dataset's calendar, with their spans"
	return a.ask("periods DATASET TIME", short, cobra.ExactArgs(2), &engine.Request{},
		func(_ context.Context, e *engine.Engine, req engine.Request) error {
			answer, err := e.Periods(req)
			if err != nil {
				return err
			}
			return a.show(answer, func() {
				for _, period := range answer.Periods {
					a.printf("%s  %s  %s\n", period.ID, period.Start, period.End)
				}
				if count := len(answer.Periods); answer.More {
					a.warn("these are the first " + number(int64(count)) + "; the rest begin at " + answer.Periods[count-1].End)
				}
			})
		})
}
