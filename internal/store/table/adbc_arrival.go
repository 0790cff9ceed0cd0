package table

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
)

// arrivingSuffix ends the name of the table that rows pass through as text, on their way to a staging table.
const arrivingSuffix = "_in"

// arrival is rows on their way from DuckDB to a staging table. They go as text, which all read and write without loss.
type arrival struct {
	*dialect
	conn *sql.Conn
	// create begins a statement that makes a table.
	create string
	name   []string
	// columns have their new types, and values spell what is sent of each.
	columns []duck.Column
	values  []string
	// send appends a query's rows to a table.
	send func(table []string, query string) error
	// read spells how the database makes a column's value of its text.
	read func(text string, c duck.Column) string
}

func (a arrival) run(ctx context.Context, source duck.Table) error {
	last := len(a.name) - 1
	arriving := append(slices.Clone(a.name[:last]), a.name[last]+a.fold(arrivingSuffix))
	var definitions, sent, read []string
	for i, c := range a.columns {
		plain := a.fold(fmt.Sprint("c", i))
		definitions = append(definitions, a.quote(plain)+" "+a.textType)
		sent = append(sent, a.values[i]+" AS "+duck.Name(plain))
		read = append(read, a.read(a.quote(plain), c)+" AS "+a.quote(a.fold(c.Name)))
	}
	err := execute(ctx, a.conn, fmt.Sprintf("%s %s (%s)", a.create, a.quoteName(arriving), strings.Join(definitions, ", ")))
	if err != nil {
		return err
	}
	if err := a.send(arriving, fmt.Sprintf("SELECT %s FROM %s", strings.Join(sent, ", "), source)); err != nil {
		return err
	}
	converted := fmt.Sprintf("SELECT %s FROM %s", strings.Join(read, ", "), a.quoteName(arriving))
	err = execute(ctx, a.conn, fmt.Sprintf("%s %s AS %s", a.create, a.quoteName(a.name), converted))
	if err != nil {
		return QueryFailure(err)
	}
	return execute(ctx, a.conn, "DROP TABLE "+a.quoteName(arriving))
}
