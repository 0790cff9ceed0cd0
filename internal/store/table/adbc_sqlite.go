package table

import (
	"context"
	"database/sql"
	"encoding/hex"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/partita-dev/partita/internal/adbc"
	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/sqlscan"
)

// sqliteADBC is SQLite, with the rows moved by a driver.
type sqliteADBC struct {
	sqliteFile
	link *link
}

func (s *sqliteADBC) use(ctx context.Context, zone *calendar.Zone, write bool, f func(*sql.Conn) error) error {
	if err := prepareFile(s.path, write); err != nil {
		return err
	}
	return s.useAs(ctx, zone, sqliteMode(write), f)
}

func (s *sqliteADBC) useAs(ctx context.Context, _ *calendar.Zone, mode string, f func(*sql.Conn) error) error {
	pool := s.link.pool(mode, func(c *adbc.Connector, pool *sql.DB) {
		c.Options["uri"] = (&url.URL{Scheme: "file", Path: s.path, RawQuery: "mode=" + mode}).String()
		c.Setup = []string{"PRAGMA busy_timeout = 20000", "PRAGMA synchronous = FULL"}
		c.Split = sqlscan.Standard.Split
		c.IsOutage = func(e *adbc.Error) bool { return isOutOfRoom(e.Message) }
		pool.SetMaxIdleConns(0) // an open connection would not notice the file being replaced
		if mode == sqliteMode(true) {
			pool.SetMaxOpenConns(1)
		}
	})
	conn, err := pool.Conn(ctx) // the wait for this build's other writers has no limit
	if err != nil {
		return err
	}
	defer conn.Close() //nolint:errcheck // it only goes back to the pool
	return f(conn)
}

func (s *sqliteADBC) describe(ctx context.Context, conn *sql.Conn, name []string) ([]column, error) {
	return s.describeQuery(ctx, conn, "SELECT * FROM "+quoteName(name))
}

func (s *sqliteADBC) describeQuery(ctx context.Context, conn *sql.Conn, query string) (columns []column, err error) {
	fields, err := adbc.Fields(ctx, conn, "SELECT * FROM ("+query+") LIMIT 0")
	if err != nil && strings.Contains(err.Error(), "no such table") {
		return nil, noTableError{err}
	}
	for _, field := range fields {
		columns = append(columns, columnOf(field.Name, nullType)) // the driver does not say what was declared
	}
	return columns, err
}

func (s *sqliteADBC) exists(ctx context.Context, conn *sql.Conn, name []string) (bool, error) {
	return isDescribed(ctx, s, conn, name)
}

func (s *sqliteADBC) fetch(ctx context.Context, conn *sql.Conn, query string, into *duck.Session) (string, error) {
	columns, err := s.describeQuery(ctx, conn, query)
	if err != nil {
		return "", err
	}
	return fetchFromSQLite(ctx, conn, eachTagged, query, columns, into)
}

func (s *sqliteADBC) misfit(ctx context.Context, conn *sql.Conn, v values, to columnType) (*string, error) {
	return sqliteMisfit(ctx, conn, eachTagged, v, to)
}

// eachTagged is a rowReader that keeps each value's own type. The driver would give a column that of its first values.
func eachTagged(ctx context.Context, conn *sql.Conn, selected []string, from string, visit func([]any) error) error {
	tagged := make([]string, len(selected))
	for i, value := range selected {
		tagged[i] = fmt.Sprintf("CASE typeof(%s) WHEN 'text' THEN 'T' || (%[1]s) ELSE quote(%[1]s) END", value)
	}
	return eachSelected(ctx, conn, tagged, from, func(row []any) (err error) {
		for i := 0; i < len(row) && err == nil; i++ {
			row[i], err = untag(row[i].(string))
		}
		if err != nil {
			return err
		}
		return visit(row)
	})
}

func untag(text string) (any, error) {
	switch {
	case text == "NULL":
		return nil, nil
	case text[0] == 'T':
		return text[1:], nil
	case text[0] == 'X':
		return hex.DecodeString(strings.Trim(text[1:], "'"))
	case strings.ContainsAny(text, ".eI"):
		number, _ := strconv.ParseFloat(text, 64) // an infinity is spelt as a number out of range
		return number, nil
	}
	return strconv.ParseInt(text, 10, 64)
}

func (s *sqliteADBC) receive(
	ctx context.Context, conn *sql.Conn, name []string, from *duck.Session, source duck.Table, asText []string,
) error {
	columns, values, err := toSQLite(asText).apply(ctx, from, source)
	if err != nil {
		return err
	}
	if err := execute(ctx, conn, fmt.Sprintf("CREATE TABLE %s (%s)", quoteName(name), duck.Definitions(columns))); err != nil {
		return err
	}
	for i, c := range columns {
		if c.Type == "" {
			values[i] = "NULL::BIGINT"
		}
		values[i] += " AS " + duck.Name(c.Name)
	}
	return adbc.Append(ctx, conn, name[len(name)-1:], from, fmt.Sprintf("SELECT %s FROM %s", strings.Join(values, ", "), source))
}

func (s *sqliteADBC) Close() error { return s.link.close() }
