package ledger

import (
	"context"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/state"
)

// One call of Recheck adds up at most this many versions. What it does not reach stays stale until its task is next.
const recheckBudget = 50_000_000

// InputContents returns the contents of all that some partitions would read now.
func (b *Book) InputContents(ctx context.Context, d *graph.Dataset, of partition.Set) (func(*graph.Dataset) state.Contents, error) {
	if b.production != nil {
		return b.InputVersions(ctx, d, of)
	}
	return b.ofInputs(d, of, func(in *graph.Dataset, read partition.Set) (state.Contents, error) {
		if !in.Stored {
			return nil, nil
		}
		return b.Contents(ctx, in, read)
	})
}

// InputVersions is InputContents for the Basis that an environment records, in which inputs with no store count too.
func (b *Book) InputVersions(ctx context.Context, d *graph.Dataset, of partition.Set) (func(*graph.Dataset) state.Contents, error) {
	return b.ofInputs(d, of, func(in *graph.Dataset, read partition.Set) (state.Contents, error) {
		return b.versions(ctx, in, read)
	})
}

func (b *Book) ofInputs(
	d *graph.Dataset, of partition.Set, contentsOf func(*graph.Dataset, partition.Set) (state.Contents, error),
) (func(*graph.Dataset) state.Contents, error) {
	read := map[*graph.Dataset]partition.Set{}
	state.ByReader(d, of, func(outputs partition.Set, early bool) {
		view := b.World.ViewOf(d, outputs, early)
		for _, route := range b.World.Routes(d) {
			if !route.Dataset.Composite() {
				read[route.Dataset] = read[route.Dataset].Union(view[route.Key])
			}
		}
	})
	contents := map[*graph.Dataset]state.Contents{}
	for in, s := range read {
		var err error
		contents[in], err = contentsOf(in, s)
		if err != nil {
			return nil, err
		}
	}
	return func(in *graph.Dataset) state.Contents { return contents[in] }, nil
}

// Recheck clears those of some partitions whose inputs have changed, and are back as they were when it was built.
func (b *Book) Recheck(ctx context.Context, d *graph.Dataset, suspect partition.Set) error {
	if suspect.Empty() {
		return nil
	}
	var same partition.Pile
	if b.World.HasBasis(d) {
		own, err := b.Contents(ctx, d, suspect)
		if err != nil {
			return err
		}
		inputs, err := b.InputContents(ctx, d, suspect)
		if err != nil {
			return err
		}
		budget := int64(recheckBudget)
		for tuple, c := range own.Of(suspect) {
			if c.Basis == 0 {
				continue
			}
			one := partition.One(tuple, c.Ordinal)
			basis, read := b.World.Basis(d, one, inputs)
			if basis == c.Basis {
				same.Add(one)
			}
			budget -= read
			if budget < 0 {
				break
			}
		}
	}
	b.World.Confirm(d, suspect, same.Set())
	return nil
}
