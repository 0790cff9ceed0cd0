package ledger

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/mattn/go-sqlite3"
	"golang.org/x/sys/unix"

	"github.com/partita-dev/partita/internal/fault"
)

// sqliteFile is a ledger in one file. Its leases are file locks beside it, which end with their process.
type sqliteFile struct{ path string }

// openSQLite opens it only to be read if readOnly says why.
func openSQLite(ctx context.Context, path string, readOnly error) (*Ledger, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	file := &sqliteFile{path}
	l := &Ledger{backend: file}
	dsn := (&url.URL{Scheme: "file", Path: path}).String() + "?_synchronous=FULL&_stmt_cache_size=32&mode="
	_, statErr := os.Stat(path)
	if errors.Is(statErr, fs.ErrNotExist) {
		if readOnly != nil {
			return inMemory(ctx, file, readOnly)
		}
		if err := file.create(ctx); err != nil {
			return inMemory(ctx, file, file.cannotWrite(err))
		}
	}
	refusal := errors.Join(unix.Access(filepath.Dir(path), unix.W_OK), unix.Access(path, unix.W_OK))
	l.readOnly = readOnly
	if refusal != nil {
		l.readOnly = file.cannotWrite(refusal)
	}
	switch {
	case l.readOnly == nil:
		dsn += "rw"
	case refusal != nil && !exists(path+"-wal"):
		dsn += "ro&immutable=1" // with no log beside it, no one has it open, and none can be made here
	default:
		dsn += "ro"
	}
	const patient = "&_busy_timeout=60000"
	l.db, _ = sql.Open("sqlite3", dsn+patient+"&_txlock=immediate") // Open fails only for an unknown driver
	l.offers, _ = sql.Open("sqlite3", dsn+"&_busy_timeout=0&_txlock=immediate")
	l.reads, _ = sql.Open("sqlite3", dsn+patient)
	l.db.SetMaxOpenConns(1)
	l.reads.SetMaxOpenConns(8)
	if err := l.checkFormat(ctx); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// create makes the ledger whole before it has its name, so that a file without its tables is known to be damaged.
func (f *sqliteFile) create(ctx context.Context) error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o777); err != nil {
		return err
	}
	draft := f.path + "." + rand.Text()
	defer os.Remove(draft) //nolint:errcheck // at worst a stray file
	db, _ := sql.Open("sqlite3", (&url.URL{Scheme: "file", Path: draft}).String()+"?_journal_mode=OFF&_synchronous=OFF")
	db.SetMaxOpenConns(1)
	err := migrate(ctx, db, 0)
	if err == nil {
		_, err = db.ExecContext(ctx, "PRAGMA synchronous = FULL; PRAGMA journal_mode = WAL")
	}
	if err = errors.Join(err, db.Close()); err != nil {
		return err
	}
	err = os.Link(draft, f.path)
	if err != nil && !exists(f.path) {
		return os.Rename(draft, f.path) // a file system without links
	}
	return nil
}

// inMemory stands in for a ledger that does not exist and is not to be made, so that questions can still be answered.
func inMemory(ctx context.Context, file *sqliteFile, readOnly error) (*Ledger, error) {
	l := &Ledger{backend: file, readOnly: readOnly}
	l.db, _ = sql.Open("sqlite3", ":memory:")
	l.db.SetMaxOpenConns(1)
	l.reads, l.offers = l.db, l.db
	return l, migrate(ctx, l.db, 0)
}

func (f *sqliteFile) cannotWrite(cause error) error {
	message, _, _ := strings.Cut(cause.Error(), "\n")
	return fault.Storagef("cannot write the ledger %s: %s", f.path, message).
		WithFix("make its folder writable, or set `ledger:` to a PostgreSQL URL")
}

func (f *sqliteFile) explain(err error) error {
	var driver sqlite3.Error
	errors.As(err, &driver)
	isCorrupt := driver.Code == sqlite3.ErrCorrupt || driver.Code == sqlite3.ErrNotADB
	switch {
	case driver.Code == sqlite3.ErrFull:
		return fault.Storagef("the ledger %s failed: %w", f.path, err).
			WithFix("free some disk space and run the command again; what was recorded is intact")
	case isCorrupt || errors.Is(err, errDamaged) || errors.Is(err, sql.ErrNoRows) || strings.Contains(err.Error(), "no such table"):
		return fault.Storagef("the ledger %s is damaged: %w", f.path, err).
			WithFix("restore it from a backup, or move it aside to start a new one: " +
				"stored partitions are then taken on trust, and marks and history are lost")
	}
	return fault.Storagef("the ledger %s failed: %w", f.path, err)
}

func (f *sqliteFile) begin(ctx context.Context, db *sql.DB, options *sql.TxOptions) (transaction, error) {
	return db.BeginTx(ctx, options)
}

// lock needs no clause, because SQLite takes its lock as the transaction begins. Whether it waits goes with db.
func (f *sqliteFile) lock(ctx context.Context, db *sql.DB, _ bool) (transaction, meta, error) {
	return beginOnMeta(ctx, f, db, "")
}

func (f *sqliteFile) busy(err error) bool {
	driver, ok := errors.AsType[sqlite3.Error](err)
	return ok && driver.Code == sqlite3.ErrBusy
}

func (f *sqliteFile) lockPath(name string) string {
	return filepath.Join(filepath.Dir(f.path), "locks", name)
}

func (f *sqliteFile) hold(_ context.Context, name string) (*Lease, error) {
	path := f.lockPath(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o666)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return nil, lock.Close()
	} else if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	// The last holder removes the file as it leaves, so the lock may be on one that is gone.
	locked, _ := lock.Stat()
	if named, err := os.Stat(path); err != nil || !os.SameFile(locked, named) {
		return nil, lock.Close()
	}
	return &Lease{
		name:    name,
		check:   func() error { return nil },
		fence:   func(context.Context, querier) error { return nil },
		release: func() { _, _ = os.Remove(path), lock.Close() },
	}, nil
}

func (f *sqliteFile) held(_ context.Context, _ querier, name string) (bool, error) {
	lock, err := os.Open(f.lockPath(name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer lock.Close() //nolint:errcheck // only read
	err = unix.Flock(int(lock.Fd()), unix.LOCK_SH|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return true, nil
	}
	return false, err
}
