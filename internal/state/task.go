package state

import (
	"slices"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
)

// Lead records that a build has set out to write a dataset.
func (w *World) Lead(d *graph.Dataset, author Author) { w.record(d).Author = author }

// Reading is what the tasks that were claimed together are given to read.
type Reading struct {
	layers []Layer
	// whole is, of a job that writes directly, what was not incomplete before the claim.
	whole partition.Set
	// partial is what goes without some of its inputs.
	partial partition.Set
}

// Claim records that a build is about to write some partitions. No other build may have claimed any of them.
func (w *World) Claim(d *graph.Dataset, owner string, s partition.Set, direct bool) *Reading {
	reading := &Reading{}
	ByReader(d, s, func(outputs partition.Set, early bool) {
		reading.layers = append(reading.layers, w.newLayer(d, builtWay(d, early), outputs, early))
	})
	for _, e := range d.Edges {
		if e.AllowMissing != (graph.Allowance{}) {
			reading.partial = reading.partial.Union(w.lacking(e, s))
		}
	}
	w.rouse(d, s)
	r := w.record(d)
	r.setClaim(owner, r.ClaimOf(owner).Union(s))
	if direct {
		reading.whole = s.Subtract(r.Incomplete)
		r.Incomplete = r.Incomplete.Union(s)
	}
	return reading
}

// lacking returns the due outputs, among some, that need something of an input which is not there.
func (w *World) lacking(e *graph.Edge, among partition.Set) partition.Set {
	if e.Out.Calendar == nil || e.Selective() {
		return nil
	}
	outputs, link := among.Intersect(e.Out.Due()), w.Link(e, false)
	needs := link.Needs(outputs)
	return link.Affects(needs.Subtract(w.Visible(e.In, needs, false)), outputs)
}

func builtWay(d *graph.Dataset, early bool) Way {
	if early && d.Calendar != nil {
		return BuiltEarly
	}
	return Built
}

// ClaimOf returns the partitions that one build has claimed.
func (r Record) ClaimOf(owner string) partition.Set {
	for _, c := range r.Claims {
		if c.Owner == owner {
			return c.Set
		}
	}
	return nil
}

func (r *Record) setClaim(owner string, s partition.Set) {
	starting := r.Starting(owner)
	r.Claims = slices.DeleteFunc(slices.Clone(r.Claims), func(c Claim) bool { return c.Owner == owner })
	if !s.Empty() {
		r.Claims = append(r.Claims, Claim{owner, s, starting})
	}
}

// Outcome is what became of some partitions that one Claim covered.
type Outcome struct {
	// Ended is all of them, and Unstarted those on which no job ran.
	Ended, Unstarted partition.Set
	// Failed used up its retries. Interrupted failed as it was being published, so it may be old or new.
	Failed, Interrupted partition.Set

	Built partition.Set
	// These are parts of Built.
	Same       partition.Set // came out as it was
	Empty      partition.Set // has no rows, so the store cannot show it
	Disturbed  partition.Set // its task found that an input or a watched file had changed
	Diminished partition.Set // was built again without something that it had
	// InPlace is set when a reader could have seen them half written.
	InPlace bool
}

// Finish records what became of some claimed partitions, and ends the claim on them.
func (w *World) Finish(d *graph.Dataset, owner string, reading *Reading, o Outcome) {
	r := w.record(d)
	w.logBuilt(d, o)
	w.Fold(d)
	r.Incomplete = r.Incomplete.Subtract(o.Unstarted.Intersect(reading.whole))
	r.Interrupted = r.Interrupted.Union(o.Interrupted)
	w.hold(d, o.Built)
	r.arrive(o.Built, o.Empty)
	r.renew(o.Built)
	r.Bereft = r.Bereft.Subtract(o.Built)
	r.Partial = r.Partial.Subtract(o.Built).Union(reading.partial.Intersect(o.Built))
	r.Marked = r.Marked.Subtract(o.Built)
	r.Disturbed = r.Disturbed.Union(o.Disturbed)
	if d.Stored {
		r.Observed = r.Observed.Union(o.Built)
	}
	var built, failed []Layer
	for _, l := range reading.layers {
		if part := w.without(d, l, l.Set.Subtract(o.Built)); !part.Set.Empty() {
			built = append(built, w.catchUp(d, part))
		}
		if part := w.stillFailing(d, w.without(d, l, l.Set.Subtract(o.Failed))); !part.Set.Empty() {
			failed = append(failed, part)
		}
	}
	r.Layers = w.relayer(d, r.Layers, o.Built, built...)
	w.bound(d)
	if failed != nil {
		r.Failures = slices.DeleteFunc(slices.Clone(r.Failures), func(l Layer) bool { return l.Stamp != w.failureStamp(d) })
	}
	r.Failures = w.relayer(d, r.Failures, o.Built.Union(o.Failed), failed...)
	r.Cancelled = r.Cancelled.Subtract(o.Built).Subtract(o.Failed)
	r.Pardoned = r.Pardoned.Subtract(o.Built)
	r.setClaim(owner, r.ClaimOf(owner).Subtract(o.Ended))
}

func (w *World) logBuilt(d *graph.Dataset, o Outcome) {
	w.log(d, Rebuilt, o.Built.Subtract(o.Same))
	w.log(d, Diminished, o.Diminished.Subtract(o.Same))
	w.log(d, Returned, o.Same.Intersect(w.record(d).Gone))
	if o.InPlace {
		w.log(d, Rewritten, o.Same)
	}
	w.logHeld(d, o.Built)
}

// catchUp records what has happened since a new layer's tasks were claimed. They may have read any state of an input
// that changed meanwhile, so even its changing back cannot make them fresh.
func (w *World) catchUp(d *graph.Dataset, l Layer) Layer {
	r := w.record(d)
	touched := w.changedSince(l.Cursor, append(slices.Clone(contentKinds), Rewritten, Returned)...)
	for _, e := range d.Edges {
		readers := w.readersOf(e, l.Saw, l.Set, touched)
		if heeded(e) {
			r.Disturbed = r.Disturbed.Union(readers)
		} else {
			r.noteChanged(w.route(e), readers)
		}
	}
	r.Restated = r.Restated.Union(l.Set.Intersect(w.changed(d, l.Cursor, Recalled)))
	l.Cursor = w.Seq
	return l
}

// stillFailing returns a layer of failed tasks less those that have had a reason to run again since they were claimed.
func (w *World) stillFailing(d *graph.Dataset, l Layer) Layer {
	if l.Set.Empty() {
		return l
	}
	retried := w.changed(d, l.Cursor, Recalled)
	for _, e := range d.Edges {
		retried = retried.Union(w.changedReaders(e, l))
	}
	l = w.without(d, l, retried)
	l.Way, l.Cursor, l.Stamp = Built, w.Seq, w.failureStamp(d)
	return l
}

// Leave claims partitions for an attempt whose staged output could not be removed. Once its
// owner has ended, the next command clears up after it as after any dead build.
func (w *World) Leave(d *graph.Dataset, owner string, s partition.Set) {
	r := w.record(d)
	r.setClaim(owner, r.ClaimOf(owner).Union(s.Subtract(r.Claimed(owner))))
}

// Abandon ends a dead build's claim, and returns it. Whatever lies under it may be old or new, so it is stale.
func (w *World) Abandon(d *graph.Dataset, owner string) partition.Set {
	r := w.record(d)
	claimed := r.ClaimOf(owner)
	if !claimed.Empty() {
		r.Interrupted = r.Interrupted.Union(claimed)
		r.setClaim(owner, nil)
	}
	return claimed
}
