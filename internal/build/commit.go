package build

import (
	"context"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/store"
)

// commit makes a group of results durable, and claims the next tasks in the same transaction.
func (r *round) commit(ctx context.Context, finished []*task, claimMore bool) (claimed []*task, err error) {
	byLane := map[*lane][]*task{}
	for _, t := range finished {
		t.lane.inFlight--
		byLane[t.lane] = append(byLane[t.lane], t)
	}
	for l := range byLane {
		if err := r.sync(ctx, l); err != nil {
			return nil, err
		}
	}
	if err := r.checkpoint("synced"); err != nil {
		return nil, err
	}
	err = r.Book.Update(ctx, func() (err error) {
		if r.result.ID == 0 {
			if r.result.ID, err = r.Book.StartBuild(ctx, r.owner, r.Command); err != nil {
				return err
			}
		}
		for _, l := range r.active {
			if tasks := byLane[l]; tasks != nil {
				if err := r.record(ctx, l, tasks); err != nil {
					return err
				}
			}
		}
		if r.advance(); claimMore {
			claimed = r.claim()
		}
		if r.inFlight == 0 { // the next plan must see all that this round has made stale
			for _, d := range r.world.Graph.Datasets {
				r.world.Fold(d)
			}
		}
		return r.checkpoint("recording")
	})
	return claimed, err
}

func (r *round) sync(ctx context.Context, l *lane) error {
	s, err := r.Stores.Store(l.Name)
	if writer, ok := s.(store.Writer); ok {
		return writer.Sync(ctx)
	}
	return err
}

// record writes the outcomes of some tasks of one lane into the book.
func (r *round) record(ctx context.Context, l *lane, tasks []*task) error {
	d, record, counts := l.Dataset, r.world.Record(l.Dataset), &r.counts[l.Index]
	r.world.Fold(d) // while the claims stand, so that a change during a task is not lost
	var all, built, failed partition.Pile
	for _, t := range tasks {
		all.Add(t.set)
		switch {
		case t.attempts == 0:
			record.Incomplete = record.Incomplete.Subtract(t.wasWhole)
			continue
		case t.err == nil:
			built.Add(t.set)
		case t.touched:
			record.Interrupted = record.Interrupted.Union(t.set)
		}
		entry := ledger.Task{
			Build: r.result.ID, Dataset: d.Name, Partitions: d.Grid.Spec(t.tuple, t.Periods), Seq: t.seq,
			Started: t.started.UTC(), Seconds: t.spent.Seconds(), Attempts: t.attempts, Log: t.log.End(nil),
		}
		if t.stopped {
			entry.Error = "stopped before it finished"
		} else if t.err != nil {
			entry.Error = t.err.Error()
			r.noteFailure(t, entry, &failed)
		}
		counts.Spent, r.ran = counts.Spent+t.spent, true
		if err := r.Book.AddTask(ctx, d, t.tuple, t.Periods, r.serial.Add(1), entry); err != nil {
			return err
		}
	}
	succeeded := built.Set()
	same, err := r.compare(ctx, l, tasks, succeeded)
	if err != nil {
		return err
	}
	r.world.Returned(d, same)
	r.world.Log(d, state.Rebuilt, succeeded.Subtract(same))
	r.world.Built(d, succeeded)
	record.Fail(failed.Set(), r.world.Stamps[d.Index])
	record.Release(r.owner, all.Set())
	l.finish(succeeded)
	r.result.Built[d.Index] = r.result.Built[d.Index].Union(succeeded)
	r.result.Failed[d.Index] = r.result.Failed[d.Index].Union(failed.Set())
	counts.Built, counts.Failed = counts.Built+succeeded.Count(), counts.Failed+failed.Set().Count()
	return r.Book.CountBuilt(ctx, r.result.ID, succeeded.Count(), failed.Set().Count())
}

// noteFailure counts a job's failure. A store's is the whole build's, and is not held against the partition.
func (r *round) noteFailure(t *task, entry ledger.Task, failed *partition.Pile) {
	if fault.KindOf(t.err) != fault.Unmet {
		return
	}
	failed.Add(t.set)
	if r.failures = append(r.failures, entry); len(r.result.Failures) < keptFailures {
		r.result.Failures = append(r.result.Failures, entry)
	}
}

// compare records what some tasks wrote, and returns the partitions that came out as they were: the early cutoff.
func (r *round) compare(ctx context.Context, l *lane, tasks []*task, built partition.Set) (partition.Set, error) {
	if !l.Stored {
		return nil, nil
	}
	d, record := l.Dataset, r.world.Record(l.Dataset)
	known, err := r.Book.Contents(ctx, d, built.Intersect(record.Present.Union(record.Deleted)))
	var same, empty partition.Pile
	for _, t := range tasks {
		for i := 0; t.err == nil && i < len(t.written); i++ {
			ordinal, written := t.Periods.Lo+int64(i), t.written[i]
			old := ledger.FindContent(known[t.tuple], ordinal)
			if written.Content != 0 && written.Content == old.Rows || written.Digest != 0 && written.Digest == old.Digest {
				same.Add(partition.One(t.tuple, ordinal))
			}
			if written.Signature == 0 {
				empty.Add(partition.One(t.tuple, ordinal))
			}
			r.Book.SetContents(d, t.tuple, ledger.Content{Ordinal: ordinal, Signature: max(written.Signature, ledger.EmptySignature), Digest: written.Digest, Rows: written.Content})
		}
	}
	record.BuiltEmpty = record.BuiltEmpty.Subtract(built).Union(empty.Set())
	record.Observed = record.Observed.Union(built)
	return same.Set(), err
}
