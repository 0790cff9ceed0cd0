package localfs

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"github.com/partita-dev/partita/internal/layout"
)

// deepest stops a loop of symbolic links inside a partition.
const deepest = 32

// Rules say what counts at a partition's place.
type Rules struct {
	Marker string
	// IsStray, unless nil, tells the files that are not data.
	IsStray func(name string) bool
}

// Contents is what lies at a partition's place.
type Contents struct {
	Signature uint64 // of the names, sizes and times of the visible files
	Files     int
	Strays    int
	Folder    bool
	Success   bool
	Marked    bool
}

// IsPartition reports whether a whole partition is there.
func (c Contents) IsPartition(marker string) bool {
	if marker != "" {
		return c.Marked
	}
	return c.Files > 0 || c.Success
}

// DirEntry is a name in a folder. A link to a folder is not known to be one.
type DirEntry struct {
	Name   string
	folder bool
	file   bool // known to be a regular file
}

// Inspector reads folders by descriptor, reusing its buffers. It serves one goroutine.
type Inspector struct {
	buffer   [32 << 10]byte
	entries  []DirEntry  // a stack, with one run for each open folder
	stat     unix.Stat_t // of the file at hand
	rules    Rules
	unsigned bool                                 // see Query.Unsigned
	visit    func(name string, stat *unix.Stat_t) // of each visible file, if set
}

var inspectors = sync.Pool{New: func() any { return new(Inspector) }}

// NewInspector lends an inspector until it is released. unsigned is as in a Query.
func NewInspector(rules Rules, unsigned bool) *Inspector {
	in := inspectors.Get().(*Inspector)
	in.rules, in.visit, in.unsigned = rules, nil, unsigned
	return in
}

// Release gives the inspector back.
func (in *Inspector) Release() { inspectors.Put(in) }

// Inspect looks at an entry of an open folder.
func (in *Inspector) Inspect(parent int, e DirEntry) (found Contents, err error) {
	err = in.add(&found, parent, e, "", 0)
	return found, err
}

// Push lists an open folder. Pop the entries when done with them, even after an error.
func (in *Inspector) Push(fd int) (entries []DirEntry, err error) {
	start := len(in.entries)
	in.entries, err = readFolder(fd, in.buffer[:], in.entries)
	return in.entries[start:], err
}

// Pop frees the room of the entries that were pushed last.
func (in *Inspector) Pop(entries []DirEntry) { in.entries = in.entries[:len(in.entries)-len(entries)] }

// Inspect looks at the file or folder at a path.
func Inspect(path string, rules Rules, visit func(name string, stat *unix.Stat_t)) (Contents, error) {
	in := NewInspector(rules, false)
	defer in.Release()
	in.visit = visit
	found, err := in.Inspect(unix.AT_FDCWD, DirEntry{Name: path})
	if err != nil {
		return found, PathError("read", path, err)
	}
	return found, nil
}

// add takes in an entry of the folder parent. inside is its path below the partition's own.
func (in *Inspector) add(found *Contents, parent int, e DirEntry, inside string, depth int) error {
	isStray := !e.folder && in.rules.IsStray != nil && in.rules.IsStray(e.Name)
	if e.file && in.unsigned && !isStray {
		found.Files++
		return nil
	}
	if !e.folder {
		stat := &in.stat
		if err := StatAt(parent, e.Name, stat); err != nil {
			return UnlessGone(err)
		}
		isFile := stat.Mode&unix.S_IFMT != unix.S_IFDIR
		if isFile && isStray {
			found.Strays++
			return nil
		}
		if isFile {
			found.Files++
			found.Signature += xxh3.HashStringSeed(inside+".", uint64(stat.Mtim.Nano())*0x9E3779B97F4A7C15+uint64(stat.Size))
			if in.visit != nil {
				in.visit(inside, stat)
			}
			return nil
		}
	}
	if depth > deepest {
		return unix.ELOOP
	}
	fd, err := OpenFolder(parent, e.Name)
	if err != nil {
		return UnlessGone(err)
	}
	defer CloseFolder(fd)
	found.Folder = true
	start := len(in.entries)
	defer func() { in.entries = in.entries[:start] }()
	if in.entries, err = readFolder(fd, in.buffer[:], in.entries); err != nil {
		return UnlessGone(err)
	}
	for i, end := start, len(in.entries); i < end; i++ {
		child := in.entries[i]
		name := child.Name
		if depth > 0 {
			name = path.Join(inside, name)
		}
		switch {
		case name == in.rules.Marker:
			found.Marked = true
		case name == SuccessFile:
			found.Success = true
		case TableFormat(name) != "":
			return TableError(name, TableFormat(name))
		case !layout.Hidden(child.Name):
			if err := in.add(found, fd, child, name, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// SuccessFile alone in a folder makes it a partition that is empty.
const SuccessFile = "_SUCCESS"

// DataFile is one of a partition's files.
type DataFile struct {
	Path string
	Name string // below the partition's folder; "" where the partition is the file
	Size int64
}

// DataFiles lists a local partition's visible files, by name.
func DataFiles(path string, rules Rules) ([]DataFile, Contents, error) {
	var files []DataFile
	found, err := Inspect(path, rules, func(name string, stat *unix.Stat_t) {
		files = append(files, DataFile{filepath.Join(path, name), name, stat.Size})
	})
	slices.SortFunc(files, func(a, b DataFile) int { return strings.Compare(a.Name, b.Name) })
	return files, found, err
}
