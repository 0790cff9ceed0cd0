package folder

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/partita-dev/partita/internal/store/localfs"
)

// copyTree copies a file or a folder, hidden files too, and makes the copy durable.
func copyTree(ctx context.Context, from, to string) error {
	var folders []string
	err := filepath.WalkDir(from, func(path string, e fs.DirEntry, err error) error {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		inside := path[len(from):]
		switch {
		case e.IsDir():
			folders = append(folders, to+inside)
			return os.Mkdir(to+inside, 0o777)
		case e.Type()&fs.ModeSymlink != 0:
			return copyLink(path, to+inside, inside)
		case e.Type().IsRegular():
			return copyFile(path, to+inside, (*os.File).Sync)
		}
		return nil // a pipe or a socket has no content
	})
	for _, folder := range folders {
		err = errors.Join(err, syncPath(folder))
	}
	return err
}

// copyLink makes a link that leads where the original does, or to the copy of that.
func copyLink(from, to, inside string) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	if !filepath.IsAbs(target) && !staysInside(inside, target) {
		target = filepath.Join(localfs.RealPath(filepath.Dir(from)), target)
	}
	return os.Symlink(target, to)
}

// staysInside reports whether a link leads to another file of its partition, wherever that is moved.
// inside is what follows the partition's place in the link's path.
func staysInside(inside, target string) bool {
	return inside != "" && !filepath.IsAbs(target) && filepath.IsLocal(filepath.Join(".", filepath.Dir(inside), target))
}

// copyFile calls finish on the copy before it closes it.
func copyFile(from, to string, finish func(*os.File) error) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close() //nolint:errcheck // it was only read
	info, err := source.Stat()
	if err != nil {
		return err
	}
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	return errors.Join(err, os.Chtimes(to, time.Time{}, info.ModTime()), finish(file), file.Close())
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
