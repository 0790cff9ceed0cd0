package file

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
	"github.com/partita-dev/partita/internal/store/rowstore"
	"github.com/partita-dev/partita/internal/tabular"
)

// fileStore is a `file:`: partitions are groups of rows in one file or several.
type fileStore struct {
	rowstore.Base

	settings func() string // a hash of those by which the files are read

	mu      sync.Mutex
	current *fileData            // the files as they were last read
	pinned  map[string]*fileData // by owner
	// resident is each version of the files whose rows are in DuckDB.
	resident []*fileData
}

func newFileStore(b store.Base) (store.Store, error) {
	f := &fileStore{Base: rowstore.Base{Base: b}, pinned: map[string]*fileData{}}
	f.settings = sync.OnceValue(f.hashSettings)
	return f, nil
}

func (f *fileStore) hashSettings() string {
	const readerVersion = "2"
	s, cal := f.Dataset.Store, f.Dataset.Calendar
	texts := []string{readerVersion, s.Format, s.TimeColumn, s.TimeFormat, f.Dataset.Zone.Name()}
	if cal != nil {
		texts = append(texts, cal.Fingerprint(), cal.ID(0))
	}
	for _, k := range f.Dataset.Keys {
		texts = append(texts, fmt.Sprint(k.Name, k.Discover, len(k.Values)))
		texts = append(texts, k.Values...)
	}
	return fmt.Sprint(store.HashTexts(texts...))
}

// fileSummary is all that Scan needs, and what a Memo holds.
type fileSummary struct {
	Stamp    uint64 // of the files' metadata, and of the settings by which they were read
	Groups   []store.Group
	Warnings []string
}

// fileData is the files as they were read once.
type fileData struct {
	fileSummary
	paths    []string
	groupsOf [][]store.Group // which partitions each path has rows of
	columns  []string
	blank    []string // the columns that have no value, and so no type
	keys     []string // the key columns, as the files spell them
	// load puts the rows in table. It is nil once they are there, or if there are no columns.
	load func(context.Context, *duck.Session, duck.Table) error
	// rereads is true when load opens the files again, and so may find others.
	rereads bool
	table   duck.Table
	// readers counts the sessions that may be reading table.
	readers int
}

// Locate implements store.Store.
func (f *fileStore) Locate([]string, int64) string { return f.Set.Absolute(f.Dataset.Store.Location) }

// Scan implements store.Store.
func (f *fileStore) Scan(ctx context.Context, q store.Query) ([]store.Group, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	summary, err := f.summary(ctx, q)
	if err != nil {
		return nil, f.failed(err)
	}
	for _, warning := range summary.Warnings {
		f.Warn(warning, "%s", warning)
	}
	return q.Pick(nil, summary.Groups, 0), nil
}

func (f *fileStore) failed(err error) error { return f.Failure("read "+f.Dataset.Store.Location, err) }

func (f *fileStore) summary(ctx context.Context, q store.Query) (*fileSummary, error) {
	if q.Owner != "" {
		data, err := f.snapshot(ctx, q.Owner)
		if err != nil {
			return nil, localfs.Confine(err)
		}
		return &data.fileSummary, nil
	}
	memo := q.Known
	paths, stamp, err := f.stamp()
	if err != nil {
		return nil, err
	}
	var known fileSummary
	if memo != nil && gob.NewDecoder(bytes.NewReader(memo.Data)).Decode(&known) == nil && known.Stamp == stamp {
		return &known, nil
	}
	if err := f.refresh(ctx, paths, stamp); err != nil {
		return nil, err
	}
	if memo != nil {
		var data bytes.Buffer
		if err := gob.NewEncoder(&data).Encode(f.current.fileSummary); err != nil {
			return nil, err
		}
		memo.Data = data.Bytes()
	}
	return &f.current.fileSummary, nil
}

// stamp lists the files, with a hash that moves if what would be read from them may have.
func (f *fileStore) stamp() (paths []string, stamp uint64, err error) {
	if paths, err = f.list(); err != nil {
		return nil, 0, err
	}
	texts := []string{f.settings()}
	for _, path := range paths {
		var stat unix.Stat_t
		if err := localfs.StatAt(unix.AT_FDCWD, path, &stat); err != nil {
			return nil, 0, localfs.PathError("open", f.Set.Relative(path), err)
		}
		if stat.Mode&unix.S_IFMT != unix.S_IFREG {
			return nil, 0, fault.Storagef("it is not a file").WithFix(
				"for the files in a folder, write a pattern such as %s/*.csv, or use path:", f.Dataset.Store.Location)
		}
		texts = append(texts, fmt.Sprint(path, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()))
	}
	return paths, store.HashTexts(texts...), nil
}

