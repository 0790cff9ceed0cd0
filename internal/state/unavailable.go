package state

import (
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
)

// An unavailable partition is one that its store holds, and cannot serve just now. To the record it is present like any
// other, so nothing goes stale by it. Only plans and statuses tell it apart, and no ledger keeps it.

// NoteUnavailable records which of some partitions are unavailable.
func (w *World) NoteUnavailable(d *graph.Dataset, among, unavailable partition.Set) {
	w.unavailable[d.Index] = w.unavailable[d.Index].Subtract(among).Union(unavailable)
}

// Unavailable returns the partitions that a dataset's own store has called so.
func (w *World) Unavailable(d *graph.Dataset) partition.Set { return w.unavailable[d.Index] }

// unavailableOf returns those of some partitions that are unavailable. Of a composite, they lack nothing else.
func (w *World) unavailableOf(d *graph.Dataset, among partition.Set, health []Health) partition.Set {
	if !d.Composite() {
		return w.unavailable[d.Index].Intersect(among).Intersect(d.Begun())
	}
	var unavailable partition.Set
	for _, member := range d.Edges {
		unavailable = unavailable.Union(w.Affects(member, health[member.In.Index].Unavailable, health[d.Index].Exists))
	}
	return unavailable
}
