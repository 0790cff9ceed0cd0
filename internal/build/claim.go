package build

import (
	"container/heap"
	"fmt"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/store"
)

// batchOf is the most partitions that one task of a dataset covers. A query's
// result can be parted among partitions only by a table's columns.
func batchOf(d *project.Dataset) int64 {
	if d.Job.SQL != "" && d.Store.Kind != project.TableStore {
		return 1
	}
	return int64(max(d.Job.Batch, 1))
}

// Tasks returns how many tasks it takes to build some partitions of a dataset.
func Tasks(s partition.Set, d *project.Dataset) (tasks int64) {
	batch := batchOf(d)
	for _, band := range s {
		for _, r := range band.Time {
			tasks += band.Keys.Len() * ((r.Len() + batch - 1) / batch)
		}
	}
	return tasks
}

// offer is a lane's next task.
type offer struct {
	lane    *lane
	free    partition.Set
	tuple   int64
	periods span.Range
	rank    int64 // lower goes first
}

type offers []*offer

func (o offers) Len() int      { return len(o) }
func (o offers) Swap(i, j int) { o[i], o[j] = o[j], o[i] }
func (o *offers) Push(x any)   { *o = append(*o, x.(*offer)) }
func (o *offers) Pop() any     { *o = (*o)[:len(*o)-1]; return nil }
func (o offers) Less(i, j int) bool {
	return o[i].rank < o[j].rank || o[i].rank == o[j].rank && o[i].lane.Index < o[j].lane.Index
}

// cut picks the oldest or the newest of the offer's free partitions. It is false if there are none.
func (o *offer) cut(newestFirst bool, now int64) bool {
	l := o.lane
	for i, band := range o.free {
		next := band.Time[0]
		if next.Hi = min(next.Hi, next.Lo+l.batch); newestFirst {
			next = band.Time[len(band.Time)-1]
			next.Lo = max(next.Lo, next.Hi-l.batch)
		}
		if i == 0 || !newestFirst && next.Lo < o.periods.Lo || newestFirst && next.Hi > o.periods.Hi {
			o.tuple, o.periods = band.Keys.Lo, next
		}
	}
	if o.rank = now; l.Calendar != nil {
		o.rank = l.Calendar.Start(o.periods.Hi)
	}
	if newestFirst {
		o.rank = -o.rank
	}
	return !o.free.Empty()
}

// claim cuts tasks from the ready partitions until the queue is as long as it should be.
func (r *round) claim() (tasks []*task) {
	var open offers
	for _, l := range r.active {
		if r.Background && r.world.Record(l.Dataset).Paused {
			l.ready, l.pending = nil, nil
		}
		if !l.ready.Empty() {
			if o := (&offer{lane: l, free: r.free(l)}); o.cut(r.NewestFirst, r.world.Graph.Now) {
				open = append(open, o)
			}
		}
	}
	heap.Init(&open)
	for len(open) > 0 {
		o := open[0]
		if !r.hasRoom(o.lane) {
			heap.Pop(&open)
			continue
		}
		t := r.newTask(o.lane, o.tuple, o.periods)
		tasks, o.free = append(tasks, t), o.free.Subtract(t.set)
		if o.cut(r.NewestFirst, r.world.Graph.Now) {
			heap.Fix(&open, 0)
		} else {
			heap.Pop(&open)
		}
	}
	return tasks
}

// hasRoom keeps a lane from filling the queue with tasks that cannot start.
func (r *round) hasRoom(l *lane) bool {
	// A spare slot may take an idle lane's task, however full slow lanes keep the queue.
	if l.inFlight == 0 && r.Pool.spare > 0 && (!l.job.Direct || r.inFlight < r.Pool.size+r.Pool.spare) {
		return true
	}
	if r.inFlight >= r.Pool.size+r.ahead {
		return false
	}
	limit := l.job.Concurrency
	if l.job.Direct { // its partition is incomplete from the claim on, so claim only what starts at once
		return r.inFlight < r.Pool.size && (limit == 0 || l.inFlight < limit)
	}
	return limit == 0 || l.inFlight < limit+r.ahead/2
}

