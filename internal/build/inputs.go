package build

import (
	"context"
	"errors"
	"slices"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/store"
)

// The record will say that a task read its inputs as the ledger knows them. This file sees to it that it did.

// expectation is what the ledger says of the partitions that a task reads of one dataset.
type expectation struct {
	job.Read
	tally
	// contents has the signatures that the tally sums up, and tuples has the tuple of each slice.
	// It is a map of its own, since commits write to the book's while the task runs.
	contents state.Contents
	tuples   []int64
	// ignored is set for `on_change: ignore`, where only a partition's going matters.
	ignored bool
	// checked is nil unless it is a source with checks. It has the mark of each partition that they have seen.
	checked map[uint64]bool
	// unchecked is set if the ledger says that they have not passed all of it.
	unchecked bool
	// activity is that of its files as the attempt began.
	activity store.Activity
}

// tally sums up the signatures of some partitions that have rows.
type tally struct {
	count int
	sum   uint64
}

// add returns the partition's mark, which stands for it and its signature.
func (t *tally) add(slice int, ordinal int64, signature uint64) (mark uint64) {
	mark = state.Mix(state.Mix(uint64(slice), uint64(ordinal)), signature)
	t.count++
	t.sum += mark
	return mark
}

func (e *expectation) gated() bool { return e.checked != nil }

func expect(w *state.World, read job.Read, contents state.Contents, ignored bool) *expectation {
	d := w.Graph.Dataset(read.Dataset)
	e := &expectation{Read: read, contents: state.Contents{}, ignored: ignored}
	if w.Gated(d) {
		e.checked = map[uint64]bool{}
	}
	for tuple, periods := range read.Set.Runs() {
		slice := len(e.tuples)
		for _, c := range contents.Of(partition.Run(tuple, periods)) {
			e.unchecked = e.unchecked || !w.Admits(d, c)
			if c.Signature <= state.EmptySignature {
				continue
			}
			mark := e.add(slice, c.Ordinal, c.Signature)
			if e.gated() {
				e.checked[mark] = true
			}
		}
		e.contents[tuple] = contents[tuple]
		e.tuples = append(e.tuples, tuple)
	}
	return e
}

// signatureOf returns the signature that a partition of a slice has, or the expected one if it has only been compacted.
func (e *expectation) signatureOf(slice int, groups []store.Group, now store.Entry) uint64 {
	expected := e.contents.Find(e.tuples[slice], now.Ordinal).Signature
	if expected != now.Signature && e.Slices[slice].Had(groups, now.Ordinal, expected) {
		return expected
	}
	return now.Signature
}

// errUnchecked keeps a task from using what no check has passed. It is not held against the task's partitions.
var errUnchecked = errors.New("has changed since it was checked")

func (e *expectation) refuse(t *task) error {
	return fault.New(fault.Unmet, "%s %s was not built, because a partition of %s %w", t.Dataset, t.Partitions[0].ID, e.Dataset, errUnchecked).
		WithFix("build again, to check it as it is now")
}

// finding is what a look at a task's inputs found.
type finding struct {
	changed bool
	// vanished names an input of which a partition has gone.
	vanished string
}

// lookBefore looks at a task's inputs as an attempt begins. It fails the task if one has gone.
// A store that is slow to ask is asked only where an output or a check is at stake.
func (b *builder) lookBefore(ctx context.Context, t *task) (found finding, err error) {
	for _, e := range t.expected {
		if e.unchecked {
			return found, e.refuse(t)
		}
		place, err := b.source(e.Read)
		if err != nil {
			return found, err
		}
		watcher, watched := b.watcherOf(t, e, place)
		if watched {
			e.activity, err = watcher.Activity(ctx, b.selection(e))
		}
		if err == nil && (watched || t.replaces || e.gated()) {
			err = b.compare(ctx, t, place, e, &found)
		}
		if err != nil {
			return found, err
		}
	}
	if found.vanished != "" {
		return found, fault.New(fault.Unmet, "a partition of %s that it needs has gone since the build began", found.vanished).
			WithFix("build again, to plan with what is there now")
	}
	return found, nil
}

// lookAfter looks at a task's inputs again once its job has ended.
func (b *builder) lookAfter(ctx context.Context, t *task, found *finding) error {
	for _, e := range t.expected {
		place, err := b.source(e.Read)
		if err != nil {
			return err
		}
		if watcher, watched := b.watcherOf(t, e, place); watched {
			activity, err := watcher.Activity(ctx, b.selection(e))
			if err != nil {
				return err
			}
			if activity == e.activity {
				continue
			}
			// Files that were written and have the sizes that they had may have changed and changed back.
			// Where they have grown or been linked to, the signatures tell whether these partitions changed.
			rewritten := activity.Sizes == e.activity.Sizes
			if rewritten && e.gated() {
				return e.refuse(t)
			}
			found.changed = found.changed || rewritten && !e.ignored
		}
		if err := b.compare(ctx, t, place, e, found); err != nil {
			return err
		}
	}
	return nil
}

// readsSnapshot reports whether a task reads a store as this build first read it, whatever has become of it since.
func (b *builder) readsSnapshot(t *task, dataset string) bool {
	p := b.setup.Project
	return t.lead.job.SQL != "" && p.Executor == nil && p.Datasets[dataset].Store.Kind.ServesSnapshots
}

func (b *builder) watcherOf(t *task, e *expectation, place store.Store) (store.Watcher, bool) {
	watcher, ok := place.(store.Watcher)
	return watcher, ok && !b.readsSnapshot(t, e.Dataset)
}

func (b *builder) selection(e *expectation) store.Selection {
	return store.Selection{Slices: e.Slices, Owner: b.owner}
}

// compare sets what a store shows now against what was expected.
func (b *builder) compare(ctx context.Context, t *task, place store.Store, e *expectation, found *finding) error {
	query := queryOf(e.Slices)
	if b.readsSnapshot(t, e.Dataset) {
		query.Owner = b.owner
	}
	groups, err := place.Scan(ctx, query)
	if err != nil {
		return err
	}
	var now tally
	for i, slice := range e.Slices {
		// Its store may answer a job's queries all the same, with rows left out.
		if len(slice.Unavailable(groups)) > 0 {
			return fault.Storagef("%s: a partition of %s that it needs has become unavailable", t.Dataset, e.Dataset).
				WithFix("build again once the store has loaded it")
		}
		for _, entry := range slice.Entries(groups) {
			if entry.Signature <= state.EmptySignature {
				continue
			}
			mark := now.add(i, entry.Ordinal, e.signatureOf(i, groups, entry))
			if e.gated() && !e.checked[mark] {
				return e.refuse(t)
			}
		}
	}
	if now.count < e.count {
		found.vanished = e.Dataset
	}
	found.changed = found.changed || now != e.tally && !e.ignored
	return nil
}

func queryOf(read []store.Slice) store.Query {
	var periods span.Builder
	keys := make([][]string, len(read[0].Keys))
	for _, slice := range read {
		periods.Add(slice.Periods.Lo, slice.Periods.Hi)
		for key, value := range slice.Keys {
			keys[key] = append(keys[key], value)
		}
	}
	for key := range keys {
		slices.Sort(keys[key])
		keys[key] = slices.Compact(keys[key])
	}
	return store.Query{Periods: periods.Set(), Keys: keys}
}
