package build

import (
	"context"
	"fmt"
	"slices"

	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/store"
)

// A build names this many of the partitions that it sets aside as it goes. Its result has them all.
const toldCopies = 5

// oldContent is what the ledger says of a partition that a task is to replace.
type oldContent struct {
	// signature is 0 where nothing is at stake: it is not there, or was left half written.
	signature uint64
	// foreign is set when it holds what no job wrote.
	foreign bool
}

func oldContents(t *task, record state.Record, contents state.Contents) []oldContent {
	old := make([]oldContent, t.Periods.Len())
	for tuple, c := range contents.Of(t.set.Intersect(record.Present)) {
		one := &old[c.Ordinal-t.Periods.Lo]
		one.foreign = c.Mended || record.Altered.Contains(tuple, c.Ordinal)
		if !record.Incomplete.Contains(tuple, c.Ordinal) {
			one.signature = c.Signature
		}
	}
	return old
}

// setAside copies those of a task's partitions that hold what no job wrote; with all, every one that is there.
func (b *builder) setAside(ctx context.Context, t *task, all bool) error {
	place, err := b.setup.Stores.Store(t.Dataset)
	keeper, keeps := place.(store.Keeper)
	if err != nil || !keeps || t.old == nil {
		return err
	}
	// It may have been edited since the build began.
	var signatures []uint64
	if !t.backlog.AcceptsAltered && slices.ContainsFunc(t.old, func(c oldContent) bool { return !c.foreign }) {
		groups, err := place.Scan(ctx, t.Query())
		if err != nil {
			return err
		}
		signatures = t.Signatures(groups)
	}
	for i, old := range t.old {
		edited := signatures != nil && old.signature != 0 && signatures[i] != 0 && signatures[i] != old.signature
		if !all && !old.foreign && !edited {
			continue
		}
		where, err := keeper.SetAside(ctx, t.Keys, t.Periods.Lo+int64(i))
		if err != nil {
			return err
		}
		if where != "" {
			t.copies = append(t.copies, Copy{t.Dataset, t.Partitions[i].ID, where})
			_, _ = fmt.Fprintf(&t.log, "partita: what %s held is set aside in %s\n", t.Partitions[i].ID, where)
		}
	}
	t.old = nil // a retry would find only this task's own work
	return nil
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
