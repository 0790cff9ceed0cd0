package state

import (
	"slices"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
)

// Health is the state of those partitions of one dataset that a question touches.
type Health struct {
	Exists partition.Set
	// Stale is not kept. Of a composite, it includes partitions in progress, which only an early reader sees.
	Stale partition.Set
	Kept  partition.Set // stale, but fresh to its readers
	// Protected and Lossy exist, and may be rebuilt only by name. Lossy ones read something that is gone for good.
	Protected, Lossy partition.Set
	// Irreplaceable has gone, and building it again would not give what it was.
	Irreplaceable partition.Set

	// unbuildable is missing, and is irreplaceable or needs what cannot be had.
	unbuildable partition.Set
}

// Assess works out the health of some partitions of each dataset. They must include all that they read.
func (w *World) Assess(reach []partition.Set) []Health {
	health := make([]Health, len(reach))
	anyLoss := slices.ContainsFunc(w.records, func(r Record) bool { return !r.Gone.Empty() || !r.Presumed.Empty() })
	for _, d := range w.Graph.Datasets {
		h := &health[d.Index]
		h.Exists = w.Exists(d, reach[d.Index])
		switch {
		case d.Composite():
			h.Stale = w.staleUpstream(d, w.Visible(d, reach[d.Index], true), health)
		case d.HasJob:
			if anyLoss {
				w.assessMissing(d, reach[d.Index].Intersect(d.Begun()).Subtract(h.Exists), health)
			}
			w.assessBuilt(d, health)
		}
	}
	return health
}

// staleUpstream returns those of some partitions that read a stale partition of another dataset.
func (w *World) staleUpstream(d *graph.Dataset, among partition.Set, health []Health) (stale partition.Set) {
	for _, e := range d.Edges {
		if heeded(e) && e.In != d {
			stale = stale.Union(w.Affects(e, health[e.In.Index].Stale, among))
		}
	}
	return stale
}

// selfReaders returns the step of a closure along those of a dataset's edges to itself that count.
func (w *World) selfReaders(d *graph.Dataset, counts func(*graph.Edge) bool) func(from, among partition.Set) partition.Set {
	return func(from, among partition.Set) (readers partition.Set) {
		for _, e := range SelfEdges(d) {
			if counts(e) {
				readers = readers.Union(w.Affects(e, from, among))
			}
		}
		return readers
	}
}

func (w *World) assessBuilt(d *graph.Dataset, health []Health) {
	h := &health[d.Index]
	if h.Exists.Empty() {
		return
	}
	stale := w.Dirty(d, h.Exists).Union(w.staleUpstream(d, h.Exists, health))
	h.Protected, _ = w.Guarded(d, h.Exists)
	h.Lossy = w.lossy(d, h.Exists, health)
	guarded := h.Protected.Union(h.Lossy)
	readers := w.selfReaders(d, heeded)
	h.Stale = Close(stale.Subtract(guarded), h.Exists.Subtract(guarded), readers, Chain(d, Later, heeded))
	h.Kept = stale.Intersect(guarded).Union(readers(h.Stale, guarded))
}

// assessMissing finds the missing partitions of a job that cannot be built as they were.
func (w *World) assessMissing(d *graph.Dataset, missing partition.Set, health []Health) {
	if missing.Empty() {
		return
	}
	h := &health[d.Index]
	gone := missing.Intersect(w.record(d).Gone).Subtract(w.record(d).Corrected)
	h.Irreplaceable = w.lossy(d, gone, health).Union(w.pastSnapshots(d, gone))
	unbuildable := h.Irreplaceable.Union(missing.Intersect(w.Skipped(d)))
	ByReader(d, missing, func(outputs partition.Set, early bool) {
		for _, e := range d.Edges {
			link := w.Link(e, early)
			if e.MustFind() {
				unbuildable = unbuildable.Union(link.Unserved(outputs))
			}
			if e.In != d {
				unbuildable = unbuildable.Union(link.Exceeds(w.cannotHave(e.In, link.Needs(outputs), health), outputs))
			}
		}
	})
	h.unbuildable = Close(unbuildable, missing, w.selfReaders(d, anyEdge), Chain(d, Later, nil))
}

// cannotHave returns those of some needed partitions that are due, and are neither there nor can be built.
func (w *World) cannotHave(d *graph.Dataset, needs partition.Set, health []Health) (lacking partition.Set) {
	switch {
	case d.Composite():
		for _, member := range d.Edges {
			link := w.Link(member, false)
			lacking = lacking.Union(link.Affects(w.cannotHave(member.In, link.Needs(needs), health), needs))
		}
		return lacking
	case d.HasJob:
		return needs.Before(d.DueBefore).Intersect(health[d.Index].unbuildable)
	}
	return needs.Before(d.DueBefore).Subtract(w.Exists(d, needs))
}
