package state

import (
	"slices"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
)

// Health is the state of those partitions of one dataset that a question touches.
type Health struct {
	Exists partition.Set
	// Unavailable can be neither read nor built just now. It is in the other sets as if it could.
	Unavailable partition.Set
	// Rejected has failed a check, and nothing may read it. It too is in the other sets as if it had not.
	Rejected partition.Set
	// Stale is not kept. Of a composite, it includes partitions in progress, which only an early reader sees.
	Stale partition.Set
	Kept  partition.Set // stale, but fresh to its readers
	// Protected and Lossy exist, and may be rebuilt only by name. Lossy ones read something that is gone for good.
	Protected, Lossy partition.Set
	// Irreplaceable has gone or was left incomplete, and building it again would not give what it was.
	Irreplaceable partition.Set

	// unbuildable is missing, and is irreplaceable or needs what cannot be had.
	unbuildable partition.Set
}

// Withheld returns the partitions that a store holds, and that no task may read just now.
func (h Health) Withheld() partition.Set { return h.Unavailable.Union(h.Rejected) }

func (h Health) guarded() partition.Set { return h.Protected.Union(h.Lossy) }

// Assess works out the health of some partitions of each dataset. They must include all that they read.
func (w *World) Assess(reach []partition.Set) []Health {
	health := make([]Health, len(reach))
	anyLoss := slices.ContainsFunc(w.records, func(r Record) bool {
		return !r.Gone.Empty() || !r.Expired.Empty() || !r.Incomplete.Empty()
	})
	for _, c := range w.Graph.Components {
		for _, d := range c.Datasets {
			h := &health[d.Index]
			h.Exists = w.Exists(d, reach[d.Index])
			h.Unavailable = w.unavailableOf(d, reach[d.Index], health)
			h.Rejected = w.rejectedOf(d, reach[d.Index], health)
		}
		if anyLoss {
			w.assessMissing(c, reach, health)
		}
		w.assessGuards(c, health)
		w.assessStale(c, reach, health)
	}
	return health
}

// assessGuards finds what may not be overwritten. What guards one output of a job guards them all.
func (w *World) assessGuards(c *graph.Component, health []Health) {
	for _, d := range c.Datasets {
		if h := &health[d.Index]; d.HasJob && !h.Exists.Empty() {
			h.Protected, _ = w.Guarded(d, h.Exists)
			h.Lossy = w.lossy(d, h.Exists, health)
		}
	}
	for _, d := range c.Datasets {
		h := &health[d.Index]
		for _, sibling := range d.Siblings {
			h.Protected = h.Protected.Union(health[sibling.Index].Protected.Intersect(h.Exists))
			h.Lossy = h.Lossy.Union(health[sibling.Index].Lossy.Intersect(h.Exists))
		}
	}
}

func (w *World) assessStale(c *graph.Component, reach []partition.Set, health []Health) {
	// rebuildable is what can be stale.
	rebuildable := func(d *graph.Dataset) partition.Set {
		switch h := health[d.Index]; {
		case d.Composite():
			return w.Visible(d, reach[d.Index], true)
		case d.HasJob:
			return h.Exists.Subtract(h.guarded())
		}
		return nil
	}
	outdated := func(d *graph.Dataset, among partition.Set) partition.Set {
		if among.Empty() {
			return nil
		}
		return w.Dirty(d, among).Union(w.staleUpstream(d, among, health))
	}
	seeds := c.Sets(func(d *graph.Dataset) partition.Set { return outdated(d, rebuildable(d)) })
	stale := Closure{c, Downstream, rebuildable, w.heededReaders}.Of(seeds)
	for i, d := range c.Datasets {
		health[d.Index].Stale = stale[i]
	}
	for _, d := range c.Datasets {
		health[d.Index].Kept = outdated(d, health[d.Index].guarded())
	}
}

func (w *World) heededReaders(e *graph.Edge, from, among partition.Set, _ Reached) partition.Set {
	if ignored(e) {
		return nil
	}
	return w.Affects(e, from, among)
}

