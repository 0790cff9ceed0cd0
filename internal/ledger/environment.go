package ledger

import (
	"context"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/state"
)

// This file lays an environment's book over production's. state/environment.go has the idea.

// LoadOver is Load for an environment's ledger. The book has only its own records, until it is blended.
func (l *Ledger) LoadOver(ctx context.Context, production *Book, identities []state.Identity) (*Book, error) {
	entries := make([]Entry, len(production.pages))
	for i, p := range production.pages {
		entries[i] = p.Entry
	}
	b := l.newBook(production.World.Graph, entries, identities)
	b.production = production
	b.World.BecomeEnvironment(production.seq)
	return b, b.load(ctx)
}

// Separate leaves an environment's book with only its own records.
func (b *Book) Separate() {
	for _, d := range b.World.Graph.Datasets {
		b.World.Separate(d)
	}
	b.blended = nil
}

// Blend lays the environment's records over production's, and works out what that makes stale within some reach.
func (b *Book) Blend(ctx context.Context, reach []partition.Set) error {
	b.Separate()
	b.blended = reach
	diverged := make([]partition.Set, len(reach))
	for _, c := range b.World.Graph.Components {
		for _, d := range c.Datasets {
			if err := b.dropOvertaken(ctx, d); err != nil {
				return err
			}
		}
		if err := b.blendComponent(ctx, c, diverged); err != nil {
			return err
		}
	}
	return nil
}

// blendComponent blends the datasets of a component, whose inputs have been, and chooses what is to lie dormant.
func (b *Book) blendComponent(ctx context.Context, c *graph.Component, diverged []partition.Set) error {
	none := make(graph.Sets, len(c.Datasets))
	if err := b.blendWith(ctx, c, none, diverged); err != nil {
		return err
	}
	dormant := b.World.Outdone(c, b.production.World, c.Sets(b.own), diverged)
	if dormant.Equal(none) {
		return nil
	}
	if err := b.blendWith(ctx, c, dormant, diverged); err != nil {
		return err
	}
	still := b.World.StillOutdone(c, dormant)
	if still.Equal(dormant) {
		return nil
	}
	return b.blendWith(ctx, c, still, diverged)
}

// dropOvertaken forgets what was declared of production's partitions that have changed since.
func (b *Book) dropOvertaken(ctx context.Context, d *graph.Dataset) error {
	own, theirs := b.World.Record(d), b.production.World.Record(d)
	overlaid := own.Overlaid
	if overlaid.Empty() {
		return nil
	}
	then, err := b.OwnContents(ctx, d, overlaid)
	if err != nil {
		return err
	}
	now, err := b.production.Contents(ctx, d, overlaid)
	var overtaken partition.Pile
	for tuple, ordinal := range overlaid.Each() {
		same := own.Present.Contains(tuple, ordinal) == theirs.Present.Contains(tuple, ordinal)
		if !same || then.Find(tuple, ordinal).Signature != now.Find(tuple, ordinal).Signature {
			overtaken.Add(partition.One(tuple, ordinal))
		}
	}
	b.World.Disown(d, overtaken.Set())
	return err
}

// blendWith blends a component with some partitions dormant, and notes where it diverges.
func (b *Book) blendWith(ctx context.Context, c *graph.Component, dormant graph.Sets, diverged []partition.Set) (err error) {
	for i, d := range c.Datasets {
		b.World.Blend(d, b.production.World, dormant[i])
		diverged[d.Index], err = b.Diverged(ctx, d)
		if err != nil {
			return err
		}
	}
	for _, d := range c.Datasets {
		if !d.HasJob {
			continue
		}
		b.World.DoubtStrays(d)
		own := b.own(d)
		same, err := b.SameBasis(ctx, d, own, b)
		if err != nil {
			return err
		}
		b.World.NoteOtherInputs(d, own.Subtract(same))
		b.World.NoteDiverged(d, diverged)
		if err := b.Recheck(ctx, d, b.World.Record(d).Unchecked.Intersect(b.blended[d.Index])); err != nil {
			return err
		}
	}
	return nil
}

// own returns the partitions within reach that are there, and for which the environment's record speaks.
func (b *Book) own(d *graph.Dataset) partition.Set {
	present := b.World.Record(d).Present.Intersect(b.blended[d.Index])
	return present.Subtract(b.World.Lent(d, present))
}

