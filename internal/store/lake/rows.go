package lake

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/rowstore"
	"github.com/partita-dev/partita/internal/tabular"
)

// Rows implements store.Readable.
func (t *table) Rows(ctx context.Context, s *duck.Session, sel store.Selection) (string, error) {
	rows, err := t.selectRows(ctx, s, sel)
	if errors.Is(err, fs.ErrNotExist) { // the snapshot may have been vacuumed since the build began
		t.Unpin(sel.Owner)
		rows, err = t.selectRows(ctx, s, sel)
	}
	return rows, t.failed(err)
}

func (t *table) selectRows(ctx context.Context, s *duck.Session, sel store.Selection) (string, error) {
	l, files, err := t.filesOf(ctx, sel)
	if l == nil || err != nil {
		return "", err
	}
	rows, err := l.liveRows(ctx, s, files)
	if err != nil {
		return "", err
	}
	return l.narrow(ctx, s, rows, sel)
}

// filesOf returns the files that have rows of a selection. The layout is nil if there is no table yet.
func (t *table) filesOf(ctx context.Context, sel store.Selection) (*layout, []File, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	v, err := t.viewFor(ctx, sel.Owner)
	if err != nil || v.snapshot == nil {
		return nil, nil, err
	}
	if err := v.listFiles(ctx); err != nil {
		return nil, nil, err
	}
	return v.layout, v.holding(sel.Slices), nil
}

// liveRows returns a SELECT that has a valueColumn for each of the table's columns.
func (l *layout) liveRows(ctx context.Context, s *duck.Session, files []File) (string, error) {
	if len(files) == 0 {
		nulls := make([]string, len(l.schema.Columns))
		for i, c := range l.schema.Columns {
			nulls[i] = fmt.Sprintf("CAST(NULL AS %s) AS %s", c.sql(), valueColumn(i))
		}
		return "SELECT " + strings.Join(nulls, ", ") + " WHERE false", nil
	}
	source, err := l.open(ctx, s, files, false)
	if err != nil {
		return "", err
	}
	rows, err := source.rows(ctx, l.schema.Columns)
	return fmt.Sprintf("FROM (%s) WHERE %s", rows, liveColumn), err
}

// narrow keeps the rows of a selection, and gives the columns their names.
func (l *layout) narrow(ctx context.Context, s *duck.Session, rows string, sel store.Selection) (string, error) {
	timed, err := l.withTimes(ctx, s, rows)
	if err != nil {
		return "", err
	}
	matcher := rowstore.Matcher{Literal: duck.Literal, InPeriods: timed.inPeriods}
	for _, i := range l.in.Keys {
		matcher.Keys = append(matcher.Keys, "CAST("+valueColumn(i)+" AS VARCHAR)")
	}
	condition := matcher.Condition(sel.Slices)
	if l.hasTime() && sel.Clip != nil {
		condition += " AND " + timed.within(sel.Clip)
	}
	columns, values := make([]duck.Column, len(l.schema.Columns)), make([]string, len(l.schema.Columns))
	for i, c := range l.schema.Columns {
		value := valueColumn(i)
		if i == l.in.Time {
			value = l.Comparable(timed.value, timed.kind, sel)
		}
		columns[i], values[i] = duck.Column{Name: c.Name, Type: c.sql()}, value+" AS "+duck.Name(c.Name)
	}
	if l.hasTime() {
		l.WarnOfOtherTimes(columns, sel)
	}
	return fmt.Sprintf("SELECT %s FROM %s WHERE %s", strings.Join(values, ", "), timed.from, condition), nil
}

// timedRows is rows whose times are known.
type timedRows struct {
	from string
	// value is the time as a query is to see it, and kind is its kind.
	value string
	kind  tabular.Kind
	// These spell the conditions that a row is in some periods, and that it is among some instants.
	inPeriods, within func(span.Set) string
}

func (l *layout) withTimes(ctx context.Context, s *duck.Session, rows string) (timedRows, error) {
	if !l.hasTime() {
		return timedRows{from: "(" + rows + ")", inPeriods: func(span.Set) string { return "true" }}, nil
	}
	if l.timeKind == tabular.Text {
		return l.withSpelledTimes(ctx, s, rows)
	}
	const cut = "partita_time"
	own := duck.Column{Name: valueColumn(l.in.Time), Type: l.schema.Columns[l.in.Time].Type}
	timed := timedRows{value: own.Name, kind: l.timeKind}
	timed.from = fmt.Sprintf("(SELECT *, %s AS %s FROM (%s))", rowstore.InMicroseconds(own.Name, own.Type), cut, rows)
	timed.within = func(instants span.Set) string { return l.TimeWithin(duck.Column{Name: cut, Type: own.Type}, instants) }
	timed.inPeriods = func(periods span.Set) string {
		instants := periods.Map(l.Dataset.Calendar.Start)
		return roughly(own, instants.Bounds()) + " AND " + timed.within(instants)
	}
	return timed, nil
}

// roughly is a condition that holds at least among some instants, in any zone, and by which DuckDB skips row groups.
func roughly(column duck.Column, instants span.Range) string {
	const margin = 2 * 24 * time.Hour
	from, to := time.Unix(instants.Lo, 0).Add(-margin), time.Unix(instants.Hi, 0).Add(margin)
	return fmt.Sprintf("%s BETWEEN CAST(%s AS %s) AND CAST(%s AS %[3]s)",
		rowstore.InMicroseconds(column.Name, column.Type), literal(from), strings.TrimSuffix(column.Type, "_NS"), literal(to))
}

// withSpelledTimes is withTimes for a time column of text or numbers.
func (l *layout) withSpelledTimes(ctx context.Context, s *duck.Session, rows string) (timedRows, error) {
	text := rowstore.AsText(valueColumn(l.in.Time))
	spellings, _, err := l.SpellingsIn(ctx, s.Conn, l.Dataset.Store.Location, text, "("+rows+")")
	if err != nil {
		return timedRows{}, err
	}
	meanings, retype, err := l.LoadMeanings(ctx, s, spellings)
	timed := timedRows{
		from:      fmt.Sprintf("(%s) JOIN %s meaning ON meaning.spelling = %s", rows, meanings, text),
		value:     valueColumn(l.in.Time),
		inPeriods: func(periods span.Set) string { return rowstore.Within(rowstore.OrdinalColumn, periods) },
		within:    func(instants span.Set) string { return rowstore.Within(rowstore.InstantColumn, instants) },
	}
	if retype {
		timed.value, timed.kind = "meaning.value", rowstore.KindOfSpellings(spellings)
	}
	return timed, err
}
