package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/engine"
)

func (a *app) pauseCommand() *cobra.Command {
	cmd := a.ask("pause TARGET", "Stop building datasets unasked", cobra.ExactArgs(1), &engine.Request{},
		func(ctx context.Context, e *engine.Engine, req engine.Request) error {
			answer, err := e.Pause(ctx, req, true)
			if err != nil {
				return err
			}
			return a.show(answer, func() {
				a.printf("paused %s\n", strings.Join(answer.Datasets, ", "))
				if len(answer.Running) > 0 {
					a.table(rowsOfSets(answer.Running, "running"))
					a.printf("tasks that have begun run to their end, and builds that were asked for go on\n")
				}
				a.next("%s", a.command("resume", req.Target))
			})
		})
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if _, err := a.load(); err != nil {
			return fmt.Errorf("%w\nnothing was paused; a server goes on with its last good project, and can be paused on its page", err)
		}
		return nil
	}
	return cmd
}

func (a *app) resumeCommand() *cobra.Command {
	return a.ask("resume TARGET", "Build paused, resting or cancelled datasets unasked again", cobra.ExactArgs(1), &engine.Request{},
		func(ctx context.Context, e *engine.Engine, req engine.Request) error {
			answer, err := e.Pause(ctx, req, false)
			if err != nil {
				return err
			}
			return a.show(answer, func() { a.printf("resumed %s\n", strings.Join(answer.Datasets, ", ")) })
		})
}
