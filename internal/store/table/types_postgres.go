package table

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/span"
)

// columnTypes gives a domain's column the type under it. The domain's own checks apply as rows are inserted.
func (p *postgres) columnTypes(ctx context.Context, conn *sql.Conn, table []string) ([]typedColumn, error) {
	return commentedColumns(ctx, conn, fmt.Sprintf(`
		WITH RECURSIVE layer AS (
			SELECT attrelid, attnum, attname, atttypid AS type_id, atttypmod AS modifier FROM pg_attribute
			WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped
			UNION ALL
			SELECT attrelid, attnum, attname, typbasetype, typtypmod
			FROM layer JOIN pg_type ON oid = type_id AND typtype = 'd'
		)
		SELECT attname::text, format_type(type_id, modifier), coalesce(col_description(attrelid, attnum), '')
		FROM layer JOIN pg_type ON oid = type_id AND typtype <> 'd' ORDER BY attnum`, duck.Text(quoteName(table))))
}

func (p *postgres) convert(value string, from, to columnType) string {
	switch {
	case from.isText() && to.family == nested:
		// DuckDB's lists are staged as JSON. Unlike a cast, this reads that too, and cuts no element short.
		return fmt.Sprintf("(SELECT a FROM jsonb_to_record(jsonb_build_object('a', %s)) AS r (a %s))", value, to.spelling)
	case from.family == others && to.family == others && from.spelling != to.spelling: // such as two enums
		value = "CAST(" + value + " AS TEXT)"
	}
	return castValue("CAST", value, from, to)
}

func (p *postgres) misfit(ctx context.Context, conn *sql.Conn, v values, to columnType) (*string, error) {
	changed, refused, err := p.tryConverting(ctx, conn, v.present(), v.columnType, to)
	if err != nil || !refused {
		return changed, err
	}
	// Its errors, such as "integer out of range", need not say which value is at fault. Halving finds one.
	var count int64
	err = conn.QueryRowContext(ctx, fmt.Sprintf("SELECT count(*) FROM (%s) AS present", v.present())).Scan(&count)
	sorted := fmt.Sprintf("%s ORDER BY CAST(%s AS TEXT)", v.present(), v.expression)
	at := span.Search(span.Range{Hi: count}, func(last int64) bool {
		if err == nil {
			_, refused, err = p.tryConverting(ctx, conn, fmt.Sprint(sorted, " LIMIT ", last+1), v.columnType, to)
		}
		return refused
	})
	if err != nil {
		return nil, err
	}
	from := fmt.Sprintf("(%s OFFSET %d) AS rest", sorted, max(min(at, count-1), 0))
	return values{expression: "v", from: from}.first(ctx, conn, postgresSQL)
}

// tryConverting is changedValue, but leaves the transaction alive if the database refuses a value.
func (p *postgres) tryConverting(
	ctx context.Context, conn *sql.Conn, rows string, from, to columnType,
) (changed *string, refused bool, err error) {
	if err := execute(ctx, conn, "SAVEPOINT converting"); err != nil {
		return nil, false, err
	}
	if from.isText() && to.family == nested && to.cuts() { // only as arrays are both sides spelt alike
		elements := typeNamed("text[]")
		rows = fmt.Sprintf("SELECT %s AS v FROM (%s) AS spelt", p.convert("v", from, elements), rows)
		from = elements
	}
	changed, err = changedValue(ctx, conn, postgresSQL, rows, from, to, p.convert)
	if err != nil && (isOutage(err) || ctx.Err() != nil) {
		return nil, false, errors.Join(err, ctx.Err())
	}
	return changed, err != nil, execute(ctx, conn, "ROLLBACK TO converting; RELEASE converting")
}

func (p *postgres) wider(a, b columnType) []columnType {
	return widerThan(a, b, []string{"bigint", "numeric", "double precision"}, []string{"timestamp"})
}

func (p *postgres) retype(ctx context.Context, conn *sql.Conn, table, column string, to columnType, value string) error {
	return alterType(ctx, conn, table, column, to, value)
}

func (p *postgres) comment(table, column, text string) string { return commentOn(table, column, text) }
