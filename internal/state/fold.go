package state

import (
	"sort"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
)

// news is a dataset's changes past some cursor, by what they mean to a reader.
type news struct{ changed, firstSeen, settled, removed, restored partition.Set }

func (n *news) parts() []*partition.Set {
	return []*partition.Set{&n.changed, &n.firstSeen, &n.settled, &n.removed, &n.restored}
}

func (w *World) newsSince(d *graph.Dataset, cursor int64) (n news) {
	log := w.Logs[d.Index]
	var piles [5]partition.Pile
	for _, c := range log[sort.Search(len(log), func(i int) bool { return log[i].Seq > cursor }):] {
		piles[map[Kind]int{FirstSeen: 1, Settled: 2, Removed: 3, Restored: 4}[c.Kind]].Add(c.Set)
	}
	if d.Composite() {
		for _, e := range d.Edges {
			member := w.newsSince(e.In, cursor)
			for i, part := range member.parts() {
				if part == &member.removed {
					piles[i].Add(e.Unmarked().Link().Affects(*part, e.Serves))
				} else {
					piles[i].Add(e.Link().Affects(*part, d.Expected))
				}
			}
		}
	}
	for i, part := range n.parts() {
		*part = piles[i].Set()
	}
	return n
}

// Fold works the changes past a dataset's cursor into its record.
func (w *World) Fold(d *graph.Dataset) {
	r, stamp := w.Record(d), w.Stamps[d.Index]
	cursor, claimed := r.Cursor, r.Claimed("")
	if !d.HasJob {
		return
	}
	if r.Blank() {
		r.Cursor = w.Seq
		return
	}
	readers := partition.Union(r.Present, r.Deleted, r.Failed, claimed)
	otherRules := r.madeWhere(func(s Stamp) bool { return s.Rules != stamp.Rules })
	for _, e := range d.Edges {
		n := w.newsSince(e.In, cursor)
		if n.changed.Empty() && n.firstSeen.Empty() && n.settled.Empty() && n.removed.Empty() && n.restored.Empty() {
			continue
		}
		r.Cursor = w.Seq
		if !n.removed.Empty() {
			r.Lost = r.Lost.Union(w.linkBefore(e, n.removed).Affects(n.removed, r.Present))
		}
		hit := partition.Union(
			w.Affects(e, n.changed, readers),
			w.Affects(e, n.firstSeen, readers.Subtract(r.Trusted).Subtract(otherRules)),
			w.Affects(e, n.restored, readers.Subtract(r.Lost)),
		)
		if e.Selective() {
			due, _ := d.SplitEarly(readers)
			hit = hit.Union(w.Affects(e, n.settled, due))
		}
		if r.Failed = r.Failed.Subtract(hit); e.IgnoreChange {
			continue
		}
		if !n.changed.Empty() && !d.JobChangesForward {
			// What these read under their own rules is not known, and the rules may yet be put back.
			r.Changed = r.Changed.Union(otherRules)
		}
		r.Changed, r.Spoiled = r.Changed.Union(hit), r.Spoiled.Union(hit.Intersect(claimed))
	}
}

// linkBefore returns an edge as it was before some partitions were deleted.
func (w *World) linkBefore(e *graph.Edge, deleted partition.Set) graph.Link {
	if e = e.Unmarked(); e.Selective() {
		return e.Over(w.Exists(e.In, e.In.Begun()).Union(deleted))
	}
	return e.Link()
}

// Deleted returns the partitions that existed once and do not now.
func (w *World) Deleted(d *graph.Dataset) (deleted partition.Set) {
	if !d.Composite() {
		return w.Record(d).Deleted
	}
	for _, e := range d.Edges {
		deleted = deleted.Union(e.Unmarked().Link().Affects(w.Deleted(e.In), e.Serves))
	}
	return deleted
}
