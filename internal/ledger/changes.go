package ledger

import (
	"context"
	"slices"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/state"
)

// A dataset's log is compacted each time it has doubled, and grown by at least this many entries.
const compactionSlack = 16

func eachChange(ctx context.Context, q querier, id, after int64, visit func(state.Change, portable)) error {
	var c state.Change
	var blob []byte
	const query = "SELECT seq, at, kind, partitions FROM partita_changes WHERE dataset = $1 AND seq > $2 ORDER BY seq"
	return each(ctx, q, query, []any{id, after}, []any{&c.Seq, &c.At, &c.Kind, &blob}, func() error {
		d, err := unseal(blob)
		if err == nil {
			visit(c, d.set())
		}
		return err
	})
}

func (b *Book) changesAfter(ctx context.Context, q querier, d *graph.Dataset, after int64) (changes []state.Change, err error) {
	if p := &b.pages[d.Index]; p.lastChange > after && !p.reshaped {
		err = eachChange(ctx, q, p.ID, after, func(c state.Change, set portable) {
			c.Set, _ = set.resolve(d.Grid)
			changes = append(changes, c)
		})
	}
	return changes, err
}

// readChanges adds to the world each dataset's changes past a sequence number of its own.
func (b *Book) readChanges(ctx context.Context, q querier, after []int64) error {
	for i, d := range b.World.Graph.Datasets {
		changes, err := b.changesAfter(ctx, q, d, after[i])
		if err != nil {
			return err
		}
		b.World.Replay(d, changes)
	}
	return nil
}

// oldestCursors returns, for each dataset, the sequence number past which some reader has not seen its changes.
func (b *Book) oldestCursors() []int64 {
	oldest := slices.Repeat([]int64{b.seq}, len(b.pages))
	var lower func(reader *graph.Dataset, cursor int64)
	lower = func(reader *graph.Dataset, cursor int64) {
		for _, e := range reader.Edges {
			oldest[e.In.Index] = min(oldest[e.In.Index], cursor)
			if e.In.Composite() {
				lower(e.In, cursor)
			}
		}
	}
	for _, d := range b.World.Graph.Datasets {
		if !d.Composite() {
			lower(d, b.World.OldestCursor(d))
		}
	}
	return oldest
}

// unsaved returns the changes logged since the book was last saved.
func (b *Book) unsaved(d *graph.Dataset) []state.Change { return b.World.ChangesAfter(d, b.seq) }

// LastInputChange returns the sequence number of the latest change to anything that a dataset reads, or 0.
func (b *Book) LastInputChange(d *graph.Dataset) (seq int64) {
	for _, e := range d.Edges {
		seq = max(seq, b.pages[e.In.Index].lastChange)
		if log := b.unsaved(e.In); len(log) > 0 {
			seq = max(seq, log[len(log)-1].Seq)
		}
		if e.In.Composite() {
			seq = max(seq, b.LastInputChange(e.In))
		}
	}
	return seq
}

// Changes returns a dataset's whole log, oldest first.
func (b *Book) Changes(ctx context.Context, d *graph.Dataset) (changes []state.Change, err error) {
	err = b.ask(ctx, func(q querier) (err error) {
		changes, err = b.changesAfter(ctx, q, d, 0)
		return err
	})
	return append(changes, b.unsaved(d)...), err
}

func (b *Book) saveChanges(ctx context.Context, q querier, d *graph.Dataset) error {
	p := &b.pages[d.Index]
	for _, c := range b.unsaved(d) {
		var e encoder
		e.set(export(d.Grid, c.Set))
		const insert = "INSERT INTO partita_changes VALUES ($1, $2, $3, $4, $5)"
		if _, err := q.ExecContext(ctx, insert, p.ID, c.Seq, c.At, string(c.Kind), e.sealed()); err != nil {
			return err
		}
		p.lastChange, p.untilCompaction = c.Seq, p.untilCompaction-1
	}
	if p.untilCompaction > -compactionSlack {
		return nil
	}
	var err error
	p.untilCompaction, err = compact(ctx, q, p.ID)
	return err
}

// compact drops each entry whose partitions have all had the same kind of change again. A reader
// at any cursor still learns of them, so the log grows with partitions and not with builds.
func compact(ctx context.Context, q querier, id int64) (kept int64, err error) {
	var log []state.Change
	numbers := map[string]int64{}
	err = eachChange(ctx, q, id, 0, func(c state.Change, set portable) {
		var pile partition.Pile
		for _, g := range set {
			var tuples span.Builder
			for _, text := range g.keys {
				if _, known := numbers[text]; !known {
					numbers[text] = int64(len(numbers))
				}
				tuples.Add(numbers[text], numbers[text]+1)
			}
			pile.Add(partition.Of(tuples.Set(), g.labels))
		}
		c.Set = pile.Set()
		log = append(log, c)
	})
	later := map[state.Kind]*partition.Pile{}
	for _, c := range slices.Backward(log) {
		if later[c.Kind] == nil {
			later[c.Kind] = &partition.Pile{}
		}
		if last := later[c.Kind].Lacks(c.Set); !last.Empty() {
			later[c.Kind].Add(last)
			kept++
		} else if err == nil {
			_, err = q.ExecContext(ctx, "DELETE FROM partita_changes WHERE dataset = $1 AND seq = $2", id, c.Seq)
		}
	}
	return kept, err
}
