package job

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/testserver"
)

// testDatabase is one of the databases that hold tables.
type testDatabase struct {
	name   string
	server *testserver.Postgres
	// adbc is the driver through which it is reached, if any.
	adbc string
}

func eachDatabase(t *testing.T, test func(*testing.T, testDatabase)) {
	for _, name := range []string{"sqlite", "duckdb", "postgres", "sqlite through ADBC", "postgres through ADBC"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			name, _, hasDriver := strings.Cut(name, " ")
			db := testDatabase{name: name}
			if hasDriver {
				db.adbc = testserver.Driver(t, strings.Replace(name, "postgres", "postgresql", 1))
			}
			if name == "postgres" {
				db.server = testserver.StartPostgres(t)
			}
			test(t, db)
		})
	}
}

// isIn reports whether a list of names has the database's. An empty list has all.
func (db testDatabase) isIn(names string) bool {
	return names == "" || strings.Contains(names, db.name)
}

// tableFixture is a project whose connection c leads to a database that starts out empty.
type tableFixture struct {
	*fixture
	driver, address string
}

func (db testDatabase) project(t *testing.T, datasets string, files ...string) tableFixture {
	t.Helper()
	url := db.name + ":shop." + db.name
	if db.server != nil {
		url = db.server.URL
		db.server.Exec("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
	}
	connection := fmt.Sprintf("url: %q", url)
	if db.adbc != "" {
		connection += fmt.Sprintf(", adbc: %q", db.adbc)
	}
	f := newFixture(t, fmt.Sprintf("%s\nconnections: {c: {%s}}", datasets, connection), files...)
	path := filepath.Join(f.dir, "shop."+db.name)
	switch db.name {
	case "sqlite":
		return tableFixture{f, "sqlite3", path}
	case "duckdb":
		return tableFixture{f, "duckdb", path}
	}
	return tableFixture{f, "pgx", url}
}

func (f tableFixture) use(do func(*sql.DB) error) {
	f.Helper()
	db, err := sql.Open(f.driver, f.address)
	f.must(err)
	f.must(errors.Join(do(db), db.Close()))
}

func (f tableFixture) exec(statements string) {
	f.Helper()
	f.use(func(db *sql.DB) error {
		_, err := db.Exec(statements)
		return err
	})
}

// answers requires the one value of a query.
func (f tableFixture) answers(query, want string) {
	f.Helper()
	var got sql.NullString
	f.use(func(db *sql.DB) error { return db.QueryRow(query).Scan(&got) })
	if got.String != want {
		f.Errorf("%s: got %q, want %q", query, got.String, want)
	}
}

// wrote requires the rows of a CSV file, below its header.
func (f *fixture) wrote(name, want string) {
	f.Helper()
	text, err := os.ReadFile(filepath.Join(f.dir, name))
	f.must(err)
	if _, got, _ := strings.Cut(strings.TrimSuffix(string(text), "\n"), "\n"); got != want {
		f.Errorf("%s: got %q, want %q", name, got, want)
	}
}

// whole is the one partition of a dataset that has no dimension.
var whole = store.Slice{Periods: span.Range{Hi: 1}}
