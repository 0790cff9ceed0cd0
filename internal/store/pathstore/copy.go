package pathstore

import (
	"context"
	"os"

	"github.com/partita-dev/partita/internal/store"
)

// Exporter is a store whose partitions can be copied as files.
type Exporter interface {
	// Export copies a partition's file or folder to a local path at which there is nothing.
	Export(ctx context.Context, keys []string, ordinal int64, to string) error
}

// StageCopy implements store.Copier for a Stager.
func StageCopy(ctx context.Context, into store.Stager, t store.Target, from store.Store) error {
	outputs, err := into.Stage(t)
	if err != nil {
		return err
	}
	for i, output := range outputs {
		if output.Extension == "" { // a job may have made a file in place of the folder
			if err := os.Remove(output.Path); err != nil {
				return err
			}
		}
		if err := from.(Exporter).Export(ctx, t.Keys, t.Periods.Lo+int64(i), output.Path); err != nil {
			return err
		}
	}
	return into.Seal(ctx, t)
}
