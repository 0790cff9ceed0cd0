package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"math"
	"slices"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/state"
)

// One row holds about this many adjacent partitions, so that years are read in a few rows.
const chunkPartitions = 128

// Up to this many tuples are read one by one; more, in one sweep.
const fewTuples = 256

func chunkOf(cal *calendar.Calendar, ordinal int64) int64 {
	if cal == nil {
		return 0
	}
	return labelOf(cal, ordinal) / (chunkPartitions * cal.Shortest())
}

// Contents returns what is recorded of some partitions, and perhaps of others. The book remembers it until another
// process writes the dataset's record. It may be called for several datasets at once.
// The map is the book's own, and SetContents writes to it.
func (b *Book) Contents(ctx context.Context, d *graph.Dataset, of partition.Set) (state.Contents, error) {
	if b.blended != nil {
		return b.blendedContents(ctx, d, of)
	}
	return b.OwnContents(ctx, d, of)
}

// OwnContents is Contents as the book's own ledger has them. In an environment, that includes what lies dormant.
func (b *Book) OwnContents(ctx context.Context, d *graph.Dataset, of partition.Set) (state.Contents, error) {
	p := &b.pages[d.Index]
	unread := of.Subtract(p.contentsRead)
	if unread.Empty() {
		return p.contents, nil
	}
	read := state.Contents{}
	if p.mayHoldContents() {
		err := b.ask(ctx, func(q querier) (err error) {
			read, err = b.readContents(ctx, q, d, unread)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	for tuple, list := range p.contents {
		read[tuple] = overlay(read[tuple], list)
	}
	p.contents, p.contentsRead = read, p.contentsRead.Union(unread)
	return read, nil
}

// SetContents records some partitions' contents when the book is next saved. The lists may be in any order.
func (b *Book) SetContents(d *graph.Dataset, contents state.Contents) {
	p := &b.pages[d.Index]
	for tuple, list := range contents {
		if p.contents == nil {
			p.contents = state.Contents{}
		}
		if p.unsavedContents == nil {
			p.unsavedContents = state.Contents{}
		}
		slices.SortFunc(list, func(a, b state.Content) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
		p.contents[tuple] = overlay(p.contents[tuple], list)
		p.unsavedContents[tuple] = overlay(p.unsavedContents[tuple], list)
	}
}

// EditContents replaces each content that is known of some partitions.
func (b *Book) EditContents(ctx context.Context, d *graph.Dataset, of partition.Set, edit func(tuple int64, c state.Content) state.Content) error {
	known, err := b.Contents(ctx, d, of)
	edited := state.Contents{}
	for tuple, c := range known.Of(of) {
		edited[tuple] = append(edited[tuple], edit(tuple, c))
	}
	b.SetContents(d, edited)
	return err
}

// ForgetWritten records that a job may have written some partitions unseen, so that they are not taken for altered.
func (b *Book) ForgetWritten(ctx context.Context, d *graph.Dataset, s partition.Set) error {
	return b.EditContents(ctx, d, s.Subtract(b.World.Record(d).Altered), func(_ int64, c state.Content) state.Content {
		c.Wrote, c.Basis = 0, 0
		return c
	})
}

// overlay merges two lists, in which the second wins. It changes no entry that either has.
func overlay(old, newer []state.Content) []state.Content {
	if len(old) == 0 {
		return slices.Clip(newer)
	}
	if len(newer) == 0 || old[len(old)-1].Ordinal < newer[0].Ordinal {
		return append(old, newer...)
	}
	merged := make([]state.Content, 0, len(old)+len(newer))
	for _, c := range newer {
		for len(old) > 0 && old[0].Ordinal <= c.Ordinal {
			if old[0].Ordinal < c.Ordinal {
				merged = append(merged, old[0])
			}
			old = old[1:]
		}
		merged = append(merged, c)
	}
	return append(merged, old...)
}

func (p *page) mayHoldContents() bool { return p.version != 0 && !p.reshaped && !p.noContents }

// readContents reads every row that holds any of some partitions.
func (b *Book) readContents(ctx context.Context, q querier, d *graph.Dataset, of partition.Set) (state.Contents, error) {
	contents, p := state.Contents{}, &b.pages[d.Index]
	if !p.mayHoldContents() || of.Empty() {
		return contents, nil
	}
	space := d.Grid.Space
	finder := tupleFinder{space: space}
	collect := func(keys string, blob []byte) (err error) {
		if tuple, found := finder.find(keys); found {
			contents[tuple], err = appendContents(contents[tuple], blob, d.Calendar)
		}
		return err
	}
	bounds := of.Bounds()
	first, last := chunkOf(d.Calendar, bounds.Lo), chunkOf(d.Calendar, bounds.Hi-1)
	if first != last || of.Keys().Count() > fewTuples {
		return contents, eachChunk(ctx, q, "chunk BETWEEN $2 AND $3", []any{p.ID, first, last}, collect)
	}
	for tuple := range of.Keys().Values() {
		keys := space.Spec(tuple)
		if err := eachChunk(ctx, q, oneChunk, []any{p.ID, first, keys, shortKeys(keys)}, collect); err != nil {
			return nil, err
		}
	}
	return contents, nil
}

// oneChunk finds a dataset's row under its keys' text, or its shortKeys.
const oneChunk = "chunk = $2 AND keys IN ($3, $4)"

func eachChunk(ctx context.Context, q querier, condition string, args []any, visit func(keys string, blob []byte) error) error {
	var stored string
	var blob sql.RawBytes
	query := "SELECT keys, entries FROM partita_contents WHERE dataset = $1 AND " + condition + " ORDER BY chunk"
	return each(ctx, q, query, args, []any{&stored, &blob}, func() error {
		keys, entries, err := unpackChunk(stored, blob)
		if err != nil {
			return err
		}
		return visit(keys, entries)
	})
}

// putChunk replaces a row of contents.
func putChunk(ctx context.Context, q querier, dataset, chunk int64, keys string, entries []byte) error {
	if short := shortKeys(keys); short != keys { // it may be there under either
		const remove = "DELETE FROM partita_contents WHERE dataset = $1 AND " + oneChunk
		if _, err := q.ExecContext(ctx, remove, dataset, chunk, keys, short); err != nil {
			return err
		}
	}
	const upsert = `INSERT INTO partita_contents VALUES ($1, $2, $3, $4)
		ON CONFLICT (dataset, chunk, keys) DO UPDATE SET entries = excluded.entries`
	stored, blob := packChunk(q, keys, entries)
	_, err := q.ExecContext(ctx, upsert, dataset, chunk, stored, blob)
	return err
}

// EachContent visits all that a record holds of contents, without a graph.
func (l *Ledger) EachContent(ctx context.Context, id int64, cal *calendar.Calendar, keys int, visit func(keys []string, c state.Content)) error {
	visitChunk := func(text string, blob []byte) error {
		contents, err := appendContents(nil, blob, cal)
		values := keyValues(nil, text, keys)
		for _, c := range contents {
			visit(values, c)
		}
		return err
	}
	return l.ask(ctx, func(q querier) error { return eachChunk(ctx, q, "1 = 1", []any{id}, visitChunk) })
}

func (b *Book) saveContents(ctx context.Context, q querier, d *graph.Dataset) error {
	p := &b.pages[d.Index]
	stored, err := b.readContents(ctx, q, d, p.unsavedContents.Where(func(state.Content) bool { return true }))
	if err != nil {
		return err
	}
	for _, tuple := range slices.Sorted(maps.Keys(p.unsavedContents)) {
		changed := map[int64]bool{}
		for _, c := range p.unsavedContents[tuple] {
			changed[chunkOf(d.Calendar, c.Ordinal)] = true
		}
		for list := overlay(stored[tuple], p.unsavedContents[tuple]); len(list) > 0; {
			chunk := chunkOf(d.Calendar, list[0].Ordinal)
			n := span.Search(span.Range{Hi: int64(len(list))}, func(i int64) bool { return chunkOf(d.Calendar, list[i].Ordinal) > chunk })
			if changed[chunk] {
				entries := encodeContents(list[:n], d.Calendar)
				if err := putChunk(ctx, q, p.ID, chunk, d.Grid.Space.Spec(tuple), entries); err != nil {
					return err
				}
			}
			list = list[n:]
		}
		p.noContents = false
	}
	p.unsavedContents = nil
	return nil
}

// A row of format 2 begins with a number that no row of format 1 does. Each entry is then a label, less the last;
// a count of rows; Mended; and the hashes. Two bits say of each whether it follows, is 0, or repeats an earlier one.
const format2Contents = math.MinInt64

const (
	hashFollows = iota
	hashIsZero
	hashRepeatsLast
	hashRepeatsDigest
)

func hashesOf(c *state.Content) [7]*uint64 {
	return [...]*uint64{&c.Signature, &c.Digest, &c.Wrote, &c.Version, &c.Result, &c.Basis, &c.Checked}
}

func encodeContents(list []state.Content, cal *calendar.Calendar) []byte {
	var e, hashes encoder
	e.int(format2Contents)
	var lastLabel int64
	for _, c := range list {
		var codes int64
		var last uint64
		hashes = hashes[:0]
		for i, hash := range hashesOf(&c) {
			switch {
			case *hash == 0:
				codes |= hashIsZero << (2 * i)
			case *hash == last:
				codes |= hashRepeatsLast << (2 * i)
			case *hash == c.Digest && i > 1:
				codes |= hashRepeatsDigest << (2 * i)
			default:
				hashes.hash(*hash)
			}
			last = *hash
		}
		label := labelOf(cal, c.Ordinal)
		e.int(label - lastLabel)
		e.int(c.Rows)
		e.flag(c.Mended)
		e.int(codes)
		e = append(e, hashes...)
		lastLabel = label
	}
	return e.sealed()
}

func appendContents(list []state.Content, blob []byte, cal *calendar.Calendar) ([]state.Content, error) {
	d, err := unseal(blob)
	if err != nil || d == "" {
		return list, err
	}
	const shortestEntry = 24
	list = slices.Grow(list, len(d)/shortestEntry)
	read := (*decoder).format1Content
	if rest := d; rest.int() == format2Contents {
		d, read = rest, (*decoder).content
	}
	for label := int64(0); d != ""; {
		label += d.int()
		c := read(&d)
		c.Ordinal = ordinalOf(cal, label)
		list = append(list, c)
	}
	return list, nil
}

func (d *decoder) content() (c state.Content) {
	c.Rows = d.int()
	c.Mended = d.flag()
	codes := d.int()
	var last uint64
	for i, hash := range hashesOf(&c) {
		switch codes >> (2 * i) & 3 {
		case hashFollows:
			*hash = d.hash()
		case hashRepeatsLast:
			*hash = last
		case hashRepeatsDigest:
			*hash = c.Digest
		}
		last = *hash
	}
	return c
}
