package scaffold

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
)

// tree is the files to describe, by their paths below the root.
type tree struct {
	project   string // absolute
	root      string // absolute
	prefix    string // leads from the project to the root
	isOneFile bool

	files     []string // sorted; markers are among them
	strays    []string // backups, checksums and the like
	versioned []versionedTable
	// walked counts the names that the walk has met. Links may bring it to one folder many times.
	walked int
}

// mostWalked is a variable for the sake of tests.
var mostWalked = 5_000_000

var errTooMany = errors.New("too many names")

func readTree(dir, data string) (*tree, error) {
	info, err := os.Stat(data)
	if err != nil {
		return nil, fault.Usagef("cannot look at the data: %w", err).WithFix("name a folder, or a CSV, JSON or Parquet file")
	}
	t := &tree{isOneFile: !info.IsDir()}
	t.project, err = filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	t.root, err = filepath.Abs(data)
	if err != nil {
		return nil, err
	}
	if t.isOneFile {
		t.root, t.files = filepath.Dir(t.root), []string{filepath.Base(t.root)}
	} else {
		err = t.walk(".", nil)
	}
	if errors.Is(err, errTooMany) {
		return nil, fault.Usagef("%s holds more than %d files and folders", data, mostWalked).WithFix("name a folder inside it")
	}
	if err != nil {
		return nil, fault.Storagef("cannot read %s: %w", data, err)
	}
	t.prefix, err = filepath.Rel(t.project, t.root)
	if err != nil || strings.HasPrefix(t.prefix, "../..") {
		t.prefix = t.root
	}
	slices.Sort(t.files)
	return t, nil
}

// walk follows links, as the stores do. above are the folders that it is inside.
func (t *tree) walk(folder string, above []os.FileInfo) error {
	info, err := os.Stat(t.onDisk(folder))
	if err != nil || slices.ContainsFunc(above, func(outer os.FileInfo) bool { return os.SameFile(outer, info) }) {
		return err
	}
	entries, err := os.ReadDir(t.onDisk(folder))
	if err != nil || t.isVersioned(folder, entries) {
		return err
	}
	t.walked += len(entries)
	if t.walked > mostWalked {
		return errTooMany
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		switch {
		case layout.Hidden(entry.Name()) && !isMarker(name):
		case entry.IsDir() || entry.Type()&os.ModeSymlink != 0 && isFolder(t.onDisk(name)):
			if err := t.walk(name, append(above, info)); err != nil {
				return err
			}
		case isStray(name) || !entry.Type().IsRegular() && !isFile(t.onDisk(name)):
			t.strays = append(t.strays, name)
		default:
			t.files = append(t.files, name)
		}
	}
	return nil
}

// isVersioned reports whether a folder is a Delta table or the like, and notes it.
func (t *tree) isVersioned(folder string, entries []os.DirEntry) bool {
	var signs []string
	for _, entry := range entries {
		signs = append(signs, entry.Name())
		if entry.Name() == "metadata" {
			inside, _ := os.ReadDir(t.onDisk(path.Join(folder, "metadata"))) // the walk reports what cannot be read
			for _, e := range inside {
				signs = append(signs, "metadata/"+e.Name())
			}
		}
	}
	for _, sign := range signs {
		if format := localfs.TableFormat(sign); format != "" {
			t.versioned = append(t.versioned, versionedTable{folder, format})
			return true
		}
	}
	return false
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

func isMarker(file string) bool { return path.Base(file) == localfs.SuccessFile }

// isStray reports whether a file is about the data, or a passing copy of it.
func isStray(file string) bool {
	about := []string{".md", ".crc", ".md5", ".sha1", ".sha256"}
	return store.Settings{}.IsStray(file) || slices.Contains(about, strings.ToLower(path.Ext(file)))
}

func (t *tree) onDisk(file string) string { return filepath.Join(t.root, file) }

func (t *tree) inProject(file string) string { return path.Join(t.prefix, file) }

// startingWith returns the files whose paths begin with a text.
func (t *tree) startingWith(start string) []string {
	from, _ := slices.BinarySearch(t.files, start)
	to := from
	for to < len(t.files) && strings.HasPrefix(t.files[to], start) {
		to++
	}
	return t.files[from:to]
}

func (t *tree) has(file string) bool {
	_, found := slices.BinarySearch(t.files, file)
	return found
}

// extensionOf returns the ending that tells a file's format, with that of any compression.
func extensionOf(file string) string {
	ending := path.Ext(file)
	if len(ending) < 2 || !isLetter(ending[1]) || notInNames().MatchString(ending[1:]) || len(ending) > 10 {
		return ""
	}
	if slices.Contains([]string{".gz", ".zst", ".bz2", ".xz", ".zip"}, strings.ToLower(ending)) {
		return extensionOf(strings.TrimSuffix(file, ending)) + ending
	}
	return ending
}
