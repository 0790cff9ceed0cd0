package folder

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/store/localfs"
	"github.com/partita-dev/partita/internal/store/pathstore"
)

// Leftovers implements store.Tidier.
func (f *folderStore) Leftovers(ctx context.Context, earlier []string) ([]string, error) {
	patterns := f.EarlierPatterns(earlier)
	if len(patterns) == 0 {
		return nil, nil
	}
	inUse := f.Set.Project().InUse()
	home := f.Set.Project().Resolve(".")
	var files []string
	for _, pattern := range patterns {
		err := f.walkPlaces(ctx, pattern, func(file string) {
			if !inUse(file) {
				files = append(files, strings.TrimPrefix(file, home+"/"))
			}
		})
		if err != nil {
			return nil, f.Failure("look for files of an earlier layout", err)
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// walkPlaces visits the regular files that a job may have left under a pattern. It follows no link.
func (f *folderStore) walkPlaces(ctx context.Context, pattern layout.Pattern, visit func(file string)) error {
	return filepath.WalkDir(pattern.Root, func(path string, e fs.DirEntry, err error) error {
		if err != nil {
			return localfs.UnlessGone(err)
		}
		below, inside := layout.Below(pattern.Root, path)
		switch {
		case !inside || below == "":
		case e.IsDir() && (layout.Hidden(e.Name()) || !pattern.Admits(strings.Split(below, "/"))):
			return fs.SkipDir
		case e.IsDir() && f.Set.Project().IsAnyRoot(path):
			return fs.SkipDir // a project's own folder
		case e.Type().IsRegular() && pathstore.MayHaveWritten(pattern, below):
			visit(path)
		}
		return ctx.Err()
	})
}

// RemoveLeftovers implements store.Tidier.
func (f *folderStore) RemoveLeftovers(ctx context.Context, files []string) error {
	inUse := f.Set.Project().InUse()
	resolve := f.Set.Project().Resolve
	home, root := resolve("."), resolve(f.root)
	for _, name := range files {
		file := filepath.Clean(name)
		if !filepath.IsAbs(file) {
			file = filepath.Join(home, file)
		}
		err := ctx.Err()
		switch {
		case err != nil:
		case resolve(file) != file:
			err = fault.New(fault.Unmet, "it is now reached through a link, and nothing is deleted through one")
		case inUse(file):
			err = pathstore.ErrInUse
		default:
			err = localfs.Confine(localfs.UnlessGone(os.Remove(file)))
		}
		if err != nil {
			return f.Failure("remove "+name, err)
		}
		removeEmptyParents(file, home, root)
	}
	return nil
}
