package state

import (
	"slices"
	"sort"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
)

// Kind is what happened to a partition. The values are part of the ledger's format.
type Kind string

// The kinds of change that give a partition other content than its readers read.
const (
	Modified  Kind = "changed"
	Rebuilt   Kind = "was built"
	Declared  Kind = "was restated"
	WasMarked Kind = "was marked" // with no store, there is no content to compare
	Appeared  Kind = "appeared"
)

// The other kinds.
const (
	// FirstSeen is an arrival where no one had looked.
	FirstSeen Kind = "was first seen"
	Removed   Kind = "was deleted"
	// Returned partitions came back as they were.
	Returned Kind = "came back"
	// Diminished partitions lost data that their readers had, and that cannot be had again.
	Diminished Kind = "lost data"
	// Rewritten partitions were written again in place. Only a task that was reading them can have noticed.
	Rewritten Kind = "was rewritten"
	// Recalled partitions are a job's, and were restated. That outdates a task that is building them, and an environment's copies.
	Recalled Kind = "was recalled"
	// WasHeld partitions were written in an environment. In place of a time, At is how far production's log had come.
	WasHeld Kind = "was held"
)

var contentKinds = []Kind{Modified, Rebuilt, Declared, WasMarked, Appeared}

// GivesOtherContent reports whether a change makes those that had read a partition stale.
func (k Kind) GivesOtherContent() bool { return slices.Contains(contentKinds, k) }

// Change is one entry of a dataset's log.
type Change struct {
	Seq  int64
	At   int64
	Kind Kind
	Set  partition.Set
}

// Replay adds to a dataset's log the changes that a ledger holds, in order.
func (w *World) Replay(d *graph.Dataset, changes []Change) {
	w.logs[d.Index] = append(w.logs[d.Index], changes...)
}

// ChangesAfter returns a dataset's changes past a sequence number.
func (w *World) ChangesAfter(d *graph.Dataset, seq int64) []Change {
	log := w.logs[d.Index]
	return log[sort.Search(len(log), func(i int) bool { return log[i].Seq > seq }):]
}

func (w *World) log(d *graph.Dataset, kind Kind, s partition.Set) {
	if !s.Empty() {
		w.Seq++
		w.logs[d.Index] = append(w.logs[d.Index], Change{w.Seq, w.Graph.Now, kind, s})
	}
}

// changed returns the partitions that have had any of some kinds of change past a sequence number.
func (w *World) changed(d *graph.Dataset, seq int64, kinds ...Kind) partition.Set {
	var pile partition.Pile
	for _, c := range w.ChangesAfter(d, seq) {
		if slices.Contains(kinds, c.Kind) {
			pile.Add(c.Set)
		}
	}
	return pile.Set()
}

// changedSince picks what has had any of some kinds of change past a sequence number.
func (w *World) changedSince(seq int64, kinds ...Kind) picker {
	return func(in *graph.Dataset, seen partition.Set) partition.Set {
		return w.changed(in, seq, kinds...).Intersect(seen)
	}
}

// lastInputChange returns the sequence number of the latest change in the logs of all that a dataset reads.
func (w *World) lastInputChange(d *graph.Dataset) (seq int64) {
	for _, e := range d.Edges {
		if log := w.logs[e.In.Index]; len(log) > 0 {
			seq = max(seq, log[len(log)-1].Seq)
		}
		if e.In.Composite() {
			seq = max(seq, w.lastInputChange(e.In))
		}
	}
	return seq
}

// follows reports whether this graph can fold changes into a layer. One that was made under other rules is stale
// anyway, and its cursor waits for a project that has them.
func (w *World) follows(d *graph.Dataset, l Layer) bool {
	return w.sameRules(d, l) || d.JobChangesForward
}

// cursorOf returns the sequence number past which this graph has changes to fold into a layer.
func (w *World) cursorOf(d *graph.Dataset, l Layer) int64 {
	switch {
	case !d.HasJob || l.Set.Empty():
		return w.Seq
	case w.follows(d, l):
		return l.Cursor
	}
	return max(l.Cursor, l.Guarded)
}

// OldestCursor returns the sequence number past which a dataset has yet to see its inputs' changes.
func (w *World) OldestCursor(d *graph.Dataset) int64 {
	r, oldest := w.record(d), w.Seq
	for _, l := range r.Layers {
		if !w.IsEnvironment() { // whose layers go by their Basis
			oldest = min(oldest, w.cursorOf(d, l))
		}
	}
	for _, l := range r.Failures {
		if w.sameRules(d, l) {
			oldest = min(oldest, w.cursorOf(d, l))
		}
	}
	return oldest
}

// Fold works the logged changes of a dataset's inputs into its record.
func (w *World) Fold(d *graph.Dataset) {
	r, last := w.record(d), w.lastInputChange(d)
	if slices.ContainsFunc(r.Layers, func(l Layer) bool { return w.cursorOf(d, l) < last }) {
		r.Layers = slices.Clone(r.Layers)
		for i, l := range r.Layers {
			r.Layers[i] = w.foldLayer(d, l, last)
		}
	}
	behind := func(l Layer) bool { return w.sameRules(d, l) && w.cursorOf(d, l) < last }
	if slices.ContainsFunc(r.Failures, behind) {
		var retried partition.Set
		r.Failures = slices.Clone(r.Failures)
		for i, l := range r.Failures {
			if !behind(l) {
				continue
			}
			for _, e := range d.Edges {
				retried = retried.Union(w.changedReaders(e, l))
			}
			r.Failures[i].Cursor = last
		}
		r.Failures = w.relayer(d, r.Failures, retried)
	}
}

// guessPrefix marks the changes that today's rules find for a layer of other rules. They can show it to be a past
// snapshot, and count for nothing once its own rules are back.
const guessPrefix = "?"

func (w *World) foldLayer(d *graph.Dataset, l Layer, last int64) Layer {
	since := l
	since.Cursor = w.cursorOf(d, l)
	if since.Cursor >= last {
		return l
	}
	r := w.record(d)
	for _, e := range d.Edges {
		route := w.route(e)
		if !w.follows(d, l) {
			route = guessPrefix + route
		}
		r.noteChanged(route, w.changedReaders(e, since))
		bereft := w.readersOf(e, l.Saw, l.Set, w.changedSince(since.Cursor, Diminished))
		r.Bereft = r.Bereft.Union(bereft)
		r.Unchecked = r.Unchecked.Union(bereft)
	}
	if w.follows(d, l) {
		l.Cursor = last
	} else {
		l.Guarded = last
	}
	return l
}

// changedReaders returns the partitions of a layer that read, through an edge, something that changed past its cursor.
func (w *World) changedReaders(e *graph.Edge, l Layer) partition.Set {
	if w.sameRules(e.Out, l) {
		kinds := contentKinds
		if l.Blurred {
			kinds = append(slices.Clone(kinds), Returned)
		}
		return w.readersOf(e, l.Saw, l.Set, w.changedSince(l.Cursor, kinds...))
	}
	// What it saw cannot be set against today's rules. So events stand in.
	changed := Lift(e.In, func(in *graph.Dataset) partition.Set { return w.changed(in, l.Cursor, contentKinds...) })
	returned := Lift(e.In, func(in *graph.Dataset) partition.Set { return w.changed(in, l.Cursor, Returned) })
	return w.Affects(e, changed.Union(returned.Subtract(l.Saw[w.route(e)])), l.Set.Intersect(e.Out.Expected))
}
