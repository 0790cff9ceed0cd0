package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/fault"
)

// This file holds the commands that look at data, and change nothing.

func (a *app) auditCommand() *cobra.Command {
	req := &engine.Request{}
	var format, which string
	cmd := a.ask("audit [TARGET [SPEC]]", "Run today's checks on the partitions that exist", cobra.MaximumNArgs(2), req,
		func(ctx context.Context, e *engine.Engine, req engine.Request) error {
			rows, err := a.newRowPrinter(format)
			if err != nil {
				return err
			}
			if which != "" {
				return a.printOffenders(ctx, e, req, which, rows)
			}
			audit, err := e.Audit(ctx, req)
			if err != nil {
				return err
			}
			switch rows.(type) {
			case *csvRows:
				err = printFindings(rows, audit.Checks)
			case *jsonRows:
				a.json = true
				err = a.show(audit, nil)
			default:
				a.printAudit(audit)
			}
			return unmetIf(len(audit.Failed) > 0, err)
		})
	cmd.Flags().StringVar(&which, "check", "", "show all the rows of one partition that fail the check with this `NUMBER` or name")
	return withWhere(withFormat(cmd, &format), req)
}

func unmetIf(unmet bool, err error) error {
	if err == nil && unmet {
		return errUnmet
	}
	return err
}

func (a *app) printOffenders(ctx context.Context, e *engine.Engine, req engine.Request, which string, rows rowPrinter) error {
	if req.Target == "" {
		return fault.Usagef("--check needs a dataset and a partition")
	}
	if err := e.Offenders(ctx, req, which, rows); err != nil {
		return err
	}
	return unmetIf(rows.Count() > 0, rows.End(map[string]int64{"count": rows.Count()}))
}

func (a *app) printAudit(audit *engine.Audit) {
	warnings := slices.DeleteFunc(slices.Clone(audit.Checks), engine.Finding.Stops)
	failures := slices.DeleteFunc(slices.Clone(audit.Checks), func(f engine.Finding) bool { return f.Warning })
	findings := append(failures, warnings...)
	for _, f := range findings[:min(len(findings), shownFindings)] {
		a.printf("%s\n", printable(a.describeFinding(f, "audit")))
	}
	if more := len(findings) - shownFindings; more > 0 {
		a.printf("… and %d more, which --format csv lists\n", more)
	}
	a.table(append(rowsOfSets(audit.Failed, "failed"), rowsOfSets(audit.Warned, "warned")...))
	a.printf("checked %s: %s failed, %s with warnings\n",
		plural(audit.Checked.Count(), "partition"), number(audit.Failed.Count()), number(audit.Warned.Count()))
}

func (a *app) previewCommand() *cobra.Command {
	req := &engine.Request{}
	var format, which string
	cmd := a.ask("preview DATASET PARTITION", "Show what a job would write, and whether it would pass", cobra.RangeArgs(1, 2), req,
		func(ctx context.Context, e *engine.Engine, req engine.Request) error {
			rows, err := a.newRowPrinter(format)
			if err != nil {
				return err
			}
			tell := a.findingTeller(e).tell
			results, err := e.Preview(ctx, req, engine.PreviewOptions{Check: which, Rows: rows, Log: a.stderr, Tell: tell})
			if err != nil {
				return err
			}
			if err := errors.Join(rows.End(map[string]any{"checks": results}), a.out.Flush()); err != nil {
				return err
			}
			passed := 0
			for _, result := range results {
				if result.Passed {
					passed++
				} else if which == "" {
					tell(result.Finding)
				}
			}
			if len(results) > 0 {
				a.tell(fmt.Sprintf("%d of %s passed; nothing was published", passed, plural(int64(len(results)), "check")))
			}
			return unmetIf(slices.ContainsFunc(results, func(r engine.CheckResult) bool { return !r.Passed && r.Stops() }), nil)
		})
	cmd.Flags().StringVar(&which, "check", "", "show only the rows that fail the check with this `NUMBER` or name")
	return withWhere(withFormat(cmd, &format), req)
}

func (a *app) queryCommand() *cobra.Command {
	req := &engine.Request{}
	var format string
	var complete bool
	cmd := a.ask("query SQL [SPEC]", "Run one SELECT over datasets, and say what its answer lacks", cobra.RangeArgs(1, 2), req,
		func(ctx context.Context, e *engine.Engine, req engine.Request) error {
			rows, err := a.newRowPrinter(format)
			if err != nil {
				return err
			}
			sql := req.Target
			req.Target = ""
			lacks, err := e.Query(ctx, req, sql, complete, rows)
			if err != nil {
				return err
			}
			if err := errors.Join(rows.End(lacks), a.out.Flush()); err != nil {
				return err
			}
			a.warnOfLacks(lacks)
			if complete && lacks.Any() {
				return fault.New(fault.Unmet, "the answer would not be complete, so the query was not run").
					WithFix("give a narrower spec, or leave off --complete")
			}
			return nil
		})
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.Flags().BoolVar(&complete, "complete", false, "print no rows, and exit 1, if anything is missing, rejected, stale or not due")
	return withWhere(withFormat(cmd, &format), req)
}

func (a *app) warnOfLacks(lacks *engine.Lacks) {
	tell := func(sets engine.Sets, what string) {
		for _, s := range inOrder(sets) {
			if !s.Empty() {
				a.warn(s.Dataset.Name + " " + engine.Describe(s.Dataset, s.Set) + " " + what)
			}
		}
	}
	absent := engine.Sets{}
	for name, s := range lacks.Missing {
		absent[name] = engine.Set{Dataset: s.Dataset, Set: s.Subtract(lacks.Rejected[name].Set)}
	}
	tell(absent, "is missing, so the answer lacks it")
	tell(lacks.Rejected, "is rejected, so the answer lacks it")
	tell(lacks.Stale, "is stale")
	tell(lacks.Unchecked, "has yet to be checked; --complete would check it")
	tell(lacks.NotDue, "is not due, so it may not be whole")
}
