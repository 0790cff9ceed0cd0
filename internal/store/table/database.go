package table

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
	"github.com/partita-dev/partita/internal/store/rowstore"
	"github.com/partita-dev/partita/internal/tabular"
)

// noTableError wraps each database's way of saying that a table, or its whole file, is not there.
type noTableError struct{ error }

func isNoTable(err error) bool { return errors.As(err, new(noTableError)) }

// Instant spells a time for DuckDB and PostgreSQL.
func Instant(zone *calendar.Zone, at int64) string {
	return "CAST(" + duck.Text(zone.Format(at)) + " AS TIMESTAMPTZ)"
}

// database is what differs between PostgreSQL, DuckDB, SQLite and the warehouses.
type database interface {
	typeSystem
	dialect() *dialect
	// use lends a connection whose clock is in zone. A file is created only for writing.
	use(ctx context.Context, zone *calendar.Zone, write bool, f func(*sql.Conn) error) error
	// describe returns a table's columns.
	describe(ctx context.Context, conn *sql.Conn, name []string) ([]column, error)
	// qualify spells a table's name in full, so that no view of the same name can hide it.
	qualify(ctx context.Context, conn *sql.Conn, name []string) (string, error)
	// tablesQuery lists the names of the tables in a schema, given as the leading parts of a name.
	tablesQuery(schema []string) string
	// exists reports whether a table or view is there, without an error that would end a transaction.
	exists(ctx context.Context, conn *sql.Conn, name []string) (bool, error)
	// begin starts a transaction that is the only one to write to table.
	// With no table, it is what other work needs to begin with, which may be "".
	begin(table string) string
	// timeType is the type for a new time column.
	timeType(kind tabular.Kind) string
	// literal spells any bytes as text. What the database cannot hold equals nothing.
	literal(value string) string
	// instant spells a time as the value of a macro.
	instant(zone *calendar.Zone, at int64) string
	// fetch copies a query's result into the embedded DuckDB, and returns a SELECT of it there.
	fetch(ctx context.Context, conn *sql.Conn, query string, into *duck.Session) (string, error)
	// receive creates a table from one in the embedded DuckDB. The columns in asText arrive as text.
	receive(ctx context.Context, conn *sql.Conn, name []string, from *duck.Session, source duck.Table, asText []string) error
	// overflows is a condition, in DuckDB, for the values of a column that receive would change, or "".
	overflows(c duck.Column) string
	// createEmpty creates a table with the columns of a SELECT, which ends in the name of a table.
	createEmpty(ctx context.Context, conn *sql.Conn, table, like string) error
	// createStaging begins the statement that creates a staging table.
	createStaging(ctx context.Context, conn *sql.Conn) (string, error)
	// sealStaged is called once a staging table is full.
	sealStaged(ctx context.Context, conn *sql.Conn, table string) error
	// countStaged counts a staging table's rows, and fails if some are gone.
	countStaged(ctx context.Context, conn *sql.Conn, table string) (int64, error)
	// createCopy keeps a query's rows in a new table, for good.
	createCopy(ctx context.Context, conn *sql.Conn, table, query string) error
	// deleteRows deletes from a table. rows is its name with a WHERE clause.
	deleteRows(ctx context.Context, conn *sql.Conn, table, rows string) error
	Close() error
}

// local is what the databases in a file share: no one replicates their tables.
type local struct{}

func (local) createStaging(context.Context, *sql.Conn) (string, error) { return "CREATE TABLE", nil }

func (local) sealStaged(context.Context, *sql.Conn, string) error { return nil }

func (local) countStaged(ctx context.Context, conn *sql.Conn, table string) (int64, error) {
	return countRows(ctx, conn, table)
}

func (local) createCopy(ctx context.Context, conn *sql.Conn, table, query string) error {
	return execute(ctx, conn, fmt.Sprintf("CREATE TABLE %s AS %s", table, query))
}

func (local) deleteRows(ctx context.Context, conn *sql.Conn, _, rows string) error {
	return execute(ctx, conn, "DELETE FROM "+rows)
}

// standard is what PostgreSQL and SQLite share.
type standard struct{}

func (standard) createEmpty(ctx context.Context, conn *sql.Conn, table, like string) error {
	return execute(ctx, conn, fmt.Sprintf("CREATE TABLE %s AS %s WHERE 1 = 0", table, like))
}

func countRows(ctx context.Context, conn *sql.Conn, table string) (count int64, err error) {
	err = conn.QueryRowContext(ctx, "SELECT count(*) FROM "+table).Scan(&count)
	return count, err
}

