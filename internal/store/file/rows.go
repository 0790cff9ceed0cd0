package file

import (
	"fmt"
	"os"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/rowstore"
	"github.com/partita-dev/partita/internal/tabular"
)

func globFiles(dir, pattern string) ([]string, error) {
	return doublestar.Glob(os.DirFS(dir), pattern, doublestar.WithFilesOnly(), doublestar.WithFailOnIOErrors())
}

// fileReader sorts the rows of files into partitions, whatever their format.
type fileReader struct {
	rowstore.Base
	data       *fileData
	holds      []store.Collector // which partitions each file has rows of
	declared   [][]string
	noTime     rowstore.StrayRows
	undeclared rowstore.StrayRows
}

func newFileReader(b rowstore.Base, paths []string) *fileReader {
	holds := make([]store.Collector, len(paths))
	return &fileReader{Base: b, declared: b.DeclaredValues(), data: &fileData{paths: paths}, holds: holds}
}

// admit reports whether count rows with this time and these keys are in a partition, and counts them if not.
func (r *fileReader) admit(at tabular.Time, spelling string, keys []string, count int64, where func() string) bool {
	if r.Dataset.Calendar != nil && !rowstore.Plausible(at) {
		r.noTime.Add(count, func() string { return fmt.Sprintf("%s, where %s is %q", where(), r.Dataset.Store.TimeColumn, spelling) })
		return false
	}
	for i, k := range r.Dataset.Keys {
		if !store.Contains(r.declared[i], keys[i]) && (!k.Discover || keys[i] == "") {
			r.undeclared.Add(count, func() string { return fmt.Sprintf("%s, where %s is %q", where(), k.Name, keys[i]) })
			return false
		}
	}
	return true
}

func (r *fileReader) finish(stamp uint64) *fileData {
	var all store.Collector
	for i := range r.holds {
		all.Absorb(&r.holds[i])
		r.data.groupsOf = append(r.data.groupsOf, r.holds[i].Sorted())
	}
	if r.Dataset.Calendar == nil && len(r.Dataset.Keys) == 0 && r.Dataset.Store.EmptyOK && len(r.data.paths) > 0 {
		all.Add(nil, 0, 0)
	}
	r.data.Stamp, r.data.Groups = stamp, all.Sorted()
	r.data.Warnings = append(r.data.Warnings, r.noTime.Warning("want of a readable time")...)
	r.data.Warnings = append(r.data.Warnings, r.undeclared.Warning("an undeclared key value")...)
	return r.data
}
