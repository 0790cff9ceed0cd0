package table

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/adbc"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/sqlscan"
	"github.com/partita-dev/partita/internal/store"
)

// This file holds what the databases share that are reached through ADBC.

// Dialects are those that a connection with a driver may name.
var Dialects = []string{"snowflake", "bigquery", "postgres", "sqlite"}

// DialectOf returns the dialect that a driver's name or file suggests, or "".
func DialectOf(driver string) string {
	name := strings.ToLower(filepath.Base(driver))
	at := slices.IndexFunc(Dialects, func(dialect string) bool { return strings.Contains(name, dialect) })
	if at < 0 {
		return ""
	}
	return Dialects[at]
}

// Tokens returns the rules by which SQL for a connection is read.
func Tokens(s store.Settings) sqlscan.Dialect {
	if v := vendorOf(s); v != nil {
		return v.dialect().tokens
	}
	return sqlscan.Standard
}

// NoURL begins the Connection of one that has only options. The connection's name follows.
const NoURL = "adbc:"

func urlOf(s store.Settings) string {
	if strings.HasPrefix(s.Connection, NoURL) {
		return ""
	}
	return s.Connection
}

// SplitURL cuts a URL, which need have no scheme, into its user with a password, what follows that, and its parameters.
// It goes by hand, since one that does not parse is the likeliest to be quoted.
func SplitURL(address string) (user, place string, parameters url.Values) {
	if scheme, rest, hasScheme := strings.Cut(address, "://"); hasScheme && !strings.ContainsAny(scheme, ":?@") {
		address = rest
	}
	// A password may hold a ?, and a parameter an @.
	first := max(strings.IndexByte(address, '@'), 0)
	if at := strings.IndexByte(address[first:], '?'); at >= 0 {
		parameters, _ = url.ParseQuery(address[first+at+1:]) // it keeps those that it can read
		address = address[:first+at]
	}
	at := strings.LastIndexByte(address, '@')
	return address[:max(at, 0)], address[at+1:], parameters
}

// vendorOf returns nil for a database that is no warehouse.
func vendorOf(s store.Settings) vendor {
	switch s.Dialect {
	case "snowflake":
		return snowflake{urlOf(s), s.ConnectionOptions}
	case "bigquery":
		return bigQuery{urlOf(s), s.ConnectionOptions}
	}
	return nil
}

// adbcKey is the key under which connections that say the same share a database.
type adbcKey struct{ driver, dialect, url, options string }

func findThroughADBC(set *store.Set, s store.Settings) (database, error) {
	root := set.Project().Folder()
	address := parseAddress(root, s.Connection)
	v := vendorOf(s)
	if v == nil && address.driver != s.Dialect {
		return nil, fault.Usagef("its connection's url does not suit the dialect %s", s.Dialect).
			WithFix("write postgres://USER@HOST/DATABASE or sqlite:FILE")
	}
	if s.Dialect == "postgres" {
		if _, err := serverAt(address.place); err != nil { // the driver would quote the piece at fault
			return nil, invalidPostgresAddress()
		}
	}
	key := adbcKey{s.Driver, s.Dialect, urlOf(s), fmt.Sprintf("%q", s.ConnectionOptions)}
	return store.Shared(set, key, func() database {
		l := &link{driver: s.Driver, root: root, options: s.ConnectionOptions}
		switch {
		case v != nil:
			return &warehouse{vendor: v, link: l}
		case s.Dialect == "sqlite":
			return &sqliteADBC{sqliteFile: sqliteFile{path: address.place}, link: l}
		}
		return &postgresADBC{postgres: postgres{address: address.place}, link: l}
	}), nil
}

// link is a driver, with a pool for each way in which its sessions are set up.
type link struct {
	driver, root string
	options      map[string]string
	pools        store.Cache[string, *sql.DB]
}

// connectorMade is set by tests that come between Partita and a driver.
var connectorMade = func(*adbc.Connector) {}

// pool returns the one of some name. Before its first use, setUp is given its connector, and the user's options then go over that's.
func (l *link) pool(name string, setUp func(*adbc.Connector, *sql.DB)) *sql.DB {
	pool, _ := l.pools.Get(name, func() (*sql.DB, error) {
		connector := &adbc.Connector{Name: l.driver, Root: l.root, Options: map[string]string{}}
		pool := sql.OpenDB(connector)
		pool.SetMaxIdleConns(mostIdle)
		pool.SetConnMaxIdleTime(5 * time.Minute) // a server may end a session that is idle for longer
		setUp(connector, pool)
		maps.Copy(connector.Options, l.options)
		connectorMade(connector)
		return pool, nil
	})
	return pool
}

func (l *link) close() (err error) {
	for _, pool := range l.pools.All() {
		err = errors.Join(err, pool.Close())
	}
	return err
}

// runScript runs a job's statements through a driver, which cannot tell whether they leave a transaction open.
func runScript(ctx context.Context, d *dialect, conn *sql.Conn, statements string) error {
	if d.tokens == sqlscan.BigQuery {
		statements = inOwnBlock(statements)
	}
	err := execute(ctx, conn, statements)
	if err == nil && d.tokens.LeavesOpen(statements) {
		err = leftOpen()
	}
	if err != nil && d.tokens != sqlscan.BigQuery { // which has no session
		rollBack(ctx, conn)
	}
	return err
}
