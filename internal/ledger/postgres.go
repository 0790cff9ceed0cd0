package ledger

import (
	"context"
	"crypto/rand"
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
)

// A lease runs on the server's clock. Its holder trusts it for less, by its own.
const (
	leaseTerm    = 15 * time.Second
	leaseTrusted = 12 * time.Second
	leaseRenewal = 2 * time.Second
	serverMillis = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint"
)

// postgres is a ledger that many machines share.
type postgres struct {
	db       *sql.DB
	where    string
	password string
}

func openPostgres(ctx context.Context, url string) (*Ledger, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil { // its text may hold the password
		return nil, fault.Usagef("cannot read the ledger's URL").WithFix("write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters as %%XX")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 10 * time.Second
	}
	// A process frozen in a transaction must not hold everyone's lock for ever.
	config.RuntimeParams["idle_in_transaction_session_timeout"] = "60000"
	db := stdlib.OpenDB(*config)
	db.SetMaxOpenConns(12)
	p := &postgres{db, fmt.Sprintf("%s:%d/%s", config.Host, config.Port, config.Database), config.Password}
	l := &Ledger{db: db, offers: db, reads: db, backend: p}
	if err = l.explain(p.create(ctx)); err == nil {
		err = l.checkFormat(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (p *postgres) create(ctx context.Context) error {
	const lookup = "SELECT count(*) > 0 FROM pg_tables WHERE tablename = 'partita_meta' AND schemaname = ANY (current_schemas(false))"
	var exists bool
	if err := p.db.QueryRowContext(ctx, lookup).Scan(&exists); err != nil || exists {
		return err
	}
	tx, err := p.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // a no-op after the commit
	if _, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock(hashtext('partita_meta'))"); err != nil {
		return err
	}
	if err := tx.QueryRowContext(ctx, lookup).Scan(&exists); err != nil || exists {
		return err
	}
	if err := migrate(ctx, tx, 0); err != nil {
		return err
	}
	return tx.Commit()
}

func (p *postgres) explain(err error) error {
	message := err.Error()
	if p.password != "" {
		message = strings.ReplaceAll(message, p.password, "***")
	}
	if errors.Is(err, errDamaged) {
		return fault.Storagef("the ledger at %s is damaged: %s", p.where, message).WithFix("restore it from a backup, or point `ledger:` at an empty database")
	}
	return fault.Storagef("the ledger at %s failed: %s", p.where, message).WithFix("check that the server is up and that the URL is right, then run the command again")
}

func (p *postgres) lockClause(wait bool) string {
	if wait {
		return " FOR UPDATE"
	}
	return " FOR UPDATE NOWAIT"
}

// busy also holds for a role or a standby that may only read.
func (p *postgres) busy(err error) bool {
	const lockNotAvailable, insufficientPrivilege, readOnlyTransaction = "55P03", "42501", "25006"
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains([]string{lockNotAvailable, insufficientPrivilege, readOnlyTransaction}, refusal.Code)
}

func (p *postgres) hold(ctx context.Context, name string) (*Lease, error) {
	holder, asked := rand.Text(), time.Now()
	taken, err := affected(p.db.ExecContext(ctx, "INSERT INTO partita_leases VALUES ($1, $2, "+serverMillis+" + $3) ON CONFLICT (name) "+
		"DO UPDATE SET holder = excluded.holder, expires = excluded.expires WHERE partita_leases.expires <= "+serverMillis, name, holder, leaseTerm.Milliseconds()))
	if !taken {
		return nil, err
	}
	lost := fault.Storagef("this process lost its lease on the ledger at %s", p.where).WithFix("it was cut off or suspended for too long; run the command again")
	var renewed atomic.Pointer[time.Time]
	renewed.Store(&asked)
	// An expired lease is never renewed, so whoever saw it expire can rely on that.
	renew := func(ctx context.Context, q querier) error {
		kept, err := affected(q.ExecContext(ctx, "UPDATE partita_leases SET expires = "+serverMillis+" + $1 WHERE name = $2 AND holder = $3 AND expires > "+serverMillis,
			leaseTerm.Milliseconds(), name, holder))
		if err == nil && !kept {
			return lost
		}
		return err
	}
	renewing, stop := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		for ticks := time.Tick(leaseRenewal); ; {
			select {
			case <-renewing.Done():
				return
			case <-ticks:
				if asked := time.Now(); renew(renewing, p.db) == nil {
					renewed.Store(&asked)
				}
			}
		}
	}()
	return &Lease{
		name: name,
		check: func() error {
			// The monotonic clock stands still while a machine sleeps, so ask the wall clock too.
			if at := *renewed.Load(); max(time.Since(at), time.Since(at.Round(0))) > leaseTrusted {
				return lost
			}
			return nil
		},
		fence: func(ctx context.Context, q querier) error {
			var live bool
			err := q.QueryRowContext(ctx, "SELECT count(*) > 0 FROM partita_leases WHERE name = $1 AND holder = $2 AND expires > "+serverMillis, name, holder).Scan(&live)
			if err == nil && !live {
				return lost
			}
			return err
		},
		release: func() {
			stop()
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseRenewal)
			defer cancel()
			_, _ = p.db.ExecContext(ctx, "DELETE FROM partita_leases WHERE name = $1 AND holder = $2", name, holder) // it expires anyway
		},
	}, nil
}

func affected(result sql.Result, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

func (p *postgres) held(ctx context.Context, q querier, name string) (held bool, err error) {
	err = q.QueryRowContext(ctx, "SELECT count(*) > 0 FROM partita_leases WHERE name = $1 AND expires > "+serverMillis, name).Scan(&held)
	return held, err
}
