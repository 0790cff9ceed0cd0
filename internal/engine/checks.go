package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"runtime"
	"slices"

	"github.com/partita-dev/partita/internal/check"
	"github.com/partita-dev/partita/internal/gate"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/state"
)

// This file holds what commands other than `build` do with the checks of sources.

// Finding is a check that a partition did not pass.
type Finding = check.Finding

func (s *session) newGate(records, retries bool) *gate.Gate {
	return gate.New(gate.Setup{
		Project: s.Project, Book: s.book, Stores: s.backend, Checker: s.backend.Checker(),
		Owner: rand.Text()[:16], Parallel: runtime.GOMAXPROCS(0), Records: records, Retries: retries,
	})
}

// gatedSources returns the names of the sources that have checks.
func (e *Engine) gatedSources() []string {
	return slices.DeleteFunc(slices.Clone(e.Project.Model.Names()), func(name string) bool {
		d := e.Project.Datasets[name]
		return d.Job != nil || d.Checks.Empty()
	})
}

// checkedOfTargets returns, by Dataset.Index, the partitions with checks that the targets are or stand for.
func (s *session) checkedOfTargets() []partition.Set {
	found := make([]partition.Set, len(s.graph.Datasets))
	for _, t := range s.targets {
		s.checkedBehind(t.Dataset, t.Selected, found)
	}
	return found
}

// checkedBehind adds, by Dataset.Index, the partitions with checks that some partitions are or stand for.
func (s *session) checkedBehind(d *graph.Dataset, partitions partition.Set, found []partition.Set) {
	if d.Composite() {
		for _, member := range d.Edges {
			s.checkedBehind(member.In, s.world.Needs(member, partitions), found)
		}
	} else if s.world.HasChecks(d) {
		found[d.Index] = found[d.Index].Union(partitions)
	}
}

// admit checks what is about to be read of each source, unless that has been done. read goes by Dataset.Index.
// It returns what it has judged, and what changed too soon for that.
func (s *session) admit(ctx context.Context, g *gate.Gate, read []partition.Set, tell func(Finding)) (judged, unsteady Sets, err error) {
	judged, unsteady = Sets{}, Sets{}
	for i, d := range s.graph.Datasets {
		pending, err := g.Pending(ctx, d, read[i], nil)
		if err != nil {
			return nil, nil, err
		}
		if pending.Empty() {
			continue
		}
		outcome, err := g.Check(ctx, d, pending, tell)
		if err = cmp.Or(err, outcome.Trouble); err != nil {
			return nil, nil, err
		}
		judged.add(d, outcome.Judged)
		unsteady.add(d, pending.Subtract(outcome.Judged))
	}
	return judged, unsteady, nil
}

// observeAndAdmit observes the stores, and checks the sources' partitions that a target is or stands for, once they are due.
func (s *session) observeAndAdmit(ctx context.Context, t plan.Target, retries bool, tell func(Finding)) (judged, unsteady Sets, err error) {
	isGated := func(d *graph.Dataset) bool { return !t.Dataset.HasJob && s.world.Gated(d) }
	if !slices.ContainsFunc(s.graph.Datasets, isGated) {
		return nil, nil, s.observe(ctx)
	}
	s.looksBack = true
	records := s.ledger.Writable() == nil
	if records {
		err = s.observeAndUpdate(ctx, nil)
	} else {
		err = s.observe(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	read := make([]partition.Set, len(s.graph.Datasets))
	s.checkedBehind(t.Dataset, t.Selected, read)
	for i, d := range s.graph.Datasets {
		read[i] = s.world.Serves(d, read[i])
	}
	return s.admit(ctx, s.newGate(records, retries), read, tell)
}

// CheckSource is for a scheduler, whose builds check no source. It checks some periods of one, and reports whether
// it has judged some and left none.
func (e *Engine) CheckSource(ctx context.Context, name string, periods span.Set, now int64, tell func(Finding)) (settled bool, err error) {
	s := e.newSession(Request{Target: name, Now: now})
	defer s.close(&err)
	if err := s.bind(ctx, []string{name}); err != nil {
		return false, err
	}
	d := s.graph.Dataset(name)
	target := plan.Target{Dataset: d, Selected: partition.Of(d.Grid.Space.All().Set(), periods).Intersect(d.Begun())}
	s.reach = plan.Reach(s.graph, []plan.Target{target})
	if err := s.load(ctx); err != nil {
		return false, err
	}
	judged, unsteady, err := s.observeAndAdmit(ctx, target, false, tell)
	return len(judged) > 0 && len(unsteady) == 0, err
}

// leftToCheck returns what a scheduler has yet to check of each source, by Dataset.Index.
func (s *session) leftToCheck(ctx context.Context, p *plan.Plan) (pending []partition.Set, err error) {
	g := s.newGate(false, false)
	pending = make([]partition.Set, len(p.Steps))
	for i := 0; i < len(pending) && err == nil; i++ {
		if d := s.graph.Datasets[i]; s.world.Gated(d) {
			pending[i], err = g.Pending(ctx, d, s.world.Serves(d, p.Read(d)), s.reach[i])
		}
	}
	return pending, err
}

// vouch accepts those of some partitions of a source that are rejected. It runs within an update of the book.
func (s *session) vouch(ctx context.Context, d *graph.Dataset, marked partition.Set) error {
	if unjudged := marked.Intersect(s.world.Unjudged(d)).Before(d.DueBefore); !unjudged.Empty() {
		s.warn(d.Name + " " + Describe(d, unjudged) + " has yet to be checked, and `mark` does not spare it that\n" +
			"    if the next build rejects it, mark it again")
	}
	rejected := marked.Intersect(s.world.Rejected(d))
	if rejected.Empty() {
		return nil
	}
	s.world.Judge(d, rejected, nil)
	err := s.book.EditContents(ctx, d, rejected, func(_ int64, c state.Content) state.Content { return c.Admit() })
	if err != nil {
		return err
	}
	return s.book.EditRemarks(ctx, d, rejected, func(_, _ int64, old string) string {
		return "accepted by `mark`, although " + cmp.Or(old, "it failed a check")
	})
}
