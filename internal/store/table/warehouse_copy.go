package table

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/partita-dev/partita/internal/adbc"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/store/rowstore"
	"github.com/partita-dev/partita/internal/tabular"
)

func (w *warehouse) fetch(ctx context.Context, conn *sql.Conn, query string, into *duck.Session) (string, error) {
	table := into.TemporaryTable()
	count, err := adbc.Fetch(ctx, conn, query, into, table)
	if err == nil && count == 0 { // a row of nulls brings the columns
		nulls := "SELECT partita_row.* FROM (SELECT 1 AS one) AS partita_one LEFT JOIN (SELECT * FROM (%s) LIMIT 0) AS partita_row ON TRUE"
		_, err = adbc.Fetch(ctx, conn, fmt.Sprintf(nulls, query), into, table)
		if err == nil {
			err = into.Exec(ctx, "DELETE FROM "+table.String())
		}
	}
	if err != nil {
		return "", err
	}
	return withPlainTimes(ctx, into, table)
}

// withPlainTimes selects a table, with microseconds for the columns of nanoseconds that need no more, since few programs read those.
func withPlainTimes(ctx context.Context, s *duck.Session, table duck.Table) (string, error) {
	columns, err := duck.Describe(ctx, s.Conn, "FROM "+table.String())
	selected := make([]string, len(columns))
	for i := 0; i < len(columns) && err == nil; i++ {
		selected[i] = duck.Name(columns[i].Name)
		plain, isFine := strings.CutSuffix(columns[i].Type, "_NS")
		if !isFine {
			continue
		}
		var needed bool
		query := fmt.Sprintf(`SELECT count(*) > 0 FROM %s WHERE regexp_matches(%s::VARCHAR, '\.\d{7}')`, table, selected[i])
		err = s.QueryRowContext(ctx, query).Scan(&needed)
		if !needed {
			selected[i] = fmt.Sprintf("CAST(%s AS %s) AS %[1]s", selected[i], plain)
		}
	}
	return fmt.Sprintf("SELECT %s FROM %s", strings.Join(selected, ", "), table), err
}

// overflows leaves it to the warehouse, whose casts refuse what they cannot hold.
func (w *warehouse) overflows(duck.Column) string { return "" }

func (w *warehouse) receive(
	ctx context.Context, conn *sql.Conn, name []string, from *duck.Session, source duck.Table, _ []string,
) (err error) {
	a := arrival{dialect: w.dialect(), conn: conn, create: w.scratchTable(), name: name}
	a.columns, a.values, err = converter(w.asSent).apply(ctx, from, source)
	if err != nil {
		return err
	}
	a.send = func(table []string, query string) error { return w.send(ctx, conn, table, from, query) }
	a.read = func(text string, c duck.Column) string {
		to, duckType := w.classify(c.Type)
		if duckType == "BLOB" {
			return a.unhex(text)
		}
		return w.convert(text, textType, to)
	}
	return a.run(ctx, source)
}

func (w *warehouse) asSent(c duck.Column) (newType, value string) {
	name := duck.Name(c.Name)
	switch {
	case isNested(c.Type) || c.Type == "JSON":
		return w.typeOf("JSON"), "to_json(" + name + ")::VARCHAR"
	case c.Type == "BLOB":
		return w.typeOf(c.Type), "hex(" + name + ")"
	case c.Type == nullType:
		return w.typeOf("BIGINT"), "NULL::VARCHAR"
	case rowstore.TimeKind(c.Type) == tabular.Instant:
		return w.timeType(tabular.Instant), withFullOffset(name)
	case rowstore.TimeKind(c.Type) != tabular.Text:
		return w.timeType(rowstore.TimeKind(c.Type)), name + "::VARCHAR"
	}
	return w.typeOf(c.Type), name + "::VARCHAR"
}

// send appends the result of a query in DuckDB, which is all text, to an empty table.
// A few rows are spelt out, since a load takes several statements.
func (w *warehouse) send(ctx context.Context, conn *sql.Conn, table []string, from *duck.Session, query string) error {
	const few, small = 1000, 100_000
	var count, size int64
	err := from.QueryRowContext(ctx, "SELECT count(*), coalesce(sum(strlen(r::VARCHAR)), 0)::BIGINT FROM ("+query+") r").Scan(&count, &size)
	if err != nil {
		return err
	}
	if !w.loads() || count <= few && size <= small {
		return w.insertSpelt(ctx, conn, table, from, query)
	}
	if err := adbc.Append(ctx, conn, table, from, query); err != nil {
		return err
	}
	arrived, err := countRows(ctx, conn, w.dialect().quoteName(table))
	if err == nil && arrived != count {
		err = fmt.Errorf("the driver was given %d rows, and loaded %d", count, arrived)
	}
	return err
}

func (w *warehouse) insertSpelt(ctx context.Context, conn *sql.Conn, table []string, from *duck.Session, query string) error {
	const longestStatement = 500_000 // half of what BigQuery allows
	columns, err := duck.Describe(ctx, from.Conn, query)
	if err != nil {
		return err
	}
	var rows []string
	length := 0
	flush := func() error {
		if len(rows) == 0 {
			return nil
		}
		statement := "INSERT INTO " + w.dialect().quoteName(table) + " VALUES " + strings.Join(rows, ", ")
		rows, length = nil, 0
		return execute(ctx, conn, statement)
	}
	err = eachValues(ctx, from.Conn, query, len(columns), func(values []any) error {
		row := "(" + duck.List(values, func(value any) string {
			if text, isText := value.(string); isText {
				return w.dialect().text(text)
			}
			return "NULL"
		}) + ")"
		rows, length = append(rows, row), length+len(row)+len(", ")
		if length < longestStatement {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}
