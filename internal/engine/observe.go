package engine

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/store"
)

// One build reads at most this many bytes to take the first digests of partitions that it did not write.
const firstDigestBudget = 4 << 30

// Each empty partition is recorded like any other, so one question may cover only so many.
const maxEmpty = 5_000_000

// sighting is what one store showed, set against the ledger.
type sighting struct {
	state.Sighting
	version  int64 // of the record that it was set against
	contents map[int64][]ledger.Content
}

// observer reads the stores for one session.
type observer struct {
	*session
	// budget is how many more bytes may be read for first digests.
	budget atomic.Int64
	// dead is the builds that were found to have died.
	dead []string
}

// observe reads the stores within the session's reach, for a question. What it
// notices is saved if that can be done at once.
func (s *session) observe(ctx context.Context) error {
	o := &observer{session: s}
	sightings, err := o.lookEverywhere(ctx)
	if err != nil {
		return err
	}
	if err := o.apply(ctx, sightings); err != nil || s.graph.Err() != nil || s.request.Columns != nil {
		return err
	}
	s.saveMemos(ctx)
	if err := s.book.Offer(ctx); err != nil {
		s.warn(fmt.Sprintf("what was seen could not be saved: %v", err))
	}
	return nil
}

// observeAndUpdate is observe for a command that writes. change, which may be nil, runs in the same transaction.
func (s *session) observeAndUpdate(ctx context.Context, change func() error) error {
	if err := s.Ledger.Writable(); err != nil {
		return err
	}
	o := &observer{session: s}
	o.budget.Store(firstDigestBudget)
	sightings, err := o.lookEverywhere(ctx)
	if err != nil {
		return err
	}
	s.saveMemos(ctx)
	return s.book.Update(ctx, func() error {
		s.abandon(o.dead) // again, in case the records were read anew
		if err := o.apply(ctx, sightings); err != nil || change == nil {
			return err
		}
		return change()
	})
}

// lookEverywhere recovers from dead builds, and then reads the stores side by side.
func (o *observer) lookEverywhere(ctx context.Context) (sightings []*sighting, err error) {
	if o.dead, err = o.deadOwners(ctx); err != nil {
		return nil, err
	}
	o.abandon(o.dead)
	sightings = make([]*sighting, len(o.reach))
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range max(4, runtime.GOMAXPROCS(0)) {
		group.Go(func() (err error) {
			for i := taken.Add(1) - 1; i < int64(len(sightings)) && err == nil && ctx.Err() == nil; i = taken.Add(1) - 1 {
				if d := o.graph.Datasets[i]; d.Stored && (!o.reach[i].Empty() || !o.listings[d.Name].within.Empty()) {
					sightings[i], err = o.look(ctx, d, o.listings[d.Name])
				}
			}
			return cmp.Or(err, ctx.Err())
		})
	}
	return sightings, group.Wait()
}

// apply records sightings, inputs first, and folds their changes into the readers.
func (o *observer) apply(ctx context.Context, sightings []*sighting) (err error) {
	for i, d := range o.graph.Datasets {
		seen := sightings[i]
		// Another process has written the record since, so what looked like news may be its work.
		if seen != nil && seen.version != o.book.Version(d) {
			if seen, err = o.look(ctx, d, listing{within: o.listings[d.Name].within}); err != nil {
				return err
			}
		}
		if o.world.Settle(d); seen != nil {
			o.world.See(d, seen.Sighting)
			for tuple, contents := range seen.contents {
				o.book.SetContents(d, tuple, contents...)
			}
		}
		if o.world.Fold(d); d.Composite() {
			o.world.Regroup(d, memberStamps(o.Project, d))
		}
	}
	return nil
}

func (s *session) scan(ctx context.Context, d *project.Dataset, query store.Query) ([]store.Group, error) {
	place, err := s.stores.Store(d.Name)
	if err != nil {
		return nil, err
	}
	if d.Store.Kind != project.FileStore {
		return place.Scan(ctx, query)
	}
	note := fmt.Sprint("memo ", identityOf(d).ID)
	known, err := s.Ledger.Note(ctx, note)
	if err != nil {
		return nil, err
	}
	query.Known = &store.Memo{Data: known}
	groups, err := place.Scan(ctx, query)
	if err == nil && !bytes.Equal(query.Known.Data, known) {
		s.memos.Store(note, query.Known.Data)
	}
	return groups, err
}

// saveMemos keeps what stores want to remember. They are only caches, so a failure costs time alone.
func (s *session) saveMemos(ctx context.Context) {
	for note, data := range s.memos.Range {
		_ = s.Ledger.SetNote(ctx, note.(string), data.([]byte))
	}
	s.memos.Clear()
}

