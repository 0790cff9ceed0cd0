package cli

import (
	"context"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/engine"
)

func (a *app) cleanCommand() *cobra.Command {
	req := &engine.Request{}
	var yes bool
	const short = "List, or delete, jobs' partitions that are past retention or no longer expected"
	cmd := a.ask("clean [TARGET [SPEC]]", short, cobra.MaximumNArgs(2), req,
		func(ctx context.Context, e *engine.Engine, req engine.Request) error {
			cleaned, err := e.Clean(ctx, req, yes)
			if err != nil {
				return err
			}
			return a.show(cleaned, func() { a.printCleaned(cleaned, req) })
		})
	cmd.Flags().BoolVar(&yes, "yes", false, "delete what is listed")
	cmd.PreRun = func(*cobra.Command, []string) { a.writes = yes }
	return withWhere(cmd, req)
}

func (a *app) printCleaned(c *engine.Cleaned, req engine.Request) {
	verb := "delete"
	if c.Deleted {
		verb = "deleted"
	}
	rows := rowsOfSets(c.Datasets, verb)
	for _, name := range slices.Sorted(maps.Keys(c.Leftovers)) {
		files := c.Leftovers[name]
		for _, file := range files[:min(len(files), shownRanges)] {
			rows = append(rows, []string{verb, name, file, "", "of an earlier layout"})
		}
		if more := len(files) - shownRanges; more > 0 {
			rows = append(rows, []string{verb, name, "… and " + plural(int64(more), "more file"), "", "--json lists them"})
		}
	}
	a.table(rows)
	switch {
	case len(rows) == 0:
		a.printf("nothing to clean\n")
	case !c.Deleted:
		a.next("to delete all of this for good, %s", a.again("clean", req, "--yes"))
	}
}
