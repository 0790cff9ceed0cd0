package engine

import (
	"bytes"
	"context"
	"fmt"

	"github.com/partita-dev/partita/internal/build"
	"github.com/partita-dev/partita/internal/fingerprint"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/store"
)

// scan is what one store showed of some partitions.
type scan struct {
	looked, found partition.Set
	unavailable   partition.Set           // a part of found
	entries       map[int64][]store.Entry // by tuple, and perhaps more than was looked for
	// digests has those that were taken, by tuple and ordinal.
	digests map[[2]int64]uint64
	// rebased has those whose signs have moved and whose rows have not: they were compacted, or stray files no longer count.
	rebased  map[[2]int64]bool
	evidence state.Evidence

	// These are what the ledger said before the store was asked.
	version  int64
	present  partition.Set
	contents state.Contents
}

// signed returns those of some partitions whose content matters. No change to a source that nothing reads or checks
// can matter. What the ledger holds of its contents is then left as it is, so a checkout that does read it still notices.
func (o *observer) signed(d *graph.Dataset, s partition.Set) partition.Set {
	if !d.HasJob && !d.HasReaders && !o.world.HasChecks(d) {
		return nil
	}
	return s
}

// look scans one store for some partitions. It returns nil if the store has failed, and that is tolerated.
func (o *observer) look(ctx context.Context, d *graph.Dataset, looked partition.Set) (seen *scan, err error) {
	seen = &scan{looked: looked, version: o.book.Version(d), present: o.world.Record(d).Present}
	seen.contents, err = o.book.Contents(ctx, d, o.signed(d, looked))
	if err != nil {
		return nil, err
	}
	if err := o.list(ctx, d, seen); err != nil {
		return nil, o.unreadable.tolerate(d.Name, err)
	}
	return seen, nil
}

func (o *observer) list(ctx context.Context, d *graph.Dataset, seen *scan) error {
	place, err := o.backend.Store(d.Name)
	if err != nil {
		return err
	}
	seen.evidence = build.EvidenceOf(place)
	space, listed := d.Grid.Space, o.listings[d.Name]
	unsigned := o.signed(d, seen.looked).Empty()
	groups := listed.groups
	if groups == nil || !seen.looked.During(listed.within).Equal(seen.looked) {
		query := store.QueryOf(space, seen.looked)
		query.Unsigned = unsigned
		groups, err = o.scan(ctx, o.Project.Datasets[d.Name], query)
		if err != nil {
			return err
		}
	}
	seen.entries, seen.rebased = map[int64][]store.Entry{}, map[[2]int64]bool{}
	var unavailable partition.Pile
	for _, group := range groups {
		if tuple, numbered := space.Index(group.Keys); numbered {
			seen.entries[tuple] = group.Entries
			unavailable.Add(partition.Of(span.One(tuple), group.Unavailable))
			findCompacted(tuple, group, seen)
		}
	}
	seen.unavailable = unavailable.Set().Intersect(seen.looked)
	seen.found = setOf(space, groups).Intersect(seen.looked)
	if o.production != nil {
		o.ownPart(d, seen)
	}
	if rebaser, rebases := place.(store.Rebaser); rebases && !unsigned {
		findRebased(d, rebaser, seen)
	}
	if digester, digests := place.(store.Digester); digests && !unsigned {
		return o.takeDigests(ctx, d, digester, seen)
	}
	return nil
}

// setOf returns the partitions of a listing that a space numbers.
func setOf(space *partition.Space, groups []store.Group) partition.Set {
	var found partition.Pile
	for _, group := range groups {
		if tuple, numbered := space.Index(group.Keys); numbered {
			found.Add(partition.Of(span.One(tuple), periodsOf(group.Entries)))
		}
	}
	return found.Set()
}

