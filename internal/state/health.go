package state

import (
	"slices"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
)

// Health is the state of those partitions of one dataset that a question touches.
type Health struct {
	Exists partition.Set
	// Unavailable can be neither read nor built just now. It is in the other sets as if it could.
	Unavailable partition.Set
	// Rejected has failed a check, and nothing may read it. It too is in the other sets as if it had not.
	Rejected partition.Set
	// Stale is not kept. Of a composite, it includes partitions in progress, which only an early reader sees.
	Stale partition.Set
	Kept  partition.Set // stale, but fresh to its readers
	// Protected and Lossy exist, and may be rebuilt only by name. Lossy ones read something that is gone for good.
	Protected, Lossy partition.Set
	// Irreplaceable has gone or was left incomplete, and building it again would not give what it was.
	Irreplaceable partition.Set

	// unbuildable is missing, and is irreplaceable or needs what cannot be had.
	unbuildable partition.Set
}

// Withheld returns the partitions that a store holds, and that no task may read just now.
func (h Health) Withheld() partition.Set { return h.Unavailable.Union(h.Rejected) }

// Assess works out the health of some partitions of each dataset. They must include all that they read.
func (w *World) Assess(reach []partition.Set) []Health {
	health := make([]Health, len(reach))
	anyLoss := slices.ContainsFunc(w.records, func(r Record) bool {
		return !r.Gone.Empty() || !r.Expired.Empty() || !r.Incomplete.Empty()
	})
	for _, d := range w.Graph.Datasets {
		h := &health[d.Index]
		h.Exists = w.Exists(d, reach[d.Index])
		h.Unavailable = w.unavailableOf(d, reach[d.Index], health)
		h.Rejected = w.rejectedOf(d, reach[d.Index], health)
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
	r := w.record(d)
	gone := missing.Intersect(r.Gone.Union(r.Present)).Subtract(r.Corrected)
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
	h.unbuildable = w.closeUnbuildable(d, unbuildable, missing)
}

// closeUnbuildable adds the missing partitions that cannot be built as they were for want of the dataset's own.
func (w *World) closeUnbuildable(d *graph.Dataset, unbuildable, missing partition.Set) partition.Set {
	var known partition.Pile
	step := func(from, among partition.Set) (more partition.Set) {
		known.Add(from)
		for _, e := range SelfEdges(d) {
			ByReader(d, w.Affects(e, from, among), func(outputs partition.Set, early bool) {
				link := w.Link(e, early)
				needs := link.Needs(outputs)
				lacking := needs.Subtract(known.Lacks(needs))
				more = partition.Union(more, link.Exceeds(lacking, outputs), w.WouldLose(link, lacking, outputs))
			})
		}
		return more
	}
	strict := func(e *graph.Edge) bool { return e.AllowMissing == graph.Allowance{} }
	return Close(unbuildable, missing, step, Chain(d, Later, strict))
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
