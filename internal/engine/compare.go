package engine

import (
	"context"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/store"
)

// Each empty partition is recorded like any other, so one question may cover only so many.
const maxEmpty = 5_000_000

// record sets a scan against a dataset's record as it stands now, and records the difference.
func (o *observer) record(ctx context.Context, d *graph.Dataset, seen *scan) error {
	contents, err := o.book.Contents(ctx, d, o.signed(d, seen.looked))
	if err != nil {
		return err
	}
	looked := seen.looked
	if o.book.Version(d) != seen.version {
		looked = looked.Subtract(overtaken(seen, o.world.Record(d), contents))
	}
	found := seen.found.Intersect(looked)
	empty := o.world.ExistsEmpty(d, looked, found, o.Project.Datasets[d.Name].Store.EmptyOK)
	if count := empty.Count(); count > maxEmpty {
		return fault.Usagef("with `empty: ok`, %s has %d empty partitions here, and the limit is %d", d.Name, count, maxEmpty).
			WithFix("give a narrower spec, or a later start")
	}
	observation := state.Observation{Looked: looked, Found: found.Union(empty), Empty: empty}
	if !o.signed(d, observation.Found).Empty() {
		o.compare(d, seen, contents, &observation)
	}
	o.world.Observe(d, observation)
	o.world.NoteUnavailable(d, seen.looked, seen.unavailable)
	return nil
}

// overtaken returns the partitions of which another process has had news since a scan began.
// What the scan took for a change may be that process's work, half seen.
func overtaken(seen *scan, now state.Record, contents state.Contents) partition.Set {
	var rewritten partition.Pile
	for tuple, c := range contents.Of(seen.looked) {
		if c.Signature != seen.contents.Find(tuple, c.Ordinal).Signature {
			rewritten.Add(partition.One(tuple, c.Ordinal))
		}
	}
	return partition.Union(rewritten.Set(), now.Claimed(""), now.Present.Subtract(seen.present), seen.present.Subtract(now.Present))
}

// gathering collects partitions one by one, tuple after tuple in any order.
type gathering struct {
	pile    partition.Pile
	tuple   int64
	periods span.Builder
}

func (g *gathering) addIf(wanted bool, tuple, ordinal int64) {
	if !wanted {
		return
	}
	if tuple != g.tuple {
		g.flush()
		g.tuple = tuple
	}
	g.periods.Add(ordinal, ordinal+1)
}

func (g *gathering) flush() { g.pile.Add(partition.Of(span.One(g.tuple), g.periods.Set())) }

func (g *gathering) set() partition.Set {
	g.flush()
	return g.pile.Set()
}

// compare sets each partition that was found against its recorded content, and completes an observation.
func (o *observer) compare(d *graph.Dataset, seen *scan, contents state.Contents, observation *state.Observation) {
	record, retainedFrom := o.world.Record(d), d.RetainedFrom()
	direct := d.HasJob && o.Project.Datasets[d.Name].Job.Direct
	var changed, diminished, altered, intact gathering
	updates := state.Contents{}
	visit := func(tuple int64, entry store.Entry, c state.Content) error {
		signs := state.Signs{Signature: entry.Signature, Rows: entry.Rows}
		if len(seen.digests) > 0 {
			signs.Digest = seen.digests[[2]int64{tuple, entry.Ordinal}]
		}
		in := state.Circumstances{
			Evidence: seen.evidence, Job: d.HasJob, Accept: d.AcceptsAltered, Direct: direct,
			WasGone: record.Gone.Contains(tuple, entry.Ordinal), PastRetention: entry.Ordinal < retainedFrom,
			// A question leaves a version open where a build may yet take a digest.
			Settles: o.settles || seen.evidence != state.ByDigest,
		}
		known := c
		if len(seen.rebased) > 0 && seen.rebased[[2]int64{tuple, entry.Ordinal}] {
			known = c.Rebase(signs, seen.evidence)
		}
		now, verdict := known.Compare(signs, in)
		if now != c {
			updates[tuple] = append(updates[tuple], now)
		}
		changed.addIf(verdict.Changed, tuple, entry.Ordinal)
		diminished.addIf(verdict.Diminished, tuple, entry.Ordinal)
		altered.addIf(verdict.Altered, tuple, entry.Ordinal)
		intact.addIf(verdict.Intact, tuple, entry.Ordinal)
		return nil
	}
	empties := map[int64][]store.Entry{}
	for tuple, ordinal := range observation.Empty.Each() {
		empties[tuple] = append(empties[tuple], store.Entry{Ordinal: ordinal, Signature: state.EmptySignature})
	}
	// visit cannot fail.
	_ = eachEntry(seen.entries, observation.Found.Subtract(observation.Empty), contents, visit)
	_ = eachEntry(empties, observation.Empty, contents, visit)
	o.book.SetContents(d, updates)
	observation.Changed, observation.Diminished = changed.set(), diminished.set()
	observation.Altered, observation.Intact = altered.set(), intact.set()
}
