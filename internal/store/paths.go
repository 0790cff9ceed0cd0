package store

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
)

// successFile alone in a folder makes it a partition that is empty.
const successFile = "_SUCCESS"

// pathStore is what local folders and S3 have in common.
type pathStore struct {
	base
	template  *layout.Template
	extension string
	marker    string
	declared  func() [][]string // each key's values, sorted
	// respelled maps a partitionKey to the path below the root at which a scan
	// found it, where that is not the template's own spelling.
	respelled sync.Map
	// hasTwoSpellings is set once a scan has found a partition in two places.
	hasTwoSpellings atomic.Bool
	// sample is the last partition from which a view of no partitions took its columns.
	sample atomic.Pointer[Slice]
}

func (p *pathStore) init(b base) (err error) {
	if p.template, err = layout.Parse(b.dataset.Store.Location, b.dataset.Calendar, b.keyNames()); err != nil {
		return err
	}
	p.base, p.extension, p.marker = b, p.template.Extension(), b.dataset.Store.Marker
	p.declared = sync.OnceValue(b.declaredValues)
	return nil
}

func (b base) declaredValues() [][]string {
	values := make([][]string, len(b.dataset.Keys))
	for i, k := range b.dataset.Keys {
		values[i] = slices.Sorted(slices.Values(k.Values))
	}
	return values
}

func (p *pathStore) matcher(q Query) *layout.Matcher {
	return p.template.Matcher(q.Periods, func(key int, value string, hidden bool) (string, bool) {
		named := func(value string) bool {
			return contains(p.declared()[key], value) || (key < len(q.Keys) && contains(q.Keys[key], value))
		}
		if value == layout.NullValue && named("") {
			value = ""
		}
		// Someone else's work in progress is no key value, unless the project says so.
		return value, q.admits(key, value) && (!hidden || named(value) || p.buildsAlone())
	})
}

// buildsAlone reports whether everything under the root was published by Partita.
func (p *pathStore) buildsAlone() bool { return p.dataset.Job != nil && !p.dataset.Job.Direct }

// below returns a partition's path below the root.
func (p *pathStore) below(keys []string, ordinal int64) string {
	if path, ok := p.respelled.Load(keyOf(keys, ordinal)); ok {
		return path.(string)
	}
	return p.template.Render(keys, ordinal)
}

func (p *pathStore) warnOfNearMiss(path string) {
	p.warn("near miss", "%s nearly fits %s, and is ignored", path, p.dataset.Store.Location)
}

func (p *pathStore) warnOfTwoSpellings(used, ignored string) {
	p.hasTwoSpellings.Store(true)
	p.warn("two spellings", "%s and %s are one partition; only the first is read", used, ignored)
}

func tableFormatError(where, format string) error {
	return fault.Storagef("%s is %s table, whose files do not say which partitions exist", where, format).
		WithFix("use probe: with a command that asks the table")
}

func tooLong(name string, limit int) error {
	return fault.New(fault.Unmet, "%.60q… is too long for a path, where the limit is %d bytes", name, limit).
		WithFix("shorten the key's value where it comes from")
}

// stagedName is unique to one partition of one attempt, and hidden from readers.
func (p *pathStore) stagedName(t Target, ordinal int64) string {
	return fmt.Sprintf("%s%d%s", attemptPrefix(t.Attempt), ordinal-t.Periods.Lo, p.extension)
}

func attemptPrefix(a Attempt) string { return fmt.Sprintf("%s%d-", stagingPrefix(a.Owner), a.Serial) }

func stagingPrefix(owner string) string { return layout.StagingPrefix + owner + "-" }

// stagedSignature hashes the descriptions of what an attempt staged. It is 0 if there are none.
func stagedSignature(parts []string) uint64 {
	if len(parts) == 0 {
		return 0
	}
	return nonZero(hashTexts(parts...))
}

// stageIn makes a place in a local folder for each partition.
func (p *pathStore) stageIn(dir string, t Target) ([]Output, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	outputs := make([]Output, t.Periods.Len())
	for i := range outputs {
		outputs[i] = Output{filepath.Join(dir, p.stagedName(t, t.Periods.Lo+int64(i))), p.extension}
		if p.extension == "" {
			if err := os.Mkdir(outputs[i].Path, 0o777); err != nil {
				return nil, err
			}
		}
	}
	return outputs, nil
}

// sealIn checks that a job wrote each place in dir, and adds the marker to folders that lack it.
func (p *pathStore) sealIn(dir string, t Target) error {
	for ordinal := t.Periods.Lo; ordinal < t.Periods.Hi; ordinal++ {
		path := filepath.Join(dir, p.stagedName(t, ordinal))
		found, err := inspect(path, p.marker, nil)
		if err != nil {
			return p.failure("read the job's output", confine(err))
		}
		if found.files == 0 && !found.success && !found.marked {
			return p.emptyOutput(t, ordinal)
		}
		if found.folder && p.marker != "" && !found.marked {
			if err := os.WriteFile(filepath.Join(path, p.marker), nil, 0o666); err != nil {
				return p.failure("write the marker", confine(err))
			}
		}
	}
	return nil
}

func (p *pathStore) emptyOutput(t Target, ordinal int64) error {
	err := fault.New(fault.Unmet, "the job left PARTITA_OUT empty")
	switch {
	case t.Periods.Len() > 1:
		return fault.New(fault.Unmet, "the job left the output of %s empty", p.dataset.Calendar.ID(ordinal)).
			WithFix("in a batch, write each partition to its own \"out\", which the file $PARTITA_CONTEXT gives")
	case p.extension != "":
		return err.WithFix("write the file $PARTITA_OUT; a job that writes to the store itself needs writes: direct")
	}
	return err.WithFix("write files into the folder $PARTITA_OUT, or only _SUCCESS if the partition is empty; a job that writes to the store itself needs writes: direct")
}

// dataFile is one of a partition's files.
type dataFile struct {
	path string
	name string // below the partition's folder; "" where the partition is the file
	size int64
}

// dataFiles lists a local partition's visible files, by name.
func dataFiles(path, marker string) ([]dataFile, contents, error) {
	var files []dataFile
	found, err := inspect(path, marker, func(name string, stat *unix.Stat_t) {
		files = append(files, dataFile{filepath.Join(path, name), name, stat.Size})
	})
	slices.SortFunc(files, func(a, b dataFile) int { return strings.Compare(a.name, b.name) })
	return files, found, err
}

func pathError(op, path string, err error) error { return &fs.PathError{Op: op, Path: path, Err: err} }

func exists(path string) bool {
	_, err := os.Stat(path)
	return !gone(err)
}
