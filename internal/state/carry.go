package state

import (
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

// Carry gives each dataset the state that it has in another world, whose project means the same in other words.
// health is that world's, and both must have been folded. rename maps a dataset's ordinals there to its ordinals here.
func (w *World) Carry(from *World, health []Health, rename func(d *graph.Dataset, ordinal int64) int64) {
	for _, d := range w.Graph.Datasets {
		was := from.Graph.Dataset(d.Name)
		if d.Composite() {
			w.ObserveComposite(d)
			continue
		}
		renamed := func(s partition.Set) partition.Set {
			return d.Grid.Space.Adopt(s, was.Grid.Space).MapTime(func(time span.Set) span.Set {
				return time.Map(func(ordinal int64) int64 { return rename(d, ordinal) })
			})
		}
		old := from.Record(was)
		r := old
		for _, set := range r.Sets() {
			*set.Set = renamed(*set.Set)
		}
		r.Changed, r.Layers, r.Failures = nil, nil, nil
		for alias, s := range old.Changed {
			r.noteChanged(alias, renamed(s))
		}
		w.Restore(d, r)
		if !d.HasJob {
			continue
		}
		for _, l := range old.Layers {
			w.carryLayer(d, from, was, l, renamed)
		}
		// What a layer saw is in the old words, so what followed from it is carried in its place.
		w.record(d).Bereft = r.Bereft.Union(renamed(health[was.Index].Lossy))
		w.record(d).Unchecked = nil
	}
}

func (w *World) carryLayer(d *graph.Dataset, from *World, was *graph.Dataset, l Layer, renamed func(partition.Set) partition.Set) {
	r := w.record(d)
	built := l.Set.Intersect(was.Expected)
	for _, e := range was.Edges {
		only := func(other *graph.Edge) bool { return other == e }
		r.noteChanged(from.route(e), renamed(from.driftOf(was, l, built, only).others))
	}
	ByReader(d, renamed(l.Set), func(outputs partition.Set, early bool) {
		carried := w.newLayer(d, l.Way, outputs.Intersect(d.Expected), early)
		carried.Set, carried.At = outputs, l.At
		if l.Stamp != from.Stamp(was) {
			carried.Stamp = l.Stamp
		}
		r.Layers = w.relayer(d, r.Layers, outputs, carried)
	})
}