// look scans the part of one store that the session reaches, unless it is given a listing.
func (o *observer) look(ctx context.Context, d *graph.Dataset, listed listing) (*sighting, error) {
	config, record, space := o.Project.Datasets[d.Name], o.world.Record(d), d.Grid.Space
	seen := &sighting{version: o.book.Version(d), contents: map[int64][]ledger.Content{}}
	// A discovered mark moves when its first partition is deleted, which must be noticed although it is no longer expected.
	unmarked := record.Present.During(listed.within).Subtract(d.Expected)
	// What a live build has claimed is in flux, and the build will say what became of it.
	if seen.Looked = o.reach[d.Index].Union(unmarked).Subtract(record.Claimed("")); seen.Looked.Empty() {
		return seen, nil
	}
	// No change to a source that nothing reads can make anything stale. What the ledger holds of its
	// contents is then left as it is, so a checkout of the project that does read it still notices.
	unsigned := !d.HasJob && !d.HasReaders
	groups := listed.groups
	if groups == nil {
		var err error
		if groups, err = o.scan(ctx, config, queryOf(space, seen.Looked, unsigned)); err != nil {
			return nil, err
		}
	}
	entries := map[int64][]store.Entry{}
	var found partition.Pile
	for _, group := range groups {
		if tuple, declared := space.Index(group.Keys); declared && len(group.Entries) > 0 {
			entries[tuple] = group.Entries
			found.Add(partition.Of(span.One(tuple), periodsOf(group.Entries)))
		}
	}
	seen.Found = found.Set().Intersect(seen.Looked)
	empty := record.BuiltEmpty
	if config.Store.EmptyOK {
		empty = empty.Union(d.Due())
	}
	if empty = empty.Intersect(seen.Looked).Subtract(seen.Found); empty.Count() > maxEmpty {
		return nil, fault.Usagef("with `empty: ok`, %s has %d empty partitions here, and the limit is %d", d.Name, empty.Count(), maxEmpty).
			WithFix("give a narrower spec, or a later start")
	}
	for tuple, ordinal := range empty.Each() {
		entries[tuple] = append(entries[tuple], store.Entry{Ordinal: ordinal, Signature: ledger.EmptySignature})
	}
	if seen.Found = seen.Found.Union(empty); unsigned || seen.Found.Empty() {
		return seen, nil
	}
	return seen, o.compare(ctx, d, seen, entries)
}

func queryOf(space *partition.Space, s partition.Set, unsigned bool) store.Query {
	query := store.Query{Unsigned: unsigned, Periods: s.Time(), Keys: make([][]string, len(space.Names))}
	for key := range query.Keys {
		for _, digits := range space.Project(key, s.Keys()) {
			query.Keys[key] = append(query.Keys[key], space.Values[key][digits.Lo:digits.Hi]...)
		}
	}
	return query
}

// compare finds the partitions whose content has changed. A moved signature is a change unless the digest says otherwise.
func (o *observer) compare(ctx context.Context, d *graph.Dataset, seen *sighting, entries map[int64][]store.Entry) error {
	known, err := o.book.Contents(ctx, d, seen.Found)
	if err != nil {
		return err
	}
	place, err := o.stores.Store(d.Name)
	if err != nil {
		return err
	}
	digester, _ := place.(store.Digester)
	var differs partition.Pile
	for tuple, list := range entries {
		var changed span.Builder
		looked, keys, rest := seen.Looked.TimeOf(tuple), d.Grid.Space.Tuple(tuple), known[tuple]
		for _, entry := range list {
			if !looked.Contains(entry.Ordinal) {
				continue
			}
			var old ledger.Content
			if len(rest) > 0 && rest[0].Ordinal == entry.Ordinal { // the usual case, with no search
				old, rest = rest[0], rest[1:]
			} else {
				old = ledger.FindContent(known[tuple], entry.Ordinal)
			}
			now, moved := old, old.Signature != 0 && entry.Signature != old.Signature
			if now.Signature = entry.Signature; digester != nil && (moved && old.Digest != 0 || old.Digest == 0 && o.budget.Load() > 0) {
				var size int64
				if now.Digest, size, err = digester.Digest(ctx, keys, entry.Ordinal); err != nil {
					return err
				}
				o.budget.Add(-size)
			}
			if moved && (now.Digest == 0 || now.Digest != old.Digest) {
				now.Rows = 0
				changed.Add(entry.Ordinal, entry.Ordinal+1)
			}
			if now != old {
				seen.contents[tuple] = append(seen.contents[tuple], now)
			}
		}
		differs.Add(partition.Of(span.One(tuple), changed.Set()))
	}
	seen.Differs = differs.Set()
	return nil
}
