package state

import (
	"slices"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

// Direction is the way in which a closure follows edges.
type Direction int8

// The directions.
const (
	Upstream   Direction = iota // from readers to their inputs, and so back in time
	Downstream                  // from inputs to their readers
)

// Closure carries a property of partitions round the edges of one component, again and again.
type Closure struct {
	Component *graph.Component
	Direction Direction
	// Within returns the partitions of a dataset that the property can spread to.
	Within func(*graph.Dataset) partition.Set
	// Step returns the partitions, among some, to which it spreads through an edge from some that have it.
	// Given more, it must not return less.
	Step func(e *graph.Edge, from, among partition.Set, reached Reached) partition.Set
}

// Reached returns those of some partitions that have a closure's property so far. Outside its component, none has.
type Reached func(d *graph.Dataset, among partition.Set) partition.Set

// Of returns some seeds with all that they spread to.
func (c Closure) Of(seeds graph.Sets) graph.Sets {
	edges := c.Component.Edges
	if len(edges) == 0 || seeds.Empty() {
		return seeds
	}
	within := c.Component.Sets(c.Within)
	piles := make([]partition.Pile, len(seeds))
	reached := c.reached(func(slot int, s partition.Set) partition.Set { return s.Subtract(piles[slot].Lacks(s)) })
	all := func(d *graph.Dataset) partition.Set { return piles[d.Slot].Set() }

	// A step gains about one period, so what has gone once round the component tries to leap.
	patience := len(seeds) + 1
	for frontier, waited := seeds, 0; !frontier.Empty(); waited++ {
		for i := range piles {
			piles[i].Add(frontier[i])
		}
		if waited >= patience {
			gained, worthwhile := c.leap(c.Component.Sets(all), within)
			frontier = combine(frontier, gained, partition.Set.Union)
			for i := range piles {
				piles[i].Add(gained[i])
			}
			waited = 0
			if !worthwhile {
				patience *= 2
			}
		}
		frontier = c.step(edges, frontier, within, reached)
		for i := range piles {
			frontier[i] = piles[i].Lacks(frontier[i])
		}
	}
	return c.Component.Sets(all)
}

func (c Closure) reached(has func(slot int, among partition.Set) partition.Set) Reached {
	return func(d *graph.Dataset, among partition.Set) partition.Set {
		if d.Component != c.Component {
			return nil
		}
		return has(d.Slot, among)
	}
}

// step follows each of some edges once.
func (c Closure) step(edges []*graph.Edge, from, among graph.Sets, reached Reached) graph.Sets {
	next := make(graph.Sets, len(from))
	for _, e := range edges {
		start, end := e.In.Slot, e.Out.Slot
		if c.Direction == Upstream {
			start, end = end, start
		}
		if !from[start].Empty() && !among[end].Empty() {
			next[end] = next[end].Union(c.Step(e, from[start], among[end], reached).Intersect(among[end]))
		}
	}
	return next
}

// leap returns many partitions of the closure at once, and whether that was worth its cost.
//
// It guesses that the property spreads to all that lies ahead, and drops from the guess whatever no step leads to.
// No partition depends on itself, so a guess cannot hold itself up: what is left goes back to what is known.
func (c Closure) leap(known, within graph.Sets) (gained graph.Sets, worthwhile bool) {
	quick := slices.DeleteFunc(slices.Clone(c.Component.Edges), func(e *graph.Edge) bool { return !e.Quick() })
	guess := combine(within, known, func(within, known partition.Set) partition.Set {
		return partition.Combine(within, known, c.Direction.ahead)
	})
	tried := guess.Periods()
	lap := len(known) + 1
	for round := 1; round <= 4*lap; round++ {
		assumed := combine(known, guess, partition.Set.Union)
		reached := c.reached(func(slot int, s partition.Set) partition.Set { return s.Intersect(assumed[slot]) })
		wrong := combine(guess, c.step(quick, assumed, guess, reached), partition.Set.Subtract)
		if wrong.Empty() {
			return guess, tried > 0 && 8*guess.Periods() >= tried
		}
		// An error that has gone once round the component would go on, one period at a time.
		if round%lap == 0 {
			wrong = combine(wrong, known, func(wrong, known partition.Set) partition.Set {
				return partition.Combine(wrong, known, c.Direction.upTo)
			})
		}
		guess = combine(guess, wrong, partition.Set.Subtract)
	}
	return make(graph.Sets, len(known)), false
}

func combine(a, b graph.Sets, f func(a, b partition.Set) partition.Set) graph.Sets {
	combined := make(graph.Sets, len(a))
	for i := range a {
		combined[i] = f(a[i], b[i])
	}
	return combined
}

// ahead returns those of some periods that are not known, and that lie beyond any that is.
func (dir Direction) ahead(periods, known span.Set) span.Set {
	beyond := span.Between(known.Bounds().Lo, span.Max)
	if dir == Upstream {
		beyond = span.Between(span.Min, known.Bounds().Hi)
	}
	return periods.Intersect(beyond).Subtract(known)
}

// upTo extends each part of some periods until it meets a known one.
func (dir Direction) upTo(periods, known span.Set) span.Set {
	var extended span.Builder
	gaps := span.All.Set().Subtract(known)
	for _, r := range periods {
		gaps = gaps.After(r.Lo)
		if dir == Upstream {
			extended.Add(gaps[0].Lo, r.Hi)
		} else {
			extended.Add(r.Lo, gaps[0].Hi)
		}
	}
	return extended.Set()
}
