package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/state"
)

// A record of format 1 means nothing without its project, so each is converted when a project first meets it: in
// memory, and for good once the book is saved. The old rows never change, so a reader that is converted long after
// its inputs still finds them as they were.

// format1 is a record as format 1 held it.
type format1 struct {
	cursor    int64
	failedJob uint64
	flags     int64
	sets      map[string]portable
}

const (
	format1Distrust = 1 << iota
	format1Paused
)

func decodeFormat1(blob []byte) (format1, error) {
	old := format1{sets: map[string]portable{}}
	d, err := unseal(blob)
	if err != nil {
		return old, err
	}
	old.cursor = d.int()
	old.failedJob = d.hash()
	old.flags = d.int()
	for d != "" {
		name := d.text()
		old.sets[name] = d.set()
	}
	return old, nil
}

func (old format1) resolve(grid partition.Grid) state.Format1 {
	r := state.Format1{
		Cursor: old.cursor, FailedJob: old.failedJob, Sets: map[string]partition.Set{},
		Distrust: old.flags&format1Distrust != 0, Paused: old.flags&format1Paused != 0,
	}
	for _, name := range slices.Sorted(maps.Keys(old.sets)) {
		set, _ := old.sets[name].resolve(grid) // the graph numbers all of its values
		made := state.Format1Made{Set: set}
		_, notMade := fmt.Sscanf(name, "made %x %x %d", &made.Job, &made.Rules, &made.At)
		owner, isClaim := strings.CutPrefix(name, claimPrefix)
		switch {
		case notMade == nil:
			r.Made = append(r.Made, made)
		case isClaim:
			r.Claims = append(r.Claims, state.Claim{Owner: owner, Set: set})
		default:
			r.Sets[name] = set
		}
	}
	return r
}

// convert gives the datasets that have a record of format 1, and no later one, what it says.
func (b *Book) convert(ctx context.Context, q querier, m meta) error {
	if !slices.ContainsFunc(b.pages, func(p page) bool { return p.version == 0 }) || m.seq == 0 {
		return nil
	}
	old := make([]state.Format1, len(b.pages))
	lastChanges := make([]int64, len(b.pages))
	var datasets []*graph.Dataset
	var id, version, lastChange, untilCompaction, seq int64
	var shape string
	var blob sql.RawBytes
	query := "SELECT id, shape, version, last_change, until_compaction, record FROM " + tableIn(m.format, "partita_format1")
	err := each(ctx, q, query, nil, []any{&id, &shape, &version, &lastChange, &untilCompaction, &blob}, func() error {
		seq = max(seq, version)
		d := b.byID[id]
		if d == nil {
			return nil
		}
		p := &b.pages[d.Index]
		if shape != p.Shape {
			if p.version == 0 {
				b.forgetShape(d, false)
			}
			return nil
		}
		record, err := decodeFormat1(blob)
		old[d.Index], lastChanges[d.Index] = record.resolve(d.Grid), lastChange
		if p.version == 0 {
			p.version, p.lastChange, p.untilCompaction = version, lastChange, untilCompaction
			datasets = append(datasets, d)
		}
		return err
	})
	if err != nil || datasets == nil {
		return err
	}
	for _, d := range b.World.Graph.Datasets {
		if err := b.completeFormat1(ctx, q, d, &old[d.Index], lastChanges[d.Index]); err != nil {
			return err
		}
	}
	b.World.Convert(datasets, old, seq)
	return nil
}

// completeFormat1 adds what lies outside a record: its log, and which of a source's partitions have no rows.
func (b *Book) completeFormat1(ctx context.Context, q querier, d *graph.Dataset, old *state.Format1, lastChange int64) error {
	changes, err := b.changesAfter(ctx, q, d, 0)
	if err != nil {
		return err
	}
	old.Log = slices.DeleteFunc(changes, func(c state.Change) bool { return c.Seq > lastChange })
	if !d.HoldsRows || d.HasJob {
		return nil
	}
	contents, err := b.readContents(ctx, q, d, old.Sets["present"])
	old.Empty = old.Sets["present"].Subtract(contents.Where(func(c state.Content) bool { return c.Signature != state.EmptySignature }))
	return err
}

// format1Content reads one entry of a row of contents. What a job wrote was not kept apart from what was there, so
// Wrote stays unknown, and whatever is found next becomes the measure.
func (d *decoder) format1Content() state.Content {
	c := state.Content{Signature: d.hash(), Digest: d.hash(), Version: d.hash()}
	if c.Version == 0 {
		c.Version = c.Digest
	}
	return c
}
