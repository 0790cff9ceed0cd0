package lake

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/rowstore"
	"github.com/partita-dev/partita/internal/tabular"
)

// layout says in which partition each row of a snapshot is.
type layout struct {
	*table
	snapshot Snapshot
	schema   Schema
	// in has the positions of the partition columns in the schema.
	in rowstore.PartitionColumns
	// columns has the keys' columns, and then the time column, if there is one.
	columns []Column
	// timeKind is Text unless the time column's type is one of time.
	timeKind tabular.Kind
}

func (t *table) layoutOf(snapshot Snapshot) (*layout, error) {
	l := &layout{table: t, snapshot: snapshot, schema: snapshot.Head().Schema}
	var names []string
	for _, c := range l.schema.Columns {
		names = append(names, c.Name)
	}
	var err error
	l.in, err = t.FindColumns("it", names)
	if err != nil {
		return nil, err
	}
	for _, i := range l.in.Keys {
		l.columns = append(l.columns, l.schema.Columns[i])
	}
	if l.hasTime() {
		l.columns = append(l.columns, l.schema.Columns[l.in.Time])
		l.timeKind = rowstore.TimeKind(l.schema.Columns[l.in.Time].Type)
	}
	for _, c := range l.columns {
		if len(c.Fields) > 0 {
			return nil, fault.Storagef("its column %s is a %s, so it cannot tell a row's partition", c.Name, c.sql()).
				WithFix("name a column of plain values")
		}
	}
	return l, nil
}

func (l *layout) hasTime() bool { return l.in.Time >= 0 }

// hash moves whenever the same file might be placed otherwise.
func (l *layout) hash() uint64 {
	texts := []string{l.Dataset.Store.TimeFormat, l.Dataset.Zone.Name()}
	if cal := l.Dataset.Calendar; cal != nil {
		texts = append(texts, cal.Fingerprint(), cal.ID(0))
	}
	for _, line := range outlineOf(Schema{Columns: l.columns, ByID: l.schema.ByID}) {
		texts = append(texts, line.Text)
	}
	return store.HashTexts(texts...)
}

// place returns the pieces of each of some files. It reads only those of which the metadata does not tell.
// It marks as gone those that have, and may have.
func (l *layout) place(
	ctx context.Context, ix *index, files []File, mayBeGone func(File) bool,
) (pieces [][]piece, gone []bool, err error) {
	spelled, err := l.readSpelledTimes(files)
	if err != nil {
		return nil, nil, err
	}
	pieces, gone = make([][]piece, len(files)), make([]bool, len(files))
	keys := make([]string, len(l.in.Keys))
	var untold []File
	var positions []int
	for i, f := range files {
		at, isTold := l.cellByMetadata(ix, f, spelled, keys)
		if f.Rows == 0 {
			continue
		}
		if !isTold || f.Rows < 0 || len(f.Deletes) > 0 {
			untold, positions = append(untold, f), append(positions, i)
			continue
		}
		live := f.Rows
		if f.Vector != nil {
			live -= f.Vector.Count
		}
		if live < 0 {
			return nil, nil, fault.Storagef("its log is damaged: it deletes more rows than %s has", l.snapshot.Storage().Name(f.Location))
		}
		pieces[i] = appendPiece(nil, f, at, tally{rows: f.Rows, live: live}, true)
	}
	tallies, unread, err := l.survey(ctx, ix, untold, countsOnly, mayBeGone)
	if err != nil {
		return nil, nil, err
	}
	for i, position := range positions {
		gone[position] = unread[i]
		for at, t := range tallies[i] {
			pieces[position] = appendPiece(pieces[position], untold[i], at, t, len(tallies[i]) == 1)
		}
	}
	return pieces, gone, nil
}

// appendPiece signs what a file has of a partition, unless that is all deleted. isWhole says that it has no other rows.
// A file gets the same whether it was read or its metadata told. Ledgers hold these, so the recipe never changes.
func appendPiece(pieces []piece, f File, at cell, t tally, isWhole bool) []piece {
	p := piece{cell: at, rows: t.live, signature: f.Stamp}
	switch {
	case t.live == 0:
		return pieces
	case isWhole && t.live == t.rows:
	case isWhole && len(f.Deletes) == 0: // the ID stands for the vector
		p.signature = store.HashTexts(fmt.Sprint(f.Stamp, f.ID))
	default:
		p.signature = store.HashTexts(fmt.Sprint(f.Stamp, t.live, t.positions))
	}
	return append(pieces, p)
}

