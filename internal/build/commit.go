package build

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/store"
)

// commit makes a group of results durable, and claims the next tasks in the same transaction.
func (r *round) commit(ctx context.Context, finished []*task, claimMore bool) (claimed []*task, err error) {
	var outputs []*output
	for _, t := range finished {
		t.lead.inFlight--
		outputs = append(outputs, t.outputs...)
		r.tellCopies(t.copies)
	}
	byBacklog := groupBy(outputs, func(out *output) *backlog { return out.backlog })
	for l, own := range byBacklog {
		r.sync(ctx, l, own)
	}
	if err := r.checkpoint("synced"); err != nil {
		return nil, err
	}
	book := r.setup.Book
	err = book.Update(ctx, func() (err error) {
		if r.result.ID == 0 {
			r.result.ID, err = book.StartBuild(ctx, r.owner, r.options.Command, r.provenance)
			if err != nil {
				return err
			}
		}
		for _, l := range r.active {
			if err := r.record(ctx, l, byBacklog[l]); err != nil {
				return err
			}
		}
		if err := r.advance(ctx); err != nil {
			return err
		}
		r.noteCancelled()
		if claimMore {
			claimed, err = r.claim(ctx)
		}
		if err == nil && r.inFlight == 0 {
			err = r.settle(ctx)
		}
		if err != nil {
			return err
		}
		return r.checkpoint("recording")
	})
	return claimed, err
}

// settle lets the next plan see all that this round has made stale, and all that it has put right.
func (r *round) settle(ctx context.Context) error {
	for i, d := range r.world.Graph.Datasets {
		r.world.Fold(d)
		if err := r.setup.Book.Recheck(ctx, d, r.world.Record(d).Unchecked.Intersect(r.setup.Reach[i])); err != nil {
			return err
		}
	}
	return nil
}

// clearUp removes what tasks left staged when a store failed. If it is still down, a later command will.
func (b *builder) clearUp(ctx context.Context) error {
	left := b.runner.ClearUp(ctx)
	if len(left) == 0 {
		return nil
	}
	return b.setup.Book.Update(ctx, func() error {
		for _, t := range left {
			d := b.world.Graph.Dataset(t.Dataset)
			tuple, _ := d.Grid.Space.Index(t.Keys)
			// A claim would make stale what a later attempt built.
			unbuilt := partition.Run(tuple, t.Periods).Subtract(b.result.Built[d.Index])
			for _, out := range d.AllOutputs() {
				b.world.Leave(out, t.Attempt.Owner, unbuilt)
			}
		}
		return nil
	})
}

// sync makes what some tasks published durable. If it cannot, they have failed.
func (r *round) sync(ctx context.Context, l *backlog, tasks []*output) {
	s, err := r.setup.Stores.Store(l.Name)
	if writer, ok := s.(store.Writer); ok {
		err = writer.Sync(ctx)
	}
	for _, t := range tasks {
		if err != nil && t.succeeded() {
			t.err = err
		}
	}
}

func (t *task) succeeded() bool { return t.attempts > 0 && t.err == nil }

// record writes the outcomes of some tasks of one dataset into the book.
func (r *round) record(ctx context.Context, l *backlog, tasks []*output) error {
	if len(tasks) == 0 {
		return nil
	}
	var built, failed int64
	for _, t := range tasks {
		if t.edited != "" {
			l.state.halt(fault.New(fault.Unmet, "stopped building %s, because %s was edited", l.Name, t.edited).
				WithFix("build again, to run the job as it is now"))
		}
		if t.attempts == 0 {
			continue
		}
		r.outdated = true
		for _, f := range t.findings {
			if f.Dataset == l.Name {
				r.tellFinding(f)
			}
		}
		entry := r.entryOf(t)
		switch {
		case t.err == nil:
			built += t.set.Count()
			l.state.failuresInARow, l.state.failingFor = 0, 0
		case !t.stopped:
			failed += t.set.Count()
			r.noteFailure(t, entry)
		}
		if err := r.setup.Book.AddTask(ctx, l.Dataset, t.tuple, t.Periods, r.serial.Add(1), entry); err != nil {
			return err
		}
		l.state.counts.Spent += t.spent
	}
	l.state.counts.Built += built
	l.state.counts.Failed += failed
	byReading := groupBy(tasks, func(t *output) *state.Reading { return t.reading })
	for _, t := range tasks { // in their order, not the map's
		together := byReading[t.reading]
		if t != together[0] {
			continue
		}
		if err := r.finish(ctx, l, together); err != nil {
			return err
		}
	}
	r.recordStreak(l, tasks)
	return r.setup.Book.CountBuilt(ctx, r.result.ID, built, failed)
}

// recordStreak counts the failures of scheduled tasks. Any build's success ends the streak.
func (r *round) recordStreak(l *backlog, tasks []*output) {
	for _, t := range tasks {
		if t.succeeded() {
			r.world.EndStreak(l.Dataset)
		} else if t.jobFailed() && r.options.Background {
			r.world.FailUnasked(l.Dataset, t.set, t.cause(), r.clock())
		}
	}
}

func (r *round) entryOf(t *output) ledger.Task {
	entry := ledger.Task{
		Build: r.result.ID, Dataset: t.backlog.Name, Partitions: t.spec, Seq: t.seq,
		Started: t.started.UTC(), Seconds: t.spent.Seconds(), Attempts: t.attempts, Log: t.log.End(),
	}
	if t.stopped {
		entry.Error = "stopped before it finished"
	} else if t.err != nil {
		entry.Error = t.err.Error()
	}
	return entry
}

