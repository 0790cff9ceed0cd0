package table

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/rowstore"
	"github.com/partita-dev/partita/internal/tabular"
)

// Rows implements store.Readable. It copies the rows into the session.
func (t *tableStore) Rows(ctx context.Context, s *duck.Session, sel store.Selection) (rows string, err error) {
	err = t.read(ctx, store.TransferFactor, func(ctx context.Context, o *openTable) (err error) {
		rows, err = o.copyRows(ctx, s, sel)
		return err
	})
	return rows, err
}

func (o *openTable) copyRows(ctx context.Context, s *duck.Session, sel store.Selection) (string, error) {
	spellings, err := o.spellings(ctx)
	if err != nil {
		return "", err
	}
	if o.selected == "" {
		o.selected = o.portable()
	}
	query, err := o.selectRows(ctx, sel, spellings)
	if err != nil {
		return "", err
	}
	rows, err := o.db.fetch(ctx, o.conn, query, s)
	if err != nil || o.Time < 0 {
		return rows, err
	}
	time := duck.Column{Name: o.columns[o.Time].name, Type: o.columns[o.Time].duckType}
	if !o.typedTime() {
		rows, time, err = o.WithTypedTime(ctx, s, rows, time, spellings)
	}
	return o.WithComparableTime(rows, time, sel), err
}

// portable selects as text the columns that are too wide for DuckDB. It is "" if there are none.
func (o *openTable) portable() string {
	if !slices.ContainsFunc(o.columns, func(c column) bool { return c.duckType == tooWide }) {
		return ""
	}
	return duck.List(o.columns, func(c column) string {
		if c.duckType == tooWide {
			return o.asText(o.quote(c.name)) + " AS " + o.quote(c.name)
		}
		return o.quote(c.name)
	})
}

// view is a SELECT of a selection for a query on the table's own connection.
func (o *openTable) view(ctx context.Context, sel store.Selection) (string, error) {
	spellings, err := o.spellings(ctx)
	if err != nil {
		return "", err
	}
	rows, err := o.selectRows(ctx, sel, spellings)
	if err != nil || o.Time < 0 {
		return rows, err
	}
	c := o.columns[o.Time]
	own := "partita_row." + o.quote(c.name)
	if o.typedTime() {
		return o.replaceTime(rows, own, o.ComparableBy(o.clock, own, c.kind, sel)), nil
	}
	// A query that converts the column by itself counts on its spelling.
	if sel.Words.Compares(c.name) || o.lacksCollation() && sel.Words.HasTimes && allISO(spellings, sel) {
		rows = o.withMeanings(rows, spellings, sel)
	}
	if o.isSQLite() && !o.lacksCollation() && sel.Words.HasTimes {
		rows = o.replaceTime(rows, own, own+" COLLATE "+timeCollation)
	}
	return rows, nil
}

// replaceTime puts a value in place of the time column, which is own where the rows are called partita_row.
func (o *openTable) replaceTime(rows, own, value string) string {
	if value == own {
		return rows
	}
	return fmt.Sprintf("SELECT %s FROM (%s) AS partita_row", o.columnsWithTime(value), rows)
}

func (o *openTable) columnsWithTime(value string) string {
	return duck.List(o.columns, func(c column) string {
		if c == o.columns[o.Time] {
			return value + " AS " + o.quote(c.name)
		}
		return "partita_row." + o.quote(c.name) + " AS " + o.quote(c.name)
	})
}

// withMeanings gives rows a time that the database can compare with a macro, in place of its spelling.
func (o *openTable) withMeanings(rows string, spellings []rowstore.Spelling, sel store.Selection) string {
	periods := periodsOf(sel.Slices)
	wanted := slices.DeleteFunc(slices.Clone(spellings), func(s rowstore.Spelling) bool {
		return !periods.Contains(o.Ordinal(s.At))
	})
	if o.isSQLite() && !o.lacksCollation() && !slices.ContainsFunc(wanted, func(s rowstore.Spelling) bool { return o.misleadsSQLite(s, sel) }) {
		return rows
	}
	kind := max(rowstore.KindOfSpellings(spellings), tabular.Date)
	if o.isWarehouse() {
		return o.withMeaningsByCase(rows, wanted, kind, sel)
	}
	pairs := "(NULL, NULL)"
	if len(wanted) > 0 {
		pairs = duck.List(wanted, func(s rowstore.Spelling) string {
			return fmt.Sprintf("(%s, %s)", duck.Text(s.Text), duck.Text(o.meaning(s, kind, sel)))
		})
	}
	value := "partita_meaning.meaning"
	if !o.isSQLite() {
		value = o.Comparable(fmt.Sprintf("CAST(%s AS %s)", value, rowstore.DuckType(kind)), kind, sel)
	}
	// Without the ||, SQLite would build no index for the join.
	return fmt.Sprintf("WITH partita_meaning (spelling, meaning) AS (VALUES %s) SELECT %s FROM (%s) AS partita_row "+
		"LEFT JOIN partita_meaning ON partita_meaning.spelling = CAST(partita_row.%s AS TEXT) || ''",
		pairs, o.columnsWithTime(value), rows, o.quote(o.columns[o.Time].name))
}

// withMeaningsByCase is withMeanings for a warehouse, not all of which have lists of VALUES.
func (o *openTable) withMeaningsByCase(rows string, wanted []rowstore.Spelling, kind tabular.Kind, sel store.Selection) string {
	own := "partita_row." + o.quote(o.columns[o.Time].name)
	meaning := "NULL"
	if len(wanted) > 0 {
		meaning = "CASE " + o.asText(own)
		for _, s := range wanted {
			meaning += fmt.Sprintf(" WHEN %s THEN %s", o.text(s.Text), o.text(o.meaning(s, kind, sel)))
		}
		meaning += " END"
	}
	value := fmt.Sprintf("CAST(%s AS %s)", meaning, o.db.timeType(kind))
	return o.replaceTime(rows, own, o.ComparableBy(o.clock, value, kind, sel))
}

// meaning spells a time for a column of some kind.
func (o *openTable) meaning(s rowstore.Spelling, kind tabular.Kind, sel store.Selection) string {
	const clock = "2006-01-02 15:04:05.999999999"
	if o.lacksCollation() { // so it must be spelt as the macros are
		return strings.TrimSuffix(o.sqliteTime(s.At, sel.Zone), " 00:00:00")
	}
	if o.isSQLite() {
		return o.sqliteTime(s.At, sel.Zone)
	}
	switch kind {
	case tabular.Date:
		return s.At.At.Format("2006-01-02")
	case tabular.WallClock:
		return s.At.At.Format(clock)
	}
	return o.instantOf(s.At).Format(clock + "-07:00")
}
