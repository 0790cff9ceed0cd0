package job

import (
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/sqlscan"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/table"
)

// warehouseText returns the script with a subquery in place of each input. A name of Partita's choosing would
// have to suit a warehouse's letter case, and not every warehouse has temporary views.
func (a *attempt) warehouseText(connection *table.Connection, rows store.RowsFunc) (string, error) {
	dialect := connection.Dialect()
	text, err := a.fillMacros(a.script.text, dialect, connection.Text, connection.Instant)
	if err != nil {
		return "", err
	}
	views := map[string]string{}
	for _, name := range sqlscan.Tables(text, dialect) {
		alias := name
		if aliases := a.script.tables[name]; len(aliases) > 1 {
			return "", ambiguous(name, aliases)
		} else if len(aliases) == 1 {
			alias = aliases[0]
		}
		at := slices.IndexFunc(a.Inputs, func(in Input) bool { return strings.EqualFold(in.Alias, alias) })
		if at < 0 {
			continue
		}
		view, err := a.heldRows(connection, rows, a.Inputs[at])
		if err != nil {
			return "", err
		}
		views[name] = "(" + view + ")"
	}
	return dialect.Trim(dialect.Redirect(text, views)), nil
}

func (a *attempt) heldRows(connection *table.Connection, rows store.RowsFunc, input Input) (string, error) {
	if len(input.Reads) == 0 {
		return "", table.ErrNoColumns
	}
	parts, err := a.partsOn(connection, input)
	if err != nil {
		return "", err
	}
	if len(parts) == 0 {
		return "", fault.New(fault.Unmet, "the query reads %s, which is not a table on its connection", input.Alias).
			WithFix("write that name as DuckDB would read it, so that the query runs there")
	}
	return rows(parts...)
}

// outsideWarehouse explains why a query that was written for a warehouse has failed in DuckDB. It passes nil through.
func outsideWarehouse(err error) error {
	if err == nil || fault.KindOf(err) != fault.Unmet {
		return err
	}
	message, _ := fault.Split(err)
	return fault.New(fault.Unmet, "%s", message).
		WithFix("it ran on DuckDB, since a table that it reads is yet to be created; create that table, and it runs in the warehouse")
}
