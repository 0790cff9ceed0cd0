package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/sqlscan"
)

// Lacks is what the answer to a `query` lacks. Each map leaves out the datasets of which it has nothing to say.
type Lacks struct {
	MissingIntervals map[string][]string `json:"missing_intervals"`
	// Missing includes Rejected. The rows of both are left out.
	Missing  Sets `json:"missing"`
	Rejected Sets `json:"rejected"`
	Stale    Sets `json:"stale"`
	// NotDue is in the answer as far as it has come.
	NotDue Sets `json:"not_due"`
	// Unchecked is in the answer, although it is a source's that has yet to be checked.
	Unchecked Sets `json:"unchecked"`
}

// Any reports whether the answer is less than whole.
func (l *Lacks) Any() bool { return len(l.Missing)+len(l.Stale)+len(l.NotDue)+len(l.Unchecked) > 0 }

// Query passes to a sink the result of one SELECT, in which each dataset is a view of its partitions in the request's
// spec. With complete, it checks sources as a build would, and runs only if they lack nothing. It changes and records nothing.
func (e *Engine) Query(ctx context.Context, req Request, sql string, complete bool, sink Sink) (lacks *Lacks, err error) {
	s := e.newSession(req)
	defer s.close(&err)
	s.leavesNoTrace, s.looksBack = true, complete
	lacks = &Lacks{MissingIntervals: map[string][]string{}, Missing: Sets{}, Rejected: Sets{}, Stale: Sets{}, NotDue: Sets{}, Unchecked: Sets{}}
	question := job.Question{SQL: sql, Zone: e.Project.Zone, Span: span.Range{Lo: req.Now, Hi: req.Now}}
	if names := e.datasetsIn(sql); names != nil {
		if err := s.aimQuery(ctx, names); err != nil {
			return nil, err
		}
		if complete {
			if _, _, err := s.admit(ctx, s.newGate(false, true), s.checkedOfTargets(), func(Finding) {}); err != nil {
				return nil, err
			}
		}
		s.giveViews(&question, lacks)
	}
	if complete && lacks.Any() {
		return lacks, nil
	}
	return lacks, s.backend.Local().Ask(ctx, question, sink)
}

// datasetsIn returns the datasets that a query names. SQL ignores letter case.
func (e *Engine) datasetsIn(sql string) (names []string) {
	all := e.Project.Model.Names()
	for _, table := range sqlscan.Tables(sql, sqlscan.Standard) {
		i := slices.Index(all, table)
		if i < 0 {
			i = slices.IndexFunc(all, func(name string) bool { return strings.EqualFold(name, table) })
		}
		if i >= 0 && !slices.Contains(names, all[i]) {
			names = append(names, all[i])
		}
	}
	return names
}

func (s *session) aimQuery(ctx context.Context, names []string) error {
	filters, err := parseFilters(s.request.Where)
	if err != nil {
		return err
	}
	if err := s.bind(ctx, names); err != nil {
		return err
	}
	var datasets []*graph.Dataset
	for _, name := range names {
		datasets = append(datasets, s.graph.Dataset(name))
	}
	selectsAny := false
	for _, d := range datasets {
		spec, own := fitSelection(d, datasets, s.request.Spec, filters)
		selected, named, err := d.Select(spec, own)
		if err != nil {
			return err
		}
		selectsAny = selectsAny || !selected.Empty() && !openEnded(spec)
		s.targets = append(s.targets, plan.Target{Dataset: d, Selected: selected, Named: named})
	}
	if !selectsAny && !openEnded(s.request.Spec) {
		return nothingLeft(datasets[0], s.request.Spec, s.request.Now)
	}
	s.reach = plan.Reach(s.graph, s.targets)
	if err := s.load(ctx); err != nil {
		return err
	}
	return s.observe(ctx)
}

// fitSelection lets one selection serve datasets of several shapes. Each is spared the time or the keys that it lacks
// and another has, so that a lookup table is read whole.
func fitSelection(d *graph.Dataset, all []*graph.Dataset, spec string, filters []partition.Filter) (string, []partition.Filter) {
	timed := slices.ContainsFunc(all, func(other *graph.Dataset) bool { return other.Calendar != nil })
	keyed := slices.ContainsFunc(all, func(other *graph.Dataset) bool { return len(other.Keys) > 0 })
	parts := strings.Split(spec, ",")
	for i, part := range parts {
		time, keys, _ := strings.Cut(part, "|")
		switch {
		case spec == "":
		case d.Calendar == nil && len(d.Keys) == 0 && (timed || keyed):
			parts[i] = "*"
		case d.Calendar == nil && timed:
			parts[i] = cmp.Or(keys, "*")
		case len(d.Keys) == 0 && keyed:
			parts[i] = time
		}
	}
	if !slices.ContainsFunc(parts, func(part string) bool { return part != "*" }) {
		parts = nil
	}
	own := slices.DeleteFunc(slices.Clone(filters), func(f partition.Filter) bool {
		hasKey := func(other *graph.Dataset) bool { return slices.Contains(other.Grid.Space.Names, f.Key) }
		return !hasKey(d) && slices.ContainsFunc(all, hasKey)
	})
	return strings.Join(parts, ","), own
}

// giveViews gives a question the partitions that can be read, and notes the rest.
func (s *session) giveViews(q *job.Question, lacks *Lacks) {
	health := s.world.Assess(s.reach)
	var instants span.Set
	var zones []*calendar.Zone
	for _, t := range s.targets {
		d := t.Dataset
		status := plan.StatusOf(s.world, health, t)
		notDue := t.Selected.From(d.DueBefore)
		readable := t.Selected.Subtract(health[d.Index].Withheld())
		q.Inputs = append(q.Inputs, job.InputOf(s.world, d, readable))
		lacks.Missing.add(d, status.Missing)
		lacks.Rejected.add(d, status.Rejected)
		lacks.Stale.add(d, status.Stale)
		lacks.NotDue.add(d, notDue.Subtract(status.Missing).Subtract(s.world.Serves(d, notDue)))
		if _, missing := status.Intervals(calendar.Grain{}); len(missing) > 0 {
			lacks.MissingIntervals[d.Name] = intervals(d.Frame.Zone, missing)
		}
		if d.Calendar != nil {
			instants = instants.Union(t.Selected.Time().Map(d.Calendar.Start))
			zones = append(zones, d.Calendar.Zone())
		}
	}
	if len(instants) > 0 {
		q.Span = instants.Bounds()
	}
	// As a job does, it runs in the zone of its data, if there is just one.
	if zones != nil && !slices.ContainsFunc(zones, func(z *calendar.Zone) bool { return z.Name() != zones[0].Name() }) {
		q.Zone = zones[0]
	}
	for i, checked := range s.checkedOfTargets() {
		d := s.graph.Datasets[i]
		lacks.Unchecked.add(d, checked.Intersect(s.world.Unjudged(d)))
	}
}
