package folder

import (
	"context"
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
)

// removedPrefix starts the name under which a partition is deleted. No owner's name has an underscore.
const removedPrefix = layout.StagingPrefix + "_removed-"

// Remove implements store.Remover.
func (f *folderStore) Remove(ctx context.Context, s store.Slice) error {
	f.finishRemovals.Do(func() {
		entries, _ := os.ReadDir(f.root) // readers do not see what is left, and the next removal tries again
		for _, e := range entries {
			if strings.HasPrefix(e.Name(), removedPrefix) {
				_ = os.RemoveAll(filepath.Join(f.root, e.Name()))
			}
		}
	})
	return f.RemoveEach(ctx, f, s, func(below string) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return f.confine(f.removePlace(filepath.Join(f.root, below)))
	})
}

func (f *folderStore) removePlace(place string) error {
	if _, err := os.Lstat(place); localfs.Gone(err) || localfs.IsAny(err, unix.ENAMETOOLONG) {
		return nil
	}
	for folder := filepath.Dir(place); folder != f.root; folder = filepath.Dir(folder) {
		info, err := os.Lstat(folder)
		if err != nil {
			return err
		}
		if info.Mode()&fs.ModeSymlink != 0 {
			return linkRefusal(f.Set.Relative(folder))
		}
	}
	hidden := filepath.Join(f.root, removedPrefix+rand.Text())
	if err := unix.Rename(place, hidden); err != nil {
		return localfs.UnlessGone(err)
	}
	d, err := f.disk()
	if err != nil {
		return err
	}
	d.dirty.Store(true)
	removeEmptyParents(place, f.root)
	return os.RemoveAll(hidden)
}

func linkRefusal(link string) error {
	return fault.New(fault.Unmet, "%s is a link, and nothing is deleted through one", link).
		WithFix("delete the files yourself, if nothing else needs them")
}

// removeEmptyParents removes the emptied folders above a path, short of any that is or holds one to keep.
func removeEmptyParents(path string, keep ...string) {
	for {
		path = filepath.Dir(path)
		if slices.ContainsFunc(keep, func(kept string) bool { return layout.Within(path, kept) }) {
			return
		}
		if err := unix.Rmdir(path); err != nil {
			return
		}
	}
}
