package engine

import (
	"context"
	"slices"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/state"
)

// Carry records that an edit of the project means the same, so that nothing is rebuilt for it.
// In the datasets that moved, each run's partition takes the name of the one period that the run writes.
// write applies the edit; if it fails, nothing is recorded.
func (e *Engine) Carry(ctx context.Context, after *project.Project, moved []string, now int64, write func() error) (err error) {
	old := e.newSession(Request{Now: now})
	defer old.close(&err)
	if err := old.aim(ctx, false); err != nil {
		return err
	}
	if err := old.observeAndUpdate(ctx, nil); err != nil {
		return err
	}
	if slices.ContainsFunc(old.graph.Datasets, func(d *graph.Dataset) bool { return len(old.world.Record(d).Claims) > 0 }) {
		return fault.New(fault.Unmet, "a build is running").WithFix("migrate when it has ended")
	}
	edited := e.For(after).newSession(Request{Now: now})
	defer edited.close(&err)
	if err := edited.aim(ctx, false); err != nil {
		return err
	}
	rename := func(d *graph.Dataset, ordinal int64) int64 {
		if slices.Contains(moved, d.Name) {
			return d.Writes(ordinal).Lo
		}
		return ordinal
	}
	contents := map[string]state.Contents{}
	for _, name := range moved {
		was := old.graph.Dataset(name)
		known, err := old.book.Contents(ctx, was, old.world.Record(was).Observed)
		if err != nil {
			return err
		}
		contents[name] = renamed(known, was, edited.graph.Dataset(name), rename)
	}
	health := old.world.Assess(old.reach)
	return edited.book.Update(ctx, func() error {
		edited.world.Carry(old.world, health, rename)
		for name, carried := range contents {
			edited.book.SetContents(edited.graph.Dataset(name), carried)
		}
		return write()
	})
}

func renamed(contents state.Contents, was, d *graph.Dataset, rename func(*graph.Dataset, int64) int64) state.Contents {
	carried := state.Contents{}
	for old, list := range contents {
		tuple, known := d.Grid.Space.Index(was.Grid.Space.Tuple(old))
		if !known {
			continue
		}
		for _, c := range list {
			c.Ordinal = rename(d, c.Ordinal)
			carried[tuple] = append(carried[tuple], c)
		}
	}
	return carried
}
