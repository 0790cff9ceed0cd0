package table

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
	"github.com/partita-dev/partita/internal/tabular"
)

// sqliteFile has no types for time, so its time columns are all read as text.
type sqliteFile struct {
	local
	standard
	path  string
	pools store.Cache[string, *sql.DB] // by mode
}

func (s *sqliteFile) use(ctx context.Context, zone *calendar.Zone, write bool, f func(*sql.Conn) error) error {
	if err := prepareFile(s.path, write); err != nil {
		return err
	}
	return s.useAs(ctx, zone, sqliteMode(write), f)
}

func (s *sqliteFile) useAs(ctx context.Context, zone *calendar.Zone, mode string, f func(*sql.Conn) error) error {
	pool, err := s.pools.Get(mode, func() (*sql.DB, error) {
		address := url.URL{Scheme: "file", Path: s.path, RawQuery: "_busy_timeout=20000&_sync=FULL&mode=" + mode}
		pool, err := sql.Open("sqlite3", address.String())
		if err != nil {
			return nil, err
		}
		pool.SetMaxIdleConns(0) // an open connection would not notice the file being replaced
		if mode == sqliteMode(true) {
			pool.SetMaxOpenConns(1)
		}
		return pool, nil
	})
	if err != nil {
		return err
	}
	conn, err := pool.Conn(ctx) // the wait for this build's other writers has no limit
	if err != nil {
		return err
	}
	defer conn.Close() //nolint:errcheck // it only goes back to the pool
	if err := addTimeCollation(conn, zone); err != nil {
		return err
	}
	return f(conn)
}

// prepareFile makes way for a database's file if it is to be written, and otherwise requires it.
func prepareFile(path string, write bool) error {
	if write {
		return os.MkdirAll(filepath.Dir(path), 0o777)
	}
	_, err := os.Stat(path)
	if localfs.Gone(err) {
		return noTableError{err}
	}
	return err
}

func (s *sqliteFile) dialect() *dialect { return sqliteSQL }

func (s *sqliteFile) describe(ctx context.Context, conn *sql.Conn, name []string) ([]column, error) {
	return s.describeQuery(ctx, conn, "SELECT * FROM "+quoteName(name))
}

func (s *sqliteFile) describeQuery(ctx context.Context, conn *sql.Conn, query string) (columns []column, err error) {
	rows, err := conn.QueryContext(ctx, query) // which runs nothing until a row is asked for
	if err != nil {
		if strings.HasPrefix(err.Error(), "no such table") {
			return nil, noTableError{err}
		}
		return nil, err
	}
	types, err := rows.ColumnTypes()
	for _, t := range types {
		columns = append(columns, columnOf(t.Name(), declaredDuckType(t.DatabaseTypeName())))
	}
	return columns, errors.Join(err, rows.Err(), rows.Close())
}

// declaredDuckType is the type of a column that has no value to go by.
func declaredDuckType(declared string) string {
	declared = strings.ToUpper(declared)
	has := func(word string) bool { return strings.Contains(declared, word) }
	switch {
	case has("INT") || has("BOOL"):
		return "BIGINT"
	case has("CHAR") || has("CLOB") || has("TEXT") || has("DATE") || has("TIME"):
		return "VARCHAR"
	case has("BLOB"):
		return "BLOB"
	case declared == "":
		return nullType
	}
	return "DOUBLE"
}

func (s *sqliteFile) qualify(_ context.Context, _ *sql.Conn, name []string) (string, error) {
	return "main." + duck.Name(name[len(name)-1]), nil
}

func (s *sqliteFile) timeType(tabular.Kind) string { return "TEXT" }

func (s *sqliteFile) tablesQuery([]string) string {
	return "SELECT name FROM sqlite_master WHERE type = 'table'"
}

func (s *sqliteFile) exists(ctx context.Context, conn *sql.Conn, name []string) (bool, error) {
	return isDescribed(ctx, s, conn, name)
}

// isDescribed is database.exists where an error ends no transaction.
func isDescribed(ctx context.Context, db database, conn *sql.Conn, name []string) (bool, error) {
	_, err := db.describe(ctx, conn, name)
	if isNoTable(err) {
		return false, nil
	}
	return err == nil, err
}

func (s *sqliteFile) begin(table string) string {
	if table == "" {
		return ""
	}
	return "BEGIN IMMEDIATE"
}

