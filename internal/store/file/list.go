package file

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/store/localfs"
)

func isPattern(location string) bool { return strings.ContainsAny(location, "*?[{") }

// list returns the dataset's files, in order.
func (f *fileStore) list() ([]string, error) {
	d := f.Dataset
	location := d.Store.Location
	plain := f.Set.Absolute(location)
	err := unix.Access(plain, unix.F_OK)
	switch {
	case err == nil:
		return []string{plain}, localfs.RefuseTables(filepath.Dir(plain), f.Set.Project().Folder(), map[string]bool{})
	case isPattern(location):
		return f.glob(location)
	case localfs.Gone(err) && (d.HasJob || d.Calendar == nil && len(d.Keys) == 0):
		return nil, nil // the file is the one partition, or is yet to be built
	}
	return nil, err
}

func (f *fileStore) glob(location string) (paths []string, err error) {
	// Only the user's own text is a pattern: the project's folder may have brackets in its name.
	dir, pattern := doublestar.SplitPattern(filepath.Clean(location))
	dir = f.Set.Absolute(dir)
	matches, err := doublestar.Glob(os.DirFS(dir), pattern, doublestar.WithFilesOnly(), doublestar.WithFailOnIOErrors())
	if err != nil {
		return nil, err
	}
	vetted := map[string]bool{}
	for _, name := range matches {
		names := strings.Split(name, "/")
		wanted := !slices.ContainsFunc(names, layout.Hidden) || layout.Hidden(pattern)
		if !wanted || slices.Contains(names, layout.AlteredFolder) || f.Dataset.Store.IsStray(name) {
			continue
		}
		path := filepath.Join(dir, name)
		if err := localfs.RefuseTables(filepath.Dir(path), f.Set.Project().Folder(), vetted); err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	if len(paths) == 0 && !f.Dataset.HasJob {
		f.Warn("no match", "no file matches %s", location)
	}
	slices.Sort(paths)
	return paths, nil
}

// stamp returns a hash that moves if what would be read from a file may have.
func (f *fileStore) stamp(path string) (uint64, error) {
	var stat unix.Stat_t
	if err := localfs.StatAt(unix.AT_FDCWD, path, &stat); err != nil {
		return 0, localfs.PathError("open", f.Set.Relative(path), err)
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return 0, fault.Storagef("it is not a file").WithFix(
			"for the files in a folder, write a pattern such as %s/*.csv, or use path:", f.Dataset.Store.Location)
	}
	return f.settings() + localfs.Stamp(path, &stat), nil
}
