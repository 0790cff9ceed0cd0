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
	for _, d := range slices.Backward(g.Datasets) {
		own := reach[d.Index].Before(d.BegunBefore)
		if reach[d.Index] = own; own.Empty() || !d.HasJob && !d.Composite() {
			continue
		}
		if self := state.SelfEdges(d); self != nil {
			own = state.Close(own, d.Begun(), func(from, _ partition.Set) (earlier partition.Set) {
				for _, e := range self {
					earlier = earlier.Union(e.Might(from))
				}
				return earlier
			}, state.Chain(d, state.Earlier, nil))
			reach[d.Index] = own
		}
		for _, e := range d.Edges {
			if e.In != d {
				reach[e.In.Index] = reach[e.In.Index].Union(e.Might(own))
			}
		}
	}
	return reach
}

// Impact returns, for each dataset, the due partitions that read some partitions, at any depth.
func Impact(w *state.World, origin *graph.Dataset, changed partition.Set) []partition.Set {
	touched := make([]partition.Set, len(w.Graph.Datasets))
	readers := make([]partition.Set, len(touched))
	touched[origin.Index] = changed
	for _, d := range w.Graph.Datasets[origin.Index:] {
		through := func(e *graph.Edge, inputs, among partition.Set) partition.Set {
			if e.Selective() && e.In == origin { // asked of a partition that is not there, say what its arrival would touch
				return e.Over(w.Serves(origin, origin.Begun()).Union(changed)).Affects(inputs, among).Union(w.Affects(e, inputs, among))
			}
			return w.Affects(e, inputs, among)
		}
		self := func(from, among partition.Set) (later partition.Set) {
			for _, e := range state.SelfEdges(d) {
				later = later.Union(through(e, from, among))
			}
			return later
		}
		hit := self(touched[d.Index], d.Begun())
		for _, e := range d.Edges {
			if e.In != d {
				hit = hit.Union(through(e, touched[e.In.Index], d.Begun()))
			}
		}
		hit = state.Close(hit, d.Begun(), self, state.Chain(d, state.Later, nil))
		touched[d.Index], readers[d.Index] = touched[d.Index].Union(hit), hit.Before(d.DueBefore)
	}
	return readers
}
