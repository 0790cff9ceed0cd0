package ledger

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/state"
)

// Identity says which of the ledger's records is a dataset's.
type Identity struct {
	ID int64
	// Shape is the calendar and keys. A record of another shape under the same ID vouches for nothing.
	Shape string
}

// Book is one command's view of the ledger: a world that it reads, changes and saves. It is not safe for concurrent use.
type Book struct {
	World *state.World
	// Fence, if set, must still be held for an update to commit.
	Fence *Lease

	ledger *Ledger
	pages  []page // by Dataset.Index
	byID   map[int64]*graph.Dataset
	seq    int64   // the ledger's, when it was last read or written
	tx     querier // during Update
}

// page is what the ledger held for one dataset when it was last read or written.
type page struct {
	Identity
	version, lastChange, untilCompaction int64
	saved                                *state.Record
	foreign                              map[string]portable
	reshaped                             bool
	contents                             map[int64][]Content // to be saved, by tuple
}

// Load reads the records of a graph's datasets, and the changes that they have not yet folded in.
func (l *Ledger) Load(ctx context.Context, g *graph.Graph, identities []Identity, stamps []state.Stamp) (*Book, error) {
	n := len(g.Datasets)
	b := &Book{
		World:  &state.World{Graph: g, Records: make([]*state.Record, n), Stamps: stamps, Logs: make([][]state.Change, n)},
		ledger: l, pages: make([]page, n), byID: make(map[int64]*graph.Dataset, n),
	}
	blank := &state.Record{}
	for i, d := range g.Datasets {
		b.pages[i], b.World.Records[i], b.byID[identities[i].ID] = page{Identity: identities[i], saved: blank}, &state.Record{}, d
	}
	return b, l.read(ctx, func(q querier) error {
		var seq int64
		if err := q.QueryRowContext(ctx, "SELECT seq FROM partita_meta").Scan(&seq); err != nil {
			return err
		}
		if err := b.readRecords(ctx, q, seq); err != nil {
			return err
		}
		return b.readChanges(ctx, q, b.oldestCursors())
	})
}

// readRecords reads the records written since the book last looked.
func (b *Book) readRecords(ctx context.Context, q querier, seq int64) error {
	var row page
	var blob sql.RawBytes
	err := each(ctx, q, "SELECT id, shape, version, last_change, until_compaction, record FROM partita_datasets WHERE version > $1", []any{b.seq},
		[]any{&row.ID, &row.Shape, &row.version, &row.lastChange, &row.untilCompaction, &blob}, func() error {
			d := b.byID[row.ID]
			if d == nil {
				return nil
			}
			p := &b.pages[d.Index]
			p.version, p.untilCompaction = row.version, row.untilCompaction
			if p.reshaped = row.Shape != p.Shape; p.reshaped {
				*b.World.Records[d.Index] = state.Record{Distrust: true}
				return nil
			}
			s, err := decodeStored(blob)
			p.saved, p.foreign = s.resolve(d.Grid)
			p.lastChange, *b.World.Records[d.Index] = row.lastChange, *p.saved.Clone()
			return err
		})
	b.seq, b.World.Seq = seq, seq
	return err
}

// oldestCursors returns, for each dataset, the sequence number past which some reader has not seen its changes.
func (b *Book) oldestCursors() []int64 {
	oldest := slices.Repeat([]int64{b.seq}, len(b.pages))
	for _, d := range slices.Backward(b.World.Graph.Datasets) {
		cursor := oldest[d.Index]
		if r := b.World.Record(d); !d.Composite() {
			if cursor = r.Cursor; !d.HasJob || r.Blank() {
				continue
			}
		}
		for _, e := range d.Edges {
			oldest[e.In.Index] = min(oldest[e.In.Index], cursor)
		}
	}
	return oldest
}

// Version moves whenever a dataset's record is written.
func (b *Book) Version(d *graph.Dataset) int64 { return b.pages[d.Index].version }

// Update brings the book up to date, lets change alter the world, and saves the result, all in one transaction.
// After an error the book must not be used again.
func (b *Book) Update(ctx context.Context, change func() error) error {
	return b.ledger.write(ctx, func(q querier, seq int64) error {
		b.tx = q
		defer func() { b.tx = nil }()
		if b.Fence != nil {
			if err := b.Fence.fence(ctx, q); err != nil {
				return err
			}
		}
		if known := b.seq; seq != known {
			if err := b.readRecords(ctx, q, seq); err != nil {
				return err
			}
			if err := b.readChanges(ctx, q, slices.Repeat([]int64{known}, len(b.pages))); err != nil {
				return err
			}
		}
		if err := change(); err != nil {
			return err
		}
		if err := b.World.Graph.Err(); err != nil {
			return err
		}
		return b.save(ctx, q)
	})
}

