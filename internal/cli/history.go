package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/fault"
)

func (a *app) historyCommand() *cobra.Command {
	var limit uint16
	cmd := a.ask("history [BUILD]", "List past builds, or the tasks of one", cobra.MaximumNArgs(1), &engine.Request{},
		func(ctx context.Context, e *engine.Engine, req engine.Request) error {
			if req.Target != "" {
				return a.listTasks(ctx, e, req.Target, int(limit))
			}
			builds, err := e.Builds(ctx, int(limit))
			if err != nil {
				return err
			}
			return a.show(map[string]any{"builds": builds}, func() { a.printBuilds(builds, e.Project.Zone.Location()) })
		})
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.Flags().Uint16VarP(&limit, "limit", "n", 20, "list at most `N`")
	return cmd
}

func (a *app) printBuilds(builds []engine.PastBuild, zone *time.Location) {
	if len(builds) == 0 {
		a.printf("no build has run a task yet\n")
		return
	}
	rows := [][]string{{"id", "started", "took", "outcome", "partitions", "by", "commit", "command"}}
	for _, b := range builds {
		took, counts := "", number(b.Built)+" built"
		if !b.Ended.IsZero() {
			took = length(b.Ended.Sub(b.Started))
		}
		if b.Failed > 0 {
			counts += ", " + number(b.Failed) + " failed"
		}
		started := b.Started.In(zone).Format(time.DateTime)
		rows = append(rows,
			[]string{fmt.Sprint(b.ID), started, took, b.Outcome, counts, byline(b.User, b.Host), shortCommit(b.Commit), b.Command})
	}
	a.table(rows)
	a.next("%s", a.command("history", fmt.Sprint(builds[0].ID)))
}

func byline(user, host string) string { return strings.Trim(user+"@"+host, "@") }

func shortCommit(commit string) string { return commit[:min(len(commit), 10)] }

func (a *app) listTasks(ctx context.Context, e *engine.Engine, build string, limit int) error {
	id, err := strconv.ParseInt(build, 10, 64)
	if err != nil {
		return fault.Usagef("%q is not the number of a build", build).
			WithFix("`partita history` lists them; for a dataset's last task, use `partita log %s`", build)
	}
	tasks, err := e.TasksOfBuild(ctx, id, limit)
	if err != nil {
		return err
	}
	if len(tasks) == 0 {
		return fault.New(fault.Unmet, "the ledger has no finished task of build %d", id).
			WithFix("`partita history` lists the builds that are kept")
	}
	return a.show(map[string]any{"tasks": tasks}, func() {
		var rows [][]string
		for _, t := range tasks {
			cause, _, _ := strings.Cut(t.Error, "\n")
			rows = append(rows,
				[]string{outcomeOf(t), t.Dataset, t.Partitions, length(time.Duration(t.Seconds * float64(time.Second))), cause})
		}
		a.table(rows)
		if len(tasks) == limit {
			a.printf("(the first %d; --limit lists more)\n", limit)
		}
		a.next("%s", a.command("log", tasks[0].Dataset, tasks[0].Partitions))
	})
}

func outcomeOf(t engine.Task) string {
	if t.Error != "" {
		return "failed"
	}
	return "built"
}
