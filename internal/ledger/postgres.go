package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/secret"
	"github.com/partita-dev/partita/internal/store"
)

const (
	defaultConnectTimeout = 10 * time.Second
	// After idleLimit the server ends a transaction, so that a frozen process does not hold everyone's lock for ever.
	idleLimit = time.Minute
)

// PostgreSQL's codes for errors.
const (
	lockNotAvailable      = "55P03"
	insufficientPrivilege = "42501"
	readOnlyTransaction   = "25006"
	noReplicaIdentity     = "55000"
	noSchema              = "3F000"
)

// postgres is a ledger that many machines share. A pooler may give each transaction another session, so every
// statement runs in a transaction that brings its own settings, and none is prepared by name.
type postgres struct {
	db    *sql.DB
	where string
	// mask hides the password.
	mask *secret.Mask
	// schemas is the URL's search_path, or "".
	schemas string
	// timeout is the longest silence that a connection bears.
	timeout time.Duration
	// connectTimeout is no longer than that. Otherwise the driver would meet a silence with TLS, and another without.
	connectTimeout time.Duration
	lastSilence    atomic.Pointer[time.Time]
}

func openPostgres(ctx context.Context, url string) (*Ledger, error) {
	l, p, err := connectPostgres(url)
	if err != nil {
		return nil, err
	}
	if err = l.explain(p.setUp(ctx)); err == nil {
		err = l.checkFormat(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// connectPostgres reaches no server yet.
func connectPostgres(url string) (*Ledger, *postgres, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil { // its text may hold the password
		return nil, nil, fault.Usagef("cannot read the ledger's URL").
			WithFix("write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters as %%XX")
	}
	// Pieces of a password that was not encoded may pass for the host and the database.
	pieces := secret.PasswordPieces(url)
	p := &postgres{
		where:   secret.NewMask(pieces).Hide(fmt.Sprintf("%s:%d/%s", config.Host, config.Port, config.Database)),
		mask:    secret.NewMask(append(pieces, config.Password)),
		schemas: config.RuntimeParams["search_path"],
	}
	if p.timeout, err = store.Timeout(); err != nil {
		return nil, nil, err
	}
	delete(config.RuntimeParams, "search_path")
	if !strings.Contains(url, "default_query_exec_mode=") {
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	p.connectTimeout = min(cmp.Or(config.ConnectTimeout, defaultConnectTimeout), p.timeout)
	config.ConnectTimeout = p.connectTimeout
	config.DialFunc = p.impatient(config.DialFunc)
	p.db = stdlib.OpenDB(*config, stdlib.OptionShouldPing(failsPing), stdlib.OptionBeforeConnect(sendNoCancel))
	p.db.SetMaxOpenConns(12)
	return &Ledger{db: p.db, offers: p.db, reads: p.db, backend: p}, p, nil
}

// A wait for a lock is cut short, or it could not be told from silence.
const setLocally = `SELECT set_config('idle_in_transaction_session_timeout', $1, true),
	set_config('lock_timeout', $2, true),
	set_config('search_path', coalesce(nullif($3, ''), current_setting('search_path')), true)`

func (p *postgres) begin(ctx context.Context, db *sql.DB, options *sql.TxOptions) (transaction, error) {
	tx, err := db.BeginTx(ctx, options)
	if err != nil {
		return nil, err
	}
	lockTimeout := max(p.timeout.Milliseconds()/3, 1)
	_, err = tx.ExecContext(ctx, setLocally, fmt.Sprint(idleLimit.Milliseconds()), fmt.Sprint(lockTimeout), p.schemas)
	if err != nil {
		_ = tx.Rollback() // the first error is the cause
		return nil, err
	}
	return quotingTx{tx}, nil
}

// alone runs f in a transaction that does not take the right to write, and commits if it succeeds.
func (p *postgres) alone(ctx context.Context, f func(q querier) error) error {
	tx, err := p.begin(ctx, p.db, forWriting)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // a no-op after the commit
	if err := f(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// lock waits long enough for the server to end the transaction of a frozen holder.
func (p *postgres) lock(ctx context.Context, db *sql.DB, wait bool) (transaction, meta, error) {
	if !wait {
		return beginOnMeta(ctx, p, db, " FOR UPDATE NOWAIT")
	}
	patience := idleLimit + p.timeout
	for began := time.Now(); time.Since(began) < patience; {
		tx, m, err := beginOnMeta(ctx, p, db, " FOR UPDATE")
		if !refusedWith(err, lockNotAvailable) {
			return tx, m, err
		}
	}
	return nil, meta{}, fault.Storagef("the ledger at %s has been locked by another session for %s", p.where, patience).
		WithFix("find that session in pg_stat_activity, end it or let it finish, and run the command again")
}

// partita_meta has no key, so a publication refuses its updates without this. No release is the worse for it.
const identifyMeta = "ALTER TABLE partita_meta REPLICA IDENTITY FULL;"

const (
	metaExists = `SELECT count(*) > 0 FROM pg_tables
		WHERE tablename = 'partita_meta' AND schemaname = ANY (current_schemas(false))`
	metaNeedsIdentity = `SELECT count(*) > 0 FROM pg_class WHERE oid = to_regclass('partita_meta') AND relreplident = 'd'
		AND EXISTS (SELECT 1 FROM pg_publication)`
)

// setUp creates the tables, or mends those that an earlier release created.
func (p *postgres) setUp(ctx context.Context) error {
	var exists, needsIdentity bool
	err := p.alone(ctx, func(q querier) error {
		return q.QueryRowContext(ctx, "SELECT ("+metaExists+"), ("+metaNeedsIdentity+")").Scan(&exists, &needsIdentity)
	})
	switch {
	case err != nil:
		return err
	case !exists:
		return p.alone(ctx, func(q querier) error { return createTables(ctx, q) })
	case !needsIdentity:
		return nil
	}
	err = p.alone(ctx, func(q querier) error {
		_, err := q.ExecContext(ctx, identifyMeta)
		return err
	})
	if p.busy(err) { // it can still be read
		return nil
	}
	return err
}

func createTables(ctx context.Context, q querier) error {
	if _, err := q.ExecContext(ctx, "SELECT pg_advisory_xact_lock(hashtext('partita_meta'))"); err != nil {
		return err
	}
	var exists bool
	if err := q.QueryRowContext(ctx, metaExists).Scan(&exists); err != nil || exists {
		return err
	}
	return migrate(ctx, q, 0, identifyMeta)
}

func (p *postgres) explain(err error) error {
	message := p.mask.Hide(err.Error())
	failed := fault.Storagef("the ledger at %s failed: %s", p.where, message)
	switch {
	case errors.Is(err, errDamaged):
		return fault.Storagef("the ledger at %s is damaged: %s", p.where, message).
			WithFix("restore it from a backup, or point `ledger:` at an empty database")
	case errors.As(err, new(*pgconn.ConnectError)) && errors.Is(err, context.DeadlineExceeded):
		return fault.Storagef("the ledger at %s timed out: no answer within %s of connecting", p.where, p.connectTimeout).
			WithFix("check the server and the network; if they are only slow, raise connect_timeout in the URL, and %s to match",
				store.TimeoutVariable)
	case p.metSilence(err):
		return fault.Storagef("the ledger at %s timed out: no answer within %s", p.where, p.timeout).
			WithFix("check the server and the network; if they are only slow, raise %s", store.TimeoutVariable)
	case refusedWith(err, noReplicaIdentity) && strings.Contains(message, "partita_meta"):
		return failed.WithFix("as the table's owner, run any partita command, or else: %s", identifyMeta)
	case refusedWith(err, noSchema):
		return fault.Storagef("the ledger at %s has no schema for its tables: none on the search_path %s exists and may be used",
			p.where, cmp.Or(p.schemas, "of its role")).
			WithFix("create it with CREATE SCHEMA, and grant the role USAGE and CREATE on it; or correct search_path in the URL")
	case refusedWith(err, insufficientPrivilege):
		return failed.WithFix("grant the URL's role that right, or name a schema of its own with search_path in the URL")
	}
	return failed.WithFix("check that the server is up and that the URL is right, then run the command again")
}

// busy also holds for a role or a standby that may only read.
func (p *postgres) busy(err error) bool {
	return refusedWith(err, lockNotAvailable, insufficientPrivilege, readOnlyTransaction)
}

func refusedWith(err error, codes ...string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(codes, refusal.Code)
}