// Diverged returns the own partitions within reach whose content is not production's.
func (b *Book) Diverged(ctx context.Context, d *graph.Dataset) (partition.Set, error) {
	own := b.own(d)
	if own.Empty() || !d.Stored {
		return own, nil
	}
	ours, err := b.OwnContents(ctx, d, own)
	if err != nil {
		return nil, err
	}
	theirs, err := b.production.Contents(ctx, d, own)
	var same partition.Pile
	for tuple, c := range ours.Of(own) {
		other := theirs.Find(tuple, c.Ordinal)
		if c.Version == other.Version && (c.Version != 0 || c.Signature == other.Signature) {
			same.Add(partition.One(tuple, c.Ordinal))
		}
	}
	return own.Subtract(same.Set()), err
}

// SameBasis returns those of some of the book's partitions that were made from the inputs which another book has now.
func (b *Book) SameBasis(ctx context.Context, d *graph.Dataset, among partition.Set, other *Book) (partition.Set, error) {
	if among.Empty() || len(d.Edges) == 0 {
		return among, nil
	}
	own, err := b.OwnContents(ctx, d, among)
	if err != nil {
		return nil, err
	}
	inputs, err := other.InputVersions(ctx, d, among)
	if err != nil {
		return nil, err
	}
	var same partition.Pile
	for tuple, c := range own.Of(among) {
		one := partition.One(tuple, c.Ordinal)
		if basis, _ := other.World.Basis(d, one, inputs); basis == c.Basis && basis != 0 {
			same.Add(one)
		}
	}
	return same.Set(), nil
}

// blendedContents is Contents for an environment: each is that of the record which speaks for the partition.
func (b *Book) blendedContents(ctx context.Context, d *graph.Dataset, of partition.Set) (state.Contents, error) {
	if err := b.keepOverlaid(ctx, d); err != nil {
		return nil, err
	}
	lent := b.World.Lent(d, of)
	ours, err := b.OwnContents(ctx, d, of.Subtract(lent))
	if err != nil {
		return nil, err
	}
	theirs, err := b.production.Contents(ctx, d, lent)
	return merged(ours, of.Subtract(lent), theirs, lent), err
}

// merged returns some contents of one kind, and some of another.
func merged(a state.Contents, ofA partition.Set, b state.Contents, ofB partition.Set) state.Contents {
	pick := func(contents state.Contents, of partition.Set) state.Contents {
		picked := state.Contents{}
		for tuple, c := range contents.Of(of) {
			picked[tuple] = append(picked[tuple], c)
		}
		return picked
	}
	all := pick(a, ofA)
	for tuple, list := range pick(b, ofB) {
		all[tuple] = overlay(all[tuple], list)
	}
	return all
}

// versions is Contents, and for a dataset with no store gives versions all the same.
func (b *Book) versions(ctx context.Context, d *graph.Dataset, of partition.Set) (state.Contents, error) {
	if d.Stored || of.Empty() {
		return b.Contents(ctx, d, of)
	}
	const inProduction, inEnvironment = 1, 2
	log, err := b.Changes(ctx, d)
	if b.production == nil || err != nil {
		return state.LastChanges(log, of, inProduction), err
	}
	lent := b.World.Lent(d, of)
	own := of.Subtract(lent)
	theirs, err := b.production.versions(ctx, d, lent)
	return merged(state.LastChanges(log, own, inEnvironment), own, theirs, lent), err
}

// keepOverlaid gives each partition that has just been overlaid production's content, unless it has been given another.
func (b *Book) keepOverlaid(ctx context.Context, d *graph.Dataset) error {
	p := &b.pages[d.Index]
	lacking := b.World.Record(d).Overlaid.Subtract(p.saved.Overlaid)
	if lacking.Empty() || b.production == nil {
		return nil
	}
	lacking = lacking.Subtract(p.unsavedContents.Where(func(state.Content) bool { return true }))
	theirs, err := b.production.Contents(ctx, d, lacking)
	kept := state.Contents{}
	for tuple, ordinal := range lacking.Each() {
		kept[tuple] = append(kept[tuple], theirs.Find(tuple, ordinal))
	}
	b.SetContents(d, kept)
	return err
}
