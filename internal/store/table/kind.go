// Package table keeps partitions as rows of a table in PostgreSQL, DuckDB, SQLite or a warehouse, and runs queries there.
package table

import (
	"fmt"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/rowstore"
)

// Kind is `table:`.
var Kind = &store.Kind{
	Key:             "table",
	Remote:          true,
	Form:            store.Name,
	Expands:         true,
	Options:         []string{"time_column", "time_format", updatedColumn, onSchemaChange, "empty"},
	NeedsConnection: true,
	Check:           check,
	Identity:        identity,
	Place:           place,
	Open:            newTableStore,

	Commands:     store.Direct,
	TakesQueries: true,
	Queryable:    true,
	SetsAside:    true,
	AbsenceFix:   rowstore.AbsenceFix,
	HoldsRows:    true,
	TextKeys:     true,
}

// updatedColumn is the option that names a column whose greatest value moves when a row is updated.
const updatedColumn = "updated_column"

// onSchemaChange is the option that says whether Partita may add and widen the table's columns.
const onSchemaChange = "on_schema_change"

func check(d *store.Dataset, stated func(string) bool) *store.Problem {
	if choice, ok := d.Store.Own[onSchemaChange]; ok && choice != "fail" && choice != "add" {
		return &store.Problem{
			Setting: onSchemaChange,
			Message: fmt.Sprintf("on_schema_change cannot be %q", choice),
			Fix:     "write fail, or add to let Partita add and widen columns",
		}
	}
	return rowstore.CheckTimeColumn(d, stated)
}
