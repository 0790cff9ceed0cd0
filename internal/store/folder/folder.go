package folder

import (
	"context"
	"path/filepath"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
	"github.com/partita-dev/partita/internal/store/pathstore"
)

// folderStore is a local `path:`.
type folderStore struct {
	pathstore.Base
	root   string // absolute
	walked atomic.Bool
	// pieces maps a store.PartitionKey to the places that matched a path with *, when it was last found.
	pieces sync.Map
	// finishRemovals deletes what a removal that was cut short left.
	finishRemovals sync.Once
}

func newFolderStore(b store.Base) (store.Store, error) {
	f := &folderStore{}
	if err := f.Init(b); err != nil {
		return nil, err
	}
	f.root = b.Set.Absolute(f.Template.Root())
	return f, nil
}

// Locate implements store.Store.
func (f *folderStore) Locate(keys []string, ordinal int64) string {
	return filepath.Join(f.root, f.Below(keys, ordinal))
}

// Locations implements store.Lister.
func (f *folderStore) Locations(ctx context.Context, sel store.Selection) ([]string, error) {
	var all []string
	for _, s := range sel.Slices {
		places, err := f.places(ctx, s)
		if err != nil {
			return nil, f.confine(err)
		}
		for _, at := range places {
			if err := pathstore.CheckListable(at.name); err != nil {
				return nil, f.Failure("list "+f.Template.Root(), err)
			}
			if err := unix.Access(at.path, unix.R_OK); err != nil {
				return nil, f.Failure("read "+f.Set.Relative(at.path), f.confine(err))
			}
			all = append(all, at.path)
		}
	}
	return all, nil
}

// Rows implements store.Readable.
func (f *folderStore) Rows(ctx context.Context, session *duck.Session, sel store.Selection) (string, error) {
	query, err := f.SelectFiles(ctx, session, f, sel, func(s store.Slice) ([]pathstore.PartitionFile, error) {
		return f.partitionFiles(ctx, s)
	})
	return query, f.Failure("read "+f.Template.Root(), f.confine(err))
}

// Activity implements store.Watcher.
func (f *folderStore) Activity(ctx context.Context, sel store.Selection) (store.Activity, error) {
	var activity store.Activity
	for _, s := range sel.Slices {
		if err := ctx.Err(); err != nil {
			return store.Activity{}, f.Failure("read "+f.Template.Root(), err)
		}
		places, err := f.watchedPlaces(ctx, s)
		if err != nil {
			return store.Activity{}, f.confine(err)
		}
		for _, at := range places {
			_, err := localfs.Inspect(at.path, f.Rules, func(name string, stat *unix.Stat_t) {
				localfs.AddActivity(&activity, at.path+"/"+name, stat)
			})
			if err != nil {
				return store.Activity{}, f.Failure("read "+f.Template.Root(), f.confine(err))
			}
		}
	}
	return activity, nil
}

// confine leaves an error as it is when the root itself cannot be read.
func (f *folderStore) confine(err error) error {
	if err == nil {
		return nil
	}
	root, failed := localfs.OpenFolder(unix.AT_FDCWD, f.root)
	if failed == nil {
		localfs.CloseFolder(root)
	} else if !localfs.IsAny(failed, unix.ENOENT) {
		return err
	}
	return localfs.Confine(err)
}

// Traits implements store.Store. Sizes and times say little of content, but there is Digest.
func (f *folderStore) Traits() store.Traits { return store.Traits{AtomicReplace: true} }
