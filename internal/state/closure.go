package state

import (
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

// Direction is the way in which a closure runs along unbroken runs of partitions, if it is sure to.
type Direction int8

// The directions.
const (
	Stepwise Direction = iota
	Earlier
	Later
)

// SelfEdges returns the edges by which a dataset reads itself.
func SelfEdges(d *graph.Dataset) (edges []*graph.Edge) {
	for _, e := range d.Edges {
		if e.In == d {
			edges = append(edges, e)
		}
	}
	return edges
}

// Chain returns dir if each partition reads the one before it through an edge that counts, and otherwise Stepwise.
func Chain(d *graph.Dataset, dir Direction, counts func(*graph.Edge) bool) Direction {
	for _, e := range SelfEdges(d) {
		if e.Chains() && (counts == nil || counts(e)) {
			return dir
		}
	}
	return Stepwise
}

// Close returns a seed with all that step reaches from it, again and again, within some bounds.
// A chain crosses each unbroken run of the bounds at once.
func Close(seed, within partition.Set, step func(from, among partition.Set) partition.Set, dir Direction) partition.Set {
	var reached partition.Pile
	for frontier := seed; !frontier.Empty(); frontier = reached.Lacks(step(frontier, within).Intersect(within)) {
		if dir != Stepwise {
			frontier = reached.Lacks(frontier.Union(partition.Combine(frontier, within, dir.along)))
		}
		reached.Add(frontier)
	}
	return reached.Set()
}

// along extends each part of from to the end of the run that holds it.
func (dir Direction) along(from, runs span.Set) span.Set {
	var extended span.Builder
	for _, r := range from.Intersect(runs) {
		if runs = runs.After(r.Lo); dir == Later {
			extended.Add(r.Lo, runs[0].Hi)
		} else {
			extended.Add(runs[0].Lo, r.Hi)
		}
	}
	return extended.Set()
}
