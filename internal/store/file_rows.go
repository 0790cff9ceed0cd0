package store

import (
	"fmt"
	"os"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/tabular"
)

func globFiles(dir, pattern string) ([]string, error) {
	return doublestar.Glob(os.DirFS(dir), pattern, doublestar.WithFilesOnly(), doublestar.WithFailOnIOErrors())
}

// fileReader sorts the rows of files into partitions, whatever their format.
type fileReader struct {
	base
	data       *fileData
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
	return &fileReader{base: b, declared: b.declaredValues(), data: &fileData{paths: paths, holds: make([]collector, len(paths))}}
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
	for i := range r.data.holds {
		all.absorb(&r.data.holds[i])
	}
	if r.dataset.Calendar == nil && len(r.dataset.Keys) == 0 && r.dataset.Store.EmptyOK && len(r.data.paths) > 0 {
		all.add(nil, 0, 0)
	}
	r.data.Stamp, r.data.Groups = stamp, all.sorted()
	r.data.Warnings = append(r.data.Warnings, r.noTime.warning("want of a readable time")...)
	r.data.Warnings = append(r.data.Warnings, r.undeclared.warning("an undeclared key value")...)
	return r.data
}

// partitionColumns are the positions of the time column, which is -1 without time, and of the keys.
type partitionColumns struct {
	time int
	keys []int
}

// partitionNames lists the columns that say which partition a row is in.
func (b base) partitionNames() []string {
	if b.dataset.Calendar == nil {
		return b.keyNames()
	}
	return append(b.keyNames(), b.dataset.Store.TimeColumn)
}

// findColumns looks for the partition columns in a header, whatever their letter case and spacing.
func (b base) findColumns(where string, header []string) (partitionColumns, error) {
	found := partitionColumns{time: -1}
	for i, name := range b.partitionNames() {
		at, ok := tabular.Find(header, name)
		switch {
		case !ok:
			return found, fault.Storagef("%s has no column %s", where, name).WithFix("its columns are %s", strings.Join(header, ", "))
		case i < len(b.dataset.Keys):
			found.keys = append(found.keys, at)
		default:
			found.time = at
		}
	}
	return found, nil
}

func plausible(at tabular.Time) bool {
	year := at.At.Year()
	return at.Valid && calendar.FirstYear <= year && year <= calendar.LastYear
}

// place returns the period that a row's time falls in, and its instant. A bare
// date names a day, so where days begin at 06:00 it is not in the day before.
func (b base) place(at tabular.Time) (ordinal, instant int64) {
	cal := b.dataset.Calendar
	switch {
	case cal == nil:
		return 0, 0
	case at.Instant:
		return cal.At(at.At.Unix()), at.At.Unix()
	}
	wall := calendar.Wall(at.At.Unix())
	if at.DateOnly && cal.Grain().Unit >= calendar.Day {
		wall += calendar.Wall(b.dataset.Frame.DayStart)
	}
	return cal.AtWall(wall), cal.Zone().Instant(wall)
}

// readSpellings reads distinct values of a time column that a database holds as text.
func (b base) readSpellings(where, column string, rows []tabular.Row) ([]tabular.Time, error) {
	if b.dataset.Calendar == nil {
		return make([]tabular.Time, len(rows)), nil
	}
	table := tabular.Table{Name: where, Header: []string{column}, Rows: rows}
	times, err := table.Times(0, b.dataset.Store.TimeFormat)
	if err != nil {
		return nil, err
	}
	return times.Values, nil
}

// widerTime returns the kind of column that holds times of both kinds.
func widerTime(kind tabular.Kind, at tabular.Time) tabular.Kind { return max(kind, at.Kind()) }

// timeValue is a row's time as a column of some kind holds it.
func (b base) timeValue(at tabular.Time, kind tabular.Kind) any {
	if kind == tabular.Instant && !at.Instant {
		return b.zone().Time(b.zone().Instant(calendar.Wall(at.At.Unix())))
	}
	return at.At
}

func duckType(kind tabular.Kind) string {
	switch kind {
	case tabular.Integer:
		return "BIGINT"
	case tabular.Number:
		return "DOUBLE"
	case tabular.Boolean:
		return "BOOLEAN"
	case tabular.Date:
		return "DATE"
	case tabular.WallClock:
		return "TIMESTAMP"
	case tabular.Instant:
		return "TIMESTAMPTZ"
	}
	return "VARCHAR"
}

// isYear reports whether a time is spelt as a bare year, which queries expect to stay a number.
func isYear(spelling string) bool { return len(spelling) == len("2006") }
