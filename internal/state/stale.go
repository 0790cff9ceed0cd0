package state

import (
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
)

// Cause is why a partition is stale on its own account, whatever the state of its inputs.
type Cause string

// The causes, in the order in which they are told.
const (
	Interrupted  Cause = "its build was interrupted"
	Reshaped     Cause = "it was written under another calendar or other keys"
	JobChanged   Cause = "its job changed"
	Restated     Cause = "it was restated"
	BuiltEarly   Cause = "it was built before it was due"
	InputChanged Cause = "an input changed"
	TimeMoved    Cause = "its window or its schedule has moved on"
)

// Reason is the partitions that are stale for one cause.
type Reason struct {
	Cause Cause
	Set   partition.Set
}

// Reasons parts those of some existing partitions that are stale on their own account by their first cause.
func (w *World) Reasons(d *graph.Dataset, among partition.Set) (reasons []Reason) {
	if !d.HasJob || among.Empty() {
		return nil
	}
	r, stamp := w.Record(d), w.Stamps[d.Index]
	for _, reason := range []Reason{
		{Interrupted, r.Interrupted},
		{Reshaped, r.Reshaped},
		{JobChanged, r.madeWhere(func(s Stamp) bool { return s.Job != stamp.Job && !d.JobChangesForward })},
		{Restated, r.Restated},
		{BuiltEarly, r.Early.Before(d.DueBefore)},
		{InputChanged, r.Changed},
		{TimeMoved, w.outrun(d)},
	} {
		if reason.Set = among.Intersect(reason.Set); !reason.Set.Empty() {
			reasons, among = append(reasons, reason), among.Subtract(reason.Set)
		}
	}
	return reasons
}

// Dirty returns those of some existing partitions that are stale on their own account.
func (w *World) Dirty(d *graph.Dataset, among partition.Set) (dirty partition.Set) {
	for _, reason := range w.Reasons(d, among) {
		dirty = dirty.Union(reason.Set)
	}
	return dirty
}

// outrun returns the partitions without time whose schedule has ticked since
// they were built, or whose rules now reach partitions that they did not then.
func (w *World) outrun(d *graph.Dataset) (outrun partition.Set) {
	if d.Calendar != nil {
		return nil
	}
	now := w.Graph.Now
	for _, made := range w.Record(d).Made {
		if made.At >= now {
			continue
		}
		if d.Ticks != nil && d.Ticks.At(now) > d.Ticks.At(made.At) {
			outrun = outrun.Union(made.Set)
			continue
		}
		for _, e := range d.Edges {
			if e.IgnoreChange || e.Selective() || e.In.Calendar == nil || made.Rules != w.Stamps[d.Index].Rules {
				continue
			}
			reached := e.Link().Needs(made.Set).Subtract(e.At(made.At).Link().Needs(made.Set))
			outrun = outrun.Union(e.Link().Affects(w.Exists(e.In, reached), made.Set))
		}
	}
	return outrun
}

// Health is the state of those partitions of one dataset that a question touches.
type Health struct {
	Exists partition.Set
	Stale  partition.Set // and not kept
	Kept   partition.Set // stale, but fresh to its readers
	// Protected and Lossy exist, and may be rebuilt only by name. Lossy ones read something that has since been deleted.
	Protected, Lossy partition.Set
}

// Assess works out the health of some partitions of each dataset. They must include all that they read.
func (w *World) Assess(reach []partition.Set) []Health {
	health := make([]Health, len(reach))
	for _, d := range w.Graph.Datasets {
		h := &health[d.Index]
		if h.Exists = w.Exists(d, reach[d.Index]); h.Exists.Empty() || !d.HasJob && !d.Composite() {
			continue
		}
		stale := w.Dirty(d, h.Exists)
		for _, e := range d.Edges {
			if !e.IgnoreChange && e.In != d {
				stale = stale.Union(w.Affects(e, health[e.In.Index].Stale, h.Exists))
			}
		}
		if d.HasJob {
			h.Protected, h.Lossy = w.guarded(d, h.Exists)
		}
		guarded := h.Protected.Union(h.Lossy)
		self := func(from, among partition.Set) (readers partition.Set) {
			for _, e := range SelfEdges(d) {
				if !e.IgnoreChange {
					readers = readers.Union(w.Affects(e, from, among))
				}
			}
			return readers
		}
		h.Stale = Close(stale.Subtract(guarded), h.Exists.Subtract(guarded), self, Chain(d, Later, func(e *graph.Edge) bool { return !e.IgnoreChange }))
		h.Kept = stale.Intersect(guarded).Union(self(h.Stale, guarded))
	}
	return health
}

func (w *World) guarded(d *graph.Dataset, exists partition.Set) (protected, lossy partition.Set) {
	if d.Protect != nil {
		if protected = exists; !d.Protect.IsZero() {
			protected = exists.Before(d.EndedBefore(*d.Protect))
		}
	}
	lossy = exists.Intersect(d.Orphans)
	if lost := exists.Intersect(w.Record(d).Lost); !lost.Empty() {
		for _, e := range d.Edges {
			deleted := w.Deleted(e.In)
			lossy = lossy.Union(w.linkBefore(e, deleted).Affects(deleted, lost))
		}
	}
	return protected, lossy
}
