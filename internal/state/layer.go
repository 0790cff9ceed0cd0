package state

import (
	"maps"
	"slices"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

// Way is how partitions came to be. The values are part of the ledger's format.
type Way int8

// The ways.
const (
	Built      Way = iota
	BuiltEarly     // built before it was due
	Found          // taken on trust, and no build has said so yet
	Trusted        // taken on trust
	Marked         // declared fresh
)

// Layer is the partitions that one version of a job made, in one way, from one view of its inputs.
// Each of them read just what its rules pick from Saw. Layers merge wherever that stays true, so their number
// follows what has happened to the data, and not the number of builds.
type Layer struct {
	Stamp Stamp
	Way   Way
	// At is when it was made, as far as that can matter. It is 0 where an earlier release did not record it.
	At int64
	// Cursor is the sequence number up to which its inputs' changes have been folded into the record.
	Cursor int64
	// Guarded is the same for a project with other rules, which folds only what may keep it from being overwritten.
	Guarded int64
	Set     partition.Set
	Saw     View
	// Blurred is set when it was merged to bound the number of layers, so Saw may hold gone partitions that were not read.
	Blurred bool

	// Stored is the ledger's own form of a layer that this graph cannot hold whole, as when it knows other key values
	// or other rules. Such a layer only ever shrinks.
	Stored any
	// Replaced lists the inputs, by route, that are not the datasets that it read, or had another shape then.
	Replaced []string
	// Former has, for such a route, the periods that it read of the inputs that have left, if they had the same shape.
	Former map[string]span.Set
	// Departed has, by a composite's route, the partitions that stood for gone ones of members that it no longer has.
	Departed View
}

// Beyond this many layers of one kind, the oldest two are merged although their views differ.
const maxLayers = 16

func (l Layer) equal(other Layer) bool {
	return l.Stamp == other.Stamp && l.Way == other.Way && l.At == other.At && l.Cursor == other.Cursor &&
		l.Guarded == other.Guarded && l.Blurred == other.Blurred && l.Set.Equal(other.Set) &&
		maps.EqualFunc(l.Saw, other.Saw, partition.Set.Equal)
}

// built reports whether a job made the layer, so that its view is what was read and no mere presumption.
func (l Layer) built() bool { return l.Way == Built || l.Way == BuiltEarly }

// newLayer returns a layer of outputs, all due or all early, that read their inputs as they stand.
func (w *World) newLayer(d *graph.Dataset, way Way, outputs partition.Set, early bool) Layer {
	return Layer{Stamp: w.Stamp(d), Way: way, At: w.Graph.Now, Cursor: w.Seq, Set: outputs, Saw: w.ViewOf(d, outputs, early)}
}

// sameRules reports whether a layer was made under the rules that the graph has, so that its edges say what it read.
func (w *World) sameRules(d *graph.Dataset, l Layer) bool { return l.Stamp.Rules == w.Stamp(d).Rules }

// open reports whether a layer's view may be changed.
func (w *World) open(d *graph.Dataset, l Layer) bool { return l.Stored == nil && w.sameRules(d, l) }

// without returns a layer less some partitions.
func (w *World) without(d *graph.Dataset, l Layer, s partition.Set) Layer {
	leaving := l.Set.Intersect(s)
	if leaving.Empty() {
		return l
	}
	l.Set = l.Set.Subtract(leaving)
	if w.open(d, l) && !l.Set.Empty() {
		l.Saw = w.narrow(d, l.Saw, leaving, l.Set)
	}
	return l
}

// relayer returns some layers less some partitions, and with new layers, merged as far as they can be.
// All of them must have been folded.
func (w *World) relayer(d *graph.Dataset, layers []Layer, leaving partition.Set, added ...Layer) []Layer {
	if leaving.Empty() && len(added) == 0 {
		return layers
	}
	var settled, unsettled []Layer
	for _, l := range layers {
		if rest := w.without(d, l, leaving); rest.Set.Equal(l.Set) {
			settled = append(settled, l)
		} else if !rest.Set.Empty() || rest.Stored != nil {
			unsettled = append(unsettled, rest)
		}
	}
	for _, l := range append(unsettled, added...) {
		settled = w.mergeInto(d, settled, l)
	}
	return settled
}

func (w *World) mergeInto(d *graph.Dataset, layers []Layer, l Layer) []Layer {
	for i, other := range slices.Backward(layers) {
		if !w.alike(d, l, other) {
			continue
		}
		at, found := w.commonTime(d, other, l)
		merged := joined(other, l, at)
		if found && w.readsAlike(d, l, merged) && w.readsAlike(d, other, merged) {
			return w.mergeInto(d, slices.Delete(layers, i, i+1), merged)
		}
	}
	return append(layers, l)
}

// alike reports whether two layers differ at most in their partitions, their views and their times.
func (w *World) alike(d *graph.Dataset, a, b Layer) bool {
	sameRun := !replacedOnSchedule(d) || d.Ticks.At(a.At) == d.Ticks.At(b.At)
	return a.Stamp == b.Stamp && a.Way == b.Way && sameRun && w.open(d, a) && w.open(d, b)
}

func joined(a, b Layer, at int64) Layer {
	a.At = at
	a.Set = a.Set.Union(b.Set)
	a.Saw = a.Saw.union(b.Saw)
	a.Cursor = max(a.Cursor, b.Cursor)
	a.Blurred = a.Blurred || b.Blurred
	return a
}

// readsAlike reports whether a layer's partitions would read the same in a wider view.
func (w *World) readsAlike(d *graph.Dataset, l, wider Layer) bool {
	for _, e := range d.Edges {
		if !w.readsMore(e, wider.Saw, l.Saw, l.Set, nil).Empty() {
			return false
		}
	}
	return true
}

// bound merges the oldest layers of any kind that has too many. That happens where each partition sees other inputs
// than the last, as with `latest` and `on_change: ignore`. It errs towards stale and kept, never towards fresh.
func (w *World) bound(d *graph.Dataset) {
	r := w.record(d)
	for i := 0; i < len(r.Layers) && len(r.Layers) > maxLayers; i++ {
		var kin []int
		for j := i + 1; j < len(r.Layers); j++ {
			if w.alike(d, r.Layers[i], r.Layers[j]) {
				kin = append(kin, j)
			}
		}
		if len(kin) < maxLayers {
			continue
		}
		merged := w.blur(d, r.Layers[i], r.Layers[kin[0]])
		r.Layers = slices.Delete(slices.Clone(r.Layers), kin[0], kin[0]+1)
		r.Layers[i] = merged
		i--
	}
}

// blur merges two layers whatever they saw. A partition that now seems to have read more than it did is changed,
// unless that has gone: then it will be once that comes back.
func (w *World) blur(d *graph.Dataset, a, b Layer) Layer {
	merged := joined(a, b, min(a.At, b.At))
	merged.Blurred = true
	gone := func(in *graph.Dataset, seen partition.Set) partition.Set { return seen.Subtract(w.record(in).Present) }
	excused := func(route string, in *graph.Dataset) partition.Set { return w.picked(merged.Saw, route, in, gone) }
	for _, e := range d.Edges {
		for _, l := range []Layer{a, b} {
			w.record(d).noteChanged(w.route(e), w.readsMore(e, merged.Saw, l.Saw, l.Set, excused))
		}
	}
	return merged
}
