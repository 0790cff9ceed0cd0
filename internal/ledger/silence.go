package ledger

import (
	"context"
	"database/sql/driver"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// pingTimeout is short, because a connection that fails its ping is only replaced.
const pingTimeout = 2 * time.Second

var errSilent = errors.New("the server fell silent")

// impatientConn closes once a read or a write has waited too long. That bounds each silence, and not a whole
// transaction, which may rightly take minutes. Deadlines would not do, since the driver sets its own.
type impatientConn struct {
	net.Conn
	limit       time.Duration
	timer       *time.Timer
	waiting     atomic.Int32
	gaveUp      atomic.Bool
	noteSilence func()
}

func (p *postgres) impatient(dial pgconn.DialFunc) pgconn.DialFunc {
	noteSilence := func() { p.lastSilence.Store(new(time.Now())) }
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		c := &impatientConn{Conn: conn, limit: p.timeout, noteSilence: noteSilence}
		c.timer = time.AfterFunc(c.limit, c.giveUp)
		return c, nil
	}
}

// metSilence reports whether an error comes of silence. In places the driver says only that the connection is closed.
func (p *postgres) metSilence(err error) bool {
	const lately = 5 * time.Second
	closed := errors.Is(err, pgconn.ErrConnClosed) || errors.Is(err, driver.ErrBadConn)
	last := p.lastSilence.Load()
	return errors.Is(err, errSilent) || closed && last != nil && time.Since(*last) < lately
}

func (c *impatientConn) giveUp() {
	if c.waiting.Load() > 0 {
		c.gaveUp.Store(true)
		c.noteSilence()
		_ = c.Close() // whoever waits gets the error
	}
}

func (c *impatientConn) Read(p []byte) (int, error)  { return c.wait(c.Conn.Read, p) }
func (c *impatientConn) Write(p []byte) (int, error) { return c.wait(c.Conn.Write, p) }

func (c *impatientConn) wait(transfer func([]byte) (int, error), p []byte) (int, error) {
	c.timer.Reset(c.limit)
	c.waiting.Add(1)
	defer c.waiting.Add(-1)
	n, err := transfer(p)
	if err != nil && c.gaveUp.Load() {
		return n, errSilent
	}
	return n, err
}

// sendNoCancel keeps one connection from dialling again, which the driver does to cancel its statement when it gives
// up. PgBouncer 1.18 crashes if the sender of such a request leaves early, and the ledger's statements are short.
func sendNoCancel(_ context.Context, config *pgx.ConnConfig) error {
	var connected atomic.Bool
	dial := config.DialFunc
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		if connected.Load() {
			return nil, errors.ErrUnsupported
		}
		return dial(ctx, network, address)
	}
	config.AfterConnect = func(context.Context, *pgconn.PgConn) error {
		connected.Store(true)
		return nil
	}
	return nil
}

// failsPing tries a connection that has lain idle. One that fails is left closed, so that the driver's own ping, which
// has no time limit, drops it at once.
func failsPing(ctx context.Context, c stdlib.ShouldPingParams) bool {
	if c.IdleDuration <= time.Second {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	return c.Conn.Ping(ctx) != nil
}
