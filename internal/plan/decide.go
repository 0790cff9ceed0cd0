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

// decide is one step of the sweep downstream: it parts what is wanted into built, blocked and waiting.
func (p *Plan) decide(d *graph.Dataset) {
	s := &p.Steps[d.Index]
	unavailable := p.Health[d.Index].Unavailable
	if !unavailable.Empty() && !d.Composite() {
		s.Unavailable = unavailable.Intersect(partition.Union(s.target, s.needed[0], s.needed[1]))
	}
	switch {
	case s.target.Empty() && s.needed[0].Empty() && s.needed[1].Empty():
	case d.Composite():
		p.decideComposite(d)
	case d.HasJob:
		p.decideJob(d)
	default:
		exists := p.Health[d.Index].Exists
		asked := s.target.From(max(d.RetainedFrom(), d.CurrentFrom())).Union(s.named)
		s.Absent = s.anyNeeded().Before(d.DueBefore).Union(asked).Subtract(exists)
		p.hinder(d, s.Absent, s.Unavailable.Union(p.Unchecked(d)))
		s.Rejected = s.anyNeeded().Union(asked).Intersect(p.Health[d.Index].Rejected)
		// A due reader waits for what is not due, and may yet be completed.
		s.obstacles[0].rejected, s.obstacles[1].rejected = p.World.Serves(d, s.Rejected), s.Rejected
	}
}

func (p *Plan) decideComposite(d *graph.Dataset) {
	s := &p.Steps[d.Index]
	for _, early := range []bool{false, true} {
		own, needed := &s.obstacles[reader(early)], s.needed[reader(early)]
		for _, e := range d.Edges {
			link, member := p.Link(e, early), p.Steps[e.In.Index].obstacles[reader(early)]
			own.lacking = own.lacking.Union(link.Affects(member.lacking, needed))
			own.staleHeld = own.staleHeld.Union(link.Affects(member.staleHeld, needed))
			own.rejected = own.rejected.Union(link.Affects(member.rejected, needed))
			own.waiting = own.waiting.Union(link.Affects(member.waiting, needed))
		}
	}
}

