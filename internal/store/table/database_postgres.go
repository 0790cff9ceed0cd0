package table

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/rowstore"
	"github.com/partita-dev/partita/internal/tabular"
)

// mostIdle bounds the connections that a pool keeps open.
const mostIdle = 8

// postgres has a pool for each time zone, so that the server's own never matters.
type postgres struct {
	address string
	pools   store.Cache[string, *sql.DB]
}

func (p *postgres) use(ctx context.Context, zone *calendar.Zone, _ bool, f func(*sql.Conn) error) error {
	pool, err := p.pools.Get(zone.Name(), func() (*sql.DB, error) {
		settings, err := pgx.ParseConfig(p.address)
		if err != nil { // its message quotes the address
			return nil, fault.Usagef("its connection is not a valid PostgreSQL address").
				WithFix("write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with %%XX for special characters in the password")
		}
		for name := range settings.RuntimeParams {
			if strings.EqualFold(name, "timezone") || strings.EqualFold(name, "datestyle") {
				delete(settings.RuntimeParams, name)
			}
		}
		settings.RuntimeParams["timezone"], settings.RuntimeParams["datestyle"] = zone.Name(), "ISO"
		settings.RuntimeParams["standard_conforming_strings"] = "on"  // as duck.Text assumes
		settings.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec // hardly a statement is run twice
		pool := stdlib.OpenDB(*settings)
		pool.SetMaxIdleConns(mostIdle)
		return pool, nil
	})
	if err != nil {
		return err
	}
	return withConn(ctx, pool, f)
}

func (p *postgres) describe(ctx context.Context, conn *sql.Conn, query string) (columns []column, err error) {
	err = conn.Raw(func(raw any) error {
		statement, err := raw.(*stdlib.Conn).Conn().PgConn().Prepare(ctx, "", query, nil)
		if err != nil {
			return err
		}
		for _, field := range statement.Fields {
			columns = append(columns, columnOf(field.Name, duckTypeOf(field)))
		}
		return nil
	})
	const undefinedTable = "42P01"
	if refusal := (*pgconn.PgError)(nil); errors.As(err, &refusal) && refusal.Code == undefinedTable {
		return nil, noTableError{err}
	}
	return columns, err
}

// unscaled stands for a numeric with no declared scale, such as a sum, until its values show one.
const unscaled = "DECIMAL(38)"

func duckTypeOf(field pgconn.FieldDescription) string {
	switch field.DataTypeOID {
	case pgtype.BoolOID:
		return "BOOLEAN"
	case pgtype.Int2OID, pgtype.Int4OID:
		return "INTEGER"
	case pgtype.Int8OID:
		return "BIGINT"
	case pgtype.Float4OID:
		return "FLOAT"
	case pgtype.Float8OID:
		return "DOUBLE"
	case pgtype.NumericOID:
		if precision, scale := (field.TypeModifier-4)>>16, (field.TypeModifier-4)&0xffff; precision > 0 && precision <= 38 && scale <= precision {
			return fmt.Sprintf("DECIMAL(%d, %d)", precision, scale)
		}
		return unscaled
	case pgtype.DateOID:
		return "DATE"
	case pgtype.TimeOID:
		return "TIME"
	case pgtype.TimestampOID:
		return "TIMESTAMP"
	case pgtype.TimestamptzOID:
		return "TIMESTAMPTZ"
	case pgtype.IntervalOID:
		return "INTERVAL"
	case pgtype.UUIDOID:
		return "UUID"
	case pgtype.JSONOID, pgtype.JSONBOID:
		return "JSON"
	case pgtype.ByteaOID:
		return "BLOB"
	}
	return "VARCHAR"
}

func (p *postgres) qualify(ctx context.Context, conn *sql.Conn, name []string) (string, error) {
	if len(name) > 1 {
		return quoteName(name), nil
	}
	var schema string
	err := conn.QueryRowContext(ctx, "SELECT relnamespace::regnamespace::text FROM pg_class WHERE oid = $1::text::regclass", quoteName(name)).Scan(&schema)
	return schema + "." + quoteName(name), err
}

func (p *postgres) timeType(kind tabular.Kind) string { return rowstore.DuckType(kind) }

func (p *postgres) tablesQuery(schema []string) string {
	name := "current_schema()"
	if len(schema) > 0 {
		name = duck.Text(schema[len(schema)-1])
	}
	return "SELECT tablename::text FROM pg_tables WHERE schemaname = " + name
}

// begin takes a lock that also covers creating the table.
func (p *postgres) begin(table string) string {
	return fmt.Sprintf("BEGIN; SELECT pg_advisory_xact_lock(%d)", store.HashTexts("partita", table)>>1)
}

func (p *postgres) instant(zone *calendar.Zone, at int64) string { return Instant(zone, at) }

func (p *postgres) fetch(ctx context.Context, conn *sql.Conn, query string, into *duck.Session) (string, error) {
	columns, err := p.describe(ctx, conn, query)
	if err != nil {
		return "", err
	}
	names := make([]string, len(columns))
	for i := range names {
		names[i] = fmt.Sprint("c", i)
	}
	query = fmt.Sprintf("SELECT %s FROM (%s) AS partita_rows (%s)", duck.List(names, asText), query, strings.Join(names, ", "))
	const longestWhole, longestFraction = 26, 12
	scales := map[int]int{}
	for i, c := range columns {
		if c.duckType == unscaled {
			scales[i] = 0
		}
	}
	return fetchAsText(ctx, conn, query, columns, into, func(i int, value any) {
		scale, open := scales[i]
		text, present := value.(string)
		if !open || !present {
			return
		}
		switch whole, fraction, _ := strings.Cut(text, "."); {
		case len(whole) > longestWhole || len(fraction) > longestFraction || strings.ContainsAny(whole, "NI"): // NaN, Infinity
			columns[i].duckType = "DOUBLE"
			delete(scales, i)
		case len(fraction) > scale:
			columns[i].duckType, scales[i] = fmt.Sprintf("DECIMAL(38, %d)", len(fraction)), len(fraction)
		}
	})
}

func (p *postgres) receive(ctx context.Context, conn *sql.Conn, table string, from *duck.Session, source duck.Table) error {
	return insertFrom(ctx, conn, table, from, source, func(name, duckType string) (string, string) {
		switch {
		case isNested(duckType) || duckType == "JSON":
			return "jsonb", "to_json(" + name + ")::VARCHAR"
		case duckType == "BLOB":
			return "bytea", name
		}
		return postgresTypeOf(duckType), name + "::VARCHAR"
	})
}

func postgresTypeOf(duckType string) string {
	switch duckType {
	case "BOOLEAN", "SMALLINT", "INTEGER", "BIGINT", "DATE", "TIME", "TIMESTAMP WITH TIME ZONE", "INTERVAL", "UUID":
		return duckType
	case "TINYINT", "UTINYINT", "USMALLINT":
		return "integer"
	case "UINTEGER":
		return "bigint"
	case "UBIGINT", "HUGEINT", "UHUGEINT":
		return "numeric(38)"
	case "FLOAT":
		return "real"
	case "DOUBLE":
		return "double precision"
	}
	switch {
	case strings.HasPrefix(duckType, "DECIMAL"):
		return duckType
	case strings.HasPrefix(duckType, "TIMESTAMP"):
		return "timestamp"
	}
	return "text"
}

func (p *postgres) Close() (err error) {
	for _, pool := range p.pools.All() {
		err = errors.Join(err, pool.Close())
	}
	return err
}
