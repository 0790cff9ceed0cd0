package plan

import (
	"slices"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/state"
)

// Target is the partitions of one dataset that a command is about.
type Target struct {
	Dataset  *graph.Dataset
	Selected partition.Set
	// Named is the part of Selected that a spec named by its time.
	Named partition.Set
	// Unlocked is the part of Named that may be rebuilt although it is protected.
	Unlocked partition.Set
}

// Reach returns, for each dataset, the partitions on which an answer about some targets can depend.
func Reach(g *graph.Graph, targets []Target) []partition.Set {
	reach := make([]partition.Set, len(g.Datasets))
	for _, t := range targets {
		reach[t.Dataset.Index] = t.Selected
	}
	inputsOf := func(e *graph.Edge, outputs, _ partition.Set, _ state.Reached) partition.Set {
		if outputs.Empty() || !e.Out.HasJob && !e.Out.Composite() {
			return nil
		}
		return e.Might(outputs)
	}
	for _, c := range slices.Backward(g.Components) {
		seeds := c.Sets(func(d *graph.Dataset) partition.Set { return reach[d.Index].Before(d.BegunBefore) })
		closed := state.Closure{Component: c, Direction: state.Upstream, Within: (*graph.Dataset).Begun, Step: inputsOf}.Of(seeds)
		for _, d := range c.Datasets {
			reach[d.Index] = d.AnyOutput(func(d *graph.Dataset) partition.Set { return closed[d.Slot] })
			for _, e := range d.Edges {
				if !e.Inner() {
					reach[e.In.Index] = reach[e.In.Index].Union(inputsOf(e, reach[d.Index], nil, nil))
				}
			}
		}
	}
	return reach
}

// Impact returns, for each dataset, the due partitions that read some partitions, at any depth.
func Impact(w *state.World, origin *graph.Dataset, changed partition.Set) []partition.Set {
	through := func(e *graph.Edge, inputs, among partition.Set, _ state.Reached) partition.Set {
		if e.Selective() && e.In == origin { // asked of a partition that is not there, say what its arrival would touch
			return e.Over(w.Serves(origin, origin.Begun()).Union(changed)).Affects(inputs, among).Union(w.Affects(e, inputs, among))
		}
		return w.Affects(e, inputs, among)
	}
	touched := make([]partition.Set, len(w.Graph.Datasets))
	readers := make([]partition.Set, len(touched))
	touched[origin.Index] = changed
	for _, c := range w.Graph.Components {
		seeds := c.Sets(func(d *graph.Dataset) (hit partition.Set) {
			for _, e := range d.Edges {
				hit = hit.Union(through(e, touched[e.In.Index], d.Begun(), nil))
			}
			return hit
		})
		hit := state.Closure{Component: c, Direction: state.Downstream, Within: (*graph.Dataset).Begun, Step: through}.Of(seeds)
		for i, d := range c.Datasets {
			touched[d.Index] = touched[d.Index].Union(hit[i])
			readers[d.Index] = hit[i].Before(d.DueBefore)
		}
	}
	return readers
}
