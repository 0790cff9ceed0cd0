package engine

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/partita-dev/partita/internal/check"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
)

// Only so many of an audit's findings keep their rows and output.
const detailedFindings = 100

// Audit is the answer to `audit`.
type Audit struct {
	Checked Sets `json:"checked"`
	Failed  Sets `json:"failed"`
	// Warned has had warnings, and nothing worse.
	Warned Sets      `json:"warned"`
	Checks []Finding `json:"checks"`
}

// Audit runs today's checks on the partitions that exist, and records nothing.
func (e *Engine) Audit(ctx context.Context, req Request) (answer *Audit, err error) {
	s := e.newSession(req)
	defer s.close(&err)
	s.looksBack, s.leavesNoTrace = true, true
	answer = &Audit{Checked: Sets{}, Failed: Sets{}, Warned: Sets{}, Checks: []Finding{}}
	names, err := e.match(req.Target, false)
	if err != nil {
		return nil, err
	}
	s.request.Datasets = slices.DeleteFunc(names, func(name string) bool { return !e.hasChecks(name) })
	if len(s.request.Datasets) == 0 {
		e.warn("there are no checks to run; add some under `checks:`")
		return answer, nil
	}
	if err := s.aim(ctx, false); err != nil {
		return nil, err
	}
	if err := s.observe(ctx); err != nil {
		return nil, err
	}
	selected := s.checkedOfTargets()
	g := s.newGate(false, false)
	for i, d := range s.graph.Datasets {
		steady := s.world.Exists(d, selected[i]).Subtract(s.world.Unavailable(d)).Subtract(s.world.Record(d).Claimed(""))
		for verdict, err := range g.Audit(ctx, d, g.WithMeasures(d, steady)) {
			if err != nil {
				return nil, err
			}
			asked := verdict.Checked.Intersect(steady)
			answer.Checked.add(d, asked)
			answer.Failed.add(d, asked.Intersect(verdict.Failed))
			answer.Warned.add(d, asked.Intersect(verdict.Warned))
			for _, f := range verdict.Findings(asked) {
				if len(answer.Checks) >= detailedFindings {
					f.Sample, f.Output = nil, ""
				}
				answer.Checks = append(answer.Checks, f)
			}
		}
	}
	return answer, nil
}

// hasChecks reports whether a dataset has any, or one of its members does.
func (e *Engine) hasChecks(name string) bool {
	d := e.Project.Datasets[name]
	return !d.Checks.Empty() || d.Composite() && slices.ContainsFunc(d.Upstream(), e.hasChecks)
}

// Offenders passes to a sink all the rows of one stored partition that fail a check, which is given by its number or name.
func (e *Engine) Offenders(ctx context.Context, req Request, which string, sink duck.Sink) (err error) {
	s := e.newSession(req)
	defer s.close(&err)
	s.leavesNoTrace = true
	target, err := s.aimAtPartition(ctx)
	if err != nil {
		return err
	}
	d := target.Dataset
	only, err := findCheck(e.Project.Datasets[d.Name], which)
	if err != nil {
		return err
	}
	if err := s.observe(ctx); err != nil {
		return err
	}
	tuple, ordinal := target.Selected.First()
	task := s.newGate(false, false).Task(d, tuple, span.Range{Lo: ordinal, Hi: ordinal + 1})
	// What a direct job wrote is there to be looked at, although it is incomplete.
	if s.world.Record(d).Present.Intersect(target.Selected).Empty() {
		return fault.New(fault.Unmet, "the store of %s does not hold %s", d.Name, Describe(d, target.Selected))
	}
	return s.backend.Local().Offenders(ctx, task, *only, sink)
}

// aimAtPartition is aimAtOne for a command that takes one partition.
func (s *session) aimAtPartition(ctx context.Context) (plan.Target, error) {
	target, err := s.aimAtOne(ctx)
	if err != nil {
		return target, err
	}
	d := target.Dataset
	if err := refuseComposite(d); err != nil {
		return target, err
	}
	switch count := target.Selected.Count(); {
	case count == 0:
		return target, nothingLeft(d, "*", s.request.Now)
	case count > 1:
		return target, fault.Usagef("that is %d partitions of %s, and this takes one", count, d.Name).
			WithFix("name one, such as '%s'", d.Grid.ID(target.Selected.First()))
	}
	return target, nil
}

// findCheck returns a check that picks out rows.
func findCheck(d *project.Dataset, which string) (*check.Check, error) {
	var listed []string
	for _, c := range d.Checks.Checks {
		listed = append(listed, strconv.Itoa(c.Number)+" is "+c.Name)
		switch {
		case which != strconv.Itoa(c.Number) && which != c.Name:
		case c.OnColumns() || c.Kind == check.Query:
			return &c, nil
		default:
			return nil, fault.Usagef("the check %q is of the whole partition, and picks out no rows", c.Name).WithFix("leave off --check")
		}
	}
	return nil, fault.Usagef("%s has no check %q", d.Name, which).WithFix("%s", strings.Join(listed, "; "))
}

// Review is what `check` finds in a project's queries and checks.
type Review = job.Review

// ReviewQueries needs no ledger, and unless data is set, reads no store.
func ReviewQueries(ctx context.Context, p *project.Project, data bool, warn func(string)) (review Review, err error) {
	stores := store.NewSet(p, warn)
	runner := job.NewRunner(p, stores)
	review, err = runner.Review(ctx, data)
	return review, errors.Join(err, runner.Close(), stores.Close())
}
