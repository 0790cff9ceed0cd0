package job

import (
	"cmp"
	"slices"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/store"
)

// NewTask returns the task of some adjacent partitions, as yet without inputs.
func NewTask(d *graph.Dataset, tuple int64, periods span.Range, now int64) Task {
	task := Task{Dataset: d.Name, Slice: store.Slice{Keys: d.Grid.Space.Tuple(tuple), Periods: periods}}
	for ordinal := range periods.Set().Values() {
		task.Partitions = append(task.Partitions, describe(d, tuple, ordinal, now))
	}
	return task
}

// InputsOf returns what some partitions read, in the order of the dataset's edges.
func InputsOf(w *state.World, d *graph.Dataset, outputs partition.Set) (inputs []Input) {
	for _, e := range d.Edges {
		var own reads
		state.ByReader(d, outputs, func(part partition.Set, early bool) {
			own.add(w, e.In, w.Link(e, early).Needs(part), early, e.ClipOf(part.Time()))
		})
		inputs = append(inputs, Input{Alias: e.Alias, Reads: own.list(w)})
	}
	return inputs
}

// InputOf returns an input that goes by its dataset's name, and has those of some partitions that are there so far.
func InputOf(w *state.World, d *graph.Dataset, partitions partition.Set) Input {
	var own reads
	own.add(w, d, partitions, true, nil)
	return Input{Alias: d.Name, Reads: own.list(w)}
}

func describe(d *graph.Dataset, tuple, ordinal, now int64) Partition {
	instant := span.Range{Lo: now, Hi: now}
	p := Partition{ID: d.Grid.ID(tuple, ordinal), Span: instant, Window: instant, RunAt: now}
	switch {
	case d.Calendar != nil:
		p.Span, p.Window = d.Calendar.Instants(span.Range{Lo: ordinal, Hi: ordinal + 1}), d.Window(ordinal)
		p.RunAt = p.Span.Hi
		if d.Ticks != nil {
			p.RunAt = d.DueAt(ordinal)
		}
	case d.Ticks != nil:
		p.Window, p.RunAt = d.Window(d.Ticks.At(now)), d.Ticks.Start(d.Ticks.At(now))
	}
	return p
}

// reads gathers what a task reads under one name, by dataset.
type reads []read

type read struct {
	dataset *graph.Dataset
	set     partition.Set
	clip    span.Set
}

// add adds those of some needed partitions that are there. A composite's stand for its members',
// cut to the time that they serve. A composite partition that is not whole is left out whole.
func (r *reads) add(w *state.World, d *graph.Dataset, needs partition.Set, early bool, clip span.Set) {
	needs = w.Visible(d, needs, early)
	if !d.Composite() {
		for i, known := range *r {
			if known.dataset == d {
				(*r)[i] = read{d, known.set.Union(needs), known.clip.Union(clip)}
				return
			}
		}
		*r = append(*r, read{d, needs, clip})
		return
	}
	for _, e := range d.Edges {
		var served span.Set
		if d.Calendar != nil {
			served = needs.Intersect(e.Serves).Time().Map(d.Calendar.Start).Intersect(e.Clip.Set())
			if clip != nil {
				served = served.Intersect(clip)
			}
		}
		owed := w.Link(e, early).Needs(needs)
		if d.Calendar != nil && len(served) == 0 {
			owed = nil
		}
		r.add(w, e.In, owed, early, served)
	}
}

func (r reads) list(w *state.World) []Read {
	list := make([]Read, 0, len(r))
	for _, one := range r {
		borrowed := w.Borrowed(one.dataset, one.set)
		own := one.set.Subtract(borrowed)
		// A view of no partitions still takes its columns from a store.
		onlyColumns := one.set.Empty() && w.IsEnvironment() && w.Held(one.dataset).Empty()
		if !own.Empty() || borrowed.Empty() {
			list = append(list, one.part(own, onlyColumns))
		}
		if !borrowed.Empty() {
			list = append(list, one.part(borrowed, true))
		}
	}
	return list
}

func (r read) part(s partition.Set, borrowed bool) Read {
	part := Read{Dataset: r.dataset.Name, Clip: r.clip, Set: s, Borrowed: borrowed}
	for tuple, periods := range s.Runs() {
		part.Slices = append(part.Slices, store.Slice{Keys: r.dataset.Grid.Space.Tuple(tuple), Periods: periods})
	}
	return part
}

// inOrder returns an input's reads so that each dataset's partitions come by key values and then time, wherever they lie.
func (in Input) inOrder() (ordered []Read) {
	for _, read := range in.Reads {
		first := slices.IndexFunc(ordered, func(r Read) bool { return r.Dataset == read.Dataset })
		if first < 0 {
			ordered = append(ordered, read)
			continue
		}
		var singles []Read
		for _, whole := range []Read{ordered[first], read} {
			for i := range whole.Slices {
				single := whole
				single.Slices = whole.Slices[i : i+1]
				singles = append(singles, single)
			}
		}
		slices.SortFunc(singles, func(a, b Read) int {
			return cmp.Or(slices.Compare(a.Slices[0].Keys, b.Slices[0].Keys), cmp.Compare(a.Slices[0].Periods.Lo, b.Slices[0].Periods.Lo))
		})
		ordered = append(ordered[:first], singles...)
	}
	return ordered
}
