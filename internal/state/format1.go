package state

import (
	"maps"
	"slices"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
)

// This file reads the records of ledger format 1, which added staleness up from events. It repeats that format's
// rules, so that each partition keeps the state that it had. It must not follow later changes of the rules.

// Format1 is a dataset's record and log in ledger format 1.
type Format1 struct {
	Cursor    int64
	Sets      map[string]partition.Set
	Made      []Format1Made
	Claims    []Claim
	FailedJob uint64
	Distrust  bool
	Paused    bool
	Log       []Change
	// Empty is the present partitions of a source that are not known to have rows.
	Empty partition.Set
}

// Format1Made is the partitions that one version of a job made, or that one member of a composite served.
type Format1Made struct {
	Job, Rules uint64
	At         int64
	Set        partition.Set
}

const (
	format1Settled Kind = "fell due"
	format1Regroup Kind = "changed its members"
	// Format 1 did not say which input had changed.
	unknownInput = ""
)

// converter holds the world as format 1 left it.
type converter struct {
	old []Format1 // by Dataset.Index
	// then has what was present, and whole what was deleted too.
	then, whole *World
}

// Convert gives some datasets the records that they had in format 1. old goes by Dataset.Index, and must hold all
// that they read, converted or not. Every change in format 1 has a sequence number of at most seq.
func (w *World) Convert(datasets []*graph.Dataset, old []Format1, seq int64) {
	c := converter{old, NewWorld(w.Graph, w.identities), NewWorld(w.Graph, w.identities)}
	c.then.Seq, c.whole.Seq = seq, seq
	for _, d := range w.Graph.Datasets {
		r := old[d.Index].plain()
		r.Layers = []Layer{{Way: BuiltEarly, Set: old[d.Index].Sets["early"]}}
		c.then.Restore(d, r)
		r.Present, r.Gone, r.Incomplete = r.Present.Union(r.Gone), nil, nil
		c.whole.Restore(d, r)
	}
	for _, d := range datasets {
		w.Restore(d, c.convert(d))
	}
	for _, d := range datasets {
		trusted := w.record(d).Made(Found, Trusted).Intersect(d.Expected)
		for _, e := range d.Edges {
			w.presume(e.In, e.Might(trusted))
		}
	}
}

// plain returns the part of a record that needs no thought. A deletion made nothing stale, so each has lapsed.
func (old Format1) plain() Record {
	sets := old.Sets
	present := sets["present"]
	gone := sets["deleted"].Subtract(present)
	return Record{
		Observed: sets["observed"], Present: present, Empty: sets["empty"].Union(old.Empty).Intersect(present),
		Gone: gone, Lapsed: gone, Marked: sets["marked"],
		Incomplete: sets["incomplete"], Interrupted: sets["interrupted"], Reshaped: sets["reshaped"],
		Restated: sets["restated"], Claims: old.Claims, Distrust: old.Distrust, Paused: old.Paused,
	}
}

func (c converter) convert(d *graph.Dataset) Record {
	old := c.old[d.Index]
	if d.Composite() {
		return Record{}
	}
	r := old.plain()
	if !d.HasJob {
		return r
	}
	sets := maps.Clone(old.Sets)
	if sets == nil {
		sets = map[string]partition.Set{}
	}
	c.fold(d, sets)
	r.noteChanged(unknownInput, sets["changed"].Union(c.outrun(d)))
	c.notePastSnapshots(d, &r)
	r.Unchecked = nil

	for _, made := range old.Made {
		r.Layers = c.then.relayer(d, r.Layers, nil, c.layersOf(d, made, sets)...)
	}
	for _, e := range d.Edges {
		r.Partial = r.Partial.Union(c.then.lacking(e, r.Made(Built)))
	}
	if old.FailedJob == c.then.Stamp(d).Job {
		ByReader(d, sets["failed"].Intersect(d.Expected), func(failed partition.Set, early bool) {
			r.Failures = append(r.Failures, c.then.newLayer(d, Built, failed, early))
		})
	}
	return r
}

// layersOf parts what one version of a job made by the way it came to be, and by whether it read deleted partitions.
func (c converter) layersOf(d *graph.Dataset, made Format1Made, sets map[string]partition.Set) (layers []Layer) {
	left := made.Set
	take := func(way Way, s partition.Set) {
		s = s.Intersect(left)
		left = left.Subtract(s)
		layers = append(layers, c.layers(d, made, way, s.Subtract(sets["lost"]), false)...)
		layers = append(layers, c.layers(d, made, way, s.Intersect(sets["lost"]), true)...)
	}
	take(BuiltEarly, sets["early"])
	take(Built, sets["interrupted"].Union(sets["incomplete"]))
	take(Found, sets["untold"])
	take(Trusted, sets["trusted"])
	take(Built, left)
	return layers
}

