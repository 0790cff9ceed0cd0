// Package table keeps partitions as rows of a table in PostgreSQL, DuckDB or SQLite, and runs queries there.
package table

import (
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/rowstore"
)

// Kind is `table:`.
var Kind = &store.Kind{
	Key:             "table",
	Form:            store.Name,
	Options:         []string{"time_column", "time_format", updatedColumn, "empty"},
	NeedsConnection: true,
	Check:           rowstore.CheckTimeColumn,
	Identity:        store.ConnectionIdentity,
	Open:            newTableStore,

	Commands:     store.Direct,
	TakesQueries: true,
	SetsAside:    true,
	AbsenceFix:   rowstore.AbsenceFix,
	HoldsRows:    true,
	TextKeys:     true,
}

// updatedColumn is the option that names a column whose greatest value moves when a row is updated.
const updatedColumn = "updated_column"
