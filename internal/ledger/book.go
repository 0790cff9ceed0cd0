package ledger

import (
	"context"
	"database/sql"
	"slices"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/state"
)

// Book is one command's copy of the records: a world that it reads, changes and saves. It is not safe for concurrent use.
type Book struct {
	World *state.World
	// Fence, if set, must still be held for an update to commit.
	Fence *Lease

	ledger *Ledger
	pages  []page // by Dataset.Index
	byID   map[int64]*graph.Dataset
	seq    int64   // the ledger's, when it was last read or written
	tx     querier // during Update

	// production is set for an environment's book, and blended to the reach within which it has been laid over that.
	production *Book
	blended    []partition.Set
}

// page is what the ledger held for one dataset when it was last read or written.
type page struct {
	// Entry is what the project says of the dataset, and savedEntry what the ledger does.
	Entry
	savedEntry Entry
	saved      state.Record
	// foreign is the parts of the record's sets that the graph cannot hold.
	foreign map[string]portable
	exports exports
	// version is 0 if the ledger has no record of it.
	version, lastChange, untilCompaction int64
	// reshaped is set when the ledger's record is of another shape, and saving will discard it.
	reshaped bool

	// contents is complete for contentsRead, and holds unsavedContents too.
	contents, unsavedContents state.Contents
	contentsRead              partition.Set
	// noContents is set when the ledger is known to hold none, which spares a query.
	noContents bool
}

// Load reads the records of a graph's datasets, and the changes that they have not yet folded in.
// entries and identities go by Dataset.Index.
func (l *Ledger) Load(ctx context.Context, g *graph.Graph, entries []Entry, identities []state.Identity) (*Book, error) {
	b := l.newBook(g, entries, identities)
	return b, b.load(ctx)
}

func (l *Ledger) newBook(g *graph.Graph, entries []Entry, identities []state.Identity) *Book {
	n := len(g.Datasets)
	b := &Book{World: state.NewWorld(g, identities), ledger: l, pages: make([]page, n), byID: make(map[int64]*graph.Dataset, n)}
	for i, d := range g.Datasets {
		b.pages[i].Entry = entries[i]
		b.byID[entries[i].ID] = d
	}
	return b
}

func (b *Book) load(ctx context.Context) error {
	return b.ledger.read(ctx, func(q querier, m meta) error {
		if err := b.readRecords(ctx, q, m); err != nil {
			return err
		}
		if err := b.convert(ctx, q, m); err != nil {
			return err
		}
		return b.readChanges(ctx, q, b.oldestCursors())
	})
}

// readRecords reads the records written since the book last looked.
func (b *Book) readRecords(ctx context.Context, q querier, m meta) error {
	known := b.seq
	b.seq, b.World.Seq = m.seq, m.seq
	if m.format == 1 {
		return nil
	}
	var row page
	var blob sql.RawBytes
	fields, finish := entryFields(&row.savedEntry)
	fields = append(fields, &row.version, &row.lastChange, &row.untilCompaction, &blob, &row.noContents)
	const query = "SELECT " + entryColumns + `, version, last_change, until_compaction, record,
		NOT EXISTS (SELECT 1 FROM partita_contents WHERE dataset = id) FROM partita_records WHERE version > $1`
	var read []*graph.Dataset
	err := each(ctx, q, query, []any{known}, fields, func() error {
		finish()
		d := b.byID[row.savedEntry.ID]
		if d == nil {
			return nil
		}
		p := &b.pages[d.Index]
		row.Entry = p.Entry
		*p = row
		s, err := decodeStored(blob)
		if p.savedEntry.Shape != p.Shape {
			b.forgetShape(d, s.paused)
			return nil
		}
		p.saved, p.foreign = b.resolve(d, s)
		b.World.Restore(d, p.saved)
		read = append(read, d)
		return err
	})
	for i := 0; i < len(read) && err == nil; i++ {
		err = b.noteDeparted(ctx, q, m, read[i])
	}
	return err
}

// forgetShape starts anew on a dataset whose record is of another shape.
func (b *Book) forgetShape(d *graph.Dataset, paused bool) {
	p := &b.pages[d.Index]
	p.reshaped, p.lastChange = true, 0
	b.World.Restore(d, state.Record{Distrust: true, Paused: paused})
}

// catchUp brings the book up to date. It loses what is unsaved of each dataset that another process has written.
func (b *Book) catchUp(ctx context.Context, q querier, m meta) error {
	known := b.seq
	if m.seq == known {
		return nil
	}
	if err := b.readRecords(ctx, q, m); err != nil {
		return err
	}
	err := b.readChanges(ctx, q, slices.Repeat([]int64{known}, len(b.pages)))
	if err != nil || b.blended == nil {
		return err
	}
	return b.Blend(ctx, b.blended)
}

// Refresh brings the book up to date. No change may have been logged since it was last saved.
func (b *Book) Refresh(ctx context.Context) error {
	return b.ledger.read(ctx, func(q querier, m meta) error { return b.catchUp(ctx, q, m) })
}

