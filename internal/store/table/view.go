package table

import (
	"context"
	"fmt"
	"slices"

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
	own := "partita_row." + duck.Name(c.name)
	if o.typedTime() {
		return o.replaceTime(rows, own, o.Comparable(own, c.kind, sel)), nil
	}
	// A query that converts the column by itself counts on its spelling.
	if sel.Words.Compares(c.name) {
		rows = o.withMeanings(rows, spellings, sel)
	}
	if _, isSQLite := o.db.(*sqliteFile); isSQLite && sel.Words.HasTimes {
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
			return value + " AS " + duck.Name(c.name)
		}
		return "partita_row." + duck.Name(c.name) + " AS " + duck.Name(c.name)
	})
}

// withMeanings gives rows a time that the database can compare with a macro, in place of its spelling.
func (o *openTable) withMeanings(rows string, spellings []rowstore.Spelling, sel store.Selection) string {
	periods := periodsOf(sel.Slices)
	wanted := slices.DeleteFunc(slices.Clone(spellings), func(s rowstore.Spelling) bool {
		return !periods.Contains(o.Ordinal(s.At))
	})
	_, isSQLite := o.db.(*sqliteFile)
	if isSQLite && !slices.ContainsFunc(wanted, func(s rowstore.Spelling) bool { return o.misleadsSQLite(s, sel) }) {
		return rows
	}
	kind := max(rowstore.KindOfSpellings(spellings), tabular.Date)
	pairs := "(NULL, NULL)"
	if len(wanted) > 0 {
		pairs = duck.List(wanted, func(s rowstore.Spelling) string {
			return fmt.Sprintf("(%s, %s)", duck.Text(s.Text), duck.Text(o.meaning(s, kind, sel)))
		})
	}
	value := "partita_meaning.meaning"
	if !isSQLite {
		value = o.Comparable(fmt.Sprintf("CAST(%s AS %s)", value, rowstore.DuckType(kind)), kind, sel)
	}
	// Without the ||, SQLite would build no index for the join.
	return fmt.Sprintf("WITH partita_meaning (spelling, meaning) AS (VALUES %s) SELECT %s FROM (%s) AS partita_row "+
		"LEFT JOIN partita_meaning ON partita_meaning.spelling = CAST(partita_row.%s AS TEXT) || ''",
		pairs, o.columnsWithTime(value), rows, duck.Name(o.columns[o.Time].name))
}

// meaning spells a time for a column of some kind.
func (o *openTable) meaning(s rowstore.Spelling, kind tabular.Kind, sel store.Selection) string {
	const clock = "2006-01-02 15:04:05.999999999"
	if _, isSQLite := o.db.(*sqliteFile); isSQLite {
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
