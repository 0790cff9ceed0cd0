package table

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
)

// Alone lends f a DuckDB that nothing else uses, and that ends with it. attached
// names the database files that f may open, at which it waits for its turn. f must leave no transaction open.
func Alone(
	ctx context.Context, s *store.Set, zone *calendar.Zone, attached []string, f func(*duck.Session) error,
) error {
	var paths []string
	for _, name := range attached {
		name = strings.TrimPrefix(name, "duckdb:")
		if name == "" || strings.HasPrefix(name, ":memory:") {
			continue
		}
		paths = append(paths, s.Absolute(name))
	}
	done, err := takeTurns(ctx, paths...)
	if err != nil {
		return err
	}
	defer done()
	engine := duck.New(s.Project().Folder(), s.Scratch())
	session, err := engine.Session(ctx, zone.Name())
	if err == nil {
		// It applies to the files that f creates without naming a version.
		err = session.Exec(ctx, "SET storage_compatibility_version = "+duck.Text(storageVersion))
		if err == nil {
			err = f(session)
		}
		if err == nil {
			err = requireCommitted(ctx, session.Conn)
		}
		session.Release()
	}
	closing := engine.Close()
	if err != nil {
		return err
	}
	return closing
}

// Reserve keeps the process out of the DuckDB file of a dataset's connection, so that a command can open it, until done is called.
// Other databases need no such care.
func Reserve(ctx context.Context, s *store.Set, dataset string) (done func(), err error) {
	c, err := ConnectionOf(s, dataset)
	if err != nil {
		return nil, err
	}
	if c != nil {
		if file, isDuck := c.db.(*duckFile); isDuck {
			return takeTurns(ctx, file.path)
		}
	}
	return func() {}, nil
}

// takeTurns waits until nothing else in the process has some DuckDB files open. Call done to let others in.
func takeTurns(ctx context.Context, paths ...string) (done func(), err error) {
	var files []string
	for _, path := range paths {
		files = append(files, localfs.RealPath(path))
	}
	slices.Sort(files) // so that no two wait for each other
	var held []chan struct{}
	done = func() {
		for _, turn := range held {
			<-turn
		}
	}
	for _, file := range slices.Compact(files) {
		turn := turnAt(file)
		select {
		case turn <- struct{}{}:
			held = append(held, turn)
		case <-ctx.Done():
			done()
			return nil, ctx.Err()
		}
	}
	return done, nil
}

// useAlone lends a connection for writing whose settings no one else will meet.
func (c *Connection) useAlone(ctx context.Context, attached []string, f func(*sql.Conn) error) error {
	file, isDuck := c.db.(*duckFile)
	writes := c.db == c.home // an environment only reads production's file
	if !isDuck {
		return useBoth(ctx, c.Dataset.Zone, c.home, c.db, writes, func(conn *sql.Conn) error {
			// ErrBadConn tells the pool to close it.
			defer conn.Raw(func(any) error { return driver.ErrBadConn }) //nolint:errcheck
			return f(conn)
		})
	}
	if !writes {
		home := c.home.(*duckFile)
		return Alone(ctx, c.Set, c.Dataset.Zone, append(attached, home.path, file.path), func(s *duck.Session) error {
			if err := home.attachWith(ctx, s, file, false); err != nil {
				return err
			}
			return f(s.Conn)
		})
	}
	if err := prepareFile(file.path, true); err != nil {
		return err
	}
	return Alone(ctx, c.Set, c.Dataset.Zone, append(attached, file.path), func(s *duck.Session) error {
		if err := file.attach(ctx, s, true); err != nil {
			return err
		}
		if err := s.Exec(ctx, "USE "+file.catalog); err != nil {
			return err
		}
		return f(s.Conn)
	})
}

// Exec runs statements for their effect. Whatever they set ends with them. attached is as for Alone.
func (c *Connection) Exec(ctx context.Context, attached []string, compose store.Composer) error {
	err := c.useAlone(ctx, attached, func(conn *sql.Conn) error {
		statements, err := compose(c.rowsOn(ctx, conn))
		if err != nil {
			return err
		}
		if c.Dataset.Store.Driver != "" {
			return QueryFailure(runScript(ctx, c.db.dialect(), conn, statements))
		}
		if _, isPostgres := c.db.(*postgres); isPostgres {
			return QueryFailure(executeAndReset(ctx, conn, statements))
		}
		if err := execute(ctx, conn, statements); err != nil {
			return QueryFailure(err)
		}
		return requireCommitted(ctx, conn)
	})
	return c.blame(err)
}

// requireCommitted fails if a transaction is open in DuckDB or SQLite, which refuse to roll back when none is.
func requireCommitted(ctx context.Context, conn *sql.Conn) error {
	if execute(context.WithoutCancel(ctx), conn, "ROLLBACK") == nil {
		return leftOpen()
	}
	return nil
}

func leftOpen() error {
	return fault.New(fault.Unmet, "the statements left a transaction open, so what they did in it is undone").
		WithFix("end them with COMMIT")
}