func (c converter) layers(d *graph.Dataset, made Format1Made, way Way, s partition.Set, lost bool) (layers []Layer) {
	ByReader(d, s, func(outputs partition.Set, early bool) {
		asked := outputs
		if slices.ContainsFunc(d.Edges, func(e *graph.Edge) bool { return e.Python != "" }) {
			asked = outputs.Intersect(d.Expected)
		}
		l := c.then.newLayer(d, way, asked, early)
		l.Set = outputs
		l.Stamp = Stamp{made.Job, made.Rules, c.then.identities[d.Index].Upgrade.To}
		l.At = 0
		if replacedOnSchedule(d) {
			l.At = made.At
		}
		if lost {
			l.Saw = l.Saw.union(c.whole.ViewOf(d, asked, early))
			for _, e := range d.Edges {
				route := c.then.route(e)
				unexpected := c.then.record(e.In).Gone.Subtract(e.In.Expected)
				l.Saw.put(route, l.Saw[route].Union(e.Unmarked().Link().Needs(asked).Intersect(unexpected)))
			}
		}
		layers = append(layers, l)
	})
	return layers
}

// logged returns the partitions that had any of some kinds of change past a cursor.
func (c converter) logged(d *graph.Dataset, cursor int64, kinds ...Kind) partition.Set {
	return Lift(d, func(in *graph.Dataset) partition.Set {
		var pile partition.Pile
		for _, change := range c.old[in.Index].Log {
			if change.Seq > cursor && slices.Contains(kinds, change.Kind) {
				pile.Add(change.Set)
			}
		}
		return pile.Set()
	})
}

// regrouped returns the partitions of a composite that a member has joined or left, past a cursor or unnoticed.
func (c converter) regrouped(d *graph.Dataset, cursor int64) (moved partition.Set) {
	if !d.Composite() {
		return nil
	}
	old := c.old[d.Index]
	for _, change := range old.Log {
		if change.Seq > cursor && change.Kind == format1Regroup {
			moved = moved.Union(change.Set)
		}
	}
	served := map[uint64]partition.Set{}
	for _, made := range old.Made {
		served[made.Job] = served[made.Job].Union(made.Set)
	}
	for _, e := range d.Edges {
		member := uint64(c.then.identities[e.In.Index].ID)
		if len(old.Made) > 0 {
			moved = moved.Union(e.Link().Affects(e.In.Begun(), e.Serves.Subtract(served[member])))
		}
		served[member] = served[member].Subtract(e.Serves)
		moved = moved.Union(e.Link().Affects(c.regrouped(e.In, cursor), d.Expected))
	}
	for _, left := range served {
		moved = moved.Union(left)
	}
	return moved.Before(d.BegunBefore)
}

// fold works the changes that a record had yet to see into its sets.
func (c converter) fold(d *graph.Dataset, sets map[string]partition.Set) {
	w, old := c.then, c.old[d.Index]
	readers := partition.Union(sets["present"], sets["deleted"], sets["failed"]).Intersect(d.Expected)
	var otherRules partition.Set
	for _, made := range old.Made {
		if made.Rules != w.Stamp(d).Rules {
			otherRules = otherRules.Union(made.Set)
		}
	}
	for _, e := range d.Edges {
		removed := c.logged(e.In, old.Cursor, Removed)
		sets["lost"] = sets["lost"].Union(w.wouldRead(e, removed, readers))
		changed := c.logged(e.In, old.Cursor, contentKinds...).Union(c.regrouped(e.In, old.Cursor))
		hit := partition.Union(
			w.Affects(e, changed, readers),
			w.Affects(e, c.logged(e.In, old.Cursor, FirstSeen), readers.Subtract(sets["trusted"]).Subtract(otherRules)),
			w.Affects(e, c.logged(e.In, old.Cursor, Returned), readers.Subtract(sets["lost"])),
		)
		if e.Selective() {
			settled := Lift(e.In, func(in *graph.Dataset) partition.Set {
				return c.old[in.Index].Sets["unsettled"].Before(in.DueBefore)
			})
			due, _ := d.SplitEarly(readers)
			hit = hit.Union(w.Affects(e, settled.Union(c.logged(e.In, old.Cursor, format1Settled)), due))
		}
		sets["failed"] = sets["failed"].Subtract(hit)
		if e.IgnoreChange {
			continue
		}
		if !changed.Empty() && !d.JobChangesForward {
			hit = hit.Union(otherRules)
		}
		sets["changed"] = sets["changed"].Union(hit)
	}
}

// outrun returns the partitions without time whose rules now reach partitions that they did not when they were built.
func (c converter) outrun(d *graph.Dataset) (outrun partition.Set) {
	w := c.then
	for _, made := range c.old[d.Index].Made {
		if d.Calendar != nil || made.At >= w.Graph.Now || made.Rules != w.Stamp(d).Rules {
			continue
		}
		built := made.Set.Intersect(d.Expected)
		for _, e := range d.Edges {
			if !e.IgnoreChange && !e.Selective() && e.In.Calendar != nil {
				reached := e.Link().Needs(built).Subtract(e.At(made.At).Link().Needs(built))
				outrun = outrun.Union(e.Link().Affects(w.Exists(e.In, reached), built))
			}
		}
	}
	return outrun
}

// notePastSnapshots protects every snapshot of an input that has ever changed, since format 1 did not say when.
func (c converter) notePastSnapshots(d *graph.Dataset, r *Record) {
	if slices.ContainsFunc(d.Edges, heeded) {
		return
	}
	for _, e := range d.Edges {
		if !c.logged(e.In, 0, contentKinds...).Empty() {
			r.noteChanged(c.then.route(e), r.Present.Union(r.Gone))
		}
	}
}
