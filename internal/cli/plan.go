package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/plan"
)

// withPlanFlags adds the flags that plan and build share.
func withPlanFlags(cmd *cobra.Command, req *engine.Request) *cobra.Command {
	flags := cmd.Flags()
	flags.BoolVar(&req.Missing, "missing", false, "build only what is missing, and ignore staleness")
	flags.BoolVar(&req.Force, "force", false, "overwrite the targets and all upstream of them, fresh or not")
	flags.BoolVar(&req.Only, "only", false, "overwrite the targets alone, fresh or not")
	flags.BoolVar(&req.AllowLoss, "allow-loss", false, "overwrite named partitions although inputs that they read are gone")
	cmd.Args = cobra.MatchAll(cmd.Args, func(cmd *cobra.Command, _ []string) error { return cmd.ValidateFlagGroups() })
	cmd.MarkFlagsMutuallyExclusive("missing", "force")
	return withWhere(cmd, req)
}

func planFlags(req engine.Request) (flags []string) {
	for i, set := range []bool{req.Missing, req.Force, req.Only, req.AllowLoss} {
		if set {
			flags = append(flags, []string{"--missing", "--force", "--only", "--allow-loss"}[i])
		}
	}
	return flags
}

func (a *app) planCommand() *cobra.Command {
	req := &engine.Request{}
	return withPlanFlags(a.ask("plan [TARGET [SPEC]]", "Show what build would do, and why", cobra.MaximumNArgs(2), req,
		func(ctx context.Context, e *engine.Engine, req engine.Request) error {
			p, err := e.Plan(ctx, req)
			if err != nil {
				return err
			}
			if a.json {
				p.StreamJSON(a.out)
			} else {
				a.printPlan(p, req)
			}
			return nil
		}), req)
}

func reasonRows(reasons []engine.Reason) (rows [][]string) {
	for _, verdict := range plan.Verdicts {
		for _, r := range reasons {
			if r.Verdict == verdict {
				rows = append(rows, rowsOf(r.Partitions, r.Reason, string(r.Verdict), r.Dataset)...)
			}
		}
	}
	return rows
}

func (a *app) printPlan(p *engine.Plan, req engine.Request) {
	a.table(reasonRows(p.Reasons))
	if p.Tasks == 0 {
		a.printf("nothing to build\n")
	}
	a.printForecast(p.Promotion)
	if p.Tasks == 0 {
		a.nextForLeftovers(p.Blocked, p.Waiting)
		return
	}
	estimate := ""
	if p.Unmeasured < p.Tasks {
		estimate = ", about " + length(time.Duration(p.EstimatedSeconds*float64(time.Second))) + " of work"
		if p.Unmeasured > 0 {
			estimate += " for the " + number(p.Tasks-p.Unmeasured) + " that have run before"
		}
	}
	a.next("%s  (%s%s)", a.again("build", req, planFlags(req)...), plural(p.Tasks, "task"), estimate)
}

// nextForLeftovers points to the first thing that could not be built, and reports whether there is one.
func (a *app) nextForLeftovers(blocked, waiting engine.Sets) bool {
	left := append(inOrder(blocked), inOrder(waiting)...)
	if len(left) == 0 {
		return false
	}
	a.next("%s", a.command("why", left[0].Dataset.Name, firstID(left[0])))
	return true
}

func (a *app) depsCommand() *cobra.Command {
	req := &engine.Request{}
	return withWhere(a.ask("deps DATASET [SPEC]", "Show which partitions these read directly", cobra.RangeArgs(1, 2), req,
		func(ctx context.Context, e *engine.Engine, req engine.Request) error {
			deps, err := e.Deps(ctx, req)
			if err != nil {
				return err
			}
			return a.show(deps, func() { a.printDeps(deps, req) })
		}), req)
}

func (a *app) printDeps(deps *engine.Deps, req engine.Request) {
	d, note := deps.Partitions.Dataset, ""
	if req.Spec == "" {
		note, req.Spec = "a sample; give a spec for others", firstID(deps.Partitions)
	}
	rows := rowsOf(deps.Partitions, note, d.Name)
	for _, e := range d.Edges {
		if reads := deps.Inputs[e.Alias]; reads.Empty() {
			rows = append(rows, []string{"  reads " + e.Alias, "nothing", "", e.Rule()})
		} else {
			rows = append(rows, rowsOf(reads, e.Rule(), "  reads "+e.Alias)...)
		}
	}
	a.table(rows)
	if len(d.Edges) == 0 {
		a.printf("%s has no inputs\n", d.Name)
	}
	a.next("%s", a.again("plan", req))
}

func (a *app) impactCommand() *cobra.Command {
	req := &engine.Request{}
	return withWhere(a.ask("impact DATASET SPEC", "Show which due partitions read these, at any depth", cobra.ExactArgs(2), req,
		func(ctx context.Context, e *engine.Engine, req engine.Request) error {
			impact, err := e.Impact(ctx, req)
			if err != nil {
				return err
			}
			return a.show(impact, func() {
				a.table(rowsOfSets(impact.Datasets))
				if len(impact.Datasets) == 0 {
					a.printf("no due partition reads these\n")
				} else {
					a.next("%s  (if they changed where Partita cannot see it)", a.again("restate", req))
				}
			})
		}), req)
}
