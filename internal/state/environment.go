package state

import (
	"cmp"
	"slices"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
)

// An environment's ledger speaks only of its own partitions: those that it has built, and those of production's of
// which it has declared something. Each command lays that over production's record, in memory, and from there on asks
// the same questions as in production. Whether an own partition's inputs have changed is told by its Basis alone,
// since production's log goes on without the environment.

// blend is how a dataset's record was put together.
type blend struct {
	// own is the partitions for which the environment's record speaks.
	own partition.Set
	// dormant is the record of own partitions that are passed over, because they are stale and production's are not.
	dormant Record
}

// BecomeEnvironment says that the records are an environment's own.
func (w *World) BecomeEnvironment(productionSeq int64) {
	w.blends, w.productionSeq = make([]*blend, len(w.records)), productionSeq
}

// IsEnvironment reports whether the world is an environment's.
func (w *World) IsEnvironment() bool { return w.blends != nil }

func (w *World) blendOf(d *graph.Dataset) *blend {
	if w.blends == nil {
		return nil
	}
	return w.blends[d.Index]
}

// Lent returns those of some partitions of which the record is production's.
func (w *World) Lent(d *graph.Dataset, among partition.Set) partition.Set {
	b := w.blendOf(d)
	if b == nil {
		return nil
	}
	return among.Subtract(b.own)
}

// Borrowed returns those of some of a job's partitions whose data an environment takes from production's store.
func (w *World) Borrowed(d *graph.Dataset, among partition.Set) partition.Set {
	if !d.HasJob || !d.Stored {
		return nil
	}
	return w.Lent(d, among).Union(among.Intersect(w.record(d).Overlaid))
}

// Held returns the partitions that an environment has built, whether or not it reads them.
func (w *World) Held(d *graph.Dataset) partition.Set {
	own := w.Own(d)
	return own.Present.Subtract(own.Overlaid)
}

// spokenFor returns the partitions of an environment's own record.
func (r Record) spokenFor() partition.Set {
	return partition.Union(r.Present, r.Incomplete, r.Overlaid)
}

// Own returns a dataset's record as the ledger is to hold it. In production that is all of it.
func (w *World) Own(d *graph.Dataset) Record {
	r := w.Record(d)
	if !w.IsEnvironment() {
		return r
	}
	if b := w.blendOf(d); b != nil {
		r = w.within(d, r, b.own).with(b.dormant)
	}
	// These are worked out anew by each command.
	r.Changed, r.Unchecked, r.Bereft, r.Observed = nil, nil, nil, nil
	r.Layers = foldedAt(r.Layers, 0)
	return r
}

func foldedAt(layers []Layer, seq int64) []Layer {
	layers = slices.Clone(layers)
	for i := range layers {
		layers[i].Cursor, layers[i].Guarded = seq, seq
	}
	return layers
}

// within returns what a record says of some partitions, and all that it says of tasks.
func (w *World) within(d *graph.Dataset, r Record, s partition.Set) Record {
	ofTasks := r
	for _, set := range r.Sets() {
		*set.Set = set.Intersect(s)
	}
	r.Cancelled, r.InStreak, r.Pardoned = ofTasks.Cancelled, ofTasks.InStreak, ofTasks.Pardoned
	r.Changed, r.Layers = nil, nil
	for alias, changed := range ofTasks.Changed {
		r.noteChanged(alias, changed.Intersect(s))
	}
	r.Unchecked = ofTasks.Unchecked.Intersect(s)
	for _, l := range ofTasks.Layers {
		if rest := w.without(d, l, l.Set.Subtract(s)); !rest.Set.Empty() {
			r.Layers = append(r.Layers, rest)
		}
	}
	return r
}

// outside is within for all other partitions.
func (w *World) outside(d *graph.Dataset, r Record, s partition.Set) Record {
	all := r.Made()
	for _, set := range r.Sets() {
		all = all.Union(*set.Set)
	}
	return w.within(d, r, all.Subtract(s))
}

// with adds what another record says of other partitions. What that says of tasks is left out.
func (r Record) with(other Record) Record {
	other.Cancelled, other.InStreak, other.Pardoned = nil, nil, nil
	unchecked := r.Unchecked.Union(other.Unchecked)
	theirs := other.Sets()
	for i, set := range r.Sets() {
		*set.Set = set.Union(*theirs[i].Set)
	}
	for alias, changed := range other.Changed {
		r.noteChanged(alias, changed)
	}
	r.Unchecked = unchecked
	r.Layers = slices.Concat(r.Layers, other.Layers)
	return r
}

// Separate leaves a dataset with the environment's own record.
func (w *World) Separate(d *graph.Dataset) {
	w.records[d.Index], w.blends[d.Index] = w.Own(d), nil
}

// Disown forgets all that the environment's own record says of some partitions.
func (w *World) Disown(d *graph.Dataset, s partition.Set) {
	if !s.Empty() {
		w.records[d.Index] = w.outside(d, w.Record(d), s)
	}
}

