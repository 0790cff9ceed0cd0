package state

import (
	"slices"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
)

// Some partitions go stale as time passes, with no change to any data. Layer.At says from when to count.

// ticked reports whether a dataset that has a schedule and no time has had a run since a layer was made.
func (w *World) ticked(d *graph.Dataset, l Layer) bool {
	return replacedOnSchedule(d) && d.Ticks.At(w.Graph.Now) > d.Ticks.At(l.At)
}

func replacedOnSchedule(d *graph.Dataset) bool { return d.Calendar == nil && d.Ticks != nil }

// reclipped reports whether a dataset without time would keep other rows of an input at one instant than at another.
func reclipped(d *graph.Dataset, since, until int64) bool {
	return d.Calendar == nil && slices.ContainsFunc(d.Edges, func(e *graph.Edge) bool { return heeded(e) && e.ClipMoves(since, until) })
}

// refreshed returns the partitions of a layer that `refresh` calls for again between two instants.
func refreshed(d *graph.Dataset, l Layer, since, until int64) partition.Set {
	if len(d.Refresh) == 0 {
		return nil
	}
	return l.Set.MapTime(d.RefreshedBetween(since, until).Intersect)
}

// overtaken returns the partitions of a layer that went ahead without something that falls due between two instants.
func (w *World) overtaken(d *graph.Dataset, l Layer, since, until int64) (outputs partition.Set) {
	for _, e := range d.Edges {
		if !goesAhead(e) || e.Selective() || ignored(e) {
			continue
		}
		expired := Lift(e.In, func(in *graph.Dataset) partition.Set { return w.record(in).Expired })
		unread := e.In.DueAsOf(until).Subtract(e.In.DueAsOf(since)).Subtract(l.Saw[w.route(e)])
		unread = unread.Subtract(w.Skipped(e.In)).Subtract(expired)
		ByReader(d, l.Set.Intersect(d.Expected), func(part partition.Set, early bool) {
			if e.Provisional(early) {
				outputs = outputs.Union(e.Link().Affects(unread, part))
			}
		})
	}
	return outputs
}

func goesAhead(e *graph.Edge) bool { return e.Provisional(true) || e.Provisional(false) }

// commonTime returns an At that is true of two layers that are alike, if there is one. Where the clock does not matter, it is
// the earlier, which errs towards stale should it come to.
func (w *World) commonTime(d *graph.Dataset, a, b Layer) (at int64, found bool) {
	if a.At > b.At {
		a, b = b, a
	}
	if reclipped(d, a.At, b.At) {
		return 0, false
	}
	if a.At == b.At || len(d.Refresh) == 0 && !slices.ContainsFunc(d.Edges, goesAhead) {
		return a.At, true
	}
	unmoved := func(l Layer) bool {
		return refreshed(d, l, a.At, b.At).Empty() && w.overtaken(d, l, a.At, b.At).Empty()
	}
	if unmoved(a) {
		return b.At, true
	}
	return a.At, unmoved(b)
}
