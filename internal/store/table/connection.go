package table

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/partita-dev/partita/internal/adbc"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/sqlscan"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
)

// Connection is the database that a dataset's `connection` names, as a place to run its query.
type Connection struct {
	store.Base
	// db and home are as in tableStore.
	db, home database
}

// ConnectionOf returns nil for a dataset that has none.
func ConnectionOf(s *store.Set, dataset string) (*Connection, error) {
	b := store.Base{Set: s, Dataset: s.Project().StoreDataset(dataset)}
	if b.Dataset.Store.Connection == "" {
		return nil, nil
	}
	db, home, err := findDatabases(s, b.Dataset.Store)
	if err != nil {
		return nil, b.Failure("run its query", err)
	}
	return &Connection{b, db, home}, nil
}

// Holds reports whether a store is a table in this database, or an environment's copy of one.
func (c *Connection) Holds(s store.Store) bool {
	table, ok := s.(*tableStore)
	return ok && table.home == c.home
}

// Instant spells a time for this database.
func (c *Connection) Instant(at int64) string { return c.db.instant(c.Dataset.Zone, at) }

// Text spells a value for this database.
func (c *Connection) Text(value string) string { return c.db.dialect().text(value) }

// Dialect returns the rules by which this database's SQL is read.
func (c *Connection) Dialect() sqlscan.Dialect { return c.db.dialect().tokens }

// ErrNoColumns is what a RowsFunc on a connection returns for a table that is
// yet to be created. The embedded DuckDB can do without its columns.
var ErrNoColumns = errors.New("an input's table does not exist yet")

// Fetch runs a query, and returns a SELECT of its result in the session.
func (c *Connection) Fetch(ctx context.Context, s *duck.Session, compose store.Composer) (rows string, err error) {
	err = c.run(ctx, false, compose, func(conn *sql.Conn, query string) (err error) {
		rows, err = c.db.fetch(ctx, conn, query, s)
		return QueryFailure(err)
	})
	return rows, err
}

func (c *Connection) run(ctx context.Context, write bool, compose store.Composer, f func(conn *sql.Conn, query string) error) error {
	return c.blame(useBoth(ctx, c.Dataset.Zone, c.home, c.db, write, func(conn *sql.Conn) error {
		return transact(ctx, conn, c.db.begin(""), func() error {
			query, err := compose(c.rowsOn(ctx, conn))
			if err != nil {
				return err
			}
			return f(conn, query)
		})
	}))
}

// blame passes on as they are the errors that are not the database's fault.
func (c *Connection) blame(err error) error {
	if errors.Is(err, ErrNoColumns) || fault.KindOf(err) == fault.Unmet {
		return err
	}
	return c.Failure("run its query", err)
}

// QueryFailure blames a job for its query's error, unless the database itself is down or out of room.
func QueryFailure(err error) error {
	if err == nil || errors.As(err, new(*fault.Error)) || isOutage(err) {
		return err
	}
	return fault.New(fault.Unmet, "the query failed: %w", err)
}

func isOutage(err error) bool {
	if failure, ok := errors.AsType[*adbc.Error](err); ok {
		return failure.Outage
	}
	if refusal := (*pgconn.PgError)(nil); errors.As(err, &refusal) {
		return isOutageState(refusal.Code)
	}
	if localfs.IsAny(err, driver.ErrBadConn, sql.ErrConnDone, io.EOF, io.ErrUnexpectedEOF, pgconn.ErrConnClosed) || errors.As(err, new(net.Error)) {
		return true
	}
	return isOutOfRoom(err.Error())
}

// isOutageState knows SQLSTATE's classes for connections, resources, shutdowns and the server's own I/O.
func isOutageState(state string) bool {
	return strings.Contains(" 08 53 57 58 ", " "+state[:min(2, len(state))]+" ")
}

func isOutOfRoom(message string) bool {
	return strings.Contains(message, "disk is full") || strings.Contains(message, "No space left on device") || strings.Contains(message, "database is locked")
}
