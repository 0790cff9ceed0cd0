package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/state"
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
				a.printMade(cause)
				a.nextForCause(e, cause)
			})
		}), req)
}

func (a *app) printCause(c *plan.Cause, branch, stem string) {
	line := branch + a.paint(bold, c.Dataset) + " " + printable(c.Partition)
	if c.At != "" {
		line += " " + a.paint(yellow, string(c.State)) + " at " + c.At
	} else {
		line += " is " + a.paint(styleOf(string(c.State)), string(c.State))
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
	// A chain round a cycle may have hundreds of links.
	const deepest = 60
	if len(c.Causes) > 0 && len(stem) > deepest {
		a.printf("%s└─ …\n", stem)
		a.printCause(c.Root(), stem+"   └─ ", "")
		return
	}
	for i, cause := range c.Causes {
		if i == len(c.Causes)-1 {
			a.printCause(cause, stem+"└─ ", stem+"   ")
		} else {
			a.printCause(cause, stem+"├─ ", stem+"│  ")
		}
	}
}

func (a *app) nextForCause(e *engine.Engine, c *plan.Cause) {
	root := c.Root()
	switch {
	case root.State == plan.Absent && !e.Project.Datasets[root.Dataset].Stored:
		a.next("once it has arrived, %s", a.command("mark", root.Dataset, root.Partition))
	case root.Gone && e.Project.Datasets[root.Dataset].Discovers():
		a.next("restore %s %s; or, if its key value is not to begin there, and what read it may be overwritten, %s",
			root.Dataset, printable(root.Partition), a.command("restate", root.Dataset, root.Partition, "--allow-loss"))
	case root.State == plan.Absent && c.Hold == plan.WouldLose: // allow_missing would not help
		a.next("deliver %s %s; or, if it is not expected then, give it a `start` or an `end`", root.Dataset, printable(root.Partition))
	case root.State == plan.Absent:
		a.next("deliver %s %s, or let its reader do without it with `allow_missing`", root.Dataset, printable(root.Partition))
	case root.State == plan.Rejected:
		a.next("to see what is wrong, %s\n      then deliver it again; or, to accept it as it is, %s",
			a.command("audit", root.Dataset, root.Partition), a.command("mark", root.Dataset, root.Partition))
	case root.State == plan.Unavailable:
		a.next("%s", a.command("wait", root.Dataset, root.Partition))
	case c.Guard == plan.Lossy:
		a.next("restore the input; or, to overwrite %s %s for good with a result that lacks it,\n      %s",
			c.Dataset, printable(c.Partition), a.command("build", c.Dataset, c.Partition, "--allow-loss"))
	case c.Guard == plan.Sibling:
		a.next("leave it; or, to overwrite all of its job's outputs for good, build the protected one by name")
	case c.State == plan.Kept:
		a.next("leave it; or, to overwrite what %s %s holds for good, %s",
			c.Dataset, printable(c.Partition), a.command("build", c.Dataset, c.Partition))
	case c.State == plan.Stale && c.Stale == state.Altered:
		a.next("to keep what it holds, %s\n      to set that aside and rebuild it, %s",
			a.command("mark", c.Dataset, c.Partition), a.command("build", c.Dataset, c.Partition))
	case c.State == plan.Stale || c.State == plan.Missing:
		a.next("%s", a.command("build", c.Dataset, c.Partition))
	}
}

// printMade says which version of its job made a partition, and who ran it.
func (a *app) printMade(c *plan.Cause) {
	m := c.Made
	if m == nil {
		return
	}
	line := m.How + " under job " + m.Job
	if m.Job != m.CurrentJob {
		line += " (now " + m.CurrentJob + ")"
	}
	if m.Build != 0 {
		line += fmt.Sprintf(" in build %d, at %s", m.Build, m.At)
	}
	if by := byline(m.User, m.Host); by != "" {
		line += ", by " + by
	}
	if m.Commit != "" {
		line += ", on commit " + shortCommit(m.Commit)
	}
	a.printf("%s\n", a.paint(faint, printable(line)))
}
