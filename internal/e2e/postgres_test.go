package e2e

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/testserver"
)

// databaseProject is a project whose commands give a server a few seconds to answer.
type databaseProject struct {
	*testing.T
	dir string
}

func (p databaseProject) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(p.Context(), "partita", append(args, "-C", p.dir)...)
	command.Env = append(os.Environ(), "PARTITA_STORE_TIMEOUT=5s")
	return command
}

func (p databaseProject) exits(code int, args ...string) string {
	p.Helper()
	command := p.command(args...)
	out, _ := command.CombinedOutput()
	if got := command.ProcessState.ExitCode(); got != code {
		p.Fatalf("%v: exit %d, want %d:\n%.2000s", args, got, code, out)
	}
	return squeeze(string(out))
}

// connect opens a database for the length of a test.
func connect(t *testing.T, driver, address string) *sql.DB {
	t.Helper()
	db, err := sql.Open(driver, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func countOf(t *testing.T, db *sql.DB, rows string) (count int) {
	t.Helper()
	if err := db.QueryRow("SELECT count(*) FROM " + rows).Scan(&count); err != nil {
		t.Fatal(err)
	}
	return count
}

func TestTablesOfAPooledPublishedSerializableServer(t *testing.T) {
	t.Parallel()
	server := testserver.StartPostgres(t)
	server.Exec("ALTER DATABASE postgres SET default_transaction_isolation = serializable")
	server.Exec(`CREATE PUBLICATION everything FOR ALL TABLES;
		CREATE TYPE mood AS ENUM ('calm', 'cross');
		CREATE TABLE src AS SELECT date '2024-01-01' + i AS d, 'calm'::mood AS m, gen_random_uuid() AS u,
			ARRAY[1, NULL, i] AS a, ARRAY['a,b', 'c"d', NULL, 'NULL'] AS s, 12345678901234567.891 / (i + 7) AS n,
			interval '-1 days +02:00' AS gap
		FROM generate_series(0, 7) i;
		CREATE TABLE far (LIKE src); CREATE TABLE near (LIKE src); CREATE TABLE own (LIKE src)`)
	pooler := testserver.StartPgBouncer(t, server)
	p := databaseProject{t, projectWith(t, fmt.Sprintf(`start: 2024-01-01
end: 2024-01-08
connections: {c: {url: %q}}
datasets:
  one: {path: one.csv, sql: select 1 as one}
  src: {%[2]s, table: src}
  far: {%[2]s, table: far, sql: "select src.* from src, one"}
  near: {%[2]s, table: near, sql: "select d, m::text, u::text, a::text, s::text, n, gap from src"}
  new: {%[2]s, table: new, keys: {k: [x, y]}, sql: select * from src}
  own:
    grain: day
    connection: c
    sql: set search_path = pg_catalog; insert into public.own select * from src
`, pooler.URL, "grain: day, connection: c, time_column: d"))}
	p.exits(0, "build", "-j", "4")
	p.exits(0, "build", "-j", "4", "--force")
	expect(t, p.exits(0, "build"), "nothing to build")

	db := connect(t, "pgx", server.URL)
	for table, want := range map[string]int{"far": 8, "near": 8, "new": 16, "own": 16} {
		all, same := countOf(t, db, table), countOf(t, db, table+" NATURAL JOIN src")
		if all != want || same != want {
			t.Errorf("%s has %d rows, of which %d are the source's; want %d", table, all, same, want)
		}
	}
}

func TestCleanKnowsASourcesTableByAnyName(t *testing.T) {
	t.Parallel()
	server := testserver.StartPostgres(t)
	server.Exec(`CREATE SCHEMA sales; CREATE SCHEMA raw; ALTER ROLE partita SET search_path = sales;
		CREATE TABLE sales.o AS SELECT date '2024-01-01' AS d; CREATE TABLE raw.o AS TABLE sales.o`)
	pooler, db := testserver.StartPgBouncer(t, server), connect(t, "pgx", server.URL)
	rowsAfterCleaning := func(source string) int {
		p := databaseProject{t, projectWith(t, fmt.Sprintf(`connections: {direct: %q, pooled: %q}
datasets:
  history: {grain: day, time_column: d, start: 2024-01-01, %s}
  recent: {grain: day, time_column: d, start: 2024-03-01, connection: direct, table: o, sql: select 1}
`, server.URL, pooler.URL, source))}
		p.exits(0, "clean", "--yes")
		return countOf(t, db, "sales.o")
	}
	for _, source := range []string{
		`connection: direct, table: '"o"'`,
		"connection: direct, table: sales.o",
		"connection: pooled, table: o",
	} {
		if rowsAfterCleaning(source) != 1 {
			t.Fatalf("clean deleted the rows of the source with %s", source)
		}
	}
	if rowsAfterCleaning("connection: direct, table: raw.o") != 0 {
		t.Error("a source in another schema kept clean from its work")
	}
}

func TestATablesServerThatFailsIsExit3(t *testing.T) {
	t.Parallel()
	server := testserver.StartPostgres(t)
	server.Exec("CREATE TABLE src AS SELECT 1 AS n")
	pooler, db := testserver.StartPgBouncer(t, server), connect(t, "pgx", server.URL)
	p := databaseProject{t, projectWith(t, fmt.Sprintf(`connections: {c: {url: %q}}
datasets:
  src: {connection: c, table: src}
  nap: {connection: c, path: nap.csv, sql: "select 1 as n from pg_sleep(600)"}
`, pooler.URL))}
	awaitWaiting := func(event string, want int) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); countOf(t, db, "pg_stat_activity WHERE wait_event = '"+event+"'") != want; {
			if time.Now().After(deadline) {
				t.Fatalf("the sessions that wait for %s never came to %d", event, want)
			}
			time.Sleep(20 * time.Millisecond)
		}
	}

	// Slow: the scan is given up, and does not stay in the lock's queue.
	holder, err := db.Begin()
	if err == nil {
		_, err = holder.Exec("LOCK src")
	}
	if err != nil {
		t.Fatal(err)
	}
	expect(t, p.exits(3, "status", "src"), "cannot read the table src", "no answer within 5s")
	awaitWaiting("relation", 0)
	if err := holder.Rollback(); err != nil {
		t.Fatal(err)
	}

	// Silent, in the middle of a job's query.
	var out strings.Builder
	build := p.command("build", "nap")
	build.Stderr = &out
	if err := build.Start(); err != nil {
		t.Fatal(err)
	}
	awaitWaiting("PgSleep", 1)
	pooler.Freeze()
	if err := build.Wait(); build.ProcessState.ExitCode() != 3 {
		t.Errorf("the build ended with %v:\n%s", err, &out)
	}
	expect(t, out.String(), "cannot run its query", "no answer within 5s")

	// Down.
	pooler.Stop()
	expect(t, p.exits(3, "status", "src"), "connection refused")
}

