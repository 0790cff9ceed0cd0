package table

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/partita-dev/partita/internal/duck"
)

// eachValues visits a query's rows as the driver gives them.
func eachValues(ctx context.Context, conn *sql.Conn, query string, width int, visit func([]any) error) error {
	values, targets := make([]any, width), make([]any, width)
	for i := range targets {
		targets[i] = &values[i]
	}
	return duck.EachRow(ctx, conn, query, targets, func() error { return visit(values) })
}

// rowReader visits the values of some expressions over some rows.
type rowReader func(ctx context.Context, conn *sql.Conn, selected []string, from string, visit func([]any) error) error

func eachSelected(ctx context.Context, conn *sql.Conn, selected []string, from string, visit func([]any) error) error {
	return eachValues(ctx, conn, fmt.Sprintf("SELECT %s FROM %s", strings.Join(selected, ", "), from), len(selected), visit)
}

// nullType is DuckDB's type for a column of which nothing is known but that it is null.
const nullType = `"NULL"`

// fetchAsText copies a result into DuckDB as text, which both sides read and write without loss. It returns a SELECT
// that gives each column a type. seen is shown each value, and cast then spells how to read a column's text.
func fetchAsText(
	ctx context.Context, eachRow func(visit func([]any) error) error, columns []column, into *duck.Session,
	seen func(column int, value any), cast func(column int, text string) string,
) (string, error) {
	table, plain := into.TemporaryTable(), make([]duck.Column, len(columns))
	for i := range columns {
		plain[i] = duck.Column{Name: "c" + strconv.Itoa(i), Type: "VARCHAR"}
	}
	garbled := make([]string, len(columns))
	err := into.Load(ctx, table, plain, func(add func([]driver.Value) error) error {
		row := make([]driver.Value, len(columns))
		return eachRow(func(values []any) error {
			for i, value := range values {
				seen(i, value)
				row[i] = textOf(value)
				if text, isString := value.(string); isString && !utf8.ValidString(text) {
					garbled[i], row[i] = text, ""
				}
			}
			return add(row)
		})
	})
	casts := make([]string, len(columns))
	for i, c := range columns {
		value := cast(i, plain[i].Name)
		if garbled[i] != "" {
			why := fmt.Sprintf("the column %s holds %s, which is not UTF-8", c.name, describeValue(garbled[i]))
			value = failOnUse(plain[i].Name, "VARCHAR", why)
		}
		casts[i] = value + " AS " + duck.Name(c.name)
	}
	return fmt.Sprintf("SELECT %s FROM %s", strings.Join(casts, ", "), table), err
}

// failOnUse stands for a column that DuckDB cannot hold, so that only a query that uses it fails.
func failOnUse(text, duckType, why string) string {
	return fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN error(%s) END::%s", text, duck.Text(why), duckType)
}

func castText(text, duckType string) string {
	switch duckType {
	case "BLOB":
		return "unhex(" + text + "[3:])"
	case nullType:
		return "NULL"
	}
	return text + "::" + duckType
}

// textOf spells a driver's value, and leaves NULL as nil. Bytes come out as PostgreSQL writes them.
func textOf(value any) any {
	switch v := value.(type) {
	case nil, string:
		return v
	case []byte:
		return fmt.Sprintf(`\x%x`, v)
	case time.Time:
		return v.Format(time.RFC3339Nano)
	}
	return fmt.Sprint(value)
}

// converter gives a column of DuckDB's its type in another database, and an expression for the value to send.
type converter func(duck.Column) (newType, value string)

// apply returns a table's columns with their new types, and the values.
func (convert converter) apply(ctx context.Context, from *duck.Session, source duck.Table) ([]duck.Column, []string, error) {
	columns, err := duck.Describe(ctx, from.Conn, "FROM "+source.String())
	values := make([]string, len(columns))
	for i, c := range columns {
		columns[i].Type, values[i] = convert(c)
	}
	return columns, values, err
}

// insertFrom creates a table and fills it from DuckDB.
func insertFrom(
	ctx context.Context, conn *sql.Conn, create, table string, from *duck.Session, source duck.Table, convert converter,
) error {
	columns, values, err := convert.apply(ctx, from, source)
	if err != nil {
		return err
	}
	if err := execute(ctx, conn, fmt.Sprintf("%s %s (%s)", create, table, duck.Definitions(columns))); err != nil {
		return err
	}
	const valuesPerStatement = 2000
	var pending []any
	flush := func() error {
		if len(pending) == 0 {
			return nil
		}
		statement := []byte("INSERT INTO " + table + " VALUES (")
		for i := range pending {
			if i%len(columns) != 0 {
				statement = append(statement, ", "...)
			} else if i > 0 {
				statement = append(statement, "), ("...)
			}
			statement = strconv.AppendInt(append(statement, '$'), int64(i+1), 10)
		}
		_, err := conn.ExecContext(ctx, string(statement)+")", pending...)
		pending = pending[:0]
		return err
	}
	err = eachValues(ctx, from.Conn, fmt.Sprintf("SELECT %s FROM %s", strings.Join(values, ", "), source), len(columns), func(row []any) error {
		pending = append(pending, row...)
		if len(pending) < valuesPerStatement {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

// isNested reports whether a DuckDB type is a list, a struct or the like, which other databases get as JSON.
func isNested(duckType string) bool {
	return strings.HasSuffix(duckType, "]") || strings.HasPrefix(duckType, "STRUCT") || strings.HasPrefix(duckType, "MAP")
}

// withFullOffset spells an instant in DuckDB with the minutes of its offset, which SQLite and Snowflake want.
func withFullOffset(instant string) string {
	return "regexp_replace(" + instant + `::VARCHAR, '([+-]\d\d)$', '\1:00')`
}
