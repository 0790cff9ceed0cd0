package scaffold

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/tabular"
)

// rowsSampled bounds the memory that a large file takes. The earliest rows are kept, as they give the start.
const rowsSampled = 200_000

// readParquet returns, as text, the columns of a Parquet file that may hold times or keys.
func readParquet(ctx context.Context, engine *duck.Engine, path string) (*tabular.Table, error) {
	session, err := engine.Session(ctx, "UTC")
	if err != nil {
		return nil, err
	}
	defer session.Release()
	from := "FROM read_parquet(" + duck.Files([]string{path}) + ")"
	columns, err := duck.Describe(ctx, session.Conn, from)
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return nil, fmt.Errorf("cannot read %s: %s", path, cause)
	}
	var times, texts []string
	for _, column := range columns {
		if column.Type == "DATE" || strings.HasPrefix(column.Type, "TIMESTAMP") && !strings.HasSuffix(column.Type, "]") {
			times = append(times, column.Name)
		} else if column.Type == "VARCHAR" {
			texts = append(texts, column.Name)
		}
	}
	table := &tabular.Table{Name: path, Header: slices.Concat(times, texts)}
	if len(table.Header) == 0 {
		return table, nil
	}
	values, targets := make([]sql.NullString, len(table.Header)), make([]any, len(table.Header))
	for i := range values {
		targets[i] = &values[i]
	}
	list := duck.List(table.Header, func(name string) string { return duck.Name(name) + "::VARCHAR" })
	query := fmt.Sprintf("SELECT %s %s ORDER BY %s LIMIT %d", list, from, duck.Name(table.Header[0]), rowsSampled)
	return table, duck.EachRow(ctx, session.Conn, query, targets, func() error {
		row := tabular.Row{Line: len(table.Rows) + 1, Fields: make([]string, len(values))}
		for i, value := range values {
			row.Fields[i] = value.String
		}
		table.Rows = append(table.Rows, row)
		return nil
	})
}
