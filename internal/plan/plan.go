// Package plan answers what is there, what a build would do, and why. Each
// answer is a function of a graph, its records and now.
package plan

import (
	"slices"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/state"
)

// Options are the flags that change a plan.
type Options struct {
	Missing   bool // ignore staleness
	Force     bool // rebuild the targets and all upstream of them
	Only      bool // rebuild the targets alone
	AllowLoss bool // rebuild named partitions although inputs that they read are gone

	// These go by Dataset.Index, and may be nil.
	Done   []partition.Set // built by this build, and so not forced again
	Failed []partition.Set // failed in this build: blocked to their readers
	Leave  []partition.Set // someone else's to build: waiting to their readers
	Spare  []partition.Set // stale, but left as they are by this build: there for their readers
	// Unchecked is sources' partitions that someone else is to check: waiting to their readers.
	Unchecked []partition.Set
}

// Plan is what a build would do. Steps go by Dataset.Index.
type Plan struct {
	World   *state.World
	Targets []Target
	Health  []state.Health
	Steps   []Step
	options Options
}

// Step is a plan's verdict on one dataset's partitions.
type Step struct {
	Build   partition.Set
	Blocked partition.Set // needs a rejected partition, or an absent or blocked one beyond allow_missing
	Waiting partition.Set // needs one that is unavailable, or neither due nor there
	Absent  partition.Set // of a source: needed, due and not there
	// Unavailable is asked for or needed, and its store cannot serve it just now. It is never built.
	Unavailable partition.Set
	// Rejected is a source's that is asked for or needed, and has failed a check.
	Rejected partition.Set
	// Forced is the part of Build that runs even if it is fresh when its turn comes.
	Forced partition.Set
	// Along is the part of Build that is written only because another output of its job is.
	Along partition.Set
	// Unlocked may be rebuilt although it is protected, and with --allow-loss although it is lossy.
	Unlocked partition.Set
	// Holds says through which input each blocked or waiting partition is so.
	Holds []Hold
	// PassedOver is what could be built, and `all` or `latest` does not see.
	PassedOver []Hold

	target, named, wanted partition.Set
	needed                [2]partition.Set // by due readers, and by early ones
	obstacles             [2]obstacle      // likewise
	after                 [2]partition.Set // what selective readers will see, if it differs from what they do
}

// anyNeeded returns what due and early readers need between them.
func (s *Step) anyNeeded() partition.Set { return s.needed[0].Union(s.needed[1]) }

func reader(early bool) int {
	if early {
		return 1
	}
	return 0
}

func at(sets []partition.Set, d *graph.Dataset) partition.Set {
	if sets == nil {
		return nil
	}
	return sets[d.Index]
}

// New plans the building of some targets. reach must be their Reach.
func New(w *state.World, targets []Target, reach []partition.Set, options Options) *Plan {
	p := &Plan{World: w, Targets: targets, Health: w.Assess(reach), options: options}
	// What latest, all and as_of read depends on what the plan builds, so then it is drawn up once more.
	for pass := range 2 {
		earlier := p.Steps
		p.Steps = make([]Step, len(reach))
		for i := range earlier {
			p.Steps[i].after = earlier[i].after
		}
		for _, t := range targets {
			s := &p.Steps[t.Dataset.Index]
			s.target, s.named, s.Unlocked = t.Selected, t.Named, t.Unlocked
		}
		p.unlockSiblings()
		for _, c := range slices.Backward(w.Graph.Components) {
			p.want(c)
		}
		foresees := false
		for _, c := range w.Graph.Components {
			p.decide(c)
			for _, d := range c.Datasets {
				foresees = p.foresee(d) || foresees
			}
		}
		if !foresees || pass == 1 {
			break
		}
	}
	return p
}

// unlockSiblings lets a spec that names a guarded partition unlock the other outputs of its job too.
// To name one that is missing, or that only another's `protect` guards, is not to ask that any be overwritten.
func (p *Plan) unlockSiblings() {
	for _, t := range p.Targets {
		s := &p.Steps[t.Dataset.Index]
		s.Unlocked = s.Unlocked.Subtract(p.protectedBySibling(t.Dataset, s.Unlocked))
	}
	for _, t := range p.Targets {
		own := t.Unlocked.Intersect(p.Steps[t.Dataset.Index].Unlocked).Intersect(p.Health[t.Dataset.Index].Exists)
		for _, sibling := range t.Dataset.Siblings {
			s := &p.Steps[sibling.Index]
			s.Unlocked = s.Unlocked.Union(own)
		}
	}
}

