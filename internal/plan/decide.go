package plan

import (
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/state"
)

// obstacle is the needed partitions of a dataset that stand in a reader's way.
type obstacle struct {
	lacking   partition.Set // absent or blocked: allow_missing may excuse them
	staleHeld partition.Set // stale and blocked: nothing excuses them
	waiting   partition.Set
	rejected  partition.Set // nothing excuses them either
}

// add adds what stands in the way of some of a composite's partitions through one member.
func (h *obstacle) add(link graph.Link, member obstacle, among partition.Set) {
	h.lacking = h.lacking.Union(link.Affects(member.lacking, among))
	h.staleHeld = h.staleHeld.Union(link.Affects(member.staleHeld, among))
	h.rejected = h.rejected.Union(link.Affects(member.rejected, among))
	h.waiting = h.waiting.Union(link.Affects(member.waiting, among))
}

// decide is one step of the sweep downstream: it parts what is wanted into built, blocked and waiting.
func (p *Plan) decide(c *graph.Component) {
	if !p.touches(c) {
		return
	}
	p.judge(c)
	if len(c.Edges) > 0 {
		p.settle(c)
	}
	p.conclude(c)
	for _, d := range c.Datasets {
		if d.HasJob {
			p.buildTogether(d)
			for _, e := range d.Edges {
				p.notePassedOver(e)
			}
		}
	}
}

// judge finds what is blocked and waiting anew. Within a cycle, it goes by the verdicts so far.
func (p *Plan) judge(c *graph.Component) {
	if len(c.Edges) > 0 {
		p.conclude(c)
		for _, d := range c.Datasets {
			p.foresee(d)
		}
	}
	for _, d := range c.Datasets {
		s := &p.Steps[d.Index]
		s.Holds, s.Blocked, s.Waiting = nil, nil, nil
		if d.HasJob {
			for _, e := range d.Edges {
				p.hold(e)
			}
		}
	}
	// A job writes all of its outputs or none.
	stopped := func(d *graph.Dataset) partition.Set { return p.Steps[d.Index].Blocked.Union(p.locked(d)) }
	for _, d := range c.Datasets {
		s := &p.Steps[d.Index]
		for _, sibling := range d.Siblings {
			s.Blocked = s.Blocked.Union(s.wanted.Intersect(stopped(sibling)))
		}
		s.Waiting = s.Waiting.Subtract(s.Blocked)
	}
}

// conclude works out from the verdicts what is built, and what stands in readers' way.
func (p *Plan) conclude(c *graph.Component) {
	for _, d := range c.Datasets {
		s := &p.Steps[d.Index]
		if d.Composite() {
			p.concludeComposite(d)
			continue
		}
		if unavailable := p.Health[d.Index].Unavailable; !unavailable.Empty() {
			s.Unavailable = unavailable.Intersect(s.target.Union(s.anyNeeded()))
		}
		if d.HasJob {
			p.concludeJob(d)
		} else {
			p.concludeSource(d)
		}
	}
}

func (p *Plan) concludeSource(d *graph.Dataset) {
	s, h := &p.Steps[d.Index], p.Health[d.Index]
	asked := s.target.From(max(d.RetainedFrom(), d.CurrentFrom())).Union(s.named)
	s.Absent = s.anyNeeded().Before(d.DueBefore).Union(asked).Subtract(h.Exists)
	p.noteObstacles(d, s.Absent, s.Unavailable.Union(p.Unchecked(d)))
	s.Rejected = s.anyNeeded().Union(asked).Intersect(h.Rejected)
	// A due reader waits for what is not due, and may yet be completed.
	s.obstacles[0].rejected, s.obstacles[1].rejected = p.World.Serves(d, s.Rejected), s.Rejected
}

func (p *Plan) concludeComposite(d *graph.Dataset) {
	s := &p.Steps[d.Index]
	s.obstacles = [2]obstacle{}
	for _, early := range []bool{false, true} {
		for _, e := range d.Edges {
			s.obstacles[reader(early)].add(p.Link(e, early), p.Steps[e.In.Index].obstacles[reader(early)], s.needed[reader(early)])
		}
	}
}

