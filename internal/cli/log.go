package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/engine"
)

func (a *app) logCommand() *cobra.Command {
	req := &engine.Request{}
	var follow bool
	cmd := a.ask("log [DATASET [PARTITION]]",
		"Print the output of a partition's running task, or else its last", cobra.MaximumNArgs(2), req,
		func(ctx context.Context, e *engine.Engine, req engine.Request) error {
			if follow {
				return a.followLog(ctx, e, req)
			}
			t, err := e.Log(ctx, req)
			if err != nil {
				return err
			}
			return a.show(t, func() {
				a.tell(headingOf(*t, e.Project.Zone))
				a.printf("%s", t.Log)
			})
		})
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "print a running task's output as it comes, until the task ends")
	return withWhere(cmd, req)
}

func (a *app) followLog(ctx context.Context, e *engine.Engine, req engine.Request) error {
	followed := false
	t, err := e.Follow(ctx, req, &engine.Follower{
		Found: func(t engine.Task) {
			followed = true
			a.tell(headingOf(t, e.Project.Zone))
		},
		Printed: func(missed int, text string) {
			if a.json {
				return
			}
			if missed > 0 {
				a.tell(fmt.Sprintf("partita: missed %s of the output here", plural(int64(missed), "byte")))
			}
			a.printf("%s", text)
			_ = a.out.Flush() // the last flush fails too
		},
	})
	if err != nil {
		return err
	}
	return a.show(t, func() {
		a.tell(headingOf(*t, e.Project.Zone))
		if !followed {
			a.printf("%s", t.Log)
		}
	})
}

func headingOf(t engine.Task, zone *calendar.Zone) string {
	name, started := t.Dataset+" "+t.Partitions, zone.Format(t.Started.Unix())
	switch {
	case t.Running && t.Attempts == 0:
		return fmt.Sprintf("%s is running or queued in build %d, with no output yet", name, t.Build)
	case t.Running:
		return fmt.Sprintf("%s is running in build %d, since %s, on attempt %d", name, t.Build, started, t.Attempts)
	}
	attempts := plural(int64(t.Attempts), "attempt")
	return strings.TrimSpace(fmt.Sprintf("%s %s in build %d, at %s, after %s\n%s", name, outcomeOf(t), t.Build, started, attempts, t.Error))
}
