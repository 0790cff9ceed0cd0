package store

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/tabular"
)

// noTableError wraps each database's way of saying that a table, or its whole file, is not there.
type noTableError struct{ error }

func isNoTable(err error) bool { return errors.As(err, new(noTableError)) }

// Instant spells a time for DuckDB and PostgreSQL.
func Instant(zone *calendar.Zone, at int64) string {
	return "CAST(" + duck.Text(zone.Format(at)) + " AS TIMESTAMPTZ)"
}

// database is what differs between PostgreSQL, DuckDB and SQLite.
type database interface {
	// use lends a connection whose clock is in zone. A file is created only for writing.
	use(ctx context.Context, zone *calendar.Zone, write bool, f func(*sql.Conn) error) error
	// describe returns a query's columns without running it.
	describe(ctx context.Context, conn *sql.Conn, query string) ([]column, error)
	// qualify spells a table's name in full, so that no view of the same name can hide it.
	qualify(ctx context.Context, conn *sql.Conn, name []string) (string, error)
	// tablesQuery lists the names of the tables in a schema, given as the leading parts of a name.
	tablesQuery(schema []string) string
	// begin starts a transaction that is the only one to write to table.
	begin(table string) string
	// timeType is the type for a new time column.
	timeType(kind tabular.Kind) string
	// instant spells a time as the value of a macro.
	instant(zone *calendar.Zone, at int64) string
	// fetch copies a query's result into the embedded DuckDB, and returns a SELECT of it there.
	fetch(ctx context.Context, conn *sql.Conn, query string, into *duck.Session) (string, error)
	// receive creates a table from one in the embedded DuckDB.
	receive(ctx context.Context, conn *sql.Conn, table string, from *duck.Session, source duck.Table) error
	close() error
}

// column is one of a result's columns.
type column struct {
	name string
	// kind is Date, WallClock or Instant where the database knows the column as a time, and otherwise Text.
	kind tabular.Kind
	// duckType is the nearest type in DuckDB.
	duckType string
}

func columnOf(name, duckType string) column {
	c := column{name, tabular.Text, duckType}
	switch {
	case strings.HasSuffix(duckType, "]"):
	case duckType == "DATE":
		c.kind = tabular.Date
	case duckType == "TIMESTAMPTZ" || duckType == "TIMESTAMP WITH TIME ZONE":
		c.kind = tabular.Instant
	case strings.HasPrefix(duckType, "TIMESTAMP"):
		c.kind = tabular.WallClock
	}
	return c
}

func columnNames(columns []column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.name
	}
	return names
}

// database opens nothing yet. Connections that name one file share one value.
func (s *Set) database(address string) (database, error) {
	scheme, path, hasScheme := strings.Cut(address, ":")
	if scheme == "postgres" || scheme == "postgresql" || strings.Contains(address, "dbname=") || strings.HasPrefix(address, "host=") {
		return s.servers.get(address, func() (database, error) { return &postgres{address: address}, nil })
	}
	if !hasScheme {
		scheme, path = "", address
	}
	path, _, _ = strings.Cut(strings.TrimPrefix(path, "//"), "?")
	if scheme == "" || scheme == "file" {
		scheme = strings.TrimPrefix(filepath.Ext(path), ".")
	}
	if path != "" && path != ":memory:" {
		path = s.databaseFile(path)
		switch scheme {
		case "duckdb", "ddb":
			return s.servers.get("duckdb:"+path, func() (database, error) { return newDuckFile(s.duck, path), nil })
		case "sqlite", "sqlite3", "db":
			return s.servers.get("sqlite:"+path, func() (database, error) { return &sqliteFile{path: path}, nil })
		}
	}
	return nil, fault.Usagef("its connection names no database that Partita knows").
		WithFix("write postgres://USER@HOST/DATABASE, duckdb:FILE or sqlite:FILE; ask other databases with probe:")
}

// databaseFile also understands SQLAlchemy's sqlite:///shop.db, whose third slash does not mean the machine's root.
func (s *Set) databaseFile(path string) string {
	if top, rest, nested := strings.Cut(strings.TrimPrefix(path, "/"), "/"); filepath.IsAbs(path) && top != "" {
		inProject := s.absolute(filepath.Join(top, rest))
		if !exists(path) && (!nested || exists(inProject) || !exists("/"+top)) {
			return inProject
		}
	}
	return s.absolute(path)
}

// splitName cuts schema.table at the dots that are not in quotes.
func splitName(name string) (parts []string) {
	var part strings.Builder
	quoted := false
	for i := 0; i < len(name); i++ {
		switch c := name[i]; {
		case quoted && strings.HasPrefix(name[i:], `""`):
			part.WriteByte('"')
			i++
		case c == '"' && (quoted || part.Len() == 0):
			quoted = !quoted
		case c == '.' && !quoted:
			parts = append(parts, part.String())
			part.Reset()
		default:
			part.WriteByte(c)
		}
	}
	return append(parts, part.String())
}

func quoteName(parts []string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = duck.Name(part)
	}
	return strings.Join(quoted, ".")
}

func asText(name string) string { return "CAST(" + duck.Name(name) + " AS TEXT)" }

func execute(ctx context.Context, conn *sql.Conn, statement string) error {
	_, err := conn.ExecContext(ctx, statement)
	return err
}

// transact runs f in a transaction. The drivers' own cannot say how it begins.
func transact(ctx context.Context, conn *sql.Conn, begin string, f func() error) error {
	err := execute(ctx, conn, begin)
	if err == nil {
		err = f()
	}
	if err == nil {
		err = execute(ctx, conn, "COMMIT")
	}
	if err != nil {
		// If this fails, the transaction is already over, or goes with its connection.
		_ = withTimeout(context.WithoutCancel(ctx), 1, func(ctx context.Context) error { return execute(ctx, conn, "ROLLBACK") })
	}
	return err
}

// withConn lends one of a pool's connections.
func withConn(ctx context.Context, pool *sql.DB, f func(*sql.Conn) error) error {
	var conn *sql.Conn
	err := withTimeout(ctx, 1, func(ctx context.Context) (err error) {
		conn, err = pool.Conn(ctx)
		return err
	})
	if err != nil {
		return err
	}
	defer conn.Close() //nolint:errcheck // it only goes back to the pool
	return f(conn)
}
