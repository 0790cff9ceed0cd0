package survey

import (
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/state"
)

// HeldUp is the part of one dataset that waits for a root cause to be mended.
type HeldUp struct {
	Dataset string `json:"dataset"`
	Count   int64  `json:"count" doc:"0 where a store cannot be read. Past a Python rule, it is all that anything holds up there."`
	Late    bool   `json:"late"`
}

// holdUp follows some partitions downstream, through those of their readers that are in some states.
func (f *finder) holdUp(origin *Dataset, own partition.Set, states []plan.State) []HeldUp {
	within := func(d *graph.Dataset) partition.Set {
		if d.Composite() { // it has the states of its members
			return f.byName[d.Name].Gaps()
		}
		return f.byName[d.Name].In(states...)
	}
	absent := own.Intersect(origin.In(plan.Missing))
	step := func(e *graph.Edge, inputs, among partition.Set, _ state.Reached) partition.Set {
		switch {
		case inputs.Empty():
			return nil
		case e.Python != "": // its process has ended since the survey
			return among
		case e.In == origin.Dataset && !origin.HasJob && !absent.Empty() && !e.Selective():
			return e.Link().Exceeds(absent, among)
		}
		return e.MightAffect(inputs, among)
	}

	held := []HeldUp{}
	reached := map[*graph.Dataset]partition.Set{origin.Dataset: own}
	seed := func(d *graph.Dataset) (seeds partition.Set) {
		for _, e := range d.Edges {
			if inputs := reached[e.In]; !inputs.Empty() {
				seeds = seeds.Union(step(e, inputs, within(d), nil))
			}
		}
		return seeds
	}
	for _, first := range f.Datasets {
		// Each component is visited once, from the origin's on.
		if first.Slot != 0 || first.Index < origin.Index-origin.Slot {
			continue
		}
		c := first.Component
		closure := state.Closure{Component: c, Direction: state.Downstream, Within: within, Step: step}
		for slot, set := range closure.Of(c.Sets(seed)) {
			d := f.byName[c.Datasets[slot].Name]
			if d == origin {
				set = set.Subtract(own)
			}
			if set.Empty() {
				continue
			}
			reached[d.Dataset] = reached[d.Dataset].Union(set)
			f.explained[d.Name] = f.explained[d.Name].Union(set)
			held = append(held, HeldUp{d.Name, set.Count(), !set.Intersect(d.Late).Empty()})
		}
	}
	return held
}
