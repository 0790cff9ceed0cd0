package folder

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/pathstore"
)

// StageCopy implements store.Copier.
func (f *folderStore) StageCopy(ctx context.Context, t store.Target, from store.Store) error {
	return pathstore.StageCopy(ctx, f, t, from)
}

// Export implements pathstore.Exporter.
func (f *folderStore) Export(ctx context.Context, keys []string, ordinal int64, to string) error {
	places, err := f.places(ctx, store.Single(keys, ordinal))
	if err != nil {
		return f.confine(err)
	}
	return f.Failure("copy "+f.Set.Relative(places[0].path), f.confine(export(ctx, places[0].path, to)))
}

func export(ctx context.Context, from, to string) error {
	if info, err := os.Stat(from); err == nil && !info.IsDir() {
		if err := pathstore.MakeWayForFile(to); err != nil {
			return err
		}
	}
	return copyThroughLinks(ctx, from, to)
}

// copyThroughLinks copies what links lead to, since that may lie in an environment which is then removed.
func copyThroughLinks(ctx context.Context, from, to string) error {
	info, err := os.Stat(from)
	if err := errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		return copyFile(from, to, func(*os.File) error { return nil }) // publishing makes it durable
	}
	if !info.IsDir() { // a pipe or a socket has no content
		return nil
	}
	entries, err := os.ReadDir(from)
	if err == nil {
		err = os.MkdirAll(to, 0o777)
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		err = copyThroughLinks(ctx, filepath.Join(from, entries[i].Name()), filepath.Join(to, entries[i].Name()))
	}
	return err
}
