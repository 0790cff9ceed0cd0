package dbt

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/partita-dev/partita/internal/lazy"
	"github.com/partita-dev/partita/internal/yamldoc"
)

// connection is how Partita reaches dbt's database.
type connection struct {
	// driver and url are both "" if it cannot.
	driver, url string
	// database, unless "", is the only one whose tables it can see.
	database string
}

func (c connection) exists() bool { return c.url != "" }

func (c connection) String() string {
	if c.driver == "" {
		return "{url: " + yamldoc.Quote(c.url) + "}"
	}
	return "{adbc: " + c.driver + ", url: " + yamldoc.Quote(c.url) + "}"
}

// connect settles the connection and dbt's target.
func (im *importer) connect(target string) {
	target, out, unread := im.settings.readOutput(target)
	im.target = target
	c := &im.connection
	switch adapter := im.Metadata.Adapter; adapter {
	case "duckdb":
		c.database = im.commonDatabase()
		if unread == nil && (out.Path == "" || strings.Contains(resolved(out.Path), ":")) {
			im.note("", "the DuckDB database is not a local file, so Partita sees none of its tables", "")
			return
		}
		c.url = "duckdb:" + im.duckPath(out.Path)
	case "postgres":
		c.database, c.url = im.commonDatabase(), postgresURL(out)
		im.note("", "no password was copied", "if the server wants one, set PGPASSWORD or use ~/.pgpass")
	case "snowflake":
		c.driver, unread = adapter, errors.New("one for Snowflake holds a secret, and none is copied")
	case "bigquery":
		c.driver, c.url, unread = adapter, "bigquery://"+url.PathEscape(im.commonDatabase()), nil
		if out.Location != "" {
			c.url += "?location=" + url.QueryEscape(resolved(out.Location))
		}
	default:
		im.note("", fmt.Sprintf("Partita has no connection for dbt's adapter %q, so it sees none of the tables", adapter), "")
		return
	}
	if unread == nil && strings.Contains(c.url, "{{") {
		unread = errors.New("the profile has Jinja other than env_var()")
	}
	if unread != nil {
		c.url = "${" + urlVariable + "}"
		im.note("", "the connection has no address: "+unread.Error(), "set "+urlVariable+", or write the url in partita.yaml")
	}
}

// duckPath respells a path from the dbt project's folder as one from Partita's.
func (im *importer) duckPath(path string) string {
	spelt := deferred(path, literal)
	if filepath.IsAbs(resolved(path)) || im.folder == "." {
		return spelt
	}
	return literal(im.folder) + "/" + spelt
}

func postgresURL(out output) string {
	part := func(value string) string { return deferred(value, url.PathEscape) }
	user := deferred(out.User, func(name string) string { return url.User(name).String() })
	address := fmt.Sprintf("postgres://%s@%s:%s/%s", user, part(out.Host), part(cmp.Or(out.Port, "5432")), part(cmp.Or(out.DBName, out.Database)))
	if out.SSLMode != "" {
		address += "?sslmode=" + part(out.SSLMode)
	}
	return address
}

// commonDatabase returns the database that most models are in, which is taken for the profile's.
func (m *manifest) commonDatabase() (common string) {
	counts := map[string]int{}
	for _, n := range m.sortedNodes() {
		if k := m.kindOf(n); k == source || k == leftOut {
			continue
		}
		counts[n.Database]++
		if counts[n.Database] > counts[common] {
			common = n.Database
		}
	}
	return common
}

const namePart = "(?:\"(?:[^\"{]|\"\")+\"|`[^`{]+`|[\\pL\\d_$-]+)"

var relationName = lazy.Regexp(`^(?:` + namePart + `\.)?(` + namePart + `\.` + namePart + `)$`)

// tableOf returns a node's table as the connection knows it, or "" if the connection cannot see it.
func (c connection) tableOf(n *node) string {
	match := relationName().FindStringSubmatch(n.Relation)
	switch {
	case !c.exists() || match == nil:
		return ""
	case c.database == "":
		return n.Relation
	case n.Database != c.database:
		return ""
	}
	return match[1]
}
