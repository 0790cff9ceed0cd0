package pathstore

import (
	"context"
	"os"

	"github.com/partita-dev/partita/internal/store/localfs"

	"github.com/partita-dev/partita/internal/store"
)

// Exporter is a store whose partitions can be copied as files.
type Exporter interface {
	// Export copies a partition's file or folder to a local path at which there is nothing, or an empty folder.
	Export(ctx context.Context, keys []string, ordinal int64, to string) error
}

// MakeWayForFile removes the empty folder that was staged, for a partition that its job made a single file.
func MakeWayForFile(to string) error { return localfs.UnlessGone(os.Remove(to)) }

// StageCopy implements store.Copier for a Stager.
func StageCopy(ctx context.Context, into store.Stager, t store.Target, from store.Store) error {
	outputs, err := into.Stage(t)
	if err != nil {
		return err
	}
	for i, output := range outputs {
		if err := from.(Exporter).Export(ctx, t.Keys, t.Periods.Lo+int64(i), output.Path); err != nil {
			return err
		}
	}
	return into.Seal(ctx, t)
}