// noteFailure counts a failed task. Only a job's own failure is held against its partitions.
func (r *round) noteFailure(t *output, entry ledger.Task) {
	i := t.backlog.Index
	r.result.Failed[i] = r.result.Failed[i].Union(t.set)
	if !t.jobFailed() {
		t.backlog.state.noteUnreached(t.task)
		return
	}
	if t.place > 0 { // it is told once
		return
	}
	if !t.failedCheck() { // its findings have told of it
		r.failures = append(r.failures, entry)
	}
	if len(r.result.Failures) < keptFailures {
		r.result.Failures = append(r.result.Failures, entry)
	}
}

func (t *task) jobFailed() bool {
	return t.err != nil && !t.stopped && fault.KindOf(t.err) == fault.Unmet && !errors.Is(t.err, errUnchecked)
}

// setOf returns the partitions of those of some tasks that pass a test.
func setOf(tasks []*output, test func(*task) bool) partition.Set {
	var pile partition.Pile
	for _, t := range tasks {
		if test(t.task) {
			pile.Add(t.set)
		}
	}
	return pile.Set()
}

// finish ends the claim on some tasks that were claimed together.
func (r *round) finish(ctx context.Context, l *backlog, tasks []*output) error {
	d := l.Dataset
	o := state.Outcome{
		Ended:       setOf(tasks, func(*task) bool { return true }),
		Unstarted:   setOf(tasks, func(t *task) bool { return !t.ran }),
		Failed:      setOf(tasks, (*task).jobFailed),
		Interrupted: setOf(tasks, func(t *task) bool { return t.err != nil && t.touched }),
		Built:       setOf(tasks, (*task).succeeded),
		Disturbed:   setOf(tasks, func(t *task) bool { return t.succeeded() && t.disturbed }),
		InPlace:     r.writtenInPlace(d),
	}
	o.Diminished = o.Built.Intersect(l.irreplaceable)
	r.result.Disturbed[d.Index] = r.result.Disturbed[d.Index].Union(o.Disturbed)
	o.Disturbed = o.Disturbed.Union(r.readersOf(l, o.Built, func(in *graph.Dataset) partition.Set {
		theirs := r.world.Record(in).Claimed(r.owner)
		if theirs.Empty() || !r.writtenInPlace(in) {
			return nil
		}
		return theirs
	}))
	if err := r.recordContents(ctx, l, tasks, &o); err != nil {
		return err
	}
	r.world.Finish(d, r.owner, tasks[0].reading, o)
	// The readers of what its store has yet to load stay pending, and the next plan has them wait.
	unavailable := unavailableOf(tasks)
	r.world.NoteUnavailable(d, o.Built, unavailable)
	l.finish(o.Built.Subtract(unavailable))
	l.state.noteWritten(o.Built)
	r.result.Built[d.Index] = r.result.Built[d.Index].Union(o.Built)
	return nil
}

// unavailableOf returns the partitions that some tasks wrote, and that their store cannot serve yet.
func unavailableOf(tasks []*output) partition.Set {
	var pile partition.Pile
	for _, t := range tasks {
		for i, written := range t.written {
			if t.succeeded() && written.Unavailable {
				pile.Add(partition.One(t.tuple, t.Periods.Lo+int64(i)))
			}
		}
	}
	return pile.Set()
}

// recordContents records what some tasks wrote, and notes the partitions that came out as they were: the early cutoff.
func (r *round) recordContents(ctx context.Context, l *backlog, tasks []*output, o *state.Outcome) error {
	d, book := l.Dataset, r.setup.Book
	if !d.Stored && !r.world.HasBasis(d) {
		return nil
	}
	// What a task may have left half written is no one's alteration.
	halfWritten := o.Interrupted
	if l.job.Direct {
		halfWritten = o.Ended.Subtract(o.Unstarted).Subtract(o.Built)
	}
	if err := book.ForgetWritten(ctx, d, halfWritten); err != nil {
		return err
	}
	record := r.world.Record(d)
	known, err := book.Contents(ctx, d, o.Built.Intersect(record.Present.Union(record.Gone)))
	if err != nil {
		return err
	}
	place, err := r.setup.Stores.Store(d.Name)
	if err != nil && !o.Built.Empty() {
		return err
	}
	evidence := EvidenceOf(place)
	var same, empty partition.Pile
	contents := state.Contents{}
	for _, t := range tasks {
		for i := 0; t.succeeded() && i < len(t.written); i++ {
			ordinal := t.Periods.Lo + int64(i)
			content, unchanged := known.Find(t.tuple, ordinal).Replace(t.writtenAt(i), evidence, rand.Uint64())
			contents[t.tuple] = append(contents[t.tuple], content)
			if unchanged {
				same.Add(partition.One(t.tuple, ordinal))
			}
			if d.Stored && t.written[i].Signature == 0 {
				empty.Add(partition.One(t.tuple, ordinal))
			}
		}
	}
	book.SetContents(d, contents)
	o.Same, o.Empty = same.Set(), empty.Set()
	return nil
}

func (t *output) writtenAt(i int) state.Written {
	w := t.written[i]
	written := state.Written{Signs: state.Signs{Signature: w.Signature, Digest: w.Digest, Rows: w.Rows}, Result: w.Content}
	if t.bases != nil && !t.disturbed {
		written.Basis = t.bases[i]
	}
	return written
}

// EvidenceOf says how a store's partitions can be compared. The store may be nil.
func EvidenceOf(s store.Store) state.Evidence {
	if _, digests := s.(store.Digester); digests {
		return state.ByDigest
	}
	if s != nil && s.Traits().ExactSignatures {
		return state.BySignature
	}
	return state.ByCount
}
