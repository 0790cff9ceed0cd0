package table

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/lazy"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
)

// This file tells when two spellings name one table.

// identity is the Kind's Identity. A database has the same through ADBC as without it.
func identity(s store.Settings, getenv func(string) (string, bool)) string {
	v := vendorOf(s)
	if v == nil {
		return store.ConnectionIdentity(s, getenv)
	}
	account, schema := v.home()
	return fmt.Sprintf("%s at %s://%s/%s", s.Location, s.Dialect, account, strings.Join(schema, "/"))
}

// NameInQueries gives the same text for the names by which queries on a connection may know one table.
// Those have more or fewer of the parts that the connection supplies.
func NameInQueries(s store.Settings, name string) string {
	d, home := homeOf(s)
	parts := d.splitName(name)
	for i := len(home) - len(parts); i >= 0 && home[i] != ""; i-- {
		parts = slices.Insert(parts, 0, home[i])
	}
	return strings.ToLower(strings.Join(parts, "."))
}

// homeOf returns the database and the schema of a table that is named without them. One that the connection does not tell is "".
func homeOf(s store.Settings) (*dialect, []string) {
	if v := vendorOf(s); v != nil {
		_, home := v.home()
		if v.dialect() == snowflakeSQL {
			home[1] = cmp.Or(home[1], snowflakeSchema)
		}
		return v.dialect(), home
	}
	switch key := parseAddress("", s.Connection); key.driver {
	case "postgres":
		server, _ := serverAt(key.place) // opening it says what is wrong
		return postgresSQL, []string{server.name, server.schema}
	case "duckdb":
		catalog, _, _ := strings.Cut(filepath.Base(key.place), ".")
		return standardSQL, []string{catalog, "main"}
	}
	return sqliteSQL, []string{"", "main"}
}

func placeInWarehouse(v vendor, s store.Settings) string {
	account, _ := v.home()
	return fmt.Sprintf("%q %q %q", s.Dialect, account, fullName(v, v.dialect().splitName(s.Location)))
}

// place is the Kind's Place.
func place(s store.Settings, root string) string {
	if v := vendorOf(s); v != nil {
		return placeInWarehouse(v, s)
	}
	key, name := parseAddress(root, s.Connection), standardSQL.splitName(s.Location)
	switch key.driver {
	case "":
		return s.Identity
	case "postgres":
		server, err := serverAt(key.place)
		if err != nil { // opening it says what is wrong
			return s.Identity
		}
		schema, table := schemaAndTable(name, server.schema)
		return fmt.Sprintf("%q %q %q", server.database, cutName(schema), cutName(table))
	}
	schema, table := schemaAndTable(name, "main")
	return fmt.Sprintf("%q %q %q", localfs.RealPath(key.place), lowerASCII(schema), lowerASCII(table))
}

func schemaAndTable(name []string, defaultSchema string) (schema, table string) {
	last := len(name) - 1
	if last == 0 {
		return defaultSchema, name[last]
	}
	return name[last-1], name[last]
}

// cutName shortens a name as PostgreSQL does.
func cutName(name string) string {
	const longest = 63
	return strings.ToValidUTF8(name[:min(len(name), longest)], "")
}

// lowerASCII folds a name as all three databases do: É is not é.
func lowerASCII(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, name)
}

// postgresServer is what an address says of where its tables are.
type postgresServer struct {
	name     string // of the database
	database string // with its host and port
	schema   string // of a table that is named without one
}

// servers goes by address. Parsing one reads files, and many datasets share it.
var servers store.Cache[string, postgresServer]

var searchPathOption = lazy.Regexp(`search[_-]path=(\S+)`)

func serverAt(address string) (postgresServer, error) {
	return servers.Get(address, func() (postgresServer, error) { return parseServer(address) })
}

func parseServer(address string) (postgresServer, error) {
	config, err := pgconn.ParseConfig(address)
	if err != nil {
		return postgresServer{}, err
	}
	host := strings.ToLower(config.Host)
	if host == "127.0.0.1" || host == "::1" {
		host = "localhost"
	}
	searchPath := config.RuntimeParams["search_path"]
	if option := searchPathOption().FindStringSubmatch(config.RuntimeParams["options"]); option != nil {
		searchPath = cmp.Or(searchPath, option[1])
	}
	name := cmp.Or(config.Database, config.User)
	return postgresServer{name, fmt.Sprintf("%s:%d/%s", host, config.Port, name), firstSchema(searchPath)}, nil
}

// firstSchema passes over $user, since few roles have a schema of their own.
func firstSchema(searchPath string) string {
	for schema := range strings.SplitSeq(searchPath, ",") {
		schema = strings.TrimSpace(schema)
		if !strings.HasPrefix(schema, `"`) {
			schema = lowerASCII(schema)
		}
		schema = strings.Trim(schema, `"`)
		if schema != "" && schema != "$user" {
			return schema
		}
	}
	return "public"
}

// SharesPlace implements store.Sharer. Only PostgreSQL knows a role's own search path, and what a host or a pooler leads to.
func (t *tableStore) SharesPlace(ctx context.Context, other store.Store) (bool, error) {
	twin, isTable := other.(*tableStore)
	if !isTable || t.nameInPostgres() == "" || t.nameInPostgres() != twin.nameInPostgres() {
		return false, nil
	}
	own, err := t.resolve(ctx)
	if err != nil || own == "" {
		return false, err
	}
	theirs, err := twin.resolve(ctx)
	return own == theirs, err
}

// nameInPostgres is the table's name without its schema, or "" in another database.
func (t *tableStore) nameInPostgres() string {
	if t.dialect != postgresSQL {
		return ""
	}
	return cutName(t.name[len(t.name)-1])
}

// resolve asks PostgreSQL for what tells the table from all others, on any server. It is "" if there is no such table.
func (t *tableStore) resolve(ctx context.Context) (string, error) {
	query := fmt.Sprintf(
		"SELECT extract(epoch FROM pg_postmaster_start_time()) || ' ' || current_database() || ' ' || to_regclass(%s)::oid",
		duck.Text(quoteName(t.name)))
	return t.resolved.Get(struct{}{}, func() (string, error) {
		var resolved sql.NullString
		err := t.db.use(ctx, t.Dataset.Zone, false, func(conn *sql.Conn) error {
			return store.WithTimeout(ctx, 1, func(ctx context.Context) error {
				return conn.QueryRowContext(ctx, query).Scan(&resolved)
			})
		})
		return resolved.String, t.Failure("find the table "+t.Dataset.Store.Location, err)
	})
}
