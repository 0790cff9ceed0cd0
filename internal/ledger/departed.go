package ledger

import (
	"context"
	"slices"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/state"
)

// noteDeparted tells a dataset's layers what they read of members that have left their composites, and that had gone
// when last looked for. No edge leads to such a member any more, and the project may not even have it.
func (b *Book) noteDeparted(ctx context.Context, q querier, m meta, d *graph.Dataset) error {
	p := &b.pages[d.Index]
	if len(p.saved.Layers) == 0 {
		return nil
	}
	routes := b.World.Routes(d)
	setsOf := map[Entry]map[string]portable{}
	for i := range p.saved.Layers {
		l := &p.saved.Layers[i] // the world has the same slice
		s, kept := l.Stored.(*storedLayer)
		if !kept {
			continue
		}
		for _, seen := range s.saw {
			if _, served := state.ServedBy(seen.key); served || l.Saw[seen.key] != nil {
				continue
			}
			route, served := servedThrough(l.Saw, routes, seen.key)
			if served.Empty() {
				continue
			}
			member := Entry{ID: seen.dataset, Shape: seen.shape}
			if _, read := setsOf[member]; !read {
				sets, _, err := readSets(ctx, q, m, member)
				if err != nil {
					return err
				}
				setsOf[member] = sets
			}
			if l.Departed == nil {
				l.Departed = state.View{}
			}
			periods := periodsOver(route.Dataset, seen.shape, goneLabels(setsOf[member], seen.set))
			l.Departed[route.Key] = l.Departed[route.Key].Union(served.MapTime(periods.Intersect))
		}
	}
	return nil
}

// servedThrough returns the innermost composite of today that a member's route led through, and what that branch served.
func servedThrough(v state.View, routes []state.Route, member string) (state.Route, partition.Set) {
	for {
		composite, isMember := state.ServedBy(state.Served(member))
		if !isMember {
			return state.Route{}, nil
		}
		if i := slices.IndexFunc(routes, func(r state.Route) bool { return r.Key == composite }); i >= 0 {
			return routes[i], v[state.Served(member)]
		}
		member = composite
	}
}

// goneLabels returns the labels of those of some partitions that a record has as gone, and not as corrected away.
func goneLabels(sets map[string]portable, among portable) span.Set {
	gone, corrected := sets["gone"].byTuple(nil), sets["corrected"].byTuple(nil)
	var labels span.Builder
	for text, read := range among.byTuple(nil) {
		labels.AddSet(read.Intersect(gone[text]).Subtract(corrected[text]))
	}
	return labels.Set()
}

// periodsOver returns the periods of a composite that some labels of a member of some shape may overlap.
func periodsOver(d *graph.Dataset, shape string, labels span.Set) span.Set {
	cal := d.Calendar
	var offset int64
	if graph.ZoneOfShape(shape) != d.Frame.Zone.Name() {
		offset = 26 * calendar.HourSeconds // the most by which two clocks differ
	}
	var periods span.Builder
	for _, r := range labels {
		if cal == nil || r == (span.Range{Hi: 1}) { // one of the two has no time
			return span.All.Set()
		}
		periods.Add(ordinalOf(cal, r.Lo-offset), ordinalOf(cal, r.Hi+offset-1)+1)
	}
	return periods.Set()
}
