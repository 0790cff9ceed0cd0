package build

import (
	"slices"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/state"
)

// lane is one dataset's part in a round.
type lane struct {
	*graph.Dataset
	job   *project.Job
	batch int64

	unfinished partition.Set // planned, and neither built nor found fresh; what failed stays here
	pending    partition.Set // some of its inputs are unfinished
	ready      partition.Set // its inputs are finished, and it is not yet claimed
	forced     partition.Set
	finished   partition.Set // since readers last looked
	inFlight   int
}

func (l *lane) finish(s partition.Set) {
	l.unfinished, l.finished = l.unfinished.Subtract(s), l.finished.Union(s)
}

// advance moves to ready whatever no longer waits for an input, and lets go of what turns out to be fresh.
// "Ready" and "dirty" are separate questions: the second is asked only once the first is settled.
func (r *round) advance() {
	for _, l := range r.active {
		// A dataset that reads itself may free its own next partition by skipping one.
		for own := l.finished; !l.pending.Empty() || !l.ready.Empty(); {
			r.world.Fold(l.Dataset)
			r.promote(l, own)
			exists := r.world.Exists(l.Dataset, l.ready).Subtract(l.forced).Subtract(r.world.Record(l.Dataset).Claimed(""))
			if own = exists.Subtract(r.world.Dirty(l.Dataset, exists)); own.Empty() {
				break
			}
			l.ready, l.unfinished = l.ready.Subtract(own), l.unfinished.Subtract(own)
			r.skipped.Add(own)
			r.counts[l.Index].Skipped += own.Count()
			if state.SelfEdges(l.Dataset) == nil {
				break
			}
		}
		l.finished = l.finished.Union(r.skipped.Set())
		r.skipped = partition.Pile{}
	}
	for _, l := range r.active {
		l.finished = nil
	}
	r.begun = true
}

// promote moves partitions from pending to ready. own is what the lane itself has just finished.
func (r *round) promote(l *lane, own partition.Set) {
	candidates := l.pending
	if r.begun {
		candidates = nil
		for _, e := range l.Edges {
			candidates = candidates.Union(r.readersOf(e, l.pending, func(in *graph.Dataset) partition.Set {
				if in == l.Dataset {
					return own
				}
				return r.lanes[in.Index].finished
			}))
		}
	}
	for _, e := range l.Edges {
		candidates = candidates.Subtract(r.readersOf(e, candidates, func(in *graph.Dataset) partition.Set { return r.lanes[in.Index].unfinished }))
	}
	l.pending, l.ready = l.pending.Subtract(candidates), l.ready.Union(candidates)
}

// readersOf returns the outputs, among some, that read through an edge any of the partitions that `of` picks.
// What latest, all and as_of read is not known until all work on their input is done, so for them any work counts.
func (r *round) readersOf(e *graph.Edge, among partition.Set, of func(*graph.Dataset) partition.Set) partition.Set {
	var picked func(d *graph.Dataset) partition.Set
	picked = func(d *graph.Dataset) (s partition.Set) {
		if !d.Composite() {
			return of(d)
		}
		for _, member := range d.Edges {
			s = s.Union(member.Link().Affects(picked(member.In), d.Expected))
		}
		return s
	}
	if among.Empty() {
		return nil
	}
	inputs := picked(e.In)
	if e.Selective() && !inputs.Empty() {
		return among
	}
	return r.world.Affects(e, inputs, among)
}

// free returns the ready partitions that no other build is in the way of: it is not
// writing them or what they read, and none of its tasks is reading them.
func (r *round) free(l *lane) partition.Set {
	theirs := func(d *graph.Dataset) partition.Set { return r.world.Record(d).Claimed(r.owner) }
	var read func(d *graph.Dataset) partition.Set
	read = func(d *graph.Dataset) (s partition.Set) {
		for _, e := range d.Readers {
			if e.Out.Composite() {
				s = s.Union(e.Link().Needs(read(e.Out)))
			} else {
				s = s.Union(r.world.Needs(e, theirs(e.Out)))
			}
		}
		return s
	}
	free := l.ready.Subtract(theirs(l.Dataset)).Subtract(read(l.Dataset))
	for _, e := range l.Edges {
		free = free.Subtract(r.readersOf(e, free, theirs))
	}
	return free
}

// anyReady reports whether a lane has work that only other builds can be holding up.
func (r *round) anyReady() bool {
	return slices.ContainsFunc(r.active, func(l *lane) bool { return !l.ready.Empty() })
}
