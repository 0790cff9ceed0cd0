package table

import (
	"context"
	"database/sql"
	"net/url"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
)

// This file lets one connection see two database files: production's, and an environment's.

// fileDatabase is DuckDB or SQLite.
type fileDatabase interface {
	database
	file() string
	// at returns a database of the same kind in another file.
	at(path string) database
	// useWith is use for another file of the same kind, which goes by the names that its attachedName gives.
	// All other names are those of this file, which cannot be written. A file that is not there has no tables.
	useWith(ctx context.Context, zone *calendar.Zone, other fileDatabase, write bool, f func(*sql.Conn) error) error
	attachedName(name []string) []string
}

// movedKey is the key under which an environment's tables share a file.
type movedKey struct {
	home database
	file string
}

// findDatabases returns the one in which a dataset's tables lie, and production's. They differ only for an environment's file.
func findDatabases(s *store.Set, settings store.Settings) (own, home database, err error) {
	home, err = findDatabase(s, settings)
	if err != nil || settings.Moved == nil || settings.Moved.File == "" {
		return home, home, err
	}
	key := movedKey{home, settings.Moved.File}
	return store.Shared(s, key, func() database { return home.(fileDatabase).at(key.file) }), home, nil
}

// useBoth lends a connection on which names mean what they do in read. Only own can be written.
func useBoth(ctx context.Context, zone *calendar.Zone, read, own database, write bool, f func(*sql.Conn) error) error {
	if read == own {
		return own.use(ctx, zone, write, f)
	}
	return read.(fileDatabase).useWith(ctx, zone, own.(fileDatabase), write, f)
}

// seenFrom returns the table as useBoth shows it, on a connection that reads some database.
func (t *tableStore) seenFrom(read database) *tableStore {
	if read == t.db {
		return t
	}
	attached := t.named(t.db.(fileDatabase).attachedName(t.name))
	attached.isAttached = true
	return attached
}

func (d *duckFile) file() string { return d.path }

func (d *duckFile) at(path string) database { return newDuckFile(d.engine, path) }

func (d *duckFile) attachedName(name []string) []string {
	schema, table := schemaAndTable(name, "main")
	return []string{d.catalog, schema, table}
}

func (d *duckFile) useWith(ctx context.Context, zone *calendar.Zone, other fileDatabase, write bool, f func(*sql.Conn) error) (err error) {
	done, err := takeTurns(ctx, d.path, other.file())
	if err != nil {
		return err
	}
	defer done()
	s, err := d.engine.AttachingSession(ctx, zone.Name())
	if err != nil {
		return err
	}
	defer s.Release()
	if err = d.attachWith(ctx, s, other.(*duckFile), write); err == nil {
		err = f(s.Conn)
	}
	detach := "USE memory; DETACH DATABASE IF EXISTS " + d.catalog + "; DETACH DATABASE IF EXISTS " + other.(*duckFile).catalog
	if detached := s.Exec(context.WithoutCancel(ctx), detach); err == nil {
		err = detached
	}
	return err
}

// attachWith sets a session up as useWith says.
func (d *duckFile) attachWith(ctx context.Context, s *duck.Session, other *duckFile, write bool) error {
	files := []*duckFile{d, other}
	slices.SortFunc(files, func(a, b *duckFile) int { return strings.Compare(a.path, b.path) }) // so that no two processes wait for each other
	for _, file := range files {
		writes := write && file == other
		err := prepareFile(file.path, writes)
		if err == nil {
			err = file.attach(ctx, s, writes)
		}
		if err == nil && file == d {
			err = s.Exec(ctx, "USE "+d.catalog)
		}
		if err != nil && !isNoTable(err) {
			return err
		}
	}
	return nil
}

// sqliteAlias is the name under which the other file is attached.
const sqliteAlias = "partita_other"

func (s *sqliteFile) file() string { return s.path }

func (s *sqliteFile) at(path string) database { return &sqliteFile{path: path} }

func (s *sqliteADBC) at(path string) database {
	return &sqliteADBC{sqliteFile: sqliteFile{path: path}, link: &link{driver: s.link.driver, root: s.link.root, options: s.link.options}}
}

func (s *sqliteFile) attachedName(name []string) []string {
	return []string{sqliteAlias, name[len(name)-1]}
}

func (s *sqliteFile) useWith(ctx context.Context, zone *calendar.Zone, other fileDatabase, write bool, f func(*sql.Conn) error) error {
	return useSQLiteWith(ctx, zone, s.path, s.useAs, other, write, f)
}

func (s *sqliteADBC) useWith(ctx context.Context, zone *calendar.Zone, other fileDatabase, write bool, f func(*sql.Conn) error) error {
	return useSQLiteWith(ctx, zone, s.path, s.useAs, other, write, f)
}

// sqliteOpener lends a connection to a file in one of SQLite's modes. It is closed afterwards.
type sqliteOpener func(ctx context.Context, zone *calendar.Zone, mode string, f func(*sql.Conn) error) error

func useSQLiteWith(
	ctx context.Context, zone *calendar.Zone, path string, useAs sqliteOpener, other fileDatabase, write bool, f func(*sql.Conn) error,
) error {
	both := func(otherMode string) error {
		return useAs(ctx, zone, readingMode(path), func(conn *sql.Conn) error {
			address := url.URL{Scheme: "file", Path: other.file(), RawQuery: "mode=" + otherMode}
			if err := execute(ctx, conn, "ATTACH "+duck.Text(address.String())+" AS "+sqliteAlias); err != nil {
				return err
			}
			return f(conn)
		})
	}
	if !write {
		return both(readingMode(other.file()))
	}
	// Two copies in opposite directions would each wait for the other's reading to end.
	done, err := takeTurns(ctx, path, other.file())
	if err != nil {
		return err
	}
	defer done()
	// Holding its one connection for writing keeps this process's other writers waiting.
	return other.use(ctx, zone, true, func(*sql.Conn) error { return both("rwc") })
}

func readingMode(path string) string {
	if !localfs.Exists(path) {
		return "memory"
	}
	return "ro"
}

func sqliteMode(write bool) string {
	if write {
		return "rwc"
	}
	return "rw"
}
