package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"slices"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
)

// Content is what is known of a stored partition's data. Each hash is 0 when unknown.
type Content struct {
	Ordinal   int64
	Signature uint64 // the store's cheap sign of change
	Digest    uint64 // of its bytes
	Rows      uint64 // of what a job wrote, in a form that ignores the order of rows
}

// EmptySignature stands for a partition that exists with no rows.
const EmptySignature = 1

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

// Contents returns what is recorded of some partitions, and perhaps of their neighbours, by tuple and in order.
func (b *Book) Contents(ctx context.Context, d *graph.Dataset, of partition.Set) (map[int64][]Content, error) {
	contents, err := b.readContents(ctx, b.reader(), d, of)
	return contents, b.ledger.explain(err)
}

func (b *Book) readContents(ctx context.Context, q querier, d *graph.Dataset, of partition.Set) (map[int64][]Content, error) {
	contents, p := map[int64][]Content{}, &b.pages[d.Index]
	if p.version == 0 || p.reshaped || of.Empty() {
		return contents, nil
	}
	space := d.Grid.Space
	var keys string
	var blob sql.RawBytes
	read := func(periods span.Range, condition string, more ...any) error {
		args := append([]any{p.ID, chunkOf(d.Calendar, periods.Lo), chunkOf(d.Calendar, periods.Hi-1)}, more...)
		return each(ctx, q, "SELECT keys, entries FROM partita_contents WHERE dataset = $1 AND "+condition+" ORDER BY chunk", args, []any{&keys, &blob}, func() error {
			entries, err := unseal(blob)
			if tuple, found := space.Index(keyValues(nil, keys, len(space.Names))); found {
				list := slices.Grow(contents[tuple], len(entries)/25)
				for label := int64(0); entries != ""; {
					label += entries.int()
					list = append(list, Content{ordinalOf(d.Calendar, label), entries.hash(), entries.hash(), entries.hash()})
				}
				contents[tuple] = list
			}
			return err
		})
	}
	bounds := of.Bounds()
	oneChunk := chunkOf(d.Calendar, bounds.Lo) == chunkOf(d.Calendar, bounds.Hi-1)
	if !oneChunk || of.Keys().Count() > fewTuples {
		return contents, read(bounds, "chunk BETWEEN $2 AND $3")
	}
	for tuple := range of.Keys().Values() {
		if err := read(bounds, "chunk IN ($2, $3) AND keys = $4", keyText(space, tuple)); err != nil {
			return nil, err
		}
	}
	return contents, nil
}

// FindContent returns one partition's entry of a list, or one that knows nothing.
func FindContent(list []Content, ordinal int64) Content {
	if i, found := slices.BinarySearchFunc(list, ordinal, func(c Content, ordinal int64) int { return cmp.Compare(c.Ordinal, ordinal) }); found {
		return list[i]
	}
	return Content{Ordinal: ordinal}
}

// SetContents records partitions' contents when the book is next saved.
func (b *Book) SetContents(d *graph.Dataset, tuple int64, contents ...Content) {
	if p := &b.pages[d.Index]; len(contents) > 0 {
		if p.contents == nil {
			p.contents = map[int64][]Content{}
		}
		p.contents[tuple] = append(p.contents[tuple], contents...)
	}
}

func (b *Book) saveContents(ctx context.Context, q querier, d *graph.Dataset) error {
	p := &b.pages[d.Index]
	var touched partition.Pile
	for tuple, list := range p.contents {
		var periods span.Builder
		for _, c := range list {
			periods.Add(c.Ordinal, c.Ordinal+1)
		}
		touched.Add(partition.Of(span.One(tuple), periods.Set()))
	}
	known, err := b.readContents(ctx, q, d, touched.Set())
	if err != nil {
		return err
	}
	for tuple, list := range p.contents {
		chunks := map[int64]bool{}
		for _, c := range list {
			chunks[chunkOf(d.Calendar, c.Ordinal)] = true
		}
		slices.Reverse(list) // so that the newest of each ordinal comes first, and stays
		list = append(list, known[tuple]...)
		slices.SortStableFunc(list, func(a, b Content) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
		list = slices.CompactFunc(list, func(a, b Content) bool { return a.Ordinal == b.Ordinal })
		for len(list) > 0 {
			var e encoder
			chunk, last := chunkOf(d.Calendar, list[0].Ordinal), int64(0)
			for ; len(list) > 0 && chunkOf(d.Calendar, list[0].Ordinal) == chunk; list = list[1:] {
				label := labelOf(d.Calendar, list[0].Ordinal)
				e.int(label - last)
				e.hash(list[0].Signature)
				e.hash(list[0].Digest)
				e.hash(list[0].Rows)
				last = label
			}
			if !chunks[chunk] {
				continue
			}
			if _, err := q.ExecContext(ctx, "INSERT INTO partita_contents VALUES ($1, $2, $3, $4) ON CONFLICT (dataset, chunk, keys) DO UPDATE SET entries = excluded.entries",
				p.ID, chunk, keyText(d.Grid.Space, tuple), e.sealed()); err != nil {
				return err
			}
		}
	}
	p.contents = nil
	return nil
}