// protectedBySibling returns those of some partitions that `protect` covers only in another output of their job.
func (p *Plan) protectedBySibling(d *graph.Dataset, among partition.Set) (protected partition.Set) {
	for _, sibling := range d.Siblings {
		protected = protected.Union(state.Protected(sibling, among.Intersect(p.Health[sibling.Index].Exists)))
	}
	return protected.Subtract(state.Protected(d, protected))
}

// Read returns what the plan's tasks would read of a dataset as it is now, those that are held back too.
func (p *Plan) Read(d *graph.Dataset) partition.Set {
	s := &p.Steps[d.Index]
	return p.World.Visible(d, s.needed[0], false).Union(p.World.Visible(d, s.needed[1], true))
}

// Unchecked returns what the plan was told of a source's partitions.
func (p *Plan) Unchecked(d *graph.Dataset) partition.Set { return at(p.options.Unchecked, d) }

// Link returns an edge as a due or an early reader will see it once the plan is carried out.
func (p *Plan) Link(e *graph.Edge, early bool) graph.Link {
	if after := p.Steps[e.In.Index].after[reader(early)]; e.Selective() && after != nil {
		return e.Over(after.Intersect(p.World.Eligible(e, early)))
	}
	return p.World.Link(e, early)
}

// touches reports whether anything of a component is asked for or needed.
func (p *Plan) touches(c *graph.Component) bool {
	return slices.ContainsFunc(c.Datasets, func(d *graph.Dataset) bool {
		s := &p.Steps[d.Index]
		return !s.target.Empty() || !s.needed[0].Empty() || !s.needed[1].Empty()
	})
}

// foresee notes what the dataset's selective readers will see after the build, and reports whether that is news.
func (p *Plan) foresee(d *graph.Dataset) (news bool) {
	if !slices.ContainsFunc(d.Readers, func(e *graph.Edge) bool { return e.Selective() && !p.Steps[e.Out.Index].wanted.Empty() }) {
		return false
	}
	for _, early := range []bool{false, true} {
		after := p.willBe(d, d.Begun(), early)
		p.Steps[d.Index].after[reader(early)] = after
		news = news || !after.Equal(p.World.Visible(d, d.Begun(), early))
	}
	return news
}

// willBe returns those of some partitions that a due or an early reader will see once the plan is carried out.
func (p *Plan) willBe(d *graph.Dataset, among partition.Set, early bool) partition.Set {
	if d.Composite() {
		member := func(in *graph.Dataset, owed partition.Set) partition.Set { return p.willBe(in, owed, early) }
		return p.World.Whole(d, among, early, member)
	}
	built := p.Steps[d.Index].Build
	if !early {
		built = built.Before(d.DueBefore)
	}
	return p.World.Visible(d, among, early).Union(among.Intersect(built))
}

// Unmet reports whether something that was asked for will not be there after the build.
func (p *Plan) Unmet() bool {
	for _, t := range p.Targets {
		s := &p.Steps[t.Dataset.Index]
		// What this build has written is done, although its store may still be loading it.
		unavailable := s.Unavailable.Subtract(at(p.options.Done, t.Dataset))
		blocked, waiting := partition.Union(s.Blocked, s.Absent, s.Rejected), s.Waiting.Union(unavailable)
		if t.Dataset.Composite() {
			state.ByReader(t.Dataset, t.Selected, func(part partition.Set, early bool) {
				h := s.obstacles[reader(early)]
				blocked = blocked.Union(part.Intersect(partition.Union(h.lacking, h.staleHeld, h.rejected)))
				waiting = waiting.Union(part.Intersect(h.waiting))
			})
		}
		asked := t.Selected.From(t.Dataset.RetainedFrom()).Union(t.Named)
		if !blocked.Intersect(asked).Empty() || !waiting.Intersect(t.Named).Empty() {
			return true
		}
	}
	return false
}