func (s *sqliteFile) literal(value string) string {
	if !isText(value) {
		return fmt.Sprintf("CAST(x'%x' AS TEXT)", value)
	}
	return duck.Text(value)
}

// instant is text, as SQLite's own times are. Midnight is a bare date, which
// sorts correctly against both dates and times.
func (s *sqliteFile) instant(zone *calendar.Zone, at int64) string {
	return duck.Text(strings.TrimSuffix(zone.Time(at).Format(time.DateTime), " 00:00:00"))
}

func (s *sqliteFile) fetch(ctx context.Context, conn *sql.Conn, query string, into *duck.Session) (string, error) {
	columns, err := s.describeQuery(ctx, conn, query)
	if err != nil {
		return "", err
	}
	return fetchFromSQLite(ctx, conn, eachSelected, query, columns, into)
}

// fetchFromSQLite types each column by its values, since SQLite holds anything anywhere.
func fetchFromSQLite(
	ctx context.Context, conn *sql.Conn, each rowReader, query string, columns []column, into *duck.Session,
) (string, error) {
	var selected []string
	for _, c := range columns {
		selected = append(selected, "+"+duck.Name(c.name)) // with a +, it has no declared type for the driver to convert by
	}
	eachRow := func(visit func([]any) error) error { return each(ctx, conn, selected, "("+query+")", visit) }
	typed := make([]bool, len(columns))
	numbers := make([]digits, len(columns))
	seen := func(i int, value any) {
		own := "VARCHAR"
		switch v := value.(type) {
		case nil:
			return
		case int64:
			own = "BIGINT"
			numbers[i].add(strconv.FormatInt(v, 10))
		case float64:
			own = "DOUBLE"
			numbers[i].add(strconv.FormatFloat(v, 'f', -1, 64))
		case []byte:
			own = "BLOB"
		}
		switch c := &columns[i]; {
		case !typed[i] || own == c.duckType:
			c.duckType, typed[i] = own, true
		case (own == "BIGINT" || own == "DOUBLE") && (c.duckType == "BIGINT" || c.duckType == "DOUBLE"):
			c.duckType = "DOUBLE"
		default:
			c.duckType = "VARCHAR"
		}
	}
	return fetchAsText(ctx, eachRow, columns, into, seen, func(i int, text string) string {
		if columns[i].duckType == "DOUBLE" {
			return numbers[i].cast(text, columns[i].name)
		}
		return castText(text, columns[i].duckType)
	})
}

func (s *sqliteFile) overflows(c duck.Column) string {
	name := duck.Name(c.Name)
	switch typeNamed(c.Type).family {
	case floats:
		return "isnan(" + name + ")" // which SQLite takes for NULL
	case decimals:
		return fmt.Sprintf("TRY_CAST(%s::VARCHAR::DOUBLE::VARCHAR AS %s) IS DISTINCT FROM %[1]s", name, c.Type)
	case integers:
		return fmt.Sprintf("%s IS NOT NULL AND TRY_CAST(%[1]s::VARCHAR AS BIGINT) IS NULL", name)
	default:
		return ""
	}
}

func (s *sqliteFile) receive(
	ctx context.Context, conn *sql.Conn, name []string, from *duck.Session, source duck.Table, asText []string,
) error {
	return insertFrom(ctx, conn, "CREATE TABLE", quoteName(name), from, source, toSQLite(asText))
}

func toSQLite(asText []string) converter {
	return func(c duck.Column) (string, string) {
		name := duck.Name(c.Name)
		switch family := typeNamed(c.Type).family; {
		case slices.Contains(asText, c.Name):
		case family == nested:
			return "TEXT", "to_json(" + name + ")::VARCHAR"
		case c.Type == nullType:
			return "", "NULL" // a column with no type holds whatever comes later
		case c.Type == "BLOB":
			return "BLOB", name
		case c.Type == "BOOLEAN" || family == integers:
			return "INTEGER", name + "::BIGINT"
		case family == floats:
			return "REAL", name + "::DOUBLE"
		case family == decimals:
			return "REAL", name + "::VARCHAR::DOUBLE"
		case c.Type == "TIMESTAMP WITH TIME ZONE":
			return "TEXT", withFullOffset(name)
		}
		return "TEXT", name + "::VARCHAR"
	}
}

func (s *sqliteFile) Close() (err error) {
	for _, pool := range s.pools.All() {
		err = errors.Join(err, pool.Close())
	}
	return err
}
