package store

import (
	"errors"
	"path"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"github.com/partita-dev/partita/internal/layout"
)

// deepest stops a loop of symbolic links inside a partition.
const deepest = 32

// contents is what lies at a partition's place.
type contents struct {
	signature uint64 // of the names, sizes and times of the visible files
	files     int
	folder    bool
	success   bool
	marked    bool
}

func (c contents) isPartition(marker string) bool {
	if marker != "" {
		return c.marked
	}
	return c.files > 0 || c.success
}

// dirEntry is a name in a folder. A link to a folder is not known to be one.
type dirEntry struct {
	name   string
	folder bool
	file   bool // known to be a regular file
}

// inspector reads folders by descriptor, reusing its buffers. It serves one goroutine.
type inspector struct {
	buffer   [32 << 10]byte
	entries  []dirEntry  // a stack, with one run for each open folder
	stat     unix.Stat_t // of the file at hand
	marker   string
	unsigned bool                                 // see Query.Unsigned
	visit    func(name string, stat *unix.Stat_t) // of each visible file, if set
}

var inspectors = sync.Pool{New: func() any { return new(inspector) }}

// inspect looks at the file or folder at a path.
func inspect(path, marker string, visit func(name string, stat *unix.Stat_t)) (contents, error) {
	in := inspectors.Get().(*inspector)
	defer inspectors.Put(in)
	in.marker, in.visit, in.unsigned = marker, visit, false
	var found contents
	if err := in.add(&found, unix.AT_FDCWD, dirEntry{name: path}, "", 0); err != nil {
		return found, pathError("read", path, err)
	}
	return found, nil
}

// gone reports whether an error means only that nothing is there, as when a writer has just moved it.
func gone(err error) bool { return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) }

func unlessGone(err error) error {
	if gone(err) {
		return nil
	}
	return err
}

func openFolder(parent int, name string) (int, error) {
	for {
		fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}

// closeFolder has nothing to report, since the folder was only read.
func closeFolder(fd int) { _ = unix.Close(fd) }

func statAt(parent int, name string, stat *unix.Stat_t) error {
	for {
		if err := unix.Fstatat(parent, name, stat, 0); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

var errDeltaTable = errors.New("it holds a Delta table's _delta_log")

// add takes in an entry of the folder parent. inside is its path below the partition's own.
func (in *inspector) add(found *contents, parent int, e dirEntry, inside string, depth int) error {
	if e.file && in.unsigned {
		found.files++
		return nil
	}
	if !e.folder {
		stat := &in.stat
		if err := statAt(parent, e.name, stat); err != nil {
			return unlessGone(err)
		}
		if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
			found.files++
			found.signature += xxh3.HashStringSeed(inside+".", uint64(stat.Mtim.Nano())*0x9E3779B97F4A7C15+uint64(stat.Size))
			if in.visit != nil {
				in.visit(inside, stat)
			}
			return nil
		}
	}
	if depth > deepest {
		return unix.ELOOP
	}
	fd, err := openFolder(parent, e.name)
	if err != nil {
		return unlessGone(err)
	}
	defer closeFolder(fd)
	found.folder = true
	start := len(in.entries)
	defer func() { in.entries = in.entries[:start] }()
	if in.entries, err = readFolder(fd, in.buffer[:], in.entries); err != nil {
		return unlessGone(err)
	}
	for i, end := start, len(in.entries); i < end; i++ {
		child := in.entries[i]
		name := child.name
		if depth > 0 {
			name = path.Join(inside, name)
		}
		switch {
		case name == in.marker:
			found.marked = true
		case name == successFile:
			found.success = true
		case child.name == deltaLog:
			return errDeltaTable
		case !layout.Hidden(child.name):
			if err := in.add(found, fd, child, name, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}
