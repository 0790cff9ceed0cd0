package store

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
)

// removedPrefix starts the name under which a partition is deleted. No owner's name has an underscore.
const removedPrefix = layout.StagingPrefix + "_removed-"

// removeEach calls remove with the path of each of a slice's partitions below the root.
func (p *pathStore) removeEach(ctx context.Context, store Store, s Slice, remove func(below string) error) error {
	removed := map[string]bool{}
	for {
		if _, err := store.Scan(ctx, s.Query()); err != nil { // to learn their spellings
			return err
		}
		before := len(removed)
		for ordinal := s.Periods.Lo; ordinal < s.Periods.Hi; ordinal++ {
			below := p.below(s.Keys, ordinal)
			if removed[below] {
				continue
			}
			if err := remove(below); err != nil {
				return p.failure("remove "+p.template.Root()+"/"+below, err)
			}
			removed[below] = true
			p.respelled.Delete(keyOf(s.Keys, ordinal))
		}
		// A partition with two spellings would come back under the other.
		if len(removed) == before || !p.hasTwoSpellings.Load() {
			return nil
		}
	}
}

// Remove implements Remover.
func (f *folderStore) Remove(ctx context.Context, s Slice) error {
	f.finishRemovals.Do(func() {
		entries, _ := os.ReadDir(f.root) // readers do not see what is left, and the next removal tries again
		for _, e := range entries {
			if strings.HasPrefix(e.Name(), removedPrefix) {
				_ = os.RemoveAll(filepath.Join(f.root, e.Name()))
			}
		}
	})
	return f.removeEach(ctx, f, s, func(below string) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return f.confine(f.removePlace(filepath.Join(f.root, below)))
	})
}

func (f *folderStore) removePlace(place string) error {
	if _, err := os.Lstat(place); gone(err) || isAny(err, unix.ENAMETOOLONG) {
		return nil
	}
	for folder := filepath.Dir(place); folder != f.root; folder = filepath.Dir(folder) {
		info, err := os.Lstat(folder)
		if err != nil {
			return err
		}
		if info.Mode()&fs.ModeSymlink != 0 {
			return linkRefusal(f.set.relative(folder))
		}
	}
	hidden := filepath.Join(f.root, removedPrefix+rand.Text())
	if err := unix.Rename(place, hidden); err != nil {
		return unlessGone(err)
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

// Remove implements Remover.
func (s *bucketStore) Remove(ctx context.Context, slice Slice) error {
	return s.removeEach(ctx, s, slice, func(below string) error { return s.removePlace(ctx, s.prefix+below) })
}

// removePlace first removes the objects that vouch for the others.
func (s *bucketStore) removePlace(ctx context.Context, place string) error {
	objects, err := s.under(ctx, place)
	if err != nil {
		return err
	}
	for _, seal := range []string{s.marker, successFile} {
		i := slices.IndexFunc(objects, func(o object) bool { return o.key == place+"/"+seal })
		if i < 0 {
			continue
		}
		if err := s.bucket.remove(ctx, objects[i].key); err != nil {
			return err
		}
		objects = slices.Delete(objects, i, i+1)
	}
	return s.bucket.removeAll(ctx, objects)
}

// Remove implements Remover.
func (t *tableStore) Remove(ctx context.Context, s Slice) error {
	_, err := t.change(ctx, "remove rows of", s, func(rows string) string { return "DELETE FROM " + rows })
	return err
}