// eachEntry visits the entries of some of a scan's partitions, each with what is recorded of it.
func eachEntry(entries map[int64][]store.Entry, among partition.Set, recorded state.Contents, visit func(tuple int64, entry store.Entry, c state.Content) error) error {
	for tuple, list := range entries {
		periods, rest := among.TimeOf(tuple), recorded[tuple]
		for _, entry := range list {
			periods = periods.After(entry.Ordinal)
			if len(periods) == 0 {
				break
			}
			if entry.Ordinal < periods[0].Lo {
				continue
			}
			for len(rest) > 0 && rest[0].Ordinal < entry.Ordinal {
				rest = rest[1:]
			}
			c := state.Content{Ordinal: entry.Ordinal}
			if len(rest) > 0 && rest[0].Ordinal == entry.Ordinal {
				c = rest[0]
			}
			if err := visit(tuple, entry, c); err != nil {
				return err
			}
		}
	}
	return nil
}

// findCompacted finds the partitions of a group that hold the recorded rows in other files.
func findCompacted(tuple int64, group store.Group, seen *scan) {
	if group.Had == nil {
		return
	}
	for _, c := range seen.contents[tuple] {
		if group.Had(c.Ordinal, c.Signature) {
			seen.rebased[[2]int64{tuple, c.Ordinal}] = true
		}
	}
}

// findRebased finds the partitions that an earlier release recorded as they are now, stray files and all.
func findRebased(d *graph.Dataset, rebaser store.Rebaser, seen *scan) {
	// The visit cannot fail.
	_ = eachEntry(seen.entries, seen.found, seen.contents, func(tuple int64, entry store.Entry, c state.Content) error {
		if c.Signature == 0 || c.Signature == entry.Signature {
			return nil
		}
		signature, digest := rebaser.FormerSigns(d.Grid.Space.Tuple(tuple), entry.Ordinal)
		if signature == c.Signature || digest != 0 && digest == c.Digest {
			seen.rebased[[2]int64{tuple, entry.Ordinal}] = true
		}
		return nil
	})
}

// takeDigests takes those that can tell a touch from a change, and within a budget those that one day will.
func (o *observer) takeDigests(ctx context.Context, d *graph.Dataset, digester store.Digester, seen *scan) error {
	seen.digests = map[[2]int64]uint64{}
	return eachEntry(seen.entries, seen.found, seen.contents, func(tuple int64, entry store.Entry, c state.Content) error {
		first := c.Digest == 0 && o.budget.Load() > 0 && o.digested[d.Index].Contains(tuple, entry.Ordinal)
		if !first && !c.NeedsDigest(entry.Signature) {
			return nil
		}
		digest, size, err := digester.Digest(ctx, d.Grid.Space.Tuple(tuple), entry.Ordinal)
		seen.digests[[2]int64{tuple, entry.Ordinal}] = digest
		o.budget.Add(-size)
		return err
	})
}

// scan asks a store. One that keeps a memo is given that of the last time, which spares it reading what is the same.
func (s *session) scan(ctx context.Context, d *project.Dataset, query store.Query) (groups []store.Group, err error) {
	place, err := s.backend.Store(d.Name)
	if err != nil {
		return nil, err
	}
	var note string
	var known []byte
	if keepsMemo(d, place) {
		origin := fingerprint.Origin{Name: d.Name, Place: d.Store.Identity}
		note = fmt.Sprint("memo ", fingerprint.RecordID(origin, d, d.Shape(d.Calendar)))
		known, err = s.ledger.Note(ctx, note)
		if err != nil {
			return nil, err
		}
		query.Known = &store.Memo{Data: known}
	}
	err = s.ask(ctx, d.Name, func(ctx context.Context) (err error) {
		groups, err = place.Scan(ctx, query)
		return err
	})
	if err == nil && query.Known != nil && !bytes.Equal(query.Known.Data, known) {
		s.memos.Store(note, query.Known.Data)
	}
	return groups, err
}

func keepsMemo(d *project.Dataset, place store.Store) bool {
	rememberer, may := place.(store.Rememberer)
	return d.Store.Kind.KeepsMemo || may && rememberer.Remembers()
}

// saveMemos keeps what stores want to remember. A failure costs time, and at worst has a compaction count as a change.
func (s *session) saveMemos(ctx context.Context) {
	for note, data := range s.memos.Range {
		_ = s.ledger.OfferNote(ctx, note.(string), data.([]byte))
	}
	s.memos.Clear()
}
