// Package localfs looks at local files and folders, and judges their errors, for any kind of store.
package localfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"
)

// RealPath is the same for all names of one file, even before it exists.
func RealPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(folder, filepath.Base(path))
	}
	return path
}

// Gone reports whether an error means only that nothing is there, as when a writer has just moved it.
func Gone(err error) bool { return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) }

// UnlessGone drops an error that means only that nothing is there.
func UnlessGone(err error) error {
	if Gone(err) {
		return nil
	}
	return err
}

// OpenFolder returns a descriptor for CloseFolder.
func OpenFolder(parent int, name string) (int, error) {
	for {
		fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}

// CloseFolder has nothing to report, since the folder was only read.
func CloseFolder(fd int) { _ = unix.Close(fd) }

// StatAt follows links.
func StatAt(parent int, name string, stat *unix.Stat_t) error {
	for {
		if err := unix.Fstatat(parent, name, stat, 0); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// IsAny is errors.Is for several targets.
func IsAny(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}

// PathError adds a path to a system call's error.
func PathError(op, path string, err error) error { return &fs.PathError{Op: op, Path: path, Err: err} }

// Exists reports whether something is there, or may be.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return !Gone(err)
}

// Stamp is a hash that moves whenever a file's content may have.
func Stamp(path string, stat *unix.Stat_t) uint64 {
	return hashNumbers(xxh3.HashString(path), stat.Ino, uint64(stat.Size), uint64(stat.Mtim.Nano()), uint64(stat.Ctim.Nano()))
}
