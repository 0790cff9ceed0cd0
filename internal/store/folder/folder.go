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
		paths, err := f.places(ctx, s)
		if err != nil {
			return nil, f.confine(err)
		}
		for _, path := range paths {
			if err := unix.Access(path, unix.R_OK); err != nil {
				return nil, f.Failure("read "+f.Set.Relative(path), f.confine(err))
			}
		}
		all = append(all, paths...)
	}
	return all, nil
}

// places returns where each of a slice's partitions is, or would be.
func (f *folderStore) places(ctx context.Context, s store.Slice) ([]string, error) {
	var paths []string
	scanned := false
	for ordinal := s.Periods.Lo; ordinal < s.Periods.Hi; ordinal++ {
		path := f.Locate(s.Keys, ordinal)
		// A worker has not scanned, and so has not learnt how other writers spell the paths.
		if !scanned && (unix.Access(path, unix.F_OK) != nil || f.mayHaveMoved(s.Keys, ordinal)) {
			if _, err := f.Scan(ctx, s.Query()); err != nil {
				return nil, err
			}
			scanned, path = true, f.Locate(s.Keys, ordinal)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// mayHaveMoved reports whether a partition that was last seen under another spelling now has a place under the template's own.
func (f *folderStore) mayHaveMoved(keys []string, ordinal int64) bool {
	_, respelled := f.Respelled.Load(store.KeyOf(keys, ordinal))
	return respelled && localfs.Exists(filepath.Join(f.root, f.Template.Render(keys, ordinal)))
}

// Rows implements store.Readable.
func (f *folderStore) Rows(ctx context.Context, session *duck.Session, sel store.Selection) (string, error) {
	query, err := f.SelectFiles(ctx, session, f, sel, func(s store.Slice) ([]pathstore.PartitionFile, error) {
		paths, err := f.places(ctx, s)
		var all []pathstore.PartitionFile
		for i := 0; i < len(paths) && err == nil; i++ {
			var files []localfs.DataFile
			var found localfs.Contents
			files, found, err = localfs.DataFiles(paths[i], f.Rules)
			if err == nil && found.Files == 0 && !found.Folder {
				err = localfs.PathError("open", paths[i], unix.ENOENT)
			}
			ordinal := s.Periods.Lo + int64(i)
			for _, file := range files {
				origin := f.Set.Relative(file.Path)
				all = append(all, pathstore.PartitionFile{DataFile: file, Origin: origin, Keys: s.Keys, Ordinal: ordinal})
			}
		}
		return all, err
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
		for ordinal := s.Periods.Lo; ordinal < s.Periods.Hi; ordinal++ {
			place := f.Locate(s.Keys, ordinal)
			_, err := localfs.Inspect(place, f.Rules, func(name string, stat *unix.Stat_t) {
				localfs.AddActivity(&activity, place+"/"+name, stat)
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