func (r *round) newTask(l *lane, tuple int64, periods span.Range) *task {
	d, record := l.Dataset, r.world.Record(l.Dataset)
	t := &task{lane: l, tuple: tuple, set: partition.Run(tuple, periods), seq: r.world.Seq, log: job.Tail{Limit: logLimit}}
	t.Task = job.Task{Dataset: d.Name, Slice: store.Slice{Keys: d.Grid.Space.Tuple(tuple), Periods: periods}}
	for ordinal := range periods.Set().Values() {
		t.Partitions = append(t.Partitions, describe(d, tuple, ordinal, r.world.Graph.Now))
	}
	for _, e := range d.Edges {
		var reads reading
		state.ByReader(d, t.set, func(part partition.Set, early bool) {
			reads.add(r.world, e.In, r.world.Link(e, early).Needs(part), early, nil)
		})
		t.Inputs = append(t.Inputs, job.Input{Alias: e.Alias, Reads: reads.list()})
	}
	t.Basis = r.basis(t)
	if r.Background {
		t.priority = t.Partitions[len(t.Partitions)-1].RunAt
	}
	record.Claim(r.owner, t.set)
	if l.job.Direct {
		t.wasWhole = t.set.Subtract(record.Incomplete)
		record.Incomplete = record.Incomplete.Union(t.set)
	}
	l.ready = l.ready.Subtract(t.set)
	l.inFlight++
	r.inFlight++
	return t
}

// basis is a task's Basis. What was forced or restated has none, as its reason to run lies outside the ledger.
func (r *round) basis(t *task) string {
	d := t.lane.Dataset
	if !t.set.Intersect(t.lane.forced).Empty() || !t.set.Intersect(r.world.Record(d).Restated).Empty() {
		return ""
	}
	basis := fmt.Sprintf("%x.%d", r.world.Stamps[d.Index].Job, r.Book.LastInputChange(d))
	for _, input := range t.Inputs {
		for _, read := range input.Reads {
			// Such an input is not replaced in one step, so even a rebuild that changed nothing may have been read half done.
			if in := r.Project.Datasets[read.Dataset]; in.Job != nil && (in.Job.Direct || in.Store.Marker != "") {
				basis += fmt.Sprint(".", r.Book.Version(r.world.Graph.Dataset(read.Dataset)))
			}
		}
	}
	return basis
}

func describe(d *graph.Dataset, tuple, ordinal, now int64) job.Partition {
	instant := span.Range{Lo: now, Hi: now}
	p := job.Partition{ID: d.Grid.ID(tuple, ordinal), Span: instant, Window: instant, RunAt: now}
	switch {
	case d.Calendar != nil:
		p.Span, p.Window = d.Calendar.Instants(span.Range{Lo: ordinal, Hi: ordinal + 1}), d.Window(ordinal)
		if p.RunAt = p.Span.Hi; d.Ticks != nil {
			p.RunAt = d.DueAt(ordinal)
		}
	case d.Ticks != nil:
		p.Window, p.RunAt = d.Window(d.Ticks.At(now)), d.Ticks.Start(d.Ticks.At(now))
	}
	return p
}

// reading gathers what a task reads under one name, by dataset.
type reading []read

type read struct {
	dataset *graph.Dataset
	set     partition.Set
	clip    span.Set
}

// add adds those of some needed partitions that are there. A composite's stand for its members',
// cut to the time that they serve. A composite partition that is not whole is left out whole.
func (r *reading) add(w *state.World, d *graph.Dataset, needs partition.Set, early bool, clip span.Set) {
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
			if served = needs.Intersect(e.Serves).Time().Map(d.Calendar.Start).Intersect(e.Clip.Set()); clip != nil {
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

func (r reading) list() []job.Read {
	reads := make([]job.Read, len(r))
	for i, one := range r {
		reads[i] = job.Read{Dataset: one.dataset.Name, Clip: one.clip}
		for tuple, periods := range one.set.Runs() {
			reads[i].Slices = append(reads[i].Slices, store.Slice{Keys: one.dataset.Grid.Space.Tuple(tuple), Periods: periods})
		}
	}
	return reads
}
