package store

import (
	"fmt"
	"os"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/partita-dev/partita/internal/tabular"
)

func globFiles(dir, pattern string) ([]string, error) {
	return doublestar.Glob(os.DirFS(dir), pattern, doublestar.WithFilesOnly(), doublestar.WithFailOnIOErrors())
}

// fileReader sorts the rows of files into partitions, whatever their format.
type fileReader struct {
	base
	data       *fileData
	holds      []collector // which partitions each file has rows of
	declared   [][]string
	noTime     strayRows
	undeclared strayRows
}

// strayRows counts rows that belong to no partition, and remembers the first.
type strayRows struct {
	count int64
	first string
}

func (s *strayRows) add(count int64, describe func() string) {
	if s.count == 0 {
		s.first = describe()
	}
	s.count += count
}

func (s *strayRows) warning(reason string) []string {
	switch s.count {
	case 0:
		return nil
	case 1:
		return []string{fmt.Sprintf("1 row is left out for %s: %s", reason, s.first)}
	}
	return []string{fmt.Sprintf("%d rows are left out for %s; the first is %s", s.count, reason, s.first)}
}

func newFileReader(b base, paths []string) *fileReader {
	holds := make([]collector, len(paths))
	return &fileReader{base: b, declared: b.declaredValues(), data: &fileData{paths: paths}, holds: holds}
}

// admit reports whether count rows with this time and these keys are in a partition, and counts them if not.
func (r *fileReader) admit(at tabular.Time, spelling string, keys []string, count int64, where func() string) bool {
	if r.dataset.Calendar != nil && !plausible(at) {
		r.noTime.add(count, func() string { return fmt.Sprintf("%s, where %s is %q", where(), r.dataset.Store.TimeColumn, spelling) })
		return false
	}
	for i, k := range r.dataset.Keys {
		if !contains(r.declared[i], keys[i]) && (!k.Discover || keys[i] == "") {
			r.undeclared.add(count, func() string { return fmt.Sprintf("%s, where %s is %q", where(), k.Name, keys[i]) })
			return false
		}
	}
	return true
}

func (r *fileReader) finish(stamp uint64) *fileData {
	var all collector
	for i := range r.holds {
		all.absorb(&r.holds[i])
		r.data.groupsOf = append(r.data.groupsOf, r.holds[i].sorted())
	}
	if r.dataset.Calendar == nil && len(r.dataset.Keys) == 0 && r.dataset.Store.EmptyOK && len(r.data.paths) > 0 {
		all.add(nil, 0, 0)
	}
	r.data.Stamp, r.data.Groups = stamp, all.sorted()
	r.data.Warnings = append(r.data.Warnings, r.noTime.warning("want of a readable time")...)
	r.data.Warnings = append(r.data.Warnings, r.undeclared.warning("an undeclared key value")...)
	return r.data
}
