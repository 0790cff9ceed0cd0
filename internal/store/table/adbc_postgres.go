package table

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/partita-dev/partita/internal/adbc"
	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/tabular"
)

// postgresADBC is PostgreSQL, with the rows moved by a driver.
type postgresADBC struct {
	postgres
	link *link
}

func (p *postgresADBC) use(ctx context.Context, zone *calendar.Zone, _ bool, f func(*sql.Conn) error) error {
	pool := p.link.pool(zone.Name(), func(c *adbc.Connector, _ *sql.DB) {
		c.Options["uri"] = p.address
		c.Setup = []string{"SET timezone = " + duck.Text(zone.Name()) + "; SET datestyle = ISO; SET client_encoding = UTF8; " +
			"SET standard_conforming_strings = on; SET client_min_messages = error"}
		c.Prepare = func(_ context.Context, text string, _ bool) adbc.Request {
			return adbc.Request{Text: text, Hints: map[string]string{"adbc.postgresql.batch_size_hint_bytes": "4194304"}}
		}
		c.IsOutage = func(e *adbc.Error) bool { return isOutageState(e.SQLState) || e.SQLState == "" }
	})
	return withConn(ctx, pool, f)
}

func (p *postgresADBC) describe(ctx context.Context, conn *sql.Conn, name []string) ([]column, error) {
	return p.describeQuery(ctx, conn, "SELECT * FROM "+quoteName(name))
}

// describeQuery asks the server for the types. Arrow's would not do: the driver gives money as a count of cents, and an oid with a sign.
func (p *postgresADBC) describeQuery(ctx context.Context, conn *sql.Conn, query string) (columns []column, err error) {
	empty := fmt.Sprintf("SELECT * FROM (%s) AS partita_rows LIMIT 0", query)
	fields, err := adbc.Fields(ctx, conn, empty)
	if refusal, ok := errors.AsType[*adbc.Error](err); ok && refusal.SQLState == undefinedTable {
		return nil, noTableError{err}
	}
	if err != nil || len(fields) == 0 {
		return nil, err
	}
	var typeID uint32
	err = duck.EachRow(ctx, conn, baseTypesQuery(empty, len(fields)), []any{&typeID}, func() error {
		duckType := duckTypeOf(pgconn.FieldDescription{DataTypeOID: typeID, TypeModifier: -1})
		columns = append(columns, columnOf(fields[len(columns)].Name, duckType))
		return nil
	})
	return columns, err
}

// baseTypesQuery lists the type of each column of a query that has no rows. For a domain, it is the type under it.
func baseTypesQuery(empty string, count int) string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint("c", i)
	}
	types := duck.List(names, func(name string) string { return "pg_typeof(" + name + ")::oid" })
	return fmt.Sprintf(`
		WITH RECURSIVE partita_layer (type_id, place) AS (
			SELECT listed.* FROM (SELECT 1) AS one LEFT JOIN (%s) AS partita_empty (%s) ON true,
				unnest(ARRAY[%s]) WITH ORDINALITY AS listed
			UNION ALL
			SELECT typbasetype, place FROM partita_layer JOIN pg_type ON oid = type_id AND typtype = 'd'
		)
		SELECT type_id::bigint FROM partita_layer JOIN pg_type ON oid = type_id AND typtype <> 'd' ORDER BY place`,
		empty, strings.Join(names, ", "), types)
}

// fetch takes only plain numbers and ordinary times as they are. The driver has no way to say NaN or infinity of the other types.
func (p *postgresADBC) fetch(ctx context.Context, conn *sql.Conn, query string, into *duck.Session) (string, error) {
	columns, err := p.describeQuery(ctx, conn, query)
	if err != nil {
		return "", err
	}
	var names, sent []string
	var arriving []duck.Column
	send := func(value, name, duckType string) {
		sent, arriving = append(sent, value+" AS "+name), append(arriving, duck.Column{Name: name, Type: duckType})
	}
	for i, c := range columns {
		name := fmt.Sprint("c", i)
		names = append(names, name)
		switch {
		case slices.Contains([]string{"BOOLEAN", "INTEGER", "BIGINT", "FLOAT", "DOUBLE"}, c.duckType):
			send(fmt.Sprintf("CAST(%s AS %s)", name, postgresTypeOf(c.duckType)), name, c.duckType) // which sheds a domain
		case c.kind != tabular.Text:
			isOrdinary := name + " BETWEEN '1000-01-01' AND '9000-01-01'"
			send(fmt.Sprintf("CASE WHEN %s THEN %s END", isOrdinary, name), name+"_time", c.duckType)
			send(fmt.Sprintf("CASE WHEN NOT %s THEN CAST(%s AS TEXT) END", isOrdinary, name), name, "VARCHAR")
		default:
			send(postgresSQL.asText(name), name, "VARCHAR")
		}
	}
	query = fmt.Sprintf("SELECT %s FROM (%s) AS partita_rows (%s)", strings.Join(sent, ", "), query, strings.Join(names, ", "))
	table := into.TemporaryTable()
	count, err := adbc.Fetch(ctx, conn, query, into, table)
	if err == nil && count == 0 {
		err = into.Exec(ctx, fmt.Sprintf("CREATE TABLE %s (%s)", table, duck.Definitions(arriving)))
	}
	if err != nil {
		return "", err
	}
	casts := make([]string, len(columns))
	for i, c := range columns {
		var numbers digits
		if c.duckType == unscaled {
			numbers, err = digitsIn(ctx, into, table, names[i])
			if err != nil {
				return "", err
			}
		}
		value := fromPostgres(names[i], c, &numbers)
		if c.kind != tabular.Text {
			value = fmt.Sprintf("coalesce(%s_time, %s)", names[i], value)
		}
		casts[i] = value + " AS " + duck.Name(c.name)
	}
	return fmt.Sprintf("SELECT %s FROM %s", strings.Join(casts, ", "), table), nil
}

// digitsIn tallies a column of numbers as text. Of the short ones, which any double holds, one of each shape stands for all.
func digitsIn(ctx context.Context, s *duck.Session, table duck.Table, column string) (numbers digits, err error) {
	query := fmt.Sprintf("SELECT any_value(%s) FROM %s WHERE %[1]s IS NOT NULL GROUP BY length(%[1]s), strpos(%[1]s, '.'), "+
		"length(ltrim(%[1]s, '-0')), length(rtrim(%[1]s, '0')), CASE WHEN length(%[1]s) > 15 OR %[1]s[-1] > '9' THEN %[1]s END",
		column, table)
	var text string
	err = duck.EachRow(ctx, s.Conn, query, []any{&text}, func() error {
		numbers.add(text)
		return nil
	})
	return numbers, err
}

func (p *postgresADBC) receive(
	ctx context.Context, conn *sql.Conn, name []string, from *duck.Session, source duck.Table, asText []string,
) (err error) {
	a := arrival{dialect: postgresSQL, conn: conn, name: name}
	a.create, err = p.createStaging(ctx, conn)
	if err != nil {
		return err
	}
	a.columns, a.values, err = toPostgres(asText).apply(ctx, from, source)
	if err != nil {
		return err
	}
	for i, c := range a.columns {
		if c.Type == "bytea" {
			a.values[i] = `'\x' || hex(` + a.values[i] + ")"
		}
	}
	a.send = func(table []string, query string) error {
		return adbc.Append(ctx, conn, table[max(len(table)-2, 0):], from, query)
	}
	a.read = func(text string, c duck.Column) string { return fmt.Sprintf("CAST(%s AS %s)", text, c.Type) }
	return a.run(ctx, source)
}

func (p *postgresADBC) Close() error { return p.link.close() }
