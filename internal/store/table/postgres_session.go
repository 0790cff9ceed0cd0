package table

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
)

// mostIdle bounds the connections that a pool keeps open.
const mostIdle = 8

// postgres has a pool for each time zone, so that the server's own never matters.
// Nothing here counts on keeping a session from one transaction to the next, since a pooler may stand in between.
type postgres struct {
	standard
	address string
	pools   store.Cache[string, *sql.DB]
}

func (p *postgres) use(ctx context.Context, zone *calendar.Zone, _ bool, f func(*sql.Conn) error) error {
	pool, err := p.pools.Get(zone.Name(), func() (*sql.DB, error) { return p.openPool(zone) })
	if err != nil {
		return err
	}
	return withConn(ctx, pool, func(conn *sql.Conn) error { return whileAnswering(ctx, conn, f) })
}

func invalidPostgresAddress() error {
	return fault.Usagef("its connection is not a valid PostgreSQL address").
		WithFix("write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with %%XX for special characters in the password")
}

func (p *postgres) openPool(zone *calendar.Zone) (*sql.DB, error) {
	settings, err := pgx.ParseConfig(p.address)
	if err != nil { // its message quotes the address
		return nil, invalidPostgresAddress()
	}
	for name := range settings.RuntimeParams {
		if strings.EqualFold(name, "timezone") || strings.EqualFold(name, "datestyle") {
			delete(settings.RuntimeParams, name)
		}
	}
	// PgBouncer carries these three from session to session, and refuses most others. begin sets the rest.
	settings.RuntimeParams["timezone"] = zone.Name()
	settings.RuntimeParams["datestyle"] = "ISO"
	settings.RuntimeParams["standard_conforming_strings"] = "on" // as duck.Text assumes
	if !strings.Contains(p.address, "default_query_exec_mode") {
		settings.DefaultQueryExecMode = pgx.QueryExecModeExec // one round trip, and no statement is kept
	}
	pool := stdlib.OpenDB(*settings)
	pool.SetMaxIdleConns(mostIdle)
	return pool, nil
}

// begin fixes how values are spelt. Its lock also covers creating the table.
func (p *postgres) begin(table string) string {
	begin := "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL intervalstyle = postgres; " +
		"SET LOCAL extra_float_digits = 1; SET LOCAL bytea_output = hex"
	if table == "" {
		return begin
	}
	return fmt.Sprintf("%s; SELECT pg_advisory_xact_lock(%d)", begin, store.HashTexts("partita", table)>>1)
}

// whileAnswering lets f take as long as it needs, unless the server falls silent.
func whileAnswering(ctx context.Context, conn *sql.Conn, f func(*sql.Conn) error) error {
	var server *pgx.Conn
	err := conn.Raw(func(raw any) error {
		server = raw.(*stdlib.Conn).Conn()
		return nil
	})
	if err != nil {
		return err
	}
	socket := server.PgConn().Conn()
	watching, stop := context.WithCancel(ctx)
	silence := make(chan error, 1)
	go func() {
		err := awaitSilence(watching, server)
		if err != nil {
			_ = socket.Close() // which ends f's wait
		}
		silence <- err
	}()
	err = f(conn)
	stop()
	if cause := <-silence; cause != nil && err != nil {
		return cause
	}
	if server.IsClosed() {
		awaitCancel(server)
	}
	return err
}

// awaitCancel gives the driver time to cancel the statement that it gave up on. If the process ended first, the
// statement would run on, and PgBouncer 1.18 may crash when the sender of such a request leaves early.
func awaitCancel(server *pgx.Conn) {
	const patience = 2 * time.Second
	select {
	case <-server.PgConn().CleanupDone():
	case <-time.After(patience):
	}
}

// awaitSilence tries a new connection after each timeout, and returns an error once one goes unanswered.
// A refusal is an answer.
func awaitSilence(ctx context.Context, server *pgx.Conn) error {
	for ctx.Err() == nil {
		_ = store.WithTimeout(ctx, 1, func(ctx context.Context) error {
			<-ctx.Done()
			return nil
		})
		if ctx.Err() != nil {
			break
		}
		err := store.WithTimeout(ctx, 1, func(ctx context.Context) error {
			other, err := pgconn.ConnectConfig(ctx, &server.Config().Config)
			if err != nil {
				return ctx.Err()
			}
			_ = other.Close(ctx) // it has answered
			return nil
		})
		if err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

// executeAndReset runs a job's statements, and then undoes what they left in the session. Both are sent at once,
// so that a pooler lends the session to no one in between, whether they commit, fail or neither.
func executeAndReset(ctx context.Context, conn *sql.Conn, statements string) error {
	return conn.Raw(func(raw any) error {
		server := raw.(*stdlib.Conn).Conn().PgConn()
		server.Frontend().SendQuery(&pgproto3.Query{String: statements})
		server.Frontend().SendQuery(&pgproto3.Query{String: "DISCARD ALL"})
		if err := server.Frontend().Flush(); err != nil {
			return err
		}
		refusal := awaitReady(ctx, server)
		answered := refusal == nil || errors.As(refusal, new(*pgconn.PgError))
		const idle = 'I'
		if refusal == nil && server.TxStatus() != idle {
			refusal = leftOpen()
		}
		if answered {
			// This fails only in a transaction that was left open. A pooler drops such a session as we close.
			_ = awaitReady(ctx, server)
		}
		if ctx.Err() != nil {
			const patience = 5 * time.Second
			lasting, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
			defer cancel()
			_ = server.CancelRequest(lasting) // the server also stops once it finds us gone
		}
		return refusal
	})
}

// awaitReady skips the answers to one query, and returns its error.
func awaitReady(ctx context.Context, server *pgconn.PgConn) (refusal error) {
	for {
		message, err := server.ReceiveMessage(ctx)
		if err != nil {
			return err
		}
		switch m := message.(type) {
		case *pgproto3.ErrorResponse:
			refusal = pgconn.ErrorResponseToPgError(m)
		case *pgproto3.ReadyForQuery:
			return refusal
		}
	}
}

func (p *postgres) Close() (err error) {
	for _, pool := range p.pools.All() {
		err = errors.Join(err, pool.Close())
	}
	return err
}
