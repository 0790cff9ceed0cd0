package state

import (
	"fmt"
	"slices"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
)

// World is a graph with a record of each dataset. It is not safe for concurrent use, but for reading.
type World struct {
	Graph *graph.Graph
	// Seq is the sequence number of the latest change.
	Seq int64
	// Unasked is set for a scheduler, to which what `auto_rebuild` holds back is protected.
	Unasked bool

	// These go by Dataset.Index.
	identities []Identity
	records    []Record
	// logs holds each dataset's changes in order, from the oldest cursor of its readers.
	logs [][]Change
	// unavailable is what the stores said to this process.
	unavailable []partition.Set
	// blends is nil in production. It has nil for a dataset that has only the environment's own record.
	blends []*blend
	// productionSeq is how far production's log had come when an environment's command began.
	productionSeq int64
}

// Identity is how records know a dataset, whatever it is called today.
type Identity struct {
	ID      int64
	Stamp   Stamp
	Upgrade Upgrade
	// Checks is a hash of the dataset's checks, or 0 if it has none. It is no part of the stamp.
	Checks uint64
	// FormerAliases maps the inputs that have been renamed to the aliases that its layers know them by.
	FormerAliases map[string]string
}

// Upgrade is the Settings of a stamp as earlier releases hashed them, and the same settings as they are hashed now.
type Upgrade struct{ From, To uint64 }

// NewWorld returns a world in which nothing is known yet. identities goes by Dataset.Index.
func NewWorld(g *graph.Graph, identities []Identity) *World {
	n := len(g.Datasets)
	return &World{
		Graph: g, identities: identities,
		records: make([]Record, n), logs: make([][]Change, n), unavailable: make([]partition.Set, n),
	}
}

// Record returns a dataset's record as it stands.
func (w *World) Record(d *graph.Dataset) Record { return w.records[d.Index] }

// Restore gives a dataset the record that a ledger holds.
func (w *World) Restore(d *graph.Dataset, r Record) {
	w.records[d.Index] = r
	if w.IsEnvironment() {
		w.blends[d.Index] = nil
	}
}

// Check returns an error if a dataset's record breaks an invariant, and so must not be saved.
func (w *World) Check(d *graph.Dataset) error {
	if err := w.Own(d).check(); err != nil {
		return fmt.Errorf("the record of %s would not be sound: %w", d.Name, err)
	}
	return nil
}

// Stamp returns the present version of a dataset's job.
func (w *World) Stamp(d *graph.Dataset) Stamp { return w.identities[d.Index].Stamp }

// Restamp brings up to date the stamps that earlier releases left in a record.
func (w *World) Restamp(d *graph.Dataset) {
	upgrade, r := w.identities[d.Index].Upgrade, w.record(d)
	isEarlier := func(l Layer) bool { return l.Stamp.Settings == upgrade.From && upgrade.From != upgrade.To }
	for _, layers := range []*[]Layer{&r.Layers, &r.Failures} {
		if !slices.ContainsFunc(*layers, isEarlier) {
			continue
		}
		*layers = slices.Clone(*layers)
		for i, l := range *layers {
			if isEarlier(l) {
				(*layers)[i].Stamp.Settings = upgrade.To
			}
		}
	}
}

func (w *World) record(d *graph.Dataset) *Record { return &w.records[d.Index] }

// Exists returns those of some partitions that exist.
func (w *World) Exists(d *graph.Dataset, among partition.Set) partition.Set {
	among = among.Before(d.BegunBefore).Intersect(d.Expected)
	if d.Composite() {
		return w.Whole(d, among, false, w.Exists)
	}
	r := w.record(d)
	return among.Intersect(r.Present).Subtract(r.Incomplete)
}

// Serves returns those of some partitions that are there for a due reader.
func (w *World) Serves(d *graph.Dataset, among partition.Set) partition.Set {
	if d.Composite() {
		return w.Whole(d, among.Intersect(d.Expected), false, w.Serves)
	}
	exists := w.Exists(d, among)
	unfinished := exists.From(d.DueBefore)
	if unfinished.Empty() {
		return exists
	}
	r := w.record(d)
	mayBeFilling := d.Stored && !d.HasJob && !d.HasMarker
	if mayBeFilling {
		return exists.Subtract(unfinished.Subtract(r.Marked))
	}
	return exists.Subtract(unfinished.Intersect(r.Made(BuiltEarly)))
}

// Visible returns those of some partitions that a due or an early reader can read.
func (w *World) Visible(d *graph.Dataset, among partition.Set, early bool) partition.Set {
	switch {
	case !early:
		return w.Serves(d, among)
	case !d.Composite():
		return w.Exists(d, among)
	}
	soFar := func(member *graph.Dataset, owed partition.Set) partition.Set { return w.Visible(member, owed, true) }
	return w.Whole(d, among.Intersect(d.Begun()), true, soFar)
}

// Whole returns those of some partitions of a composite for which `has` holds of all that the members owe.
// To an early reader, they owe only what has begun.
func (w *World) Whole(d *graph.Dataset, among partition.Set, early bool, has func(*graph.Dataset, partition.Set) partition.Set) partition.Set {
	for _, e := range d.Edges {
		link := w.Link(e, early)
		owed := link.Needs(among)
		among = among.Subtract(link.Affects(owed.Subtract(has(e.In, owed)), among))
	}
	return among
}

// Lift returns the partitions that pick chooses of a dataset or, of a composite, those that stand for any that it
// chooses of the members, within their marks or not.
func Lift(d *graph.Dataset, pick func(*graph.Dataset) partition.Set) (lifted partition.Set) {
	if !d.Composite() {
		return pick(d)
	}
	for _, e := range d.Edges {
		lifted = lifted.Union(e.Unmarked().Link().Affects(Lift(e.In, pick), e.Serves))
	}
	return lifted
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
		return e.Over(w.Visible(in, w.Eligible(e, early), early))
	case e.Provisional(early):
		return e.Over(w.Eligible(e, early).Subtract(w.Skipped(in)))
	case early:
		return e.Over(in.Begun().Subtract(w.Skipped(in)))
	case in.SkipsMissedRuns:
		return e.Over(in.Expected.Subtract(w.Skipped(in)))
	}
	return e.Link()
}

// Eligible returns the partitions of an input that a due or an early reader takes into account, if it waits for none.
func (w *World) Eligible(e *graph.Edge, early bool) partition.Set {
	in := e.In
	if !e.Provisional(early) {
		return in.Begun()
	}
	due := in.DueAsOf(w.Graph.Now)
	if early {
		return due
	}
	return due.Union(w.Serves(in, in.Begun().Subtract(due)))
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
	ByReader(e.Out, outputs, func(part partition.Set, early bool) {
		inputs = inputs.Union(w.Link(e, early).Needs(part))
	})
	return inputs
}

// Affects returns the outputs, among some, that read any of some inputs through an edge.
func (w *World) Affects(e *graph.Edge, inputs, among partition.Set) (outputs partition.Set) {
	if inputs.Empty() {
		return nil
	}
	ByReader(e.Out, among, func(part partition.Set, early bool) {
		outputs = outputs.Union(w.Link(e, early).Affects(inputs, part))
	})
	return outputs
}