func TestOddKeyValuesFailAtMostTheirOwnPartitions(t *testing.T) {
	t.Parallel()
	var long string
	for len(long) < 10_000 {
		long += rand.Text() // which PostgreSQL cannot compress
	}
	values := []string{"plain", "a\x01\n\x1b[2Jb", "a\x00b", "caf\xe9", long[:3000], long}
	for _, ledger := range []string{"sqlite", "postgres"} {
		t.Run(ledger, func(t *testing.T) {
			location := "ledger.db"
			if ledger == "postgres" {
				location = testserver.StartPostgres(t).URL
			}
			p := databaseProject{t, projectWith(t, fmt.Sprintf(`ledger: %q
connections: {c: {url: "sqlite:shop.db"}}
datasets:
  src: {keys: {k: discover}, connection: c, table: src}
  rows: {keys: {k: discover}, connection: c, table: sums, sql: select sum(n) as n from src}
  files: {keys: {k: discover}, path: "files/{k}.csv", sql: select sum(n) from src}
  total: {path: total.csv, sql: select sum(n) as n from src}
`, location))}
			db := connect(t, "sqlite3", filepath.Join(p.dir, "shop.db"))
			_, err := db.Exec("CREATE TABLE src (k text, n int)")
			for _, value := range values {
				_, inserting := db.Exec("INSERT INTO src VALUES (?, 1)", value)
				err = errors.Join(err, inserting)
			}
			if err != nil {
				t.Fatal(err)
			}

			// A table holds the long values but not the bytes, and a path the reverse.
			expect(t, p.exits(1, "build"), "built 9 partitions", "not text that a table can hold", "too long for a path")
			total, _ := os.ReadFile(filepath.Join(p.dir, "total.csv"))
			expect(t, string(total), "n\n6\n")
			expect(t, p.exits(1, "build", "--json"), `"built":{}`)

			// The ledger remembers a long value's content, and so sees it change.
			if _, err := db.Exec("INSERT INTO src VALUES (?, 1)", long); err != nil {
				t.Fatal(err)
			}
			expect(t, p.exits(1, "build"), "built 2 partitions")
			if got := countOf(t, db, "sums WHERE n = 2"); got != 1 {
				t.Errorf("%d partitions were rebuilt from the new row", got)
			}
		})
	}
}
