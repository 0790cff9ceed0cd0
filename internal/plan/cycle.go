package plan

import (
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/state"
)

// settle carries blocked and waiting round a cycle. The component must have been judged once.
func (p *Plan) settle(c *graph.Component) {
	blocked := func(d *graph.Dataset) partition.Set { return p.Steps[d.Index].Blocked }
	waiting := func(d *graph.Dataset) partition.Set { return p.Steps[d.Index].Waiting }
	p.spreadBlocked(c)
	p.spreadWaiting(c)

	// That settles the due partitions, but for what as_of will find. The few that are left take a turn each.
	wanted := c.Sets(func(d *graph.Dataset) partition.Set { return p.Steps[d.Index].wanted })
	for range wanted.Periods() + 1 {
		wasBlocked, wasWaiting := c.Sets(blocked), c.Sets(waiting)
		p.judge(c)
		if wasBlocked.Equal(c.Sets(blocked)) && wasWaiting.Equal(c.Sets(waiting)) {
			return
		}
	}
}

// undecided returns the due partitions that may yet prove to be held.
func (p *Plan) undecided(d *graph.Dataset) partition.Set {
	s := &p.Steps[d.Index]
	if d.Composite() {
		return s.needed[0]
	}
	return s.wanted.Before(d.DueBefore).Subtract(s.Blocked)
}

func (p *Plan) spreadBlocked(c *graph.Component) {
	step := func(e *graph.Edge, from, among partition.Set, reached state.Reached) partition.Set {
		link := p.Link(e, false)
		readers := link.Affects(from, among)
		if e.Out.Composite() || readers.Empty() {
			return readers
		}
		h := p.obstacleSoFar(e.In, link.Needs(readers), reached)
		return partition.Union(p.lacks(link, h.lacking, readers), link.Affects(h.staleHeld, readers), p.wouldLose(link, h.lacking, readers))
	}
	seeds := c.Sets(func(d *graph.Dataset) partition.Set { return p.Steps[d.Index].Blocked.Before(d.DueBefore) })
	blocked := state.Closure{Component: c, Direction: state.Downstream, Within: p.undecided, Step: step}.Of(seeds)
	for i, d := range c.Datasets {
		s := &p.Steps[d.Index]
		s.Blocked = s.Blocked.Union(blocked[i].Intersect(s.wanted))
		s.Waiting = s.Waiting.Subtract(s.Blocked)
	}
}

// obstacleSoFar returns what blocks due readers among some partitions, with those that a closure has found blocked.
func (p *Plan) obstacleSoFar(d *graph.Dataset, reads partition.Set, blocked state.Reached) (h obstacle) {
	if d.Composite() {
		for _, e := range d.Edges {
			link := p.Link(e, false)
			h.add(link, p.obstacleSoFar(e.In, link.Needs(reads), blocked), reads)
		}
		return h
	}
	known, found := p.Steps[d.Index].obstacles[0], p.obstaclesOf(d, blocked(d, reads), nil)[0]
	h.lacking = reads.Intersect(known.lacking).Union(found.lacking)
	h.staleHeld = reads.Intersect(known.staleHeld).Union(found.staleHeld)
	return h
}

func (p *Plan) spreadWaiting(c *graph.Component) {
	step := func(e *graph.Edge, from, among partition.Set, _ state.Reached) partition.Set {
		return p.Link(e, false).Affects(from, among)
	}
	seeds := c.Sets(func(d *graph.Dataset) partition.Set { return p.Steps[d.Index].Waiting })
	waiting := state.Closure{Component: c, Direction: state.Downstream, Within: p.undecided, Step: step}.Of(seeds)
	for i, d := range c.Datasets {
		s := &p.Steps[d.Index]
		s.Waiting = waiting[i].Intersect(s.wanted)
	}
}
