package table

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/rowstore"
	"github.com/partita-dev/partita/internal/tabular"
)

// spellings returns the readable values of a time column that is not typed.
func (o *openTable) spellings(ctx context.Context) ([]rowstore.Spelling, error) {
	if o.Time < 0 || o.typedTime() {
		return nil, nil
	}
	var rows []tabular.Row
	var text sql.NullString
	err := duck.EachRow(ctx, o.conn, fmt.Sprintf("SELECT DISTINCT %s FROM %s", asText(o.columns[o.Time].name), o.quoted), []any{&text}, func() error {
		rows = append(rows, tabular.Row{Fields: []string{text.String}})
		return nil
	})
	if err != nil {
		return nil, err
	}
	times, err := o.readTimes(rows)
	var readable []rowstore.Spelling
	for i, at := range times {
		if rowstore.Plausible(at) {
			readable = append(readable, rowstore.Spelling{Text: rows[i].Fields[0], At: at})
		}
	}
	return readable, err
}

// condition selects the rows of some partitions, cut to clip unless that is nil.
func (o *openTable) condition(sel []store.Slice, clip span.Set, spellings []rowstore.Spelling) string {
	hasKeys := func(values []string) (terms []string) {
		for i, value := range values {
			if !isText(value) {
				return []string{"1 = 0"}
			}
			text := o.keyText(o.Keys[i])
			if value == "" {
				text = "coalesce(" + text + ", '')"
			}
			terms = append(terms, text+" = "+duck.Text(value))
		}
		return terms
	}
	return rowstore.Selecting(sel, hasKeys, func(periods span.Set) string {
		switch {
		case o.Time < 0:
			return "1 = 1"
		case o.typedTime():
			return o.inTypedTime(periods, clip)
		}
		var wanted []string
		for _, s := range spellings {
			if ordinal, instant := o.Place(s.At); periods.Contains(ordinal) && (clip == nil || clip.Contains(instant)) {
				wanted = append(wanted, s.Text)
			}
		}
		if len(wanted) == 0 {
			return "1 = 0"
		}
		return fmt.Sprintf("%s IN (%s)", asText(o.columns[o.Time].name), duck.List(wanted, duck.Text))
	})
}

func (o *openTable) inTypedTime(periods, clip span.Set) string {
	var terms []string
	for _, r := range periods {
		terms = append(terms, o.between(r))
	}
	if clip == nil {
		return rowstore.AnyOf(terms)
	}
	from := func(instant int64) string {
		return o.firstValue(instant, func(at tabular.Time) bool {
			_, own := o.Place(at)
			return own >= instant
		})
	}
	var cuts []string
	for _, r := range clip.Intersect(o.Dataset.Calendar.Instants(periods.Bounds()).Set()) {
		cuts = append(cuts, fmt.Sprintf("%s >= %s AND %[1]s < %[3]s", duck.Name(o.columns[o.Time].name), from(r.Lo), from(r.Hi)))
	}
	return rowstore.AnyOf(terms) + " AND " + rowstore.AnyOf(cuts)
}

// selectRows is a SELECT of a selection for the table's own database.
func (o *openTable) selectRows(
	ctx context.Context, sel store.Selection, spellings []rowstore.Spelling,
) (string, error) {
	name, err := o.db.qualify(ctx, o.conn, o.name)
	return fmt.Sprintf("SELECT * FROM %s WHERE %s", name, o.condition(sel.Slices, sel.Clip, spellings)), err
}

// Rows implements store.Readable. It copies the rows into the session.
func (t *tableStore) Rows(ctx context.Context, s *duck.Session, sel store.Selection) (rows string, err error) {
	err = t.read(ctx, func(o *openTable) error {
		return store.WithTimeout(ctx, store.TransferFactor, func(ctx context.Context) error {
			spellings, err := o.spellings(ctx)
			if err != nil {
				return err
			}
			query, err := o.selectRows(ctx, sel, spellings)
			if err != nil {
				return err
			}
			if rows, err = t.db.fetch(ctx, o.conn, query, s); err == nil && o.Time >= 0 && !o.typedTime() {
				rows, err = o.withTypedTime(ctx, s, rows, spellings)
			}
			return err
		})
	})
	return rows, err
}

// withTypedTime gives fetched rows a true time in place of its spelling.
func (o *openTable) withTypedTime(ctx context.Context, s *duck.Session, rows string, spellings []rowstore.Spelling) (string, error) {
	meanings, retype, err := o.LoadMeanings(ctx, s, spellings)
	if err != nil || !retype {
		return rows, err
	}
	name := duck.Name(o.columns[o.Time].name)
	return fmt.Sprintf("SELECT partita_row.* REPLACE (meaning.value AS %s) FROM (%s) partita_row LEFT JOIN %s meaning ON meaning.spelling = partita_row.%[1]s::VARCHAR",
		name, rows, meanings), nil
}
