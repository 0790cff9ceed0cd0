package table

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strconv"
	"strings"
	"time"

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

// fetchAsText copies a result into DuckDB as text, which both sides read and
// write without loss. It returns a SELECT that gives each column its type back;
// seen may still change those types as the rows go by.
func fetchAsText(ctx context.Context, conn *sql.Conn, query string, columns []column, into *duck.Session, seen func(int, any)) (string, error) {
	table, plain := into.TemporaryTable(), make([]duck.Column, len(columns))
	for i := range columns {
		plain[i] = duck.Column{Name: "c" + strconv.Itoa(i), Type: "VARCHAR"}
	}
	err := into.Load(ctx, table, plain, func(add func([]driver.Value) error) error {
		row := make([]driver.Value, len(columns))
		return eachValues(ctx, conn, query, len(columns), func(values []any) error {
			for i, value := range values {
				seen(i, value)
				row[i] = textOf(value)
			}
			return add(row)
		})
	})
	casts := make([]string, len(columns))
	for i, c := range columns {
		casts[i] = fmt.Sprintf("c%d::%s AS %s", i, c.duckType, duck.Name(c.name))
		if c.duckType == "BLOB" {
			casts[i] = fmt.Sprintf("unhex(c%d[3:]) AS %s", i, duck.Name(c.name))
		}
	}
	return fmt.Sprintf("SELECT %s FROM %s", strings.Join(casts, ", "), table), err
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

// insertFrom creates a table and fills it from DuckDB. For each column there,
// convert gives its new type and an expression for the value to send.
func insertFrom(ctx context.Context, conn *sql.Conn, table string, from *duck.Session, source duck.Table, convert func(name, duckType string) (newType, value string)) error {
	columns, err := duck.Describe(ctx, from.Conn, "FROM "+source.String())
	if err != nil {
		return err
	}
	values := make([]string, len(columns))
	for i, c := range columns {
		columns[i].Type, values[i] = convert(duck.Name(c.Name), c.Type)
	}
	if err := execute(ctx, conn, fmt.Sprintf("CREATE TABLE %s (%s)", table, duck.Definitions(columns))); err != nil {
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
		if pending = append(pending, row...); len(pending) < valuesPerStatement {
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