// staleUpstream returns those of some partitions that read one which is known to be stale.
func (w *World) staleUpstream(d *graph.Dataset, among partition.Set, health []Health) (stale partition.Set) {
	for _, e := range d.Edges {
		stale = stale.Union(w.heededReaders(e, health[e.In.Index].Stale, among, nil))
	}
	return stale
}

// assessMissing finds the missing partitions of a component's jobs that cannot be built as they were.
func (w *World) assessMissing(c *graph.Component, reach []partition.Set, health []Health) {
	missing := c.Sets(func(d *graph.Dataset) partition.Set {
		if !d.HasJob && !d.Composite() {
			return nil
		}
		return reach[d.Index].Intersect(d.Begun()).Subtract(health[d.Index].Exists)
	})
	closure := Closure{
		Component: c, Direction: Downstream,
		Within: func(d *graph.Dataset) partition.Set { return missing[d.Slot] },
		Step: func(e *graph.Edge, from, among partition.Set, reached Reached) partition.Set {
			return w.starved(e, w.Affects(e, from, among), func(in *graph.Dataset, needs partition.Set) partition.Set {
				return needs.Intersect(health[in.Index].unbuildable).Union(reached(in, needs))
			})
		},
	}
	known := make(graph.Sets, len(missing))
	// In a cycle, what proves unbuildable may show more to be irreplaceable.
	for {
		seeds := c.Sets(func(d *graph.Dataset) partition.Set {
			return known[d.Slot].Union(w.unbuildable(d, missing[d.Slot], health))
		})
		if seeds.Equal(known) {
			return
		}
		known = closure.Of(seeds)
		for i, d := range c.Datasets {
			health[d.Index].unbuildable = known[i]
		}
		if len(c.Edges) == 0 {
			return
		}
	}
}

// unbuildable returns those of some missing partitions that cannot be built as they were, by what is known of their
// inputs. It notes those that are irreplaceable.
func (w *World) unbuildable(d *graph.Dataset, missing partition.Set, health []Health) partition.Set {
	if missing.Empty() || !d.HasJob {
		return nil
	}
	h, r := &health[d.Index], w.record(d)
	gone := missing.Intersect(r.Gone.Union(r.Present)).Subtract(r.Corrected)
	h.Irreplaceable = w.lossy(d, gone, health).Union(w.pastSnapshots(d, gone))
	unbuildable := h.Irreplaceable.Union(missing.Intersect(w.Skipped(d)))
	known := func(in *graph.Dataset, needs partition.Set) partition.Set {
		return needs.Intersect(health[in.Index].unbuildable)
	}
	for _, e := range d.Edges {
		unbuildable = unbuildable.Union(w.starved(e, missing, known))
	}
	return unbuildable
}

// starved returns those of some missing outputs that cannot have what they need of one input.
func (w *World) starved(e *graph.Edge, missing partition.Set, unbuildable Reached) (starved partition.Set) {
	ByReader(e.Out, missing, func(outputs partition.Set, early bool) {
		link := w.Link(e, early)
		if e.MustFind() {
			starved = starved.Union(link.Unserved(outputs))
		}
		lacking := w.cannotHave(e.In, link.Needs(outputs), unbuildable)
		starved = starved.Union(link.Exceeds(lacking, outputs))
		if e.Inner() && e.In.HasJob { // this spares a turn of assessMissing for each period
			starved = starved.Union(w.WouldLose(link, lacking, outputs))
		}
	})
	return starved
}

// cannotHave returns those of some needed partitions that are due, and are neither there nor can be built.
func (w *World) cannotHave(d *graph.Dataset, needs partition.Set, unbuildable Reached) (lacking partition.Set) {
	switch {
	case d.Composite():
		for _, member := range d.Edges {
			link := w.Link(member, false)
			lacking = lacking.Union(link.Affects(w.cannotHave(member.In, link.Needs(needs), unbuildable), needs))
		}
		return lacking
	case d.HasJob:
		return unbuildable(d, needs.Before(d.DueBefore))
	}
	return needs.Before(d.DueBefore).Subtract(w.Exists(d, needs))
}