// hinder works out what a dataset's readers are held by, given what will not be had and what must wait.
func (p *Plan) hinder(d *graph.Dataset, unmet, waiting partition.Set) {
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

func (p *Plan) decideJob(d *graph.Dataset) {
	s, h := &p.Steps[d.Index], p.Health[d.Index]
	left := at(p.options.Leave, d).Intersect(d.Begun().Subtract(h.Exists).Union(h.Stale)).Union(s.Unavailable)
	// Beside what is blocked, readers cannot have what failed, or what --only leaves missing or half built.
	undone := h.Stale.Intersect(p.World.Record(d).Made(state.BuiltEarly)).Union(d.Due().Subtract(h.Exists))
	unmet := s.anyNeeded().Intersect(undone).Subtract(s.wanted).Subtract(left)
	unmet = unmet.Subtract(at(p.options.Spare, d)).Union(at(p.options.Failed, d))

	for _, e := range d.Edges {
		if e.In != d {
			p.hold(e, p.Steps[e.In.Index].obstacles)
			p.notePassedOver(e)
		}
	}
	if self := state.SelfEdges(d); self != nil {
		p.closeSelf(d, self, unmet, left)
		p.hinder(d, unmet.Union(s.Blocked), left.Union(s.Waiting.Subtract(s.Blocked)))
		for _, e := range self {
			p.hold(e, s.obstacles)
		}
	}
	s.Waiting = s.Waiting.Subtract(s.Blocked)
	s.Build = s.wanted.Subtract(s.Blocked).Subtract(s.Waiting)
	s.Forced = s.Forced.Intersect(s.Build)
	p.hinder(d, unmet.Union(s.Blocked), left.Union(s.Waiting))
}

// hold finds the wanted outputs that one input holds back.
func (p *Plan) hold(e *graph.Edge, obstacles [2]obstacle) {
	s := &p.Steps[e.Out.Index]
	state.ByReader(e.Out, s.wanted, func(part partition.Set, early bool) {
		link, h := p.Link(e, early), obstacles[reader(early)]
		holds := []Hold{
			{e, Refused, link.Affects(h.rejected, part), h.rejected},
			{e, Lacks, p.lacks(link, h.lacking, part), h.lacking},
			{e, StaleHeld, link.Affects(h.staleHeld, part), h.staleHeld},
			{e, Waits, link.Affects(h.waiting, part), h.waiting},
		}
		if e.MustFind() {
			holds = append(holds, Hold{e, FindsNone, link.Unserved(part), nil})
		}
		if e.AllowMissing != (graph.Allowance{}) {
			holds = append(holds, Hold{e, WouldLose, p.wouldLose(link, h.lacking, part), h.lacking})
		}
		if early && !e.Selective() {
			holds = append(holds, p.hasNone(link, part, h))
		}
		for _, hold := range holds {
			switch {
			case hold.Outputs.Empty():
				continue
			case hold.Kind == Waits:
				s.Waiting = s.Waiting.Union(hold.Outputs)
			default:
				s.Blocked = s.Blocked.Union(hold.Outputs)
			}
			s.Holds = append(s.Holds, hold)
		}
	})
}

// lacks returns the outputs that lack more than they may. With --allow-loss, named ones may lack what is lost.
func (p *Plan) lacks(link graph.Link, lacking, outputs partition.Set) partition.Set {
	excused := p.excused(link.Out, outputs)
	if excused.Empty() {
		return link.Exceeds(lacking, outputs)
	}
	strict := link.Exceeds(lacking, outputs.Subtract(excused))
	return strict.Union(link.Exceeds(lacking.Subtract(p.World.Lost(link.In)), excused))
}

// excused returns those of some outputs that --allow-loss lets do without what they were made from.
func (p *Plan) excused(d *graph.Dataset, outputs partition.Set) partition.Set {
	if !p.options.AllowLoss {
		return nil
	}
	h := p.Health[d.Index]
	return outputs.Intersect(p.Steps[d.Index].Unlocked).Intersect(h.Lossy.Union(h.Irreplaceable))
}

// wouldLose returns the existing outputs that allow_missing would have rebuilt from less than they were made from.
func (p *Plan) wouldLose(link graph.Link, lacking, outputs partition.Set) partition.Set {
	existing := outputs.Intersect(p.World.Record(link.Out).Present) // a job that failed may have left it whole
	if lacking.Empty() || existing.Empty() {
		return nil
	}
	return p.World.WouldLose(link, lacking, existing.Subtract(p.excused(link.Out, existing)))
}

// hasNone holds the early outputs that need something of an input and can have none of it, beyond allow_missing.
func (p *Plan) hasNone(link graph.Link, outputs partition.Set, h obstacle) Hold {
	needs := link.Needs(outputs)
	had := p.willBe(link.In, needs, true).Union(h.waiting)
	if link.In == link.Out { // its own verdicts are still being reached
		s := &p.Steps[link.In.Index]
		had = had.Union(s.wanted.Subtract(s.Blocked))
	}
	lacking := needs.Subtract(had)
	starved := link.Affects(lacking, outputs).Subtract(link.Affects(had.Intersect(needs), outputs))
	return Hold{link.Edge, HasNone, link.Exceeds(lacking, starved).Subtract(p.excused(link.Out, starved)), lacking}
}

// closeSelf carries blocked and waiting along a dataset's edges to itself.
func (p *Plan) closeSelf(d *graph.Dataset, self []*graph.Edge, unmet, left partition.Set) {
	s := &p.Steps[d.Index]
	var lacking partition.Pile
	blocks := func(from, among partition.Set) (blocked partition.Set) {
		lacking.Add(from)
		for _, e := range self {
			state.ByReader(d, p.World.Affects(e, from, among), func(part partition.Set, early bool) {
				link := p.Link(e, early)
				reads := link.Needs(part)
				h := p.obstaclesOf(d, reads.Subtract(lacking.Lacks(reads)), nil)[reader(early)]
				blocked = partition.Union(blocked, p.lacks(link, h.lacking, part), link.Affects(h.staleHeld, part))
				blocked = blocked.Union(p.wouldLose(link, h.lacking, part))
				if early && !e.Selective() {
					s.Blocked = s.Blocked.Union(from)
					blocked = blocked.Union(p.hasNone(link, part, h).Outputs)
				}
			})
		}
		return blocked
	}
	chain := state.Chain(d, state.Later, func(e *graph.Edge) bool { return e.AllowMissing == graph.Allowance{} && !p.options.AllowLoss })
	s.Blocked = p.closeDueThenEarly(d, s.Blocked.Union(unmet), s.wanted, blocks, chain).Intersect(s.wanted)

	waits := func(from, among partition.Set) (waiting partition.Set) {
		for _, e := range self {
			state.ByReader(d, among, func(part partition.Set, early bool) {
				waiting = waiting.Union(p.Link(e, early).Affects(p.obstaclesOf(d, nil, from)[reader(early)].waiting, part))
			})
		}
		return waiting
	}
	open := s.wanted.Subtract(s.Blocked)
	s.Waiting = p.closeDueThenEarly(d, s.Waiting.Intersect(open).Union(left), open, waits, state.Chain(d, state.Later, nil)).Intersect(open)
}

// closeDueThenEarly runs a chain through the due partitions alone, because an early one does without what is not due.
func (p *Plan) closeDueThenEarly(d *graph.Dataset, seed, within partition.Set, step func(from, among partition.Set) partition.Set, chain state.Direction) partition.Set {
	due, early := d.SplitEarly(within)
	if seed = state.Close(seed, due, step, chain); early.Empty() {
		return seed
	}
	return state.Close(seed, early, step, state.Stepwise)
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
