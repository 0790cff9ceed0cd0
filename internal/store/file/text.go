package file

import (
	"context"
	"database/sql/driver"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/rowstore"
	"github.com/partita-dev/partita/internal/tabular"
)

// textFile is the rows of one delimited file that are in some partition.
type textFile struct {
	*tabular.Table
	rowstore.PartitionColumns
	times   []tabular.Time
	columns []textColumn
}

type textColumn struct {
	merged int // its position among the columns of all files
	values []any
}

// readText reads delimited files without DuckDB, which only a query has to wait for.
func (r *fileReader) readText() error {
	files := make([]*textFile, len(r.data.paths))
	var kinds []tabular.Kind
	for i, path := range r.data.paths {
		file, err := r.readTextFile(path)
		if err != nil {
			return err
		}
		files[i], kinds = file, r.typeColumns(file, kinds)
	}
	for i, file := range files {
		r.conform(file, kinds)
		r.digestRows(file, &r.holds[i])
	}
	for i, kind := range kinds {
		if kind == tabular.Empty {
			r.data.blank = append(r.data.blank, r.data.columns[i])
		}
	}
	if len(kinds) > 0 {
		r.data.load = func(ctx context.Context, s *duck.Session, table duck.Table) error {
			return r.loadText(ctx, s, table, files, kinds)
		}
	}
	return nil
}

func (r *fileReader) readTextFile(path string) (*textFile, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	table, err := tabular.Parse(r.Set.Relative(path), text, r.PartitionNames()...)
	if err != nil {
		return nil, err
	}
	file := &textFile{Table: table, PartitionColumns: rowstore.PartitionColumns{Time: -1}}
	if len(table.Header) == 0 {
		return file, nil
	}
	if file.PartitionColumns, err = r.FindColumns(table.Name, table.Header); err != nil {
		return nil, err
	}
	times := make([]tabular.Time, len(table.Rows))
	if file.Time >= 0 {
		read, err := table.Times(file.Time, r.Dataset.Store.TimeFormat)
		if err != nil {
			return nil, err
		}
		times = read.Values
	}
	// Stray rows go before types are guessed, so that a "Total" line turns no column into text.
	kept, keys := table.Rows[:0], make([]string, len(file.Keys))
	for i, row := range table.Rows {
		where := func() string { return fmt.Sprintf("%s:%d", table.Name, row.Line) }
		if r.admit(times[i], row.Fields[max(file.Time, 0)], file.keysOf(row, keys), 1, where) {
			kept, file.times = append(kept, row), append(file.times, times[i])
		}
	}
	table.Rows = kept
	return file, nil
}

func (f *textFile) keysOf(row tabular.Row, keys []string) []string {
	for i, column := range f.Keys {
		keys[i] = row.Fields[column]
	}
	return keys
}

// typeColumns parses a file's columns, and widens kinds, which covers all files so far, to hold them.
func (r *fileReader) typeColumns(file *textFile, kinds []tabular.Kind) []tabular.Kind {
	taken := map[int]bool{}
	for i, name := range file.Header {
		merged, ok := tabular.Find(r.data.columns, name)
		if !ok || taken[merged] {
			merged, r.data.columns, kinds = len(kinds), append(r.data.columns, name), append(kinds, tabular.Empty)
		}
		taken[merged] = true
		column, kind := textColumn{merged, make([]any, len(file.Rows))}, tabular.Text
		switch {
		case slices.Contains(file.Keys, i):
		case i == file.Time && (len(file.Rows) == 0 || !rowstore.IsYear(file.Rows[0].Fields[i])):
			kind = tabular.Date
			for row, at := range file.times {
				kind, column.values[row] = rowstore.WiderTime(kind, at), at.At
			}
		default:
			var doubt error
			if kind, column.values, doubt = file.Values(i); doubt != nil {
				r.data.Warnings = append(r.data.Warnings, doubt.Error())
			}
		}
		file.columns, kinds[merged] = append(file.columns, column), wider(kinds[merged], kind, i == file.Time)
	}
	if r.data.keys == nil {
		for _, i := range file.Keys {
			r.data.keys = append(r.data.keys, r.data.columns[file.columns[i].merged])
		}
	}
	return kinds
}

func wider(a, b tabular.Kind, isTimeColumn bool) tabular.Kind {
	a, b = min(a, b), max(a, b)
	if a == b || a == tabular.Empty || (a == tabular.Integer && b == tabular.Number) || (a >= tabular.Date && (b == tabular.WallClock || isTimeColumn)) {
		return b
	}
	return tabular.Text
}

// conform gives a file's values the kinds that all files share.
func (r *fileReader) conform(file *textFile, kinds []tabular.Kind) {
	for i, column := range file.columns {
		kind, isKey := kinds[column.merged], slices.Contains(file.Keys, i)
		for row, value := range column.values {
			field := file.Rows[row].Fields[i]
			switch n, isInteger := value.(int64); {
			case kind == tabular.Text && (field != "" || isKey):
				column.values[row] = field
			case kind == tabular.Number && isInteger:
				column.values[row] = float64(n)
			case kind == tabular.Instant && i == file.Time:
				column.values[row] = r.TimeValue(file.times[row], kind)
			}
		}
	}
}

// digestRows hashes values and not their spelling, and leaves out blanks and the
// order of columns, so that saving a file in another way changes no partition.
func (r *fileReader) digestRows(file *textFile, into *store.Collector) {
	seeds := make([]uint64, len(file.Header))
	for i, name := range file.Header {
		seeds[i] = store.HashTexts(tabular.Fold(name))
	}
	keys := make([]string, len(file.Keys))
	var text []byte
	for row := range file.Rows {
		var sum uint64
		for i, column := range file.columns {
			if text = appendValue(text[:0], column.values[row]); len(text) > 0 {
				sum += xxh3.HashSeed(text, seeds[i])
			}
		}
		ordinal, _ := r.Place(file.times[row])
		// Hashing the sum again ties the values to their row.
		entry := store.Entry{Ordinal: ordinal, Signature: xxh3.HashStringSeed("row", sum), Rows: 1}
		into.AddEntry(file.keysOf(file.Rows[row], keys), entry)
	}
}

func appendValue(text []byte, value any) []byte {
	switch v := value.(type) {
	case string:
		return append(text, v...)
	case int64:
		return strconv.AppendInt(text, v, 10)
	case float64:
		return strconv.AppendFloat(text, v, 'f', -1, 64)
	case bool:
		return strconv.AppendBool(text, v)
	case time.Time:
		return strconv.AppendInt(text, v.UnixMicro(), 10)
	}
	return text
}

func (r *fileReader) loadText(ctx context.Context, s *duck.Session, table duck.Table, files []*textFile, kinds []tabular.Kind) error {
	columns := make([]duck.Column, 0, len(kinds)+2)
	for i, kind := range kinds {
		columns = append(columns, duck.Column{Name: r.data.columns[i], Type: rowstore.DuckType(kind)})
	}
	columns = append(columns, duck.Column{Name: rowstore.OrdinalColumn, Type: "BIGINT"}, duck.Column{Name: rowstore.InstantColumn, Type: "BIGINT"})
	return s.Load(ctx, table, columns, func(add func([]driver.Value) error) error {
		for _, file := range files {
			values := make([]driver.Value, len(columns))
			for row := range file.Rows {
				for _, column := range file.columns {
					values[column.merged] = column.values[row]
				}
				values[len(kinds)], values[len(kinds)+1] = r.Place(file.times[row])
				if err := add(values); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
