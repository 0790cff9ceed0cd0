package table

import (
	"cmp"
	"context"
	"database/sql"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/duck"
)

// To open and close a DuckDB file costs more than a small step on it does. So a step hands the open file to the next,
// if one is waiting. The file is never open with no step at work on it.

// longestLease is how long steps may follow one another, before the file is closed to let others in.
const longestLease = time.Second

// lease is an attached file, with the turn at it and the session that uses it.
type lease struct {
	file     *duckFile
	turn     chan struct{}
	session  *duck.Session
	zone     string
	writable bool
	since    time.Time
}

func (d *duckFile) use(ctx context.Context, zone *calendar.Zone, write bool, f func(*sql.Conn) error) error {
	if err := prepareFile(d.path, write); err != nil {
		return err
	}
	l, err := d.awaitLease(ctx, zone.Name(), write)
	if err != nil {
		return err
	}
	err = f(l.session.Conn)
	if err == nil && l.handOver() {
		return nil
	}
	return cmp.Or(err, l.end(ctx))
}

// awaitLease takes over the lease of a step that ends, or else opens the file once it is free.
func (d *duckFile) awaitLease(ctx context.Context, zone string, write bool) (*lease, error) {
	turn := turnAt(d.path)
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case turn <- struct{}{}:
	case l := <-d.handovers:
		if l.zone == zone && (l.writable || !write) {
			return l, nil
		}
		turn = l.turn
		if err := l.detach(ctx); err != nil {
			<-turn
			return nil, err
		}
	}
	session, err := d.engine.AttachingSession(ctx, zone)
	if err != nil {
		<-turn
		return nil, err
	}
	l := &lease{file: d, turn: turn, session: session, zone: zone, writable: write}
	err = d.attach(ctx, session, write)
	if err == nil {
		err = session.Exec(ctx, "USE "+d.catalog)
	}
	l.since = time.Now()
	if err != nil {
		return nil, cmp.Or(err, l.end(ctx))
	}
	return l, nil
}

// handOver reports whether a waiting step has taken the lease.
func (l *lease) handOver() bool {
	if time.Since(l.since) >= longestLease {
		return false
	}
	select {
	case l.file.handovers <- l:
		return true
	default:
		return false
	}
}

func (l *lease) detach(ctx context.Context) error {
	defer l.session.Release()
	return l.session.Exec(context.WithoutCancel(ctx), "USE memory; DETACH DATABASE IF EXISTS "+l.file.catalog)
}

// end closes the file, and gives up the turn.
func (l *lease) end(ctx context.Context) error {
	err := l.detach(ctx)
	if time.Since(l.since) >= longestLease {
		time.Sleep(2 * lockPause) // another process that waits for the file tries again in this time
	}
	<-l.turn
	return err
}