func (p *Plan) concludeJob(d *graph.Dataset) {
	s, h, o := &p.Steps[d.Index], p.Health[d.Index], p.options
	othersTask := d.AnyOutput(func(d *graph.Dataset) partition.Set { return at(o.Leave, d).Union(p.Health[d.Index].Unavailable) })
	left := othersTask.Intersect(d.Begun().Subtract(h.Exists).Union(h.Stale)).Subtract(h.Unavailable).Union(s.Unavailable)
	// Beside what is blocked, readers cannot have what failed, or what --only leaves missing or half built.
	undone := h.Stale.Intersect(p.World.Record(d).Made(state.BuiltEarly)).Union(d.Due().Subtract(h.Exists))
	unmet := s.anyNeeded().Intersect(undone).Subtract(s.wanted).Subtract(left)
	unmet = unmet.Subtract(at(o.Spare, d)).Union(at(o.Failed, d))

	s.Build = s.wanted.Subtract(s.Blocked).Subtract(s.Waiting)
	p.noteObstacles(d, unmet.Union(s.Blocked), left.Union(s.Waiting))
}

// buildTogether adds what a job writes anyway, for the sake of its other outputs.
func (p *Plan) buildTogether(d *graph.Dataset) {
	s := &p.Steps[d.Index]
	s.Forced = s.Forced.Intersect(s.Build)
	s.Along = d.AnyOutput(func(d *graph.Dataset) partition.Set { return p.Steps[d.Index].Build }).Subtract(s.Build)
	s.Build = s.Build.Union(s.Along)
}

// noteObstacles works out what holds a dataset's readers, given what will not be had and what must wait.
func (p *Plan) noteObstacles(d *graph.Dataset, unmet, waiting partition.Set) {
	s := &p.Steps[d.Index]
	s.obstacles = p.obstaclesOf(d, unmet, waiting)
	// What is not due is there for a due reader only if it is there now, and stays as it is.
	ahead := s.needed[0].From(d.DueBefore)
	s.obstacles[0].waiting = s.obstacles[0].waiting.Union(ahead.Subtract(p.World.Serves(d, ahead).Subtract(s.wanted)))
}

func (p *Plan) obstaclesOf(d *graph.Dataset, unmet, waiting partition.Set) [2]obstacle {
	h := p.Health[d.Index]
	staleHeld := unmet.Intersect(h.Stale)
	lacking := unmet.Subtract(staleHeld).Before(d.DueBefore)
	return [2]obstacle{
		{lacking: lacking, staleHeld: staleHeld.Before(d.DueBefore), waiting: waiting},
		{lacking: lacking, staleHeld: staleHeld, waiting: waiting.Before(d.DueBefore).Union(waiting.Intersect(h.Exists))},
	}
}

// notePassedOver finds what `all` or `latest` does not see although it could be built.
func (p *Plan) notePassedOver(e *graph.Edge) {
	s := &p.Steps[e.Out.Index]
	outputs := s.wanted.Union(s.target)
	if !e.Selective() || e.Time.Kind == graph.TimeAsOf || !e.In.HasJob || outputs.Empty() {
		return
	}
	in := e.In
	unbuilt := e.Might(outputs).Intersect(in.Due().From(max(in.RetainedFrom(), in.CurrentFrom()))).
		Subtract(p.Health[in.Index].Exists).Subtract(p.Steps[in.Index].wanted)
	if e.Time.Kind == graph.TimeLatest {
		unbuilt = unbuilt.From(p.Health[in.Index].Exists.Union(p.Steps[in.Index].Build).Bounds().Hi)
	}
	if !unbuilt.Empty() {
		s.PassedOver = append(s.PassedOver, Hold{Edge: e, Outputs: outputs, Inputs: unbuilt})
	}
}
