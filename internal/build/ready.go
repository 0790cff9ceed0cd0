package build

import (
	"context"
	"slices"

	"github.com/partita-dev/partita/internal/check"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/project"
)

// backlog is one dataset's part in a round.
type backlog struct {
	*graph.Dataset
	job    *project.Job
	batch  int64
	state  *datasetState
	checks check.Suite
	// turns is set where tasks are judged oldest first, and has the last one's turn for each tuple.
	turns map[int64]turn

	// outputs has the backlog of each dataset that the job writes, the job's own first. Only that one has tasks cut from it.
	outputs []*backlog
	// brake is that one's too. withdrawn is set once it has been applied, and onTrial while a resting job has its one task.
	brake              *brake
	withdrawn, onTrial bool

	unfinished partition.Set // planned, and neither built nor found fresh; what failed stays here
	pending    partition.Set // some of its inputs are unfinished
	ready      partition.Set // its inputs are finished, and it is not yet claimed
	finished   partition.Set // since readers last looked
	skipped    partition.Set // the part of finished that needed no task
	inFlight   int

	// These are the plan's.
	forced, unlocked, irreplaceable partition.Set
}

func (l *backlog) finish(s partition.Set) {
	l.unfinished = l.unfinished.Subtract(s)
	l.finished = l.finished.Union(s)
}

// advance moves to ready whatever no longer waits for an input, and lets go of what turns out to need no task.
// "Ready" and "dirty" are separate questions: the second is asked only once the first is settled.
func (r *round) advance(ctx context.Context) error {
	r.applyBrakes()
	// In a cycle, what is let go may free a dataset that has had its turn.
	for again := true; again; r.begun = true {
		for _, l := range r.active {
			if err := r.advanceOne(ctx, l); err != nil {
				return err
			}
		}
		again = false
		for _, l := range r.active {
			l.finished, l.skipped = l.skipped, nil
			if len(l.Component.Edges) == 0 {
				l.finished = nil
			}
			again = again || !l.finished.Empty()
		}
	}
	return nil
}

func (l *backlog) idle() bool { return l.pending.Empty() && l.ready.Empty() }

func (r *round) advanceOne(ctx context.Context, l *backlog) error {
	if l.idle() {
		return nil
	}
	promoted := r.promote(l)
	r.holdBackStarved(l)
	r.holdBackCancelled(l)
	for _, out := range l.outputs {
		r.world.Fold(out.Dataset)
		record := r.world.Record(out.Dataset)
		suspect := r.world.Suspect(out.Dataset, r.unclaimed(out, l.ready).Intersect(promoted.Union(record.Unchecked)))
		if err := r.setup.Book.Recheck(ctx, out.Dataset, suspect); err != nil {
			return err
		}
	}
	skipped := l.ready
	for _, out := range l.outputs {
		skipped = r.needless(out, r.unclaimed(out, skipped))
	}
	l.ready = l.ready.Subtract(skipped)
	for _, out := range l.outputs {
		out.finish(skipped)
		out.skipped = skipped
		out.state.counts.Skipped += skipped.Count()
	}
	_, err := r.decline(ctx, l, promoted.Intersect(l.ready))
	return err
}

// decline leaves alone those of some ready partitions that the build is not to take, and returns them.
func (r *round) decline(ctx context.Context, l *backlog, ready partition.Set) (partition.Set, error) {
	if r.setup.Choice == nil || ready.Empty() {
		return nil, nil
	}
	taken, err := r.setup.Choice(ctx, l.Dataset, ready)
	declined := ready.Subtract(taken)
	l.ready = l.ready.Subtract(declined)
	for _, out := range l.outputs {
		out.state.declined = out.state.declined.Union(declined)
	}
	r.outdated = r.outdated || !declined.Empty()
	return declined, err
}

// unclaimed returns those of some partitions that exist, and that no build is writing.
func (r *round) unclaimed(l *backlog, among partition.Set) partition.Set {
	return r.world.Exists(l.Dataset, among).Subtract(r.world.Record(l.Dataset).Claimed(""))
}

// needless returns those of some existing partitions that have turned out fresh, or have come to be kept.
func (r *round) needless(l *backlog, existing partition.Set) partition.Set {
	if existing.Empty() {
		return nil
	}
	unforced := existing.Subtract(l.forced)
	fresh := unforced.Subtract(r.world.Dirty(l.Dataset, unforced))
	protected, bereft := r.world.Guarded(l.Dataset, existing.Subtract(fresh))
	if r.setup.Flags.AllowLoss {
		bereft = bereft.Subtract(l.unlocked)
	}
	return partition.Union(fresh, protected.Subtract(l.unlocked), bereft)
}

// promote moves partitions from pending to ready, and returns them.
func (r *round) promote(l *backlog) partition.Set {
	finished := func(in *graph.Dataset) partition.Set { return r.backlogs[in.Index].finished }
	unfinished := func(in *graph.Dataset) partition.Set { return r.backlogs[in.Index].unfinished }
	candidates := l.pending
	if r.begun && l.turns == nil {
		candidates = r.readersOf(l, l.pending, finished)
	}
	held := r.readersOf(l, candidates, unfinished)
	if l.turns != nil {
		held = held.Onwards()
	}
	candidates = candidates.Subtract(held)
	l.pending = l.pending.Subtract(candidates)
	l.ready = l.ready.Union(candidates)
	return candidates
}

// lackingNow returns a dataset's partitions that have gone or were left half written.
func (r *round) lackingNow(d *graph.Dataset) partition.Set {
	record := r.world.Record(d)
	return record.Gone.Union(record.Incomplete.Subtract(record.Claimed("")))
}

// holdBackStarved leaves to the next plan what needs a partition that another process has found gone since this one.
func (r *round) holdBackStarved(l *backlog) {
	starved := r.readersOf(l, l.ready, func(in *graph.Dataset) partition.Set {
		return r.lackingNow(in).Subtract(r.lacking[in.Index])
	})
	l.ready = l.ready.Subtract(starved)
	r.outdated = r.outdated || !starved.Empty()
}

// readersOf returns the outputs, among some, that read any of the partitions that pick chooses.
// What latest, all and as_of read is not known until all work on their input is done, so for them any counts;
// in a cycle, any that they could read.
func (r *round) readersOf(l *backlog, among partition.Set, pick func(*graph.Dataset) partition.Set) (readers partition.Set) {
	if among.Empty() {
		return nil
	}
	var picked func(d *graph.Dataset) partition.Set
	picked = func(d *graph.Dataset) (s partition.Set) {
		if !d.Composite() {
			return pick(d)
		}
		for _, member := range d.Edges {
			s = s.Union(member.Link().Affects(picked(member.In), d.Expected))
		}
		return s
	}
	for _, e := range l.Edges {
		switch inputs := picked(e.In); {
		case inputs.Empty():
		case !e.Selective():
			readers = readers.Union(r.world.Affects(e, inputs, among))
		case e.Inner():
			readers = readers.Union(e.MightAffect(inputs, among))
		default:
			return among
		}
	}
	return readers
}

// free returns the ready partitions that no other build is in the way of: it is not writing them or what they read,
// and none of its tasks that this graph knows of is reading them.
func (r *round) free(l *backlog) partition.Set {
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
	free := l.ready.Subtract(l.AnyOutput(theirs)).Subtract(l.AnyOutput(read))
	return free.Subtract(r.readersOf(l, free, theirs))
}

// anyReady reports whether a dataset has work that only other builds can be holding up.
func (r *round) anyReady() bool {
	return slices.ContainsFunc(r.active, func(l *backlog) bool { return !l.ready.Empty() })
}
