// Package duck is the embedded DuckDB: one instance, opened at first use, and a
// pool of sessions on it.
package duck

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/partita-dev/partita/internal/scratch"
)

// Engine is safe for concurrent use.
type Engine struct {
	root      string
	scratch   *scratch.Dir
	tables    atomic.Int64
	attaching chan struct{}

	mu   sync.Mutex
	db   *sql.DB
	idle []*Session
}

// New returns an engine whose queries spill into dir. They look for files in the working directory, and then in root.
func New(root string, dir *scratch.Dir) *Engine {
	return &Engine{root: root, scratch: dir, attaching: make(chan struct{}, 1)}
}

// AttachingSession is Session for one that will attach files, and detach them. There is one such at a time, since
// a look at the catalog would keep another session's file open past its DETACH.
func (e *Engine) AttachingSession(ctx context.Context, zone string) (*Session, error) {
	select {
	case e.attaching <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	done := func() { <-e.attaching }
	s, err := e.Session(ctx, zone)
	if err != nil {
		done()
		return nil, err
	}
	s.Defer(done)
	return s, nil
}

// Session is one connection, for one goroutine at a time.
type Session struct {
	*sql.Conn
	engine   *Engine
	zone     string
	cleanups []func()
}

// Session returns a connection whose clock is in the named zone. Release it when done.
func (e *Engine) Session(ctx context.Context, zone string) (*Session, error) {
	s, err := e.take(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot start DuckDB: %w", err)
	}
	if s.zone != zone {
		if err := s.Exec(ctx, "SET SESSION TimeZone = "+Text(zone)); err != nil {
			s.Release()
			return nil, err
		}
		s.zone = zone
	}
	return s, nil
}

func (e *Engine) take(ctx context.Context) (*Session, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if n := len(e.idle); n > 0 {
		s := e.idle[n-1]
		e.idle = e.idle[:n-1]
		return s, nil
	}
	if e.db == nil {
		spill, err := e.scratch.NewPath(".spill")
		if err != nil {
			return nil, err
		}
		settings := url.Values{
			"autoinstall_known_extensions": {"false"},
			"temp_directory":               {spill},
			// The cache goes by path and time, and a rebuilt partition can keep both.
			"enable_external_file_cache": {"false"},
		}
		connector, err := duckdb.NewConnector("?"+settings.Encode(), nil)
		if err != nil {
			return nil, err
		}
		e.db = sql.OpenDB(connector)
	}
	conn, err := e.db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	s := &Session{Conn: conn, engine: e}
	if strings.Contains(e.root, ",") { // DuckDB would split it, and search other folders
		return s, nil
	}
	if err := s.Exec(ctx, "SET file_search_path = "+Text(e.root)); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return s, nil
}

// Close ends the instance. Every session must have been released.
func (e *Engine) Close() (err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, s := range e.idle {
		err = errors.Join(err, s.Close())
	}
	if e.db != nil {
		err = errors.Join(err, e.db.Close())
	}
	e.db, e.idle = nil, nil
	return err
}

// Exec runs statements for their effect.
func (s *Session) Exec(ctx context.Context, statements string) error {
	_, err := s.ExecContext(ctx, statements)
	return err
}

// Defer has Release call f.
func (s *Session) Defer(f func()) { s.cleanups = append(s.cleanups, f) }

// Release runs what was deferred, and returns the session to the pool.
func (s *Session) Release() {
	for _, f := range slices.Backward(s.cleanups) {
		f()
	}
	s.cleanups = nil
	s.engine.mu.Lock()
	defer s.engine.mu.Unlock()
	s.engine.idle = append(s.engine.idle, s)
}

// Table names a table in memory, which all sessions see.
type Table string

// String is the table's full name, which no name in a user's query can hide.
func (t Table) String() string { return "memory.main." + string(t) }

// NewTable returns a name that no table has.
func (s *Session) NewTable() Table {
	return Table(fmt.Sprintf("partita_%d", s.engine.tables.Add(1)))
}

// TemporaryTable is NewTable for a table that Release drops.
func (s *Session) TemporaryTable() Table {
	t := s.NewTable()
	s.Defer(func() { s.Drop(t) })
	return t
}

// Drop frees a table's memory, as closing the engine would anyway.
func (s *Session) Drop(t Table) {
	_ = s.Exec(context.Background(), "DROP TABLE IF EXISTS "+t.String())
}

// Column is a name and a type as the database spells it.
type Column struct{ Name, Type string }

// NamesOf returns the columns' names.
func NamesOf(columns []Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// Describe returns a query's columns without running it.
func Describe(ctx context.Context, conn *sql.Conn, query string) ([]Column, error) {
	var columns []Column
	var c Column
	err := EachRow(ctx, conn, "SELECT column_name, column_type FROM (DESCRIBE "+query+")", []any{&c.Name, &c.Type}, func() error {
		columns = append(columns, c)
		return nil
	})
	return columns, err
}

// Load creates a table, and fills it with the rows that produce passes to add.
func (s *Session) Load(ctx context.Context, t Table, columns []Column, produce func(add func(row []driver.Value) error) error) error {
	if err := s.Exec(ctx, fmt.Sprintf("CREATE TABLE %s (%s)", t, Definitions(columns))); err != nil {
		return err
	}
	return s.Raw(func(conn any) error {
		appender, err := duckdb.NewAppender(conn.(driver.Conn), "memory", "main", string(t))
		if err != nil {
			return err
		}
		err = produce(func(row []driver.Value) error { return appender.AppendRow(row...) })
		return errors.Join(err, appender.Close())
	})
}

// EachRow runs a query on any database, and calls visit once each row has been scanned into targets.
func EachRow(ctx context.Context, conn *sql.Conn, query string, targets []any, visit func() error) error {
	rows, err := conn.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	for err == nil && rows.Next() {
		if err = rows.Scan(targets...); err == nil {
			err = visit()
		}
	}
	return errors.Join(err, rows.Err(), rows.Close())
}
