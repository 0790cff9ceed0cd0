// Package ledger keeps the truth about what was built from what, in SQLite or PostgreSQL.
//
// All writes are serialised by one row, which also holds the sequence number.
package ledger

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
)

// Ledger is an open ledger. It is safe for concurrent use.
type Ledger struct {
	// OnUpgrade, if set before the first write, is called once that has brought the ledger to this version's format.
	OnUpgrade func()

	db      *sql.DB // for writes
	offers  *sql.DB // for writes that never wait
	reads   *sql.DB
	backend backend
	// readOnly is why nothing can be written, if so.
	readOnly error
}

// backend is where SQLite and PostgreSQL differ.
type backend interface {
	// explain turns a driver's error into the user's.
	explain(err error) error
	begin(ctx context.Context, db *sql.DB, options *sql.TxOptions) (transaction, error)
	// lock begins a transaction that has the right to write.
	lock(ctx context.Context, db *sql.DB, wait bool) (transaction, meta, error)
	// busy reports whether an error means only that another has that right.
	busy(err error) bool
	// hold takes a name, which is given up when its holder dies. It returns nil if another holds it.
	hold(ctx context.Context, name string) (*Lease, error)
	held(ctx context.Context, q querier, name string) (bool, error)
}

type querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

type transaction interface {
	querier
	Commit() error
	Rollback() error
}

// The levels are named, since a server's default may be any. A writer must see what was written while it waited.
var (
	forReading = &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}
	forWriting = &sql.TxOptions{Isolation: sql.LevelReadCommitted}
)

// Open opens the ledger at a PostgreSQL URL or in an SQLite file, and creates it if need be.
func Open(ctx context.Context, location string) (*Ledger, error) {
	if IsShared(location) {
		return openPostgres(ctx, location)
	}
	return openSQLite(ctx, location, nil)
}

// IsShared reports whether a location is that of a ledger on a server.
func IsShared(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

// Close closes the ledger.
func (l *Ledger) Close() error { return errors.Join(l.reads.Close(), l.offers.Close(), l.db.Close()) }

// Writable returns why the ledger cannot be written, or nil.
func (l *Ledger) Writable() error { return l.readOnly }

func (l *Ledger) explain(err error) error {
	var known *fault.Error
	if err == nil || errors.As(err, &known) || errors.Is(err, context.Canceled) {
		return err
	}
	return l.backend.explain(err)
}

// ask runs f on one snapshot.
func (l *Ledger) ask(ctx context.Context, f func(q querier) error) error {
	tx, err := l.backend.begin(ctx, l.reads, forReading)
	if err != nil {
		return l.explain(err)
	}
	defer tx.Rollback() //nolint:errcheck // nothing was written
	return l.explain(f(tx))
}

// read is ask for what depends on the format or the sequence number.
func (l *Ledger) read(ctx context.Context, f func(q querier, m meta) error) error {
	return l.ask(ctx, func(q querier) error {
		m, err := readMeta(ctx, q, "")
		if err != nil {
			return err
		}
		return f(q, m)
	})
}

// write runs f alone, and commits if it succeeds. f is given the sequence number.
func (l *Ledger) write(ctx context.Context, f func(q querier, seq int64) error) error {
	if l.readOnly != nil {
		return l.readOnly
	}
	return l.explain(l.transact(ctx, l.db, true, f))
}

// offer is write for what can be done without. If it would have to wait, or cannot write, it does nothing.
func (l *Ledger) offer(ctx context.Context, f func(q querier, seq int64) error) error {
	if l.readOnly != nil {
		return nil
	}
	err := l.transact(ctx, l.offers, false, f)
	if err == nil || l.backend.busy(err) || errors.Is(err, errEarlierRelease) {
		return nil
	}
	return l.explain(err)
}

// beginOnMeta begins a write by reading the ledger's row about itself, with a clause that may lock it.
func beginOnMeta(ctx context.Context, b backend, db *sql.DB, clause string) (transaction, meta, error) {
	tx, err := b.begin(ctx, db, forWriting)
	if err != nil {
		return nil, meta{}, err
	}
	m, err := readMeta(ctx, tx, clause)
	if err != nil {
		_ = tx.Rollback() // the first error is the cause
		return nil, m, err
	}
	return tx, m, nil
}

func (l *Ledger) transact(ctx context.Context, db *sql.DB, wait bool, f func(q querier, seq int64) error) error {
	tx, m, err := l.backend.lock(ctx, db, wait)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // a no-op after the commit
	upgrades := m.format < Format()
	if upgrades {
		if err := l.upgrade(ctx, tx, m.format); err != nil {
			return err
		}
	}
	if err := f(tx, m.seq); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	if upgrades && l.OnUpgrade != nil {
		l.OnUpgrade()
	}
	return nil
}

// each runs a query, scans each row into some fields, and calls visit after each.
func each(ctx context.Context, q querier, query string, args, fields []any, visit func() error) error {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close() //nolint:errcheck // rows.Err has the error
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return err
		}
		restoreText(q, fields)
		if err := visit(); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Note returns a value that was kept under a name, or nil.
func (l *Ledger) Note(ctx context.Context, name string) (value []byte, err error) {
	err = l.ask(ctx, func(q querier) error {
		return each(ctx, q, getNote, []any{name}, []any{&value}, func() error { return nil })
	})
	return value, err
}

const (
	getNote = "SELECT value FROM partita_notes WHERE name = $1"
	setNote = "INSERT INTO partita_notes VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value"
)

// SetNote keeps a value under a name.
func (l *Ledger) SetNote(ctx context.Context, name string, value []byte) error {
	return l.write(ctx, func(q querier, _ int64) error {
		_, err := q.ExecContext(ctx, setNote, name, value)
		return err
	})
}

// OfferNote is SetNote for a cache: it never waits for another writer.
func (l *Ledger) OfferNote(ctx context.Context, name string, value []byte) error {
	return l.offer(ctx, func(q querier, _ int64) error {
		_, err := q.ExecContext(ctx, setNote, name, value)
		return err
	})
}

// Lease is a name that one process holds until it lets go, dies or falls silent.
type Lease struct {
	name    string
	check   func() error
	release func()
	// fence fails, inside a transaction, if the lease has been lost.
	fence func(ctx context.Context, q querier) error
}

// Hold takes a name of letters and digits. It returns nil if another process holds it.
func (l *Ledger) Hold(ctx context.Context, name string) (*Lease, error) {
	if l.readOnly != nil {
		return nil, l.readOnly
	}
	lease, err := l.backend.hold(ctx, name)
	return lease, l.explain(err)
}

// Held reports whether any process holds a name.
func (l *Ledger) Held(ctx context.Context, name string) (held bool, err error) {
	err = l.ask(ctx, func(q querier) (err error) {
		held, err = l.backend.held(ctx, q, name)
		return err
	})
	return held, err
}

// Check returns an error once the lease may have been lost. It does no I/O.
func (lease *Lease) Check() error { return lease.check() }

// Release gives the name up.
func (lease *Lease) Release() { lease.release() }
