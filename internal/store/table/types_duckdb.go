package table

import (
	"context"
	"database/sql"
	"fmt"
)

func (d *duckFile) columnTypes(ctx context.Context, conn *sql.Conn, table []string) ([]typedColumn, error) {
	query := "SELECT column_name, data_type, coalesce(comment, '') FROM " + d.columnsOf(table) + " ORDER BY column_index"
	return commentedColumns(ctx, conn, query)
}

func (d *duckFile) convert(value string, from, to columnType) string {
	return castValue("CAST", value, from, to)
}

func (d *duckFile) misfit(ctx context.Context, conn *sql.Conn, v values, to columnType) (*string, error) {
	// A cast that failed would end the transaction.
	try := func(value string, from, to columnType) string { return castValue("TRY_CAST", value, from, to) }
	return changedValue(ctx, conn, standardSQL, v.present(), v.columnType, to, try)
}

func (d *duckFile) wider(a, b columnType) []columnType {
	scaleA, _ := a.scale()
	scaleB, _ := b.scale()
	decimal := fmt.Sprintf("DECIMAL(38,%d)", max(scaleA, scaleB))
	if a.family == floats || b.family == floats {
		decimal = "DECIMAL(38,18)" // room for any BIGINT, and for the digits of most doubles
	}
	return widerThan(a, b, []string{"BIGINT", "HUGEINT", decimal, "DOUBLE"}, []string{"TIMESTAMP", "TIMESTAMP_NS"})
}

func (d *duckFile) retype(ctx context.Context, conn *sql.Conn, table, column string, to columnType, value string) error {
	return alterType(ctx, conn, table, column, to, value)
}

func (d *duckFile) comment(table, column, text string) string { return commentOn(table, column, text) }