// boundsOf returns what is known of one of the layout's columns in a file. isNull is set if all its values are null.
func (l *layout) boundsOf(f File, column int) (b Bounds, isNull bool) {
	i := f.constant(l.columns[column].Name)
	if i >= 0 {
		value := f.Constants[i].Value
		return Bounds{Low: value, High: value, NoNulls: value != nil}, value == nil
	}
	if f.Bounds == nil {
		return Bounds{}, false
	}
	return f.Bounds[column], false
}

// textOf returns the one value that a column has in a file, as DuckDB would cast it to text, if the metadata tells.
func (l *layout) textOf(f File, column int) (text string, isTold bool) {
	b, isNull := l.boundsOf(f, column)
	if !b.NoNulls {
		return "", isNull
	}
	columnType := l.columns[column].Type
	switch low := b.Low.(type) {
	case string:
		return low, columnType == "VARCHAR" && b.High == Value(low)
	case bool:
		return strconv.FormatBool(low), b.High == Value(low)
	case int64:
		isInteger := slices.Contains([]string{"TINYINT", "SMALLINT", "INTEGER", "BIGINT"}, columnType)
		return strconv.FormatInt(low, 10), isInteger && b.High == Value(low)
	case time.Time:
		high, _ := b.High.(time.Time)
		return low.Format(time.DateOnly), columnType == "DATE" && high.Format(time.DateOnly) == low.Format(time.DateOnly)
	}
	return "", false
}

// readSpelledTimes reads the times of files whose time column is text or a number, and has one value.
func (l *layout) readSpelledTimes(files []File) (map[string]tabular.Time, error) {
	if !l.hasTime() || l.timeKind != tabular.Text {
		return nil, nil
	}
	spelled := map[string]tabular.Time{}
	var rows []tabular.Row
	for _, f := range files {
		text, isTold := l.textOf(f, len(l.in.Keys))
		if _, seen := spelled[text]; isTold && !seen {
			spelled[text] = tabular.Time{}
			rows = append(rows, tabular.Row{Fields: []string{text}})
		}
	}
	times, err := l.ReadSpellings(l.Dataset.Store.Location, l.Dataset.Store.TimeColumn, rows)
	for i, at := range times {
		spelled[rows[i].Fields[0]] = at
	}
	return spelled, err
}

// cellByMetadata returns the cell that all of a file's rows are in, if its metadata tells. keys is room for their values.
func (l *layout) cellByMetadata(ix *index, f File, spelled map[string]tabular.Time, keys []string) (at cell, isTold bool) {
	for i := range keys {
		keys[i], isTold = l.textOf(f, i)
		if !isTold {
			return cell{}, false
		}
	}
	if !l.hasTime() {
		return ix.cellOf(keys, 0), true
	}
	if l.timeKind == tabular.Text {
		text, isTold := l.textOf(f, len(keys))
		return l.cellAt(ix, keys, spelled[text]), isTold
	}
	b, isNull := l.boundsOf(f, len(keys))
	if isNull {
		return noTime, true
	}
	periods := l.mayHold(f)
	if !b.NoNulls || periods.Hi != periods.Lo+1 {
		return cell{}, false
	}
	return ix.cellOf(keys, periods.Lo), true
}

// cellAt returns the cell of a row.
func (l *layout) cellAt(ix *index, keys []string, at tabular.Time) cell {
	if l.hasTime() && !rowstore.Plausible(at) {
		return noTime
	}
	ordinal, _ := l.Place(at)
	return ix.cellOf(keys, ordinal)
}

// mayHold returns the periods in which a file may have rows, by its metadata.
func (l *layout) mayHold(f File) span.Range {
	all := span.Range{Lo: span.Min, Hi: span.Max}
	if l.timeKind == tabular.Text {
		return all
	}
	b, _ := l.boundsOf(f, len(l.in.Keys))
	low, high := l.timeOf(b.Low), l.timeOf(b.High)
	if !rowstore.Plausible(low) || !rowstore.Plausible(high) || high.At.Before(low.At) {
		return all
	}
	return span.Range{Lo: l.Ordinal(low), Hi: l.Ordinal(high) + 1}
}

func (l *layout) timeOf(v Value) tabular.Time {
	at, isTime := v.(time.Time)
	if l.timeKind == tabular.Date {
		at = at.Truncate(24 * time.Hour)
	}
	return tabular.Time{At: at, Valid: isTime, Instant: l.timeKind == tabular.Instant, DateOnly: l.timeKind == tabular.Date}
}