// Blend lays a dataset's own record over production's, which has been folded, but for some partitions that are to lie dormant.
func (w *World) Blend(d *graph.Dataset, production *World, dormant partition.Set) {
	w.Separate(d)
	own := w.Record(d)
	b := &blend{own: own.spokenFor().Subtract(dormant), dormant: w.within(d, own, dormant)}
	r := w.within(d, own, b.own).with(w.outside(d, production.Record(d), b.own))
	r.Layers = foldedAt(r.Layers, w.Seq)
	w.records[d.Index], w.blends[d.Index] = r, b
	w.unavailable[d.Index] = w.unavailable[d.Index].Intersect(b.own).Union(production.unavailable[d.Index].Subtract(b.own))
}

// DoubtStrays makes stale the own partitions of which no one knows how they were made. Unlike production's, they are not trusted.
func (w *World) DoubtStrays(d *graph.Dataset) {
	r := w.record(d)
	strays := w.Unaccounted(d, r.Present.Intersect(w.blendOf(d).own))
	r.Interrupted = r.Interrupted.Union(strays)
	w.Trust(d, strays)
}

// NoteOtherInputs records that the Basis of some own partitions is not what they would read now.
func (w *World) NoteOtherInputs(d *graph.Dataset, s partition.Set) {
	r := w.record(d)
	for _, e := range d.Edges {
		if heeded(e) {
			r.noteChanged(w.route(e), s)
		}
	}
	r.Unchecked = r.Unchecked.Subtract(s)
}

// readersOfDiverged returns the partitions of a record that read, through an edge, what the environment has otherwise.
// diverged goes by Dataset.Index.
func (w *World) readersOfDiverged(e *graph.Edge, diverged []partition.Set) (readers partition.Set) {
	pick := func(in *graph.Dataset, seen partition.Set) partition.Set { return diverged[in.Index].Intersect(seen) }
	inputs := Lift(e.In, func(in *graph.Dataset) partition.Set { return diverged[in.Index] })
	if inputs.Empty() {
		return nil
	}
	for _, l := range w.record(e.Out).Layers {
		if w.sameRules(e.Out, l) {
			readers = readers.Union(w.readersOf(e, l.Saw, l.Set, pick))
		} else {
			readers = readers.Union(w.Affects(e, inputs, l.Set.Intersect(e.Out.Expected)))
		}
	}
	return readers
}

// NoteDiverged records that production's partitions were made from other inputs than the environment has.
func (w *World) NoteDiverged(d *graph.Dataset, diverged []partition.Set) {
	for _, e := range d.Edges {
		w.record(d).noteChanged(w.route(e), w.Lent(d, w.readersOfDiverged(e, diverged)))
	}
}

// Outdone returns those of some own partitions that are to lie dormant: they are stale, or would be once the others
// are dormant, and production has ones that would be fresh. Any choice is sound, since staleness is derived after it.
func (w *World) Outdone(c *graph.Component, production *World, own graph.Sets, diverged []partition.Set) graph.Sets {
	replaceable := c.Sets(func(d *graph.Dataset) partition.Set {
		r := w.record(d)
		if !d.HasJob || own[d.Slot].Empty() {
			return nil
		}
		fresh := production.Exists(d, own[d.Slot].Subtract(partition.Union(r.Restated, r.Overlaid, r.Claimed(""))))
		fresh = fresh.Subtract(production.Dirty(d, fresh))
		for _, e := range d.Edges {
			if !e.Inner() && heeded(e) {
				fresh = fresh.Subtract(production.readersOfDiverged(e, diverged))
			}
		}
		return fresh
	})
	stale := c.Sets(func(d *graph.Dataset) partition.Set { return w.Dirty(d, replaceable[d.Slot]) })
	within := func(d *graph.Dataset) partition.Set { return replaceable[d.Slot] }
	return Closure{c, Downstream, within, w.heededReaders}.Of(stale)
}

// StillOutdone returns the dormant partitions, less those for which production's have turned out stale too, as within a cycle they may.
func (w *World) StillOutdone(c *graph.Component, dormant graph.Sets) graph.Sets {
	within := func(d *graph.Dataset) partition.Set { return dormant[d.Slot] }
	stale := c.Sets(func(d *graph.Dataset) partition.Set { return w.Dirty(d, dormant[d.Slot]) })
	stale = Closure{c, Downstream, within, w.heededReaders}.Of(stale)
	return c.Sets(func(d *graph.Dataset) partition.Set { return dormant[d.Slot].Subtract(stale[d.Slot]) })
}

// rouse forgets the dormant record of some partitions, since a task is about to write them.
func (w *World) rouse(d *graph.Dataset, s partition.Set) {
	if b := w.blendOf(d); b != nil && !b.dormant.Present.Intersect(s).Empty() {
		b.dormant = w.outside(d, b.dormant, s)
	}
}

