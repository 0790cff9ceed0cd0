package engine

import (
	"context"
	"slices"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/span"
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
	// Every change is folded in first, because the new records start with empty logs.
	if err := old.observeAndUpdate(ctx, nil); err != nil {
		return err
	}
	if slices.ContainsFunc(old.world.Records, func(r *state.Record) bool { return len(r.Claims) > 0 }) {
		return fault.New(fault.Unmet, "a build is running").WithFix("migrate when it has ended")
	}
	edited := (&Engine{Project: after, Ledger: e.Ledger, warn: e.warn}).newSession(Request{Now: now})
	defer edited.close(&err)
	if err := edited.aim(ctx, false); err != nil {
		return err
	}
	contents := map[string]map[int64][]ledger.Content{}
	for _, name := range moved {
		was := old.graph.Dataset(name)
		if contents[name], err = old.book.Contents(ctx, was, old.world.Record(was).Observed); err != nil {
			return err
		}
	}
	return edited.book.Update(ctx, func() error {
		for _, d := range edited.graph.Datasets {
			was := old.graph.Dataset(d.Name)
			rename := func(ordinal int64) int64 { return ordinal }
			if slices.Contains(moved, d.Name) {
				rename = func(tick int64) int64 { return d.Writes(tick).Lo }
				*edited.world.Record(d) = *old.world.Record(was).Clone()
			}
			edited.carry(d, old.world.Stamps[was.Index], rename)
			for tuple, list := range contents[d.Name] {
				for _, content := range list {
					content.Ordinal = rename(content.Ordinal)
					edited.book.SetContents(d, tuple, content)
				}
			}
		}
		return write()
	})
}

func (s *session) carry(d *graph.Dataset, was state.Stamp, rename func(int64) int64) {
	r := s.world.Record(d)
	renamed := func(set partition.Set) partition.Set {
		return set.MapTime(func(time span.Set) span.Set { return time.Map(rename) })
	}
	for _, plain := range r.Sets() {
		*plain.Set = renamed(*plain.Set)
	}
	for i := range r.Made {
		if r.Made[i].Set = renamed(r.Made[i].Set); r.Made[i].Stamp == was {
			r.Made[i].Stamp = s.world.Stamps[d.Index]
		}
	}
	if d.Composite() {
		r.Made = nil
		s.world.Regroup(d, memberStamps(s.Project, d))
	}
}
