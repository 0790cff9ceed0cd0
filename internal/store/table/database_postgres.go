package table

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/store/rowstore"
	"github.com/partita-dev/partita/internal/tabular"
)

func (p *postgres) dialect() *dialect { return postgresSQL }

func (p *postgres) describe(ctx context.Context, conn *sql.Conn, name []string) ([]column, error) {
	return p.describeQuery(ctx, conn, "SELECT * FROM "+quoteName(name))
}

// undefinedTable is an SQLSTATE.
const undefinedTable = "42P01"

func (p *postgres) describeQuery(ctx context.Context, conn *sql.Conn, query string) (columns []column, err error) {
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
	query := "SELECT relnamespace::regnamespace::text FROM pg_class WHERE oid = " + duck.Text(quoteName(name)) + "::regclass"
	err := conn.QueryRowContext(ctx, query).Scan(&schema)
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

func (p *postgres) exists(ctx context.Context, conn *sql.Conn, name []string) (exists bool, err error) {
	// Unlike to_regclass alone, reading pg_class shows what another task has just committed.
	query := "SELECT EXISTS (SELECT FROM pg_class WHERE oid = to_regclass(" + duck.Text(quoteName(name)) + "))"
	err = conn.QueryRowContext(ctx, query).Scan(&exists)
	return exists, err
}

func (p *postgres) literal(value string) string {
	if !isText(value) {
		return "NULL"
	}
	return duck.Text(value)
}

func (p *postgres) instant(zone *calendar.Zone, at int64) string { return Instant(zone, at) }

func (p *postgres) fetch(ctx context.Context, conn *sql.Conn, query string, into *duck.Session) (string, error) {
	columns, err := p.describeQuery(ctx, conn, query)
	if err != nil {
		return "", err
	}
	names := make([]string, len(columns))
	for i := range names {
		names[i] = fmt.Sprint("c", i)
	}
	query = fmt.Sprintf("SELECT %s FROM (%s) AS partita_rows (%s)", duck.List(names, postgresSQL.asText), query, strings.Join(names, ", "))
	numbers := make([]digits, len(columns))
	seen := func(i int, value any) {
		if text, present := value.(string); present && strings.HasPrefix(columns[i].duckType, "DECIMAL") {
			numbers[i].add(text)
		}
	}
	cast := func(i int, text string) string { return fromPostgres(text, columns[i], &numbers[i]) }
	eachRow := func(visit func([]any) error) error { return eachValues(ctx, conn, query, len(columns), visit) }
	return fetchAsText(ctx, eachRow, columns, into, seen, cast)
}

// fromPostgres reads, in DuckDB, a column's values as PostgreSQL spells them.
func fromPostgres(text string, c column, numbers *digits) string {
	// Any more would leave a decimal too little room for arithmetic.
	const longestWhole, longestScale = 26, 12
	switch {
	case c.duckType == unscaled && numbers.special == "" && numbers.whole <= longestWhole && numbers.scale <= longestScale:
		return text + "::" + numbers.decimal(numbers.scale)
	case c.duckType == unscaled || numbers.special != "":
		return numbers.cast(text, c.name)
	case c.duckType == "INTERVAL":
		text = "replace(" + text + ", '+', '')"
	case c.kind != tabular.Text:
		text = "regexp_replace(" + text + `, '^(\S+)(.*) BC$', '\1 (BC)\2')`
	}
	return castText(text, c.duckType)
}

func (p *postgres) overflows(c duck.Column) string {
	switch c.Type {
	case "TIMESTAMP_NS", "TIMESTAMPTZ_NS":
		return "regexp_matches(" + duck.Name(c.Name) + `::VARCHAR, '\.\d{7}')`
	}
	return ""
}

func (p *postgres) receive(
	ctx context.Context, conn *sql.Conn, name []string, from *duck.Session, source duck.Table, asText []string,
) error {
	create, err := p.createStaging(ctx, conn)
	if err != nil {
		return err
	}
	return insertFrom(ctx, conn, create, quoteName(name), from, source, toPostgres(asText))
}

func toPostgres(asText []string) converter {
	return func(c duck.Column) (string, string) {
		name := duck.Name(c.Name)
		switch {
		case slices.Contains(asText, c.Name):
			return "text", name + "::VARCHAR"
		case isNested(c.Type) || c.Type == "JSON":
			return "jsonb", "to_json(" + name + ")::VARCHAR"
		case c.Type == "BLOB":
			return "bytea", name
		}
		return postgresTypeOf(c.Type), name + "::VARCHAR"
	}
}

func postgresTypeOf(duckType string) string {
	switch duckType {
	case "BOOLEAN", "SMALLINT", "INTEGER", "BIGINT", "DATE", "TIME", "TIMESTAMP WITH TIME ZONE", "INTERVAL", "UUID":
		return duckType
	case "TINYINT", "UTINYINT", "USMALLINT", nullType:
		return "integer"
	case "UINTEGER":
		return "bigint"
	case "UBIGINT", "HUGEINT", "UHUGEINT", "BIGNUM":
		return "numeric"
	case "TIMESTAMPTZ_NS":
		return "timestamptz"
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
