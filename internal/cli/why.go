package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/plan"
)

func (a *app) whyCommand() *cobra.Command {
	req := &engine.Request{}
	return withWhere(a.ask("why DATASET PARTITION", "Explain a partition's state, down to the source", cobra.RangeArgs(1, 2), req,
		func(ctx context.Context, e *engine.Engine, req engine.Request) error {
			cause, err := e.Why(ctx, req)
			if err != nil {
				return err
			}
			return a.show(cause, func() {
				a.printCause(cause, "", "")
				a.nextForCause(e, cause)
			})
		}), req)
}

func (a *app) printCause(c *plan.Cause, branch, stem string) {
	line := branch + a.paint(bold, c.Dataset) + " " + printable(c.Partition)
	if c.At != "" {
		line += " " + a.paint(yellow, c.State) + " at " + c.At
	} else {
		line += " is " + a.paint(styleOf(c.State), c.State)
	}
	if c.Reason != "" {
		line += ": " + printable(c.Reason)
	}
	if c.Others > 0 {
		line += " (and " + number(c.Others) + " more like it)"
	}
	if c.Rule != "" {
		line += a.paint(faint, "  [read through "+printable(c.Rule)+"]")
	}
	a.printf("%s\n", line)
	for i, cause := range c.Causes {
		if i == len(c.Causes)-1 {
			a.printCause(cause, stem+"└─ ", stem+"   ")
		} else {
			a.printCause(cause, stem+"├─ ", stem+"│  ")
		}
	}
}

func (a *app) nextForCause(e *engine.Engine, c *plan.Cause) {
	root := c
	for len(root.Causes) > 0 {
		root = root.Causes[0]
	}
	switch {
	case root.State == "absent" && !e.Project.Datasets[root.Dataset].Stored:
		a.next("once it has arrived, %s", a.command("mark", root.Dataset, root.Partition))
	case root.State == "absent":
		a.next("deliver %s %s, or let its reader do without it with `allow_missing`", root.Dataset, printable(root.Partition))
	case strings.HasSuffix(c.Reason, plan.Lossy):
		a.next("restore the input, or do without it: %s", a.command("build", c.Dataset, c.Partition, "--allow-loss"))
	case c.State == "stale" || c.State == "missing" || c.State == "kept":
		a.next("%s", a.command("build", c.Dataset, c.Partition))
	}
}
