package state

import (
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
)

// World is a graph with a record of each dataset. Its slices go by Dataset.Index.
type World struct {
	Graph   *graph.Graph
	Records []*Record
	Stamps  []Stamp
	// Logs holds each dataset's changes in order, from the oldest cursor of its readers.
	Logs [][]Change
	// Seq is the sequence number of the latest change.
	Seq int64
}

// Record returns a dataset's record.
func (w *World) Record(d *graph.Dataset) *Record { return w.Records[d.Index] }

// Log records a change.
func (w *World) Log(d *graph.Dataset, kind Kind, s partition.Set) {
	if !s.Empty() {
		w.Seq++
		w.Logs[d.Index] = append(w.Logs[d.Index], Change{w.Seq, w.Graph.Now, kind, s})
	}
}

// Exists returns those of some partitions that exist.
func (w *World) Exists(d *graph.Dataset, among partition.Set) partition.Set {
	among = among.Before(d.BegunBefore).Intersect(d.Expected)
	if d.Composite() {
		return w.Whole(d, among, true, w.Exists)
	}
	r := w.Record(d)
	return among.Intersect(r.Present).Subtract(r.Incomplete)
}

// Serves returns those of some partitions that are there for a due reader.
func (w *World) Serves(d *graph.Dataset, among partition.Set) partition.Set {
	if d.Composite() {
		return w.Whole(d, among.Intersect(d.Expected), false, w.Serves)
	}
	r, exists := w.Record(d), w.Exists(d, among)
	unfinished := exists.From(d.DueBefore)
	if mayBeFilling := d.Stored && !d.HasJob && !d.HasMarker; mayBeFilling {
		unfinished = unfinished.Subtract(r.Marked)
	} else {
		unfinished = unfinished.Intersect(r.Early)
	}
	return exists.Subtract(unfinished)
}

// Visible returns those of some partitions that a due or an early reader can read.
func (w *World) Visible(d *graph.Dataset, among partition.Set, early bool) partition.Set {
	if early {
		return w.Exists(d, among)
	}
	return w.Serves(d, among)
}

// Whole returns those of some partitions of a composite for which `has` holds of all that the members owe.
func (w *World) Whole(d *graph.Dataset, among partition.Set, early bool, has func(*graph.Dataset, partition.Set) partition.Set) partition.Set {
	for _, e := range d.Edges {
		link := w.Link(e, early)
		owed := link.Needs(among)
		among = among.Subtract(link.Affects(owed.Subtract(has(e.In, owed)), among))
	}
	return among
}

// Skipped returns the runs that `catch_up: false` passed over, which are not expected.
func (w *World) Skipped(d *graph.Dataset) partition.Set {
	if !d.SkipsMissedRuns {
		return nil
	}
	past := d.Expected.Before(d.CurrentFrom())
	return past.Subtract(w.Exists(d, past))
}

// Link returns an edge as a due or an early reader sees it now.
func (w *World) Link(e *graph.Edge, early bool) graph.Link {
	switch in := e.In; {
	case e.Selective():
		return e.Over(w.Visible(in, in.Begun(), early))
	case early:
		return e.Over(in.Begun().Subtract(w.Skipped(in)))
	case in.SkipsMissedRuns:
		return e.Over(in.Expected.Subtract(w.Skipped(in)))
	}
	return e.Link()
}

// ByReader calls visit for the due and for the early ones among some outputs, where there are any.
func ByReader(d *graph.Dataset, outputs partition.Set, visit func(part partition.Set, early bool)) {
	due, early := d.SplitEarly(outputs)
	if !due.Empty() {
		visit(due, false)
	}
	if !early.Empty() {
		visit(early, true)
	}
}

// Needs returns what some outputs read through an edge.
func (w *World) Needs(e *graph.Edge, outputs partition.Set) (inputs partition.Set) {
	ByReader(e.Out, outputs, func(part partition.Set, early bool) { inputs = inputs.Union(w.Link(e, early).Needs(part)) })
	return inputs
}

// Affects returns the outputs, among some, that read any of some inputs through an edge.
func (w *World) Affects(e *graph.Edge, inputs, among partition.Set) (outputs partition.Set) {
	if inputs.Empty() {
		return nil
	}
	ByReader(e.Out, among, func(part partition.Set, early bool) { outputs = outputs.Union(w.Link(e, early).Affects(inputs, part)) })
	return outputs
}

