package state

import (
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
)

// Observation is what a store showed when some partitions were looked for.
type Observation struct {
	Looked partition.Set
	// Found includes Empty, which exists although the store shows no rows of it.
	Found, Empty partition.Set

	// The rest is what Compare made of the partitions that were found.

	Changed, Diminished partition.Set
	// Altered no longer holds what its job wrote, and Intact is known to.
	Altered, Intact partition.Set
}

// ExistsEmpty returns the partitions that were looked for, have no rows, and exist all the same.
// emptyOK is `empty: ok`, by which a source's due partitions do, but for those that have expired.
func (w *World) ExistsEmpty(d *graph.Dataset, looked, found partition.Set, emptyOK bool) partition.Set {
	r := w.record(d)
	bare := looked.Subtract(found)
	builtEmpty := bare.Intersect(r.Empty)
	switch {
	case !emptyOK && d.HasJob:
		return builtEmpty
	case !emptyOK:
		return nil
	case d.HasJob: // a job that has never run has not left anything empty
		bare = bare.Intersect(r.Present.Union(r.Gone))
	default:
		builtEmpty = nil
	}
	holding := r.Holding().Subtract(looked).Union(found)
	gone := bare.Intersect(r.Holding().Union(r.Gone)).Subtract(r.Corrected)
	expired := gone.Before(expiredBefore(d, holding)).Union(gone.Intersect(r.Expired))
	return bare.Intersect(d.Due()).Subtract(expired).Union(builtEmpty)
}

// Observe records an observation.
func (w *World) Observe(d *graph.Dataset, s Observation) {
	r := w.record(d)
	gone := r.Present.Intersect(s.Looked).Subtract(s.Found)
	arrived := s.Found.Subtract(r.Present)
	news := arrived.Subtract(r.Gone)
	firstSeen := news.Subtract(r.Observed)
	w.log(d, Diminished, w.irreplaceable(d, s.Changed.Intersect(arrived).Intersect(r.Interrupted)))
	w.log(d, Removed, gone)
	w.log(d, FirstSeen, firstSeen)
	w.log(d, Appeared, news.Subtract(firstSeen))
	w.log(d, Modified, s.Changed.Subtract(news))
	w.log(d, Diminished, s.Diminished)
	w.log(d, Returned, arrived.Subtract(news).Subtract(s.Changed))

	r.Observed = r.Observed.Union(s.Looked)
	r.Present = r.Present.Subtract(gone)
	r.Empty = r.Empty.Subtract(gone)
	r.Gone = r.Gone.Union(gone)
	r.arrive(s.Found, s.Empty)
	if d.HoldsRows {
		r.Expired = r.Expired.Union(w.Expired(d, r.Gone.Intersect(s.Looked)))
	}
	if !d.HasJob {
		w.reopen(d, news.Union(s.Changed))
		return
	}
	r.Altered = r.Altered.Subtract(s.Intact).Union(s.Altered)
	if r.Distrust {
		r.Reshaped = r.Reshaped.Union(firstSeen)
	}
	w.Fold(d)
	r.Failures = w.relayer(d, r.Failures, arrived.Subtract(r.Incomplete))
}

// irreplaceable returns those of some missing partitions that cannot be built as they were. It is for those that a
// build wrote again, and died before it could say so.
func (w *World) irreplaceable(d *graph.Dataset, missing partition.Set) partition.Set {
	if missing.Empty() {
		return nil
	}
	reach := make([]partition.Set, len(w.records))
	for _, upstream := range w.Graph.Datasets[:d.Index-d.Slot+len(d.Component.Datasets)] {
		reach[upstream.Index] = upstream.Begun()
	}
	return missing.Intersect(w.Assess(reach)[d.Index].Irreplaceable)
}

// ObserveComposite keeps the key values that a composite has now numbered, for those that read it.
func (w *World) ObserveComposite(d *graph.Dataset) {
	if r := w.record(d); len(d.Keys) > 0 && d.HasReaders {
		r.Present = r.Present.Union(d.Expected)
	}
}

// Distrust records that a dataset's place holds what its job wrote under another shape.
func (w *World) Distrust(d *graph.Dataset) { w.record(d).Distrust = true }

// Unaccounted returns those of some present partitions of a job of which no one knows how they were made.
func (w *World) Unaccounted(d *graph.Dataset, present partition.Set) partition.Set {
	if !d.HasJob || present.Empty() {
		return nil
	}
	r := w.record(d)
	return present.Subtract(r.Made()).Subtract(r.Claimed(""))
}

// Trust takes those of some partitions that are there, and that Partita did not build, as made from their inputs as
// these stand. All that they read must have been observed, and every earlier period of it too.
func (w *World) Trust(d *graph.Dataset, among partition.Set) {
	r := w.record(d)
	found := w.Unaccounted(d, among.Intersect(r.Present))
	if found.Empty() {
		return
	}
	// What a build left half done is stale, and is no one's history.
	halfDone := found.Intersect(r.Interrupted.Union(r.Incomplete))
	ByReader(d, halfDone, func(outputs partition.Set, early bool) { w.lay(d, builtWay(d, early), outputs) })
	found = found.Subtract(halfDone)
	w.lay(d, Trusted, found.Intersect(r.Reshaped))
	w.lay(d, Found, found.Subtract(r.Reshaped))
	for _, e := range d.Edges {
		w.presume(e.In, e.Might(found))
	}
}

// presume notes those of some partitions that had expired before they were first looked for.
func (w *World) presume(d *graph.Dataset, read partition.Set) {
	if d.Composite() {
		for _, member := range d.Edges {
			w.presume(member.In, member.Might(read))
		}
		return
	}
	if !d.Stored {
		return
	}
	r := w.record(d)
	r.Expired = r.Expired.Union(w.unheld(d).Intersect(read).Subtract(r.Gone))
}

// lay records that some partitions count as made now, in one way.
func (w *World) lay(d *graph.Dataset, way Way, s partition.Set) {
	var layers []Layer
	ByReader(d, s, func(outputs partition.Set, early bool) { layers = append(layers, w.newLayer(d, way, outputs, early)) })
	w.Fold(d)
	r := w.record(d)
	r.Layers = w.relayer(d, r.Layers, s, layers...)
	w.bound(d)
}

// TellTrusted returns the partitions that were taken on trust since it was last called.
func (w *World) TellTrusted(d *graph.Dataset) partition.Set {
	r := w.record(d)
	found := r.Made(Found)
	if found.Empty() {
		return nil
	}
	w.Fold(d)
	var others, told []Layer
	for _, l := range r.Layers {
		if l.Way == Found {
			l.Way = Trusted
			told = append(told, l)
		} else {
			others = append(others, l)
		}
	}
	r.Layers = w.relayer(d, others, nil, told...)
	return found.Intersect(r.Present)
}

// Confirm records which of some partitions turned out to have the inputs that they were made from, after all.
func (w *World) Confirm(d *graph.Dataset, checked, same partition.Set) {
	r := w.record(d)
	r.forgetChanges(same)
	r.Bereft = r.Bereft.Subtract(same)
	r.Unchecked = r.Unchecked.Subtract(checked)
}

// Suspect returns those of some partitions that have had a change of input, which their Basis may yet clear.
func (w *World) Suspect(d *graph.Dataset, among partition.Set) partition.Set {
	return among.Intersect(w.changedInputs(d, anyEdge))
}