// column is one of a result's columns.
type column struct {
	name string
	// kind is Date, WallClock or Instant where the database knows the column as a time, and otherwise Text.
	kind tabular.Kind
	// duckType is the nearest type in DuckDB.
	duckType string
	// partitions is true of the column by which a warehouse keeps metadata for each of its own partitions.
	partitions bool
}

func columnOf(name, duckType string) column {
	return column{name: name, kind: rowstore.TimeKind(duckType), duckType: duckType}
}

func columnNames(columns []column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.name
	}
	return names
}

// databaseKey is the key under which connections that name one database share it.
type databaseKey struct {
	driver string // "postgres", "duckdb", "sqlite", or "" if the address names none of them
	place  string // a server's address, or a file's absolute path
}

func parseAddress(root, address string) databaseKey {
	scheme, path, hasScheme := strings.Cut(address, ":")
	hasKeywords := strings.Contains(address, "dbname=") || strings.HasPrefix(address, "host=")
	if scheme == "postgres" || scheme == "postgresql" || hasKeywords {
		return databaseKey{"postgres", address}
	}
	if !hasScheme {
		scheme, path = "", address
	}
	path, _, _ = strings.Cut(strings.TrimPrefix(path, "//"), "?")
	if scheme == "" || scheme == "file" {
		scheme = strings.TrimPrefix(filepath.Ext(path), ".")
	}
	if path == "" || path == ":memory:" {
		return databaseKey{}
	}
	switch scheme {
	case "duckdb", "ddb":
		return databaseKey{"duckdb", filePath(root, path)}
	case "sqlite", "sqlite3", "db":
		return databaseKey{"sqlite", filePath(root, path)}
	}
	return databaseKey{}
}

// filePath also understands SQLAlchemy's sqlite:///shop.db, whose third slash does not mean the machine's root.
func filePath(root, path string) string {
	inProject := filepath.Join(root, path)
	if !filepath.IsAbs(path) {
		return inProject
	}
	top, _, nested := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	if top != "" && !localfs.Exists(path) && (!nested || localfs.Exists(inProject) || !localfs.Exists("/"+top)) {
		return inProject
	}
	return filepath.Clean(path)
}

// DatabaseFile returns the file that a connection's address names in a project, or "".
func DatabaseFile(root, address string) string {
	key := parseAddress(root, address)
	if key.driver == "postgres" {
		return ""
	}
	return key.place
}

// IsDuckDB reports whether a connection's address names a DuckDB file.
func IsDuckDB(root, address string) bool { return parseAddress(root, address).driver == "duckdb" }

// findDatabase opens nothing yet.
func findDatabase(s *store.Set, settings store.Settings) (database, error) {
	if settings.Driver != "" {
		return findThroughADBC(s, settings)
	}
	key := parseAddress(s.Project().Folder(), settings.Connection)
	if key.driver == "" {
		return nil, fault.Usagef("its connection names no database that Partita knows").
			WithFix("write postgres://USER@HOST/DATABASE, duckdb:FILE or sqlite:FILE; for Snowflake or BigQuery add adbc: DRIVER; ask other databases with probe:")
	}
	return store.Shared(s, key, func() database {
		switch key.driver {
		case "duckdb":
			return newDuckFile(s.Duck(), key.place)
		case "sqlite":
			return &sqliteFile{path: key.place}
		}
		return &postgres{address: key.place}
	}), nil
}

func execute(ctx context.Context, conn *sql.Conn, statement string) error {
	_, err := conn.ExecContext(ctx, statement)
	return err
}

// transact runs f in a transaction. The drivers' own cannot say how it begins.
func transact(ctx context.Context, conn *sql.Conn, begin string, f func() error) error {
	if begin == "" {
		return f()
	}
	err := execute(ctx, conn, begin)
	if err == nil {
		err = f()
	}
	if err == nil {
		err = execute(ctx, conn, "COMMIT")
	}
	if err != nil {
		rollBack(ctx, conn)
	}
	return err
}

// rollBack fails only if the transaction is already over, or goes with its connection.
func rollBack(ctx context.Context, conn *sql.Conn) {
	_ = store.WithTimeout(context.WithoutCancel(ctx), 1, func(ctx context.Context) error { return execute(ctx, conn, "ROLLBACK") })
}

// withConn lends one of a pool's connections.
func withConn(ctx context.Context, pool *sql.DB, f func(*sql.Conn) error) error {
	var conn *sql.Conn
	err := store.WithTimeout(ctx, 1, func(ctx context.Context) (err error) {
		conn, err = pool.Conn(ctx)
		return err
	})
	if err != nil {
		return err
	}
	defer conn.Close() //nolint:errcheck // it only goes back to the pool
	return f(conn)
}