// Offer saves what a question has noticed, if there is anything, if the ledger can be written, and if no
// one has written since it was read. Otherwise the next command notices the same.
func (b *Book) Offer(ctx context.Context) error {
	changed := false
	for _, d := range b.World.Graph.Datasets {
		// An edit of the project that is only being tried out must leave no trace.
		rules := b.World.Stamps[d.Index].Rules
		edited := d.HasJob && !d.JobChangesForward && slices.ContainsFunc(b.World.Record(d).Made, func(m state.Made) bool { return m.Rules != rules })
		if edited || b.pages[d.Index].reshaped {
			return nil
		}
		changed = changed || b.changed(d)
	}
	if !changed || b.ledger.readOnly != nil {
		return nil
	}
	return b.ledger.write(ctx, func(q querier, seq int64) error {
		if seq != b.seq {
			return nil
		}
		return b.save(ctx, q)
	})
}

func (b *Book) changed(d *graph.Dataset) bool {
	p, log := &b.pages[d.Index], b.World.Logs[d.Index]
	return p.contents != nil || len(log) > 0 && log[len(log)-1].Seq > b.seq || !b.World.Record(d).Equal(p.saved)
}

func (b *Book) save(ctx context.Context, q querier) error {
	version, changed := b.World.Seq+1, false
	for _, d := range b.World.Graph.Datasets {
		if b.changed(d) {
			if err := b.savePage(ctx, q, d, version); err != nil {
				return err
			}
			changed = true
		}
	}
	if !changed {
		return nil
	}
	b.seq, b.World.Seq = version, version
	_, err := q.ExecContext(ctx, "UPDATE partita_meta SET seq = $1", version)
	return err
}

func (b *Book) savePage(ctx context.Context, q querier, d *graph.Dataset, version int64) error {
	p, r := &b.pages[d.Index], b.World.Record(d)
	if p.reshaped {
		for _, table := range []string{"partita_changes", "partita_contents", "partita_tasks"} {
			if _, err := q.ExecContext(ctx, "DELETE FROM "+table+" WHERE dataset = $1", p.ID); err != nil {
				return err
			}
		}
		p.reshaped = false
	}
	if err := errors.Join(b.saveChanges(ctx, q, d), b.saveContents(ctx, q, d)); err != nil {
		return err
	}
	if d.HasJob && r.Cursor != p.saved.Cursor && p.foreign["present"] != nil {
		// The cursor has passed changes that may concern key values which this checkout lacks.
		p.foreign["changed"] = p.foreign["present"]
	}
	p.version, p.saved = version, r.Clone()
	_, err := q.ExecContext(ctx, `INSERT INTO partita_datasets VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (id) DO UPDATE SET shape = excluded.shape,
		version = excluded.version, last_change = excluded.last_change, until_compaction = excluded.until_compaction, record = excluded.record`,
		p.ID, d.Name, p.Shape, version, p.lastChange, p.untilCompaction, store(r, d.Grid, p.foreign).encode())
	return err
}

// reader returns the transaction during an Update, so that reads see what it sees.
func (b *Book) reader() querier {
	if b.tx != nil {
		return b.tx
	}
	return b.ledger.reads
}

// Holdings returns what a dataset's record holds as present, and with no periods what it holds as deleted, for discovery.
func (l *Ledger) Holdings(ctx context.Context, id int64, cal *calendar.Calendar, keys int) (held []graph.Holding, err error) {
	var blob []byte
	err = each(ctx, l.reads, "SELECT record FROM partita_datasets WHERE id = $1", []any{id}, []any{&blob}, func() error {
		s, err := decodeStored(blob)
		for i, g := range slices.Concat(s.sets["present"], s.sets["deleted"]) {
			var periods span.Set
			if i < len(s.sets["present"]) {
				periods = g.labels.Map(func(label int64) int64 { return ordinalOf(cal, label) })
			}
			for _, text := range g.keys {
				// A record of another shape has other keys.
				if values := keyValues(nil, text, keys); len(values) == keys {
					held = append(held, graph.Holding{Keys: values, Periods: periods})
				}
			}
		}
		return err
	})
	return held, l.explain(err)
}
