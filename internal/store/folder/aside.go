package folder

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
)

// Occupied implements store.Keeper.
func (f *folderStore) Occupied(_ context.Context, s store.Slice) ([]bool, error) {
	return store.EachPlace(s, func(ordinal int64) (bool, error) {
		found, err := localfs.Inspect(f.Locate(s.Keys, ordinal), f.Rules, nil)
		return found.Files+found.Strays > 0, f.Failure("read "+f.Template.Root(), f.confine(err))
	})
}

// SetAside implements store.Keeper.
func (f *folderStore) SetAside(ctx context.Context, keys []string, ordinal int64) (string, error) {
	places, err := f.places(ctx, store.Single(keys, ordinal))
	if err != nil {
		return "", f.confine(err)
	}
	if _, err := os.Lstat(places[0].path); localfs.Gone(err) {
		return "", nil
	}
	where, err := f.copyAside(ctx, places[0].path)
	if err != nil {
		return "", f.Failure("set aside "+f.Set.Relative(places[0].path), f.confine(err))
	}
	return f.Set.Relative(where), nil
}

func (f *folderStore) copyAside(ctx context.Context, place string) (string, error) {
	own := filepath.Join(f.root, layout.AlteredFolder, store.CopyName())
	if err := os.MkdirAll(filepath.Dir(own), 0o777); err != nil {
		return "", err
	}
	if err := os.Mkdir(own, 0o777); err != nil {
		return "", err
	}
	below, _ := layout.Below(f.root, place)
	where := filepath.Join(own, below)
	err := os.MkdirAll(filepath.Dir(where), 0o777)
	if err == nil {
		err = copyTree(ctx, place, where)
	}
	for folder := where; err == nil && folder != f.root; {
		folder = filepath.Dir(folder)
		err = syncPath(folder)
	}
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(own)) // half a copy would pass for a whole one
	}
	return where, nil
}