func isPattern(location string) bool { return strings.ContainsAny(location, "*?[{") }

func (f *fileStore) list() ([]string, error) {
	location := f.Dataset.Store.Location
	plain := f.Set.Absolute(location)
	err := unix.Access(plain, unix.F_OK)
	switch {
	case err == nil:
		return []string{plain}, nil
	case isPattern(location):
	case localfs.Gone(err) && (f.Dataset.HasJob || (f.Dataset.Calendar == nil && len(f.Dataset.Keys) == 0)):
		return nil, nil // the file is the one partition, or is yet to be built
	default:
		return nil, err
	}
	// Only the user's own text is a pattern: the project's folder may have brackets in its name.
	dir, pattern := doublestar.SplitPattern(filepath.Clean(location))
	dir = f.Set.Absolute(dir)
	matches, err := globFiles(dir, pattern)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, name := range matches {
		names := strings.Split(name, "/")
		wanted := !slices.ContainsFunc(names, layout.Hidden) || layout.Hidden(pattern)
		if wanted && !slices.Contains(names, layout.AlteredFolder) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	if len(paths) == 0 && !f.Dataset.HasJob {
		f.Warn("no match", "no file matches %s", location)
	}
	slices.Sort(paths)
	return paths, nil
}

// refresh reads the files, unless current is what they hold.
func (f *fileStore) refresh(ctx context.Context, paths []string, stamp uint64) error {
	if f.current != nil && f.current.Stamp == stamp {
		return nil
	}
	r := newFileReader(f.Base, paths)
	format := store.CSV
	for i, path := range paths {
		own, err := localfs.FormatOf(f.Dataset.Store, path)
		if err != nil {
			return err
		}
		if i > 0 && own != format {
			return fault.Storagef("%s is %s, but %s is %s", f.Set.Relative(paths[0]), format, f.Set.Relative(path), own).WithFix("narrow the pattern to one format")
		}
		format = own
	}
	read := r.readText
	if format != store.CSV {
		read = func() error { return r.readTyped(ctx, format) }
	}
	if err := read(); err != nil {
		return err
	}
	f.current = r.finish(stamp)
	return nil
}

// Locations implements store.Lister. A command opens the files as they are now, so no snapshot serves it.
func (f *fileStore) Locations(ctx context.Context, sel store.Selection) ([]string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	data, err := f.latest(ctx)
	if err != nil {
		return nil, f.failed(localfs.Confine(err))
	}
	return data.holding(sel.Slices), nil
}

// Rows implements store.Readable.
func (f *fileStore) Rows(ctx context.Context, s *duck.Session, sel store.Selection) (string, error) {
	data, err := f.loaded(ctx, s, sel.Owner)
	if err != nil || len(data.columns) == 0 {
		return "", f.failed(localfs.Confine(err))
	}
	condition := rowstore.Selecting(sel.Slices, func(values []string) (terms []string) {
		for i, value := range values {
			terms = append(terms, duck.Name(data.keys[i])+" = "+duck.Text(value))
		}
		return terms
	}, func(periods span.Set) string { return rowstore.Within(rowstore.OrdinalColumn, periods) })
	if sel.Clip != nil && f.Dataset.Calendar != nil {
		condition += " AND " + rowstore.Within(rowstore.InstantColumn, sel.Clip)
	}
	query := strings.ToLower(sel.Query)
	columns := duck.List(data.columns, func(name string) string {
		value := duck.Name(name)
		if slices.Contains(data.blank, name) {
			value = "NULL"
		}
		// A query that says unit_price also reads a file that says Unit Price.
		if folded := tabular.Fold(name); !strings.Contains(query, strings.ToLower(name)) && strings.Contains(query, folded) && !slices.Contains(data.columns, folded) {
			name = folded
		}
		return value + " AS " + duck.Name(name)
	})
	return fmt.Sprintf("SELECT %s FROM %s WHERE %s", columns, data.table, condition), nil
}

// Traits implements store.Store.
func (f *fileStore) Traits() store.Traits { return store.Traits{ExactSignatures: true} }
