package plan

import (
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/state"
)

// work is what a plan would take of one job's partitions.
type work struct {
	// asked is taken as a target, and needed if a due or an early reader needs it.
	asked  partition.Set
	needed [2]partition.Set
}

// want is one step of the sweep upstream: it takes what is missing or stale, and asks for its inputs.
func (p *Plan) want(c *graph.Component) {
	if !p.touches(c) {
		return
	}
	works := make([]work, len(c.Datasets))
	for i, d := range c.Datasets {
		if d.HasJob {
			works[i] = p.work(d)
		}
	}
	// Early partitions go first, since they may need due ones, and no due one takes an early one.
	p.take(c, works, true)
	p.take(c, works, false)
}

// take is want for the due or the early partitions. Of a composite, it takes what such readers need.
func (p *Plan) take(c *graph.Component, works []work, early bool) {
	part := func(d *graph.Dataset, s partition.Set) partition.Set {
		var parts [2]partition.Set
		parts[0], parts[1] = d.SplitEarly(s)
		return parts[reader(early)]
	}
	seeds := c.Sets(func(d *graph.Dataset) partition.Set {
		s, w := &p.Steps[d.Index], works[d.Slot]
		if d.Composite() {
			return s.needed[reader(early)].Union(part(d, s.target))
		}
		return part(d, partition.Union(w.asked, s.needed[0].Intersect(w.needed[0]), s.needed[1].Intersect(w.needed[1])))
	})
	taken := state.Closure{
		Component: c, Direction: state.Upstream,
		Within: func(d *graph.Dataset) partition.Set {
			if d.Composite() {
				return d.Begun()
			}
			return part(d, works[d.Slot].needed[reader(early)])
		},
		Step: func(e *graph.Edge, outputs, _ partition.Set, _ state.Reached) partition.Set {
			return p.needs(e, outputs, early)
		},
	}.Of(seeds)

	for i, d := range c.Datasets {
		s, own := &p.Steps[d.Index], taken[i]
		if d.Composite() {
			own = own.Union(s.needed[reader(early)]) // with what has not begun
			s.needed[reader(early)] = own
		} else {
			for _, sibling := range d.Siblings {
				own = own.Union(taken[sibling.Slot].Intersect(works[i].needed[1]))
			}
			s.wanted = s.wanted.Union(own)
		}
		for _, e := range d.Edges {
			p.ask(e, own, early)
		}
	}
}

func (p *Plan) ask(e *graph.Edge, outputs partition.Set, early bool) {
	needed := &p.Steps[e.In.Index].needed[reader(early)]
	needs := p.needs(e, outputs, early).Subtract(*needed)
	*needed = needed.Union(needs)
	// In a cycle, a composite may have had its turn.
	if e.Inner() && e.In.Composite() {
		for _, member := range e.In.Edges {
			p.ask(member, needs, early)
		}
	}
}

func (p *Plan) needs(e *graph.Edge, outputs partition.Set, early bool) partition.Set {
	if outputs.Empty() {
		return nil
	}
	needs := p.Link(e, early).Needs(outputs)
	if e.Selective() {
		return p.World.Visible(e.In, needs, true)
	}
	return needs
}

// locked returns the existing partitions that this plan may not overwrite.
func (p *Plan) locked(d *graph.Dataset) partition.Set {
	h := p.Health[d.Index]
	unlocked := p.Steps[d.Index].Unlocked
	if p.options.AllowLoss {
		return h.Protected.Union(h.Lossy).Subtract(unlocked)
	}
	return h.Protected.Subtract(unlocked).Union(h.Lossy)
}

// work also notes what is forced.
func (p *Plan) work(d *graph.Dataset) work {
	s, h, o := &p.Steps[d.Index], p.Health[d.Index], p.options
	locked := p.locked(d)
	asked := s.target.From(max(d.RetainedFrom(), d.CurrentFrom())).Union(s.named)
	forced := h.Exists.Subtract(locked).Subtract(at(o.Done, d))
	switch {
	case o.Only:
		forced = forced.Intersect(asked)
	case !o.Force:
		forced = nil
	}
	s.Forced = forced
	undone := d.Begun().Subtract(h.Exists).Union(forced)
	if !o.Missing {
		undone = partition.Union(undone, h.Stale, h.Kept.Subtract(locked))
	}
	aside := d.AnyOutput(func(d *graph.Dataset) partition.Set {
		return partition.Union(at(o.Failed, d), at(o.Leave, d), at(o.Spare, d), p.Health[d.Index].Unavailable)
	})
	undone = undone.Subtract(aside)
	asked = asked.Intersect(undone)
	if o.Only {
		return work{asked, [2]partition.Set{asked.Before(d.DueBefore), asked}}
	}
	// A due reader waits for what is not due, and never makes do with what was built early.
	builtEarly := h.Stale.Intersect(p.World.Record(d).Made(state.BuiltEarly)).Subtract(aside)
	return work{asked, [2]partition.Set{undone.Union(builtEarly).Before(d.DueBefore), undone}}
}