// hold records that an environment has built some partitions.
func (w *World) hold(d *graph.Dataset, s partition.Set) {
	if b := w.blendOf(d); b != nil {
		w.rouse(d, s)
		b.own = b.own.Union(s)
		w.record(d).Overlaid = w.record(d).Overlaid.Subtract(s)
	}
}

// overlay lets an environment's record speak for some partitions, wherever their data lies.
func (w *World) overlay(d *graph.Dataset, s partition.Set) {
	b, lent := w.blendOf(d), w.Lent(d, s)
	if lent.Empty() {
		return
	}
	w.rouse(d, lent)
	b.own = b.own.Union(lent)
	if d.Stored {
		w.record(d).Overlaid = w.record(d).Overlaid.Union(lent)
	}
}

// Promotable returns the partitions of an environment's own record that this very job made, and that only their inputs
// could keep from being what a build would write.
func (w *World) Promotable(d *graph.Dataset) partition.Set {
	r := w.Own(d)
	made := r.layered(func(l Layer) bool {
		timely := !w.ticked(d, l) && (l.At >= w.Graph.Now || !reclipped(d, l.At, w.Graph.Now))
		return l.Stamp == w.Stamp(d) && l.Way != Marked && timely
	})
	outdated := r.Made(BuiltEarly).Before(d.DueBefore)
	for _, l := range r.Layers {
		outdated = outdated.Union(refreshed(d, l, l.At, w.Graph.Now))
	}
	unsound := partition.Union(r.Incomplete, r.Interrupted, r.Disturbed, r.Reshaped, r.Altered, r.Restated, r.Claimed(""))
	return made.Intersect(w.Held(d)).Subtract(outdated).Subtract(unsound)
}

// logHeld notes, in an environment, which of production's restatements some new partitions have heeded.
func (w *World) logHeld(d *graph.Dataset, s partition.Set) {
	if w.IsEnvironment() && !s.Empty() {
		w.Seq++
		w.logs[d.Index] = append(w.logs[d.Index], Change{w.Seq, w.productionSeq, WasHeld, s})
	}
}

// RestatedSince returns the partitions that production's log shows restated, unless an environment's shows them written later.
// Something that no ledger knows has changed for those.
func RestatedSince(own, production []Change) partition.Set {
	held := slices.DeleteFunc(slices.Clone(own), func(c Change) bool { return c.Kind != WasHeld })
	slices.SortFunc(held, func(a, b Change) int { return cmp.Compare(b.At, a.At) })
	var later, restated partition.Pile
	for _, restatement := range slices.Backward(production) {
		if restatement.Kind != Recalled {
			continue
		}
		for len(held) > 0 && held[0].At >= restatement.Seq {
			later.Add(held[0].Set)
			held = held[1:]
		}
		restated.Add(later.Lacks(restatement.Set))
	}
	return restated.Set()
}

// Steady returns those of some partitions that were made from their inputs as these stand.
func (w *World) Steady(d *graph.Dataset, among partition.Set) partition.Set {
	r := w.record(d)
	steady := among.Intersect(r.layered(func(l Layer) bool { return w.sameRules(d, l) }))
	steady = steady.Subtract(w.changedInputs(d, anyEdge)).Subtract(r.Bereft)
	for _, l := range r.Layers {
		steady = steady.Subtract(w.driftOf(d, l, steady, anyEdge).others)
	}
	return steady
}

// Exchange records, in an environment's own record, that it now holds some partitions as production had them before.
func (w *World) Exchange(d *graph.Dataset, before Record, s partition.Set) {
	old := w.within(d, before, s)
	// From here on, what it holds is the measure of whether it is altered.
	old.Disturbed, old.Altered = old.Disturbed.Union(old.Altered), nil
	w.records[d.Index] = w.outside(d, w.Record(d), s).with(old)
	w.log(d, Rebuilt, s)
	w.logHeld(d, s)
}

// Release ends a claim, and records nothing else.
func (w *World) Release(d *graph.Dataset, owner string) { w.record(d).setClaim(owner, nil) }

// LastChanges returns contents for some partitions that have no store. Their Version moves whenever one is built, marked or restated.
// origin tells one ledger's sequence numbers from another's.
func LastChanges(log []Change, of partition.Set, origin uint64) Contents {
	contents := Contents{}
	give := func(s partition.Set, seq int64) {
		for tuple, ordinal := range s.Each() {
			contents[tuple] = append(contents[tuple], Content{Ordinal: ordinal, Version: Mix(origin, uint64(seq))})
		}
	}
	for _, c := range slices.Backward(log) {
		if c.Kind.GivesOtherContent() {
			give(c.Set.Intersect(of), c.Seq)
			of = of.Subtract(c.Set)
		}
	}
	give(of, 0)
	for _, list := range contents {
		slices.SortFunc(list, func(a, b Content) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	}
	return contents
}
