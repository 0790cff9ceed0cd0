package ledger

import (
	"context"
	"crypto/rand"
	"database/sql"
	"sync/atomic"
	"time"

	"github.com/partita-dev/partita/internal/fault"
)

// A lease runs on the server's clock. Its holder trusts it for less, by its own.
const (
	leaseTerm    = 15 * time.Second
	leaseTrusted = 12 * time.Second
	leaseRenewal = 2 * time.Second
	// renewalTimeout leaves time to try another connection before the lease is lost.
	renewalTimeout = 5 * time.Second
	serverMillis   = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint"
)

const (
	takeLease = "INSERT INTO partita_leases VALUES ($1, $2, " + serverMillis + " + $3) ON CONFLICT (name) DO UPDATE " +
		"SET holder = excluded.holder, expires = excluded.expires WHERE partita_leases.expires <= " + serverMillis
	liveLease = "name = $1 AND holder = $2 AND expires > " + serverMillis
	// An expired lease is never renewed, so whoever saw it expire can rely on that.
	renewLease = "UPDATE partita_leases SET expires = " + serverMillis + " + $3 WHERE " + liveLease
	dropLease  = "DELETE FROM partita_leases WHERE name = $1 AND holder = $2"
)

func (p *postgres) hold(ctx context.Context, name string) (*Lease, error) {
	holder, asked := rand.Text(), time.Now()
	taken, err := p.changeLease(ctx, takeLease, name, holder, leaseTerm.Milliseconds())
	if !taken {
		return nil, err
	}
	lost := fault.Storagef("this process lost its lease on the ledger at %s", p.where).
		WithFix("it was cut off or suspended for too long; run the command again")
	var renewed atomic.Pointer[time.Time]
	renewed.Store(&asked)
	renewing, stop := context.WithCancel(context.WithoutCancel(ctx))
	go p.keepRenewing(renewing, name, holder, &renewed)
	return &Lease{
		name: name,
		check: func() error {
			// The monotonic clock stands still while a machine sleeps, so ask the wall clock too.
			at := *renewed.Load()
			if max(time.Since(at), time.Since(at.Round(0))) > leaseTrusted {
				return lost
			}
			return nil
		},
		fence: func(ctx context.Context, q querier) error {
			var live bool
			err := q.QueryRowContext(ctx, "SELECT count(*) > 0 FROM partita_leases WHERE "+liveLease, name, holder).Scan(&live)
			if err == nil && !live {
				return lost
			}
			return err
		},
		release: func() {
			stop()
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseRenewal)
			defer cancel()
			_, _ = p.changeLease(ctx, dropLease, name, holder) // it expires anyway
		},
	}, nil
}

// keepRenewing renews a lease until ctx ends, and notes when it last asked with success.
func (p *postgres) keepRenewing(ctx context.Context, name, holder string, renewed *atomic.Pointer[time.Time]) {
	ticks := time.Tick(leaseRenewal)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		asked := time.Now()
		limited, cancel := context.WithTimeout(ctx, renewalTimeout)
		kept, _ := p.changeLease(limited, renewLease, name, holder, leaseTerm.Milliseconds()) // the holder sees it age
		cancel()
		if kept {
			renewed.Store(&asked)
		}
	}
}

// changeLease runs one statement, and reports whether it changed a row.
func (p *postgres) changeLease(ctx context.Context, statement string, args ...any) (changed bool, err error) {
	err = p.alone(ctx, func(q querier) error {
		changed, err = affected(q.ExecContext(ctx, statement, args...))
		return err
	})
	return changed && err == nil, err
}

func affected(result sql.Result, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

func (p *postgres) held(ctx context.Context, q querier, name string) (held bool, err error) {
	const query = "SELECT count(*) > 0 FROM partita_leases WHERE name = $1 AND expires > " + serverMillis
	err = q.QueryRowContext(ctx, query, name).Scan(&held)
	return held, err
}
