package plan

import (
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/state"
)

// Hold is the outputs that one input holds back, with the partitions of it that do so.
type Hold struct {
	Edge    *graph.Edge
	Kind    HoldKind
	Outputs partition.Set
	Inputs  partition.Set
}

// HoldKind is how an input holds its reader back.
type HoldKind int8

// The kinds of hold. All but Waits block.
const (
	Lacks     HoldKind = iota // absent or blocked, beyond allow_missing
	StaleHeld                 // exists, but is stale and blocked
	Refused                   // has failed a check
	FindsNone                 // latest or as_of has nothing to pick
	HasNone                   // an early output can have nothing of what it needs
	WouldLose                 // was read when the output was made, and cannot be had now
	Waits
)

// hold finds the wanted outputs that one input holds back.
func (p *Plan) hold(e *graph.Edge) {
	s := &p.Steps[e.Out.Index]
	state.ByReader(e.Out, s.wanted, func(part partition.Set, early bool) {
		link, h := p.Link(e, early), p.Steps[e.In.Index].obstacles[reader(early)]
		holds := []Hold{
			{e, Refused, link.Affects(h.rejected, part), h.rejected},
			{e, Lacks, p.lacks(link, h.lacking, part), h.lacking},
			{e, StaleHeld, link.Affects(h.staleHeld, part), h.staleHeld},
			{e, Waits, link.Affects(h.waiting, part), h.waiting},
			{e, WouldLose, p.wouldLose(link, h.lacking, part), h.lacking},
		}
		if early && e.Provisional(true) {
			holds = append(holds, p.nothingDue(link, part))
		}
		if e.MustFind() {
			holds = append(holds, Hold{e, FindsNone, link.Unserved(part), nil})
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

// nothingDue holds the open outputs that need something of an input, none of which is due yet, beyond allow_missing.
func (p *Plan) nothingDue(link graph.Link, outputs partition.Set) Hold {
	if link.Selective() {
		return Hold{}
	}
	whole := link.Link()
	unserved := link.Unserved(outputs)
	awaited := whole.Needs(unserved).Subtract(p.World.Skipped(link.In))
	return Hold{link.Edge, Waits, whole.Exceeds(awaited, unserved), awaited}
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
	if lacking.Empty() || link.AllowMissing == (graph.Allowance{}) {
		return nil
	}
	existing := outputs.Intersect(p.World.Record(link.Out).Present) // a job that failed may have left it whole
	return p.World.WouldLose(link, lacking, existing.Subtract(p.excused(link.Out, existing)))
}

// hasNone holds the early outputs that need something of an input and can have none of it, beyond allow_missing.
func (p *Plan) hasNone(link graph.Link, outputs partition.Set, h obstacle) Hold {
	needs := link.Needs(outputs)
	had := p.willBe(link.In, needs, true).Union(h.waiting)
	lacking := needs.Subtract(had)
	starved := link.Affects(lacking, outputs).Subtract(link.Affects(had.Intersect(needs), outputs))
	return Hold{link.Edge, HasNone, link.Exceeds(lacking, starved).Subtract(p.excused(link.Out, starved)), lacking}
}

// heldBy returns those of some inputs that some outputs read or, if they are open and have nothing due, await.
func (p *Plan) heldBy(e *graph.Edge, outputs, inputs partition.Set) partition.Set {
	reads := p.World.Needs(e, outputs)
	if reads.Empty() && e.Provisional(true) {
		reads = e.Link().Needs(outputs)
	}
	return reads.Intersect(inputs)
}
