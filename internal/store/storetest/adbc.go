package storetest

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/table"
)

// Database is a test's own way into a connection that has a driver, as some other program would have.
type Database struct {
	f          *Fixture
	set        *store.Set
	Connection *table.Connection
	Dialect    string
}

// Connect opens one, given its entry in `connections`. A file in it is found from the fixture's folder.
func (f *Fixture) Connect(connection string) *Database {
	f.Helper()
	text := fmt.Sprintf("connections: {c: %s}\ndatasets: {d: {connection: c, sql: select 1}}\n", connection)
	p, err := project.LoadEdited(f.Dir, os.LookupEnv, map[string][]byte{project.FileName: []byte(text)})
	f.Must(err)
	db := &Database{f: f, set: store.NewSet(p, nil), Dialect: p.Datasets["d"].Store.Dialect}
	f.Cleanup(func() { f.Must(db.set.Close()) })
	db.Connection, err = table.ConnectionOf(db.set, "d")
	f.Must(err)
	return db
}

func fixed(text string) store.Composer {
	return func(store.RowsFunc) (string, error) { return text, nil }
}

// Exec runs statements. The type TEXT is respelt for BigQuery.
func (db *Database) Exec(statements string) {
	db.f.Helper()
	if db.Dialect == "bigquery" {
		statements = strings.ReplaceAll(statements, " TEXT", " STRING")
	}
	db.f.Must(db.Connection.Exec(context.WithoutCancel(db.f.Context()), nil, fixed(statements)))
}

// Ask returns each row of a query as text, with a space between its values, in sorted order.
func (db *Database) Ask(query string) (rows []string) {
	db.f.Helper()
	ctx := context.WithoutCancel(db.f.Context())
	session, err := db.set.Duck().Session(ctx, "UTC")
	db.f.Must(err)
	defer session.Release()
	fetched, err := db.Connection.Fetch(ctx, session, fixed(query))
	db.f.Must(err)
	var row string
	db.f.Must(duck.EachRow(ctx, session.Conn, "SELECT concat_ws(' ', *COLUMNS(*)) FROM ("+fetched+") ORDER BY 1", []any{&row}, func() error {
		rows = append(rows, row)
		return nil
	}))
	return rows
}

// Tables lists those of the default schema whose names begin with some text in any letter case.
func (db *Database) Tables(prefix string) []string {
	db.f.Helper()
	catalog := map[string]string{
		"postgres":  "SELECT tablename::text AS name FROM pg_tables",
		"sqlite":    "SELECT name FROM sqlite_master",
		"snowflake": "SELECT table_name AS name FROM INFORMATION_SCHEMA.TABLES WHERE table_schema = CURRENT_SCHEMA()",
		"bigquery":  "SELECT table_name AS name FROM INFORMATION_SCHEMA.TABLES",
	}[db.Dialect]
	return db.Ask(fmt.Sprintf("SELECT name FROM (%s) AS listed WHERE lower(name) LIKE '%s%%'", catalog, prefix))
}