// Built records that a job wrote some partitions.
func (w *World) Built(d *graph.Dataset, s partition.Set) {
	r := w.Record(d)
	r.refresh(w.made(d, s))
	r.Trusted, r.Marked = r.Trusted.Subtract(s), r.Marked.Subtract(s)
	r.Early = r.Early.Union(s.From(d.DueBefore))
	r.Unsettled = r.Unsettled.Union(s.From(d.DueBefore))
}

// Mark declares partitions present and fresh.
func (w *World) Mark(d *graph.Dataset, s partition.Set) {
	r := w.Record(d)
	if d.Stored {
		w.Log(d, Settled, s.Intersect(r.Unsettled))
	} else {
		w.Log(d, Vouched, s)
	}
	w.Fold(d)
	r.refresh(w.made(d, s))
	r.Marked = r.Marked.Union(s.From(d.DueBefore))
	if d.HasJob {
		r.Trusted = r.Trusted.Union(s)
	}
	r.Unsettled = r.Unsettled.Subtract(s)
}

func (w *World) made(d *graph.Dataset, s partition.Set) Made {
	made := Made{Stamp: w.Stamps[d.Index], Set: s}
	if d.Calendar == nil && d.HasJob {
		made.At = w.Graph.Now
	}
	return made
}

// Sighting is what a store showed when some partitions were looked for.
type Sighting struct {
	Looked, Found partition.Set
	// Differs is the found partitions whose content is not what was last recorded, if anything was.
	Differs partition.Set
}

// See records a sighting. What is found for the first time counts as fresh, whatever changed before.
func (w *World) See(d *graph.Dataset, s Sighting) {
	w.Fold(d)
	r := w.Record(d)
	gone, arrived := r.Present.Intersect(s.Looked).Subtract(s.Found), s.Found.Subtract(r.Present)
	news := arrived.Subtract(r.Deleted)
	firstSeen := news.Subtract(r.Observed)
	w.Log(d, Removed, gone)
	w.Log(d, FirstSeen, firstSeen)
	w.Log(d, Appeared, news.Subtract(firstSeen))
	w.Log(d, Modified, s.Differs.Subtract(news))
	w.Returned(d, arrived.Subtract(s.Differs))
	w.Fold(d) // for a dataset that reads itself
	r.Observed = r.Observed.Union(s.Looked)
	r.Present = r.Present.Subtract(gone).Union(arrived)
	r.Deleted = r.Deleted.Subtract(arrived).Union(gone)
	r.Unsettled = r.Unsettled.Subtract(gone).Union(s.Found.From(d.DueBefore).Subtract(r.Marked))
	r.Failed = r.Failed.Subtract(arrived.Subtract(r.Incomplete))
	if d.HasJob {
		r.stamp(w.made(d, news))
		r.Trusted = r.Trusted.Union(news)
		if r.Distrust {
			r.Reshaped = r.Reshaped.Union(firstSeen)
		}
		r.Untold = r.Untold.Union(news.Subtract(r.Interrupted).Subtract(r.Reshaped).Subtract(r.Incomplete))
	}
}

// Returned logs those of some partitions that were deleted, and are back with the same content.
func (w *World) Returned(d *graph.Dataset, same partition.Set) {
	w.Log(d, Restored, same.Intersect(w.Record(d).Deleted))
}

// Settle logs the present partitions that have fallen due since they were last seen.
func (w *World) Settle(d *graph.Dataset) {
	r := w.Record(d)
	w.Log(d, Settled, r.Unsettled.Before(d.DueBefore))
	r.Unsettled = r.Unsettled.From(d.DueBefore)
}

// Regroup logs a change to a composite wherever a member has joined or left since its record was written.
// members has a stamp for each of its edges.
func (w *World) Regroup(d *graph.Dataset, members []Stamp) {
	r := w.Record(d)
	var layers []Made
	var moved partition.Set
	for i, e := range d.Edges {
		layers = append(layers, Made{Stamp: members[i], Set: e.Serves})
		joined := e.Serves.Subtract(r.madeWhere(func(s Stamp) bool { return s == members[i] }))
		if len(r.Made) > 0 && !joined.Empty() {
			moved = moved.Union(e.Link().Affects(e.In.Begun(), joined.Before(d.BegunBefore)))
		}
	}
	now := Record{Made: layers}
	for _, old := range r.Made {
		moved = moved.Union(old.Set.Subtract(now.madeWhere(func(s Stamp) bool { return s == old.Stamp })).Before(d.BegunBefore))
	}
	r.Made = layers
	w.Log(d, Regroup, moved)
}
