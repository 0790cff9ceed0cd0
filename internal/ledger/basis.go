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
	var views []state.View
	state.ByReader(d, of, func(outputs partition.Set, early bool) { views = append(views, b.World.ViewOf(d, outputs, early)) })
	for _, route := range b.World.Routes(d) {
		for _, v := range views {
			if !route.Dataset.Stored {
				continue
			}
			if _, err := b.Contents(ctx, route.Dataset, v[route.Key]); err != nil {
				return nil, err
			}
		}
	}
	return func(in *graph.Dataset) state.Contents { return b.pages[in.Index].contents }, nil
}

// Recheck clears those of some partitions whose inputs have changed, and are back as they were when it was built.
func (b *Book) Recheck(ctx context.Context, d *graph.Dataset, suspect partition.Set) error {
	if suspect.Empty() {
		return nil
	}
	var same partition.Pile
	if state.HasBasis(d) {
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
