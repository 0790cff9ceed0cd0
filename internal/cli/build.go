package cli

import (
	"bufio"
	"context"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/build"
	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/project"
)

const (
	// On a terminal, a build of more tasks than this asks first.
	askAbove = 10_000
	// With an executor, this many tasks are in flight unless -j says otherwise.
	remoteSlots = 256
	maxSlots    = 100_000

	shownFailures = 5
	shownLogLines = 15
)

// poolFor returns the slots that -j asks for; 0 is the default.
func poolFor(p *project.Project, jobs int) (*build.Pool, error) {
	switch {
	case jobs < 0 || jobs > maxSlots:
		return nil, fault.Usagef("-j %d is out of range", jobs).WithFix("use 1 to %d", maxSlots)
	case jobs == 0 && p.Executor != nil:
		return build.NewPool(remoteSlots).WithOvertaking(), nil
	case jobs == 0:
		jobs = runtime.GOMAXPROCS(0)
	}
	return build.NewPool(jobs), nil
}

func (a *app) buildCommand() *cobra.Command {
	req := &engine.Request{}
	var options build.Options
	var jobs int
	var yes bool
	cmd := a.ask("build [TARGET [SPEC]]", "Build what is missing or stale", cobra.MaximumNArgs(2), req,
		func(ctx context.Context, e *engine.Engine, req engine.Request) (err error) {
			if options.Pool, err = poolFor(e.Project, jobs); err != nil {
				return err
			}
			if !yes && isTerminal(a.stdin) && isTerminal(a.stderr) {
				options.Confirm = func(tasks int64) error { return a.confirm(ctx, tasks) }
			}
			progress := &progress{app: a, began: time.Now(), live: isTerminal(a.stderr)}
			options.Command, options.Progress = shellLine(a.args), progress.report
			options.Found = a.findingTeller(e).tell
			built, err := e.Build(ctx, req, options)
			progress.clear()
			if built == nil || err != nil && built.ID == 0 {
				return err
			}
			if shown := a.show(built, func() { a.printBuilt(built, req, time.Since(progress.began)) }); err == nil {
				err = shown
			}
			if err == nil && !built.OK {
				return errUnmet
			}
			return err
		})
	flags := cmd.Flags()
	flags.IntVarP(&jobs, "jobs", "j", 0, "run at most `N` tasks at once (default: one for each CPU)")
	flags.BoolVar(&options.NewestFirst, "newest-first", false, "build the newest partitions first")
	flags.BoolVar(&options.FailFast, "fail-fast", false, "start no more tasks once one has failed")
	flags.BoolVarP(&yes, "yes", "y", false, "do not ask before a large build")
	return withPlanFlags(cmd, req)
}

func (a *app) confirm(ctx context.Context, tasks int64) error {
	if tasks <= askAbove {
		return nil
	}
	_, _ = fmt.Fprintf(a.stderr, "This build has %s. Go on? [y/N] ", plural(tasks, "task"))
	typed := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(a.stdin).ReadString('\n') // no answer is a no
		typed <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-typed:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return fault.New(fault.Unmet, "nothing was built").WithFix("give a spec to build less, or pass --yes")
}

// describeFailure shows a failed task's last lines, and how to see more and try again.
func (a *app) describeFailure(t engine.Task) string {
	text := fmt.Sprintf("failed: %s %s: %s\n", t.Dataset, t.Partitions, t.Error)
	if lines := strings.Split(strings.TrimRight(t.Log, "\n"), "\n"); t.Log != "" {
		text += indent(strings.Join(lines[max(len(lines)-shownLogLines, 0):], "\n"), "    | ") + "\n"
	}
	return text + fmt.Sprintf("    its whole output: %s\n    to retry it:      %s",
		a.command("log", t.Dataset, t.Partitions), a.command("build", t.Dataset, t.Partitions))
}

func (a *app) printBuilt(b *engine.Built, req engine.Request, took time.Duration) {
	a.table(append(append(rowsOfSets(b.Built, "built"), rowsOfSets(b.Failed, "failed")...), reasonRows(b.Reasons)...))
	switch count := b.Built.Count(); {
	case b.Interrupted:
		a.printf("interrupted after %s; what finished is kept\n", plural(count, "partition"))
		a.next("%s", a.again("build", req))
		return
	case count > 0:
		a.printf("built %s in %s\n", plural(count, "partition"), length(took))
	case len(b.Failed) == 0:
		a.printf("nothing to build\n")
	}
	if b.Untried > 0 {
		a.printf("stopped at the first failure, and left %s untried\n", plural(b.Untried, "partition"))
	}
	if len(b.Failures) > 0 {
		a.next("fix the job, then %s", a.again("build", req))
	} else if rejected := inOrder(b.Rejected); len(rejected) > 0 {
		a.next("%s", a.command("why", rejected[0].Dataset.Name, firstID(rejected[0])))
	} else if !a.nextForLeftovers(b.Blocked, b.Waiting) && len(b.Built) > 0 {
		a.next("%s", a.again("status", req))
	}
}
