package build

import (
	"container/heap"
	"context"
	"fmt"
	"slices"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/state"
)

// batchOf is the most partitions that one task of a dataset covers.
func batchOf(d *project.Dataset) int64 { return int64(max(d.Job.Batch, 1)) }

// Tasks returns how many tasks it takes to build some partitions of a dataset.
func Tasks(s partition.Set, d *project.Dataset) (tasks int64) {
	if d.MadeBy != "" {
		return 0 // they count as its maker's
	}
	batch := batchOf(d)
	for _, band := range s {
		for _, r := range band.Time {
			tasks += band.Keys.Len() * ((r.Len() + batch - 1) / batch)
		}
	}
	return tasks
}

// offer is a backlog's next task.
type offer struct {
	backlog *backlog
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
	return o[i].rank < o[j].rank || o[i].rank == o[j].rank && o[i].backlog.Index < o[j].backlog.Index
}

// cut picks the oldest or the newest of the offer's free partitions. It is false if there are none.
func (o *offer) cut(newestFirst bool, now int64) bool {
	l := o.backlog
	for i, band := range o.free {
		next := band.Time[0]
		next.Hi = min(next.Hi, next.Lo+l.batch)
		if newestFirst {
			next = band.Time[len(band.Time)-1]
			next.Lo = max(next.Lo, next.Hi-l.batch)
		}
		if i == 0 || !newestFirst && next.Lo < o.periods.Lo || newestFirst && next.Hi > o.periods.Hi {
			o.tuple, o.periods = band.Keys.Lo, next
		}
	}
	o.rank = now
	if l.Calendar != nil {
		o.rank = l.Calendar.Start(o.periods.Hi)
	}
	if newestFirst {
		o.rank = -o.rank
	}
	return !o.free.Empty()
}

// claim cuts tasks from the ready partitions until the queue is as long as it should be, and claims them.
func (r *round) claim(ctx context.Context) (tasks []*task, err error) {
	newestFirst, now := r.options.NewestFirst, r.world.Graph.Now
	var open offers
	for _, l := range r.active {
		if l.ready.Empty() {
			continue
		}
		o := &offer{backlog: l, free: r.free(l)}
		if r.needsTrial(l) {
			o.free = likeliest(o.free, r.world.Record(l.Dataset).InStreak)
		}
		if o.cut(newestFirst, now) {
			open = append(open, o)
		}
	}
	heap.Init(&open)
	for len(open) > 0 {
		o := open[0]
		if !r.hasRoom(o.backlog) {
			heap.Pop(&open)
			continue
		}
		t := r.newTask(o.backlog, o.tuple, o.periods)
		tasks = append(tasks, t)
		o.free = o.free.Subtract(t.set)
		if o.cut(newestFirst, now) {
			heap.Fix(&open, 0)
		} else {
			heap.Pop(&open)
		}
	}
	byBacklog := groupBy(tasks, func(t *task) *backlog { return t.lead })
	for _, l := range r.active {
		if err := r.claimTogether(ctx, l, byBacklog[l]); err != nil {
			return tasks, err
		}
	}
	return tasks, nil
}

func groupBy[K comparable, V any](values []V, key func(V) K) map[K][]V {
	groups := map[K][]V{}
	for _, v := range values {
		groups[key(v)] = append(groups[key(v)], v)
	}
	return groups
}

// direct reports whether the job writes any of its outputs in place.
func (l *backlog) direct() bool {
	return slices.ContainsFunc(l.outputs, func(out *backlog) bool { return out.job.Direct })
}

// hasRoom keeps a dataset from filling the queue with tasks that cannot start.
func (r *round) hasRoom(l *backlog) bool {
	if l.brake.applied() || l.onTrial || r.isRationed(l) {
		return false
	}
	// A spare slot may take an idle dataset's task, however full slow ones keep the queue.
	if l.inFlight == 0 && r.pool.spare > 0 && (!l.direct() || r.inFlight < r.pool.size+r.pool.spare) {
		return true
	}
	// A slot that falls free goes to another build unless this one has a task waiting for it.
	ahead := r.ahead
	if r.pool.shared(r.builder) {
		ahead = max(ahead, min(r.pool.size, maxAhead))
	}
	if r.inFlight >= r.pool.size+ahead {
		return false
	}
	limit := l.job.Concurrency
	if l.direct() { // its partition is incomplete from the claim on, so claim only what starts at once
		return r.inFlight < r.pool.size && (limit == 0 || l.inFlight < limit)
	}
	return limit == 0 || l.inFlight < limit+r.ahead/2
}

func (r *round) newTask(l *backlog, tuple int64, periods span.Range) *task {
	d := l.Dataset
	t := &task{lead: l, tuple: tuple, set: partition.Run(tuple, periods), seq: r.world.Seq, log: job.Tail{Limit: logLimit}}
	t.Task = job.NewTask(d, tuple, periods, r.world.Graph.Now)
	t.Environment = r.setup.Project.EnvironmentName()
	t.spec = d.Grid.Spec(tuple, periods)
	t.turn = l.nextTurn(tuple)
	for place, out := range l.outputs {
		t.outputs = append(t.outputs, &output{task: t, backlog: out, place: place})
	}
	t.priority = r.priorityOf(t)
	t.pardoned = r.world.Pardoned(d, t.set)
	if r.needsTrial(l) {
		l.onTrial = true
		for _, out := range l.outputs {
			r.world.BeginTrial(out.Dataset, r.clock())
		}
	}
	l.inFlight++
	r.inFlight++
	return t
}

