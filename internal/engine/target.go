package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/project"
)

// match returns the names that a target stands for. With no target, jobsOnly leaves out what has no job.
func (e *Engine) match(target string, jobsOnly bool) ([]string, error) {
	if target != "" {
		return e.Project.Select(target)
	}
	return slices.DeleteFunc(e.Project.Model.Names(), func(name string) bool {
		return jobsOnly && e.Project.Datasets[name].Job == nil
	}), nil
}

// one checks that a command that takes one dataset was given one.
func (e *Engine) one(name string) error {
	if project.IsSelector(name) {
		return fault.Usagef("%q is a selector, and this takes one dataset", name).WithFix("give a dataset's name")
	}
	if e.Project.Datasets[name] == nil {
		return fault.Usagef("there is no dataset %q", name).WithFix("%s", fault.Suggest(name, e.Project.Model.Names()))
	}
	return nil
}

func parseFilters(where []string) ([]partition.Filter, error) {
	filters := make([]partition.Filter, len(where))
	for i, text := range where {
		var err error
		if filters[i], err = partition.ParseFilter(text); err != nil {
			return nil, err
		}
	}
	return filters, nil
}

// selectTargets applies a spec and filters to some datasets. Among several, those that they do not fit are left out.
func selectTargets(g *graph.Graph, names []string, req Request) ([]plan.Target, error) {
	filters, err := parseFilters(req.Where)
	if err != nil {
		return nil, err
	}
	var targets []plan.Target
	var misfit error
	for _, name := range names {
		d := g.Dataset(name)
		selected, named, err := d.Select(req.Spec, filters)
		if err == nil && selected.Empty() && !openEnded(req.Spec) {
			err = nothingLeft(d, req.Spec, g.Now)
		}
		misfit = cmp.Or(misfit, err)
		if err == nil {
			targets = append(targets, req.narrow(plan.Target{Dataset: d, Selected: selected, Named: named}))
		}
	}
	if targets == nil {
		return nil, misfit
	}
	return targets, nil
}

// narrow keeps a glob or a selector from doing more than was meant. One spec cannot suit every grain, so it takes a
// partition that is not due, or unlocks a protected one, only if it covers that whole. A selector, or a glob for
// everything, unlocks nothing.
func (req Request) narrow(t plan.Target) plan.Target {
	d := t.Dataset
	if req.Target == d.Name || req.Target == "" && req.Datasets != nil {
		t.Unlocked = t.Named
		return t
	}
	if t.Named.Empty() {
		return t
	}
	covered := d.Covered(req.Spec)
	grazed := t.Named.From(d.DueBefore).Subtract(covered)
	t.Selected, t.Named = t.Selected.Subtract(grazed), t.Named.Subtract(grazed)
	if strings.Trim(req.Target, "* ") != "" && !project.IsSelector(req.Target) {
		t.Unlocked = t.Named.Intersect(covered)
	}
	return t
}

func openEnded(spec string) bool { return spec == "" || strings.TrimSpace(spec) == "*" }

func nothingLeft(d *graph.Dataset, spec string, now int64) error {
	err := fault.Usagef("%s has no partition in %q", d.Name, spec)
	switch begun := d.Begun(); {
	case d.Expected.Empty():
		return err.WithFix("none is expected at all: check its marks and its keys")
	case d.Calendar == nil:
		return err.WithFix("check the key values and --where")
	case begun.Empty():
		return err.WithFix("its first is %s, which begins after now (%s)", d.Calendar.ID(d.Expected.Bounds().Lo), d.Frame.Zone.Format(now))
	default:
		return err.WithFix("by now it has %s, less what its marks, `expect` and the clock leave out", d.Grid.TimeSpec(begun.Bounds()))
	}
}

// sample picks the newest due partition, or else the first that has begun.
func sample(d *graph.Dataset, t plan.Target) (partition.Set, error) {
	candidates := t.Selected
	if candidates.Empty() {
		candidates = d.Begun()
	}
	if candidates.Empty() {
		return nil, nothingLeft(d, "*", 0)
	}
	return partition.One(candidates.From(candidates.Bounds().Hi - 1).First()), nil
}

// Describe writes a set as specs, cut short after a few.
func Describe(d *graph.Dataset, s partition.Set) string {
	const shown = 4
	var specs []string
	for tuple, periods := range s.Runs() {
		if len(specs) == shown {
			return fmt.Sprintf("%s and more (%d partitions)", strings.Join(specs, ","), s.Count())
		}
		specs = append(specs, d.Grid.Spec(tuple, periods))
	}
	return strings.Join(specs, ",")
}
