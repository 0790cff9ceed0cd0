package build

import (
	"context"
	"fmt"
	"slices"

	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/store"
)

// A build names this many of the partitions that it sets aside as it goes. Its result has them all.
const toldCopies = 5

// oldContent is what the ledger says of a place that a task is to write.
type oldContent struct {
	// precious is set when it holds what its job would not write again.
	precious bool
	// signature, unless 0, is what it has if no one has touched it since.
	signature uint64
	// vacant is set when nothing should be there. Whatever is, was delivered since or is no longer taken for a partition.
	vacant bool
}

func oldContents(t *output, record state.Record, contents state.Contents) []oldContent {
	l := t.backlog
	old := make([]oldContent, t.Periods.Len())
	for i := range old {
		ordinal := t.Periods.Lo + int64(i)
		in := func(s partition.Set) bool { return s.Contains(t.tuple, ordinal) }
		c := contents.Find(t.tuple, ordinal)
		halfWritten := in(record.Incomplete) || in(record.Interrupted)
		if !in(record.Present) {
			// A job that writes directly may be meant to add to what it finds.
			old[i].vacant = !halfWritten && (!l.job.Direct || in(record.Gone))
			continue
		}
		old[i].precious = c.Mended || in(record.Altered) || in(l.irreplaceable)
		if !l.job.Direct || !halfWritten && !l.AcceptsAltered {
			old[i].signature = c.Signature
		}
	}
	return old
}

// setAside copies what a task would replace and no job would write again; with all, whatever it would replace.
func (b *builder) setAside(ctx context.Context, t *output, all bool) error {
	place, err := b.setup.Stores.Store(t.backlog.Name)
	keeper, keeps := place.(store.Keeper)
	if err != nil || !keeps || t.old == nil {
		return err
	}
	surprising, err := surprises(ctx, t, place, keeper)
	if err != nil {
		return err
	}
	for i, old := range t.old {
		if !old.precious && !surprising[i] && (!all || old.vacant) {
			continue
		}
		// A build that has lost its lease will replace nothing, and what it finds is its successor's work.
		if err := b.setup.Book.Fence.Check(); err != nil {
			return err
		}
		where, err := keeper.SetAside(ctx, t.Keys, t.Periods.Lo+int64(i))
		if err != nil {
			return err
		}
		if where != "" {
			t.copies = append(t.copies, Copy{t.backlog.Name, t.Partitions[i].ID, where})
			_, _ = fmt.Fprintf(&t.log, "partita: what %s held is set aside in %s\n", t.Partitions[i].ID, where)
		}
	}
	t.old = nil // a retry would find only this task's own work
	return nil
}

// surprises reports, for each of a task's places, whether it holds data that the ledger does not know of.
func surprises(ctx context.Context, t *output, place store.Store, keeper store.Keeper) ([]bool, error) {
	surprising := make([]bool, len(t.old))
	if slices.ContainsFunc(t.old, func(c oldContent) bool { return c.vacant }) {
		occupied, err := keeper.Occupied(ctx, t.Slice)
		if err != nil {
			return nil, err
		}
		for i, old := range t.old {
			surprising[i] = old.vacant && occupied[i]
		}
	}
	if slices.ContainsFunc(t.old, func(c oldContent) bool { return c.signature != 0 && !c.precious }) {
		groups, err := place.Scan(ctx, t.Query())
		if err != nil {
			return nil, err
		}
		for i, signature := range t.Signatures(groups) {
			edited := t.old[i].signature != 0 && signature != 0 && signature != t.old[i].signature
			surprising[i] = surprising[i] || edited
		}
	}
	return surprising, nil
}

func (b *builder) tellCopies(copies []Copy) {
	for _, c := range copies {
		b.result.SetAside = append(b.result.SetAside, c)
		switch n := len(b.result.SetAside); {
		case n <= toldCopies:
			b.setup.Warn(fmt.Sprintf("%s %s held what its job would not write again, which is set aside in %s", c.Dataset, c.Partition, c.Where))
		case n == toldCopies+1:
			b.setup.Warn("more partitions are set aside likewise; `partita log DATASET PARTITION` says where each went")
		}
	}
}