// likeliest returns what a trial should take: a few bad key values or partitions must not keep a dataset at rest.
func likeliest(free, failed partition.Set) partition.Set {
	for _, suspect := range []partition.Set{free.WithKeys(failed.Keys()), failed} {
		if rest := free.Subtract(suspect); !rest.Empty() {
			return rest
		}
	}
	return free
}

func (r *round) needsTrial(l *backlog) bool {
	return r.options.Background && r.world.Streak(l.Dataset).Rests()
}

// priorityOf puts a dataset's newest period, and whatever fell due in the last day, before builds that were asked for.
func (r *round) priorityOf(t *task) priority {
	if !r.options.Background {
		return priority{urgency: job.Asked}
	}
	d, last := t.lead.Dataset, t.Periods.Hi-1
	p := priority{job.JustDue, t.Partitions[len(t.Partitions)-1].RunAt}
	if d.Calendar != nil && last+1 < d.DueBefore && d.DueAt(last) <= r.world.Graph.Now-calendar.DaySeconds {
		p.urgency = job.Backfill
	}
	return p
}

// claimTogether tells some tasks of one dataset what to read and what to expect, and claims their partitions.
func (r *round) claimTogether(ctx context.Context, l *backlog, tasks []*task) error {
	if len(tasks) == 0 {
		return nil
	}
	var pile partition.Pile
	for _, t := range tasks {
		pile.Add(t.set)
	}
	d, claimed := l.Dataset, pile.Set()
	inputs, err := r.setup.Book.InputContents(ctx, d, claimed)
	if err != nil {
		return err
	}
	declined, err := r.decline(ctx, l, claimed) // again, since another build may have written an input
	if err != nil {
		return err
	}
	for _, t := range tasks {
		t.declined = !t.set.Intersect(declined).Empty()
		r.giveInputs(t, inputs)
		t.Basis = r.basis(t)
	}
	for place := range l.outputs {
		if err := r.claimOutput(ctx, tasks, place, claimed, inputs); err != nil {
			return err
		}
	}
	l.ready = l.ready.Subtract(claimed)
	return nil
}

// claimOutput claims the partitions of one of the datasets that some tasks write.
func (r *round) claimOutput(ctx context.Context, tasks []*task, place int, claimed partition.Set, inputs contentsFunc) error {
	l := tasks[0].outputs[place].backlog
	d, record := l.Dataset, r.world.Record(l.Dataset)
	own, err := r.setup.Book.Contents(ctx, d, claimed.Intersect(record.Present))
	if err != nil {
		return err
	}
	for _, t := range tasks {
		out := t.outputs[place]
		out.bases = r.bases(d, t.set, inputs)
		t.replaces = t.replaces || !t.set.Intersect(record.Present).Empty()
		if d.Stored {
			out.old = oldContents(out, record, own)
			for _, ordinal := range r.world.Borrowed(d, t.set).Each() {
				out.old[ordinal-t.Periods.Lo] = oldContent{} // production's stays where it is
			}
		}
	}
	reading := r.world.Claim(d, r.owner, claimed, l.job.Direct)
	r.world.SetStarting(d, r.owner, r.options.Background)
	for _, t := range tasks {
		out := t.outputs[place]
		out.reading = reading
		if l.checks.LooksBack() > 0 {
			out.accepted = r.world.Exists(d, partition.Run(t.tuple, span.Range{Lo: span.Min, Hi: t.Periods.Lo})).Time()
		}
	}
	r.world.Lead(d, r.author(d))
	return nil
}

type contentsFunc = func(*graph.Dataset) state.Contents

func (r *round) giveInputs(t *task, contents contentsFunc) {
	d := t.lead.Dataset
	t.Inputs = job.InputsOf(r.world, d, t.set)
	for i, input := range t.Inputs {
		for _, read := range input.Reads {
			if in := r.world.Graph.Dataset(read.Dataset); in.Stored && !read.Set.Empty() {
				t.expected = append(t.expected, expect(r.world, read, contents(in), d.Edges[i].IgnoreChange))
			}
		}
	}
}

func (r *round) bases(d *graph.Dataset, s partition.Set, contents contentsFunc) (bases []uint64) {
	if !r.world.HasBasis(d) {
		return nil
	}
	for tuple, ordinal := range s.Each() {
		basis, _ := r.world.Basis(d, partition.One(tuple, ordinal), contents)
		bases = append(bases, basis)
	}
	return bases
}

// basis is a task's Basis. What was forced, restated or refreshed has none, as its reason to run lies outside the ledger.
func (r *round) basis(t *task) string {
	d, book := t.lead.Dataset, r.setup.Book
	if t.Environment != "" { // whose ledger does not see production's changes
		return ""
	}
	afresh := d.AnyOutput(func(d *graph.Dataset) partition.Set {
		return r.backlogs[d.Index].forced.Union(r.world.Record(d).Restated)
	})
	if len(d.Refresh) > 0 || !t.set.Intersect(afresh).Empty() {
		return ""
	}
	basis := fmt.Sprintf("%x.%d", r.author(d).Job, book.LastInputChange(d))
	for _, input := range t.Inputs {
		for _, read := range input.Reads {
			// Even a rebuild that changed nothing may have been read half done.
			if in := r.world.Graph.Dataset(read.Dataset); r.writtenInPlace(in) {
				basis += fmt.Sprint(".", book.Version(in))
			}
		}
	}
	return basis
}

// writtenInPlace reports whether a reader can see a dataset's partition half written by its job.
func (b *builder) writtenInPlace(d *graph.Dataset) bool {
	if !d.HasJob || !d.Stored {
		return false
	}
	place, err := b.setup.Stores.Store(d.Name)
	return err != nil || b.config(d).Job.Direct || !place.Traits().AtomicReplace
}
