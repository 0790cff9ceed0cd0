package file

import (
	"context"

	"golang.org/x/sys/unix"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
)

// Activity implements store.Watcher.
func (f *fileStore) Activity(ctx context.Context, sel store.Selection) (store.Activity, error) {
	paths, err := f.watched(ctx, sel)
	if err != nil {
		return store.Activity{}, f.failed(localfs.Confine(err))
	}
	var activity store.Activity
	for _, path := range paths {
		var stat unix.Stat_t
		err := localfs.StatAt(unix.AT_FDCWD, path, &stat)
		if err == nil {
			localfs.AddActivity(&activity, path, &stat)
		} else if !localfs.Gone(err) {
			return store.Activity{}, f.failed(localfs.Confine(localfs.PathError("open", f.Set.Relative(path), err)))
		}
	}
	return activity, nil
}

// watched returns the files that held rows of a selection when they were last read.
func (f *fileStore) watched(ctx context.Context, sel store.Selection) ([]string, error) {
	plain := f.Set.Absolute(f.Dataset.Store.Location)
	if !isPattern(f.Dataset.Store.Location) || localfs.Exists(plain) {
		return []string{plain}, nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.current == nil {
		if _, err := f.latest(ctx); err != nil {
			return nil, err
		}
	}
	return f.current.paths(sel.Slices), nil
}