// WasPaused reports whether the record that was last written under a name is paused. The ledger must not be of format 1.
func (b *Book) WasPaused(ctx context.Context, name string) (paused bool, err error) {
	var blob []byte
	err = b.ask(ctx, func(q querier) error {
		const query = "SELECT record FROM partita_records WHERE name = $1 ORDER BY version DESC LIMIT 1"
		return each(ctx, q, query, []any{name}, []any{&blob}, func() error {
			s, err := decodeStored(blob)
			paused = s.paused
			return err
		})
	})
	return paused, err
}

// Moved reports whether anyone has written the record of any of some datasets since the book last looked.
func (b *Book) Moved(ctx context.Context, datasets []*graph.Dataset) (moved bool, err error) {
	var id int64
	err = b.ask(ctx, func(q querier) error {
		return each(ctx, q, "SELECT id FROM partita_records WHERE version > $1", []any{b.seq}, []any{&id}, func() error {
			moved = moved || slices.Contains(datasets, b.byID[id])
			return nil
		})
	})
	return moved, err
}

// Version moves whenever a dataset's record is written. It is 0 if the ledger has none.
func (b *Book) Version(d *graph.Dataset) int64 { return b.pages[d.Index].version }

// Update brings the book up to date, lets change alter the world, and saves the result, all in one transaction.
// Every other writer waits meanwhile, so change must not ask a store or run users' code.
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
		if err := b.catchUp(ctx, q, meta{Format(), seq}); err != nil {
			return err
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

// Offer saves what a question has noticed, if that can be done at once and no one has written since the book was
// read. Otherwise the next command notices the same.
func (b *Book) Offer(ctx context.Context) error {
	// A shape that is only being tried out must leave no trace.
	reshaped := slices.ContainsFunc(b.pages, func(p page) bool { return p.reshaped })
	if reshaped || !slices.ContainsFunc(b.World.Graph.Datasets, b.changed) {
		return nil
	}
	return b.ledger.offer(ctx, func(q querier, seq int64) error {
		if seq != b.seq {
			return nil
		}
		return b.save(ctx, q)
	})
}

func (b *Book) changed(d *graph.Dataset) bool {
	p := &b.pages[d.Index]
	// A composite's entry is all that tells of it when it is renamed.
	moved := p.Entry != p.savedEntry && (p.version != 0 || d.Composite() && d.HasReaders)
	return moved || p.unsavedContents != nil || len(b.unsaved(d)) > 0 || !b.World.Own(d).Equal(p.saved)
}

func (b *Book) save(ctx context.Context, q querier) error {
	if slices.ContainsFunc(b.World.Graph.Datasets, b.endsOthersClaim) {
		if err := b.ledger.dropStrayOutput(ctx, q); err != nil {
			return err
		}
	}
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

// endsOthersClaim reports whether saving a dataset would end the claim of another build, which must have died.
func (b *Book) endsOthersClaim(d *graph.Dataset) bool {
	for _, claim := range b.pages[d.Index].saved.Claims {
		own := b.Fence != nil && b.Fence.name == claim.Owner
		stays := slices.ContainsFunc(b.World.Record(d).Claims, func(c state.Claim) bool { return c.Owner == claim.Owner })
		if !own && !stays {
			return true
		}
	}
	return false
}

const saveRecord = `INSERT INTO partita_records VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)
	ON CONFLICT (id) DO UPDATE SET name = excluded.name, place = excluded.place, written = excluded.written,
	shape = excluded.shape, job = excluded.job, inputs = excluded.inputs, used = excluded.used, version = excluded.version,
	last_change = excluded.last_change, until_compaction = excluded.until_compaction, record = excluded.record`

func (b *Book) savePage(ctx context.Context, q querier, d *graph.Dataset, version int64) error {
	if err := b.World.Check(d); err != nil {
		return err
	}
	if err := b.keepOverlaid(ctx, d); err != nil {
		return err
	}
	p, r := &b.pages[d.Index], b.World.Own(d)
	if p.reshaped {
		for _, table := range []string{"partita_changes", "partita_contents", "partita_tasks"} {
			if _, err := q.ExecContext(ctx, "DELETE FROM "+table+" WHERE dataset = $1", p.ID); err != nil {
				return err
			}
		}
		p.reshaped = false
	}
	if err := b.saveChanges(ctx, q, d); err != nil {
		return err
	}
	if err := b.saveContents(ctx, q, d); err != nil {
		return err
	}
	s := b.store(d, r, p.foreign)
	used := len(s.sets["present"]) + len(s.sets["gone"])
	p.version, p.saved, p.savedEntry = version, r, p.Entry
	_, err := q.ExecContext(ctx, saveRecord,
		p.ID, production, p.Name, p.Place, p.Written, p.Shape, p.FirstName, p.FirstPlace,
		int64(p.Job), string(p.Inputs), min(used, 1), version, p.lastChange, p.untilCompaction, s.encode())
	return err
}

// ask runs f in the transaction during an Update, so that it sees what that sees, and else on a snapshot.
func (b *Book) ask(ctx context.Context, f func(q querier) error) error {
	if b.tx != nil {
		return b.ledger.explain(f(b.tx))
	}
	return b.ledger.ask(ctx, f)
}
