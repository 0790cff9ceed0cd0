// Package scaffold writes new projects: a starter, an example, or one that describes existing data.
// It never overwrites a file.
package scaffold

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/project"
)

// RefuseExisting fails if dir already holds a project.
func RefuseExisting(dir string) error { return refuse(dir, project.FileName) }

func refuse(dir, name string) error {
	if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
		return fault.Usagef("%s already exists, so nothing was written", filepath.Join(dir, name)).
			WithFix("use another folder with -C, or move it away")
	}
	return nil
}

// Write creates all of the files under dir, or none, and returns their names in order.
func Write(dir string, files map[string][]byte) ([]string, error) {
	names := slices.Sorted(maps.Keys(files))
	for _, name := range append([]string{project.FileName}, names...) {
		if err := refuse(dir, name); err != nil {
			return nil, err
		}
	}
	var created []string
	for _, name := range names {
		if err := create(filepath.Join(dir, name), files[name], &created); err != nil {
			for _, path := range slices.Backward(created) {
				err = errors.Join(err, os.Remove(path))
			}
			return nil, fault.Storagef("cannot write the project: %w", err)
		}
	}
	return names, nil
}

func create(path string, data []byte, created *[]string) error {
	if err := makeFolder(filepath.Dir(path), created); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	*created = append(*created, path)
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// makeFolder is os.MkdirAll that notes what it makes.
func makeFolder(path string, created *[]string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeFolder(filepath.Dir(path), created); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o777); err != nil {
		return err
	}
	*created = append(*created, path)
	return nil
}
