package table

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
	"github.com/partita-dev/partita/internal/store/rowstore"
	"github.com/partita-dev/partita/internal/tabular"
)

// lockPause is how long to wait before trying again for a file that another process holds.
const lockPause = 20 * time.Millisecond

// storageVersion is that of a new file, so that DuckDB 1.5 opens it too.
const storageVersion = "v1.5.0"

// duckFile is attached to the embedded DuckDB only while it is in use, since a
// process that holds it shuts out every other, jobs included.
type duckFile struct {
	local
	engine  *duck.Engine
	path    string
	catalog string
	// handovers has no buffer, so that a lease passes only to a step that is waiting.
	handovers chan *lease
}

// duckTurns holds one turn for each DuckDB file, by its real path. DuckDB's own lock shuts out
// only other processes, and each build of a server has a DuckDB of its own.
var duckTurns store.Cache[string, chan struct{}]

func newDuckFile(engine *duck.Engine, path string) *duckFile {
	catalog := fmt.Sprintf("partita_%x", store.HashTexts(path))
	return &duckFile{engine: engine, path: path, catalog: catalog, handovers: make(chan *lease)}
}

func turnAt(path string) chan struct{} {
	turn, _ := duckTurns.Get(localfs.RealPath(path), func() (chan struct{}, error) { return make(chan struct{}, 1), nil })
	return turn
}

// attach waits for other processes to let go of the file, for one timeout at most.
func (d *duckFile) attach(ctx context.Context, s *duck.Session, write bool) error {
	options := fmt.Sprintf("TYPE duckdb, READ_ONLY %t", !write)
	if !localfs.Exists(d.path) {
		options += ", STORAGE_VERSION " + duck.Text(storageVersion)
	}
	statement := fmt.Sprintf("ATTACH %s AS %s (%s)", duck.Text(d.path), d.catalog, options)
	var last error
	err := store.WithTimeout(ctx, 1, func(ctx context.Context) error {
		for ctx.Err() == nil {
			last = s.Exec(context.WithoutCancel(ctx), statement) // an interrupted ATTACH might yet have worked
			if last == nil || !isHeld(last) {
				return last
			}
			time.Sleep(lockPause)
		}
		return ctx.Err()
	})
	return cmp.Or(last, err)
}

// isHeld reports whether a file is open in another process, or still in a query of this one that has listed the catalog.
func isHeld(err error) bool {
	return strings.Contains(err.Error(), "Could not set lock") || strings.Contains(err.Error(), "Unique file handle conflict")
}

func (d *duckFile) dialect() *dialect { return standardSQL }

func (d *duckFile) describe(ctx context.Context, conn *sql.Conn, name []string) ([]column, error) {
	described, err := duck.Describe(ctx, conn, "SELECT * FROM "+quoteName(name))
	if err != nil && strings.Contains(err.Error(), "Catalog Error: Table with name") {
		return nil, noTableError{err}
	}
	columns := make([]column, len(described))
	for i, c := range described {
		columns[i] = columnOf(c.Name, c.Type)
	}
	return columns, err
}

func (d *duckFile) qualify(_ context.Context, _ *sql.Conn, name []string) (string, error) {
	return d.catalog + "." + quoteName(name), nil
}

func (d *duckFile) timeType(kind tabular.Kind) string { return rowstore.DuckType(kind) }

func (d *duckFile) tablesQuery(schema []string) string {
	return "SELECT table_name FROM duckdb_tables() WHERE " + d.inSchema(schema)
}

// inSchema is a condition on the rows of DuckDB's catalog.
func (d *duckFile) inSchema(schema []string) string {
	name := "main"
	if len(schema) > 0 {
		name = schema[len(schema)-1]
	}
	return fmt.Sprintf("database_name = %s AND lower(schema_name) = lower(%s)", duck.Text(d.catalog), duck.Text(name))
}

func (d *duckFile) exists(ctx context.Context, conn *sql.Conn, name []string) (exists bool, err error) {
	err = conn.QueryRowContext(ctx, "SELECT count(*) > 0 FROM "+d.columnsOf(name)).Scan(&exists)
	return exists, err
}

// columnsOf spells a table's rows in DuckDB's catalog of columns.
func (d *duckFile) columnsOf(name []string) string {
	last := len(name) - 1
	return fmt.Sprintf("duckdb_columns() WHERE %s AND lower(table_name) = lower(%s)",
		d.inSchema(name[:last]), duck.Text(name[last]))
}

func (d *duckFile) begin(table string) string {
	if table == "" {
		return ""
	}
	return "BEGIN"
}

func (d *duckFile) literal(value string) string { return duck.Literal(value) }

func (d *duckFile) instant(zone *calendar.Zone, at int64) string { return Instant(zone, at) }

func (d *duckFile) fetch(ctx context.Context, conn *sql.Conn, query string, into *duck.Session) (string, error) {
	table := into.TemporaryTable()
	return "SELECT * FROM " + table.String(), execute(ctx, conn, fmt.Sprintf("CREATE TABLE %s AS %s", table, query))
}

func (d *duckFile) overflows(duck.Column) string { return "" }

func (d *duckFile) receive(
	ctx context.Context, conn *sql.Conn, name []string, _ *duck.Session, source duck.Table, _ []string,
) error {
	return execute(ctx, conn, fmt.Sprintf("CREATE TABLE %s AS FROM %s", quoteName(name), source))
}

// createEmpty goes by way of one row. Where a transaction makes a table from no rows, and then inserts over a row
// group's worth (122,880), DuckDB 2.0 finds none of them until the file is opened again.
func (d *duckFile) createEmpty(ctx context.Context, conn *sql.Conn, table, like string) error {
	return execute(ctx, conn, fmt.Sprintf("CREATE TABLE %s AS %s LIMIT 1; DELETE FROM %[1]s", table, like))
}

func (d *duckFile) Close() error { return nil }
