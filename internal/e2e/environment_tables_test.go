package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/store/storetest"
	"github.com/partita-dev/partita/internal/testserver"
)

// tableTrial is a project on one database, with a way of the test's own into production's.
type tableTrial struct {
	*storetest.Fixture
	t          *testing.T
	db         *storetest.Database
	kind       string // postgres, duckdb, sqlite, snowflake or bigquery
	connection string
	run        func(wantCode int, args ...string) string
}

func newTableTrial(t *testing.T, kind, connection string) *tableTrial {
	f := storetest.New(t)
	return &tableTrial{f, t, f.Connect(connection), kind, connection, commandIn(t, f.Dir, nil, "--now", "2024-01-04")}
}

func (p *tableTrial) declare(datasets string) {
	p.Write("partita.yaml", "start: 2024-01-01\nconnections: {c: "+p.connection+"}\n"+
		"x-table: &table {grain: day, connection: c, time_column: day}\n"+datasets)
}

func (p *tableTrial) holds(query string, want ...string) {
	p.t.Helper()
	if got := p.db.Ask(query); !slices.Equal(got, want) {
		p.t.Fatalf("%s: got %q, want %q", query, got, want)
	}
}

// shows asks the environment dev for one value of each row.
func (p *tableTrial) shows(dataset, value, want string) {
	p.t.Helper()
	expect(p.t, p.run(0, "query", "--env", "dev", fmt.Sprintf("select '<' || string_agg((%s)::text, ' ' order by day) || '>' from %s", value, dataset)), "<"+want+">")
}

// files returns the content of production's database, if that is in a file.
func (p *tableTrial) files() (content string) {
	names, err := filepath.Glob(filepath.Join(p.Dir, "shop.*"))
	p.Must(err)
	for _, name := range names {
		content += p.Read(filepath.Base(name))
	}
	return content
}

func (p *tableTrial) isWarehouse() bool { return p.kind == "snowflake" || p.kind == "bigquery" }

func TestTablesInEnvironments(t *testing.T) {
	t.Parallel()
	round := func(name, kind string, connection func(t *testing.T) string) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newTableTrial(t, kind, connection(t))
			tryPromoteAndRollBack(p)
			if !p.isWarehouse() && !strings.HasPrefix(name, "adbc") {
				tryOtherColumns(p)
				tryFilledColumns(p)
			}
			if !strings.HasPrefix(name, "adbc") {
				tryDefaults(p)
			}
		})
	}
	through := func(t *testing.T, driver, url string) string {
		return fmt.Sprintf("{adbc: %q, url: %q}", testserver.Driver(t, driver), url)
	}
	round("duckdb", "duckdb", func(*testing.T) string { return "duckdb:shop.duckdb" })
	round("sqlite", "sqlite", func(*testing.T) string { return "sqlite:shop.db" })
	round("postgres", "postgres", func(t *testing.T) string { return fmt.Sprintf("%q", testserver.StartPostgres(t).URL) })
	round("adbc sqlite", "sqlite", func(t *testing.T) string { return through(t, "sqlite", "sqlite:shop.db") })
	round("adbc postgres", "postgres", func(t *testing.T) string { return through(t, "postgresql", testserver.StartPostgres(t).URL) })
	for _, kind := range []string{"snowflake", "bigquery"} {
		round(kind, kind, func(t *testing.T) string { return testserver.StartWarehouse(t, kind).Connection })
	}
}

// tryPromoteAndRollBack edits daily. Only its own database could run recent, which reads the table rates that is no dataset.
func tryPromoteAndRollBack(p *tableTrial) {
	t := p.t
	p.db.Exec(`CREATE TABLE orders (day DATE, amount INTEGER); CREATE TABLE rates (rate INTEGER); INSERT INTO rates VALUES (2);
		INSERT INTO orders VALUES ('2024-01-01', 1), ('2024-01-02', 10), ('2024-01-03', 100);
		CREATE TABLE totals (day DATE, total NUMERIC(10, 2))`)
	declare := func(options, query string) {
		p.declare(`datasets:
  orders: {<<: *table, table: orders}
  daily: {<<: *table, table: totals, batch: 2, checks: [{not_null: total}], ` + options + ` sql: "` + query + `"}
  recent:
    <<: *table
    table: recent
    inputs: {daily: {time: {from: 1d before}}}
    sql: select cast(sum(total) * max(rate) as integer) as n from totals, rates
`)
	}
	const before, after = "select day, amount as total from orders", "select day, amount * 3 as total, 'new' as note from orders where amount < 100"
	const totals = "SELECT CAST(total AS INTEGER) AS n FROM totals"
	declare("", before)
	expect(t, p.run(0, "build"), "built 6 partitions")
	production := p.files()

	declare("", after)
	expect(t, p.run(0, "preview", "daily", "2024-01-02", "--env", "dev"), "30", "new")
	expect(t, p.run(0, "build", "daily", "2024-01-02", "--env", "dev"), "built 1 partition")
	p.shows("daily", "total::int || coalesce(note, '')", "1 30new 100")
	expect(t, p.run(0, "preview", "recent", "2024-01-02", "--env", "dev"), " 62") // of production's first day, and its own second
	expect(t, strings.ToLower(p.run(0, "diff", "--env", "dev", "--json")), `"columns":[{"name":"note","after":"varchar"}]`)
	expect(t, p.run(0, "build", "--env", "dev"), "built 5 partitions")
	expect(t, p.run(0, "build", "--env", "dev"), "nothing to build")
	p.shows("recent", "n", "6 66 60")
	p.holds(totals, "1", "10", "100")
	if p.files() != production {
		t.Error("the environment has written production's file")
	}

	expect(t, p.run(0, "promote", "dev", "daily", "2024-01-01"), "which the table totals lacks")
	p.holds(totals, "1", "10", "100")
	declare("on_schema_change: add,", after)
	p.run(0, "promote", "dev")
	p.holds("SELECT CAST(total AS INTEGER) AS n, note FROM totals", "3 new", "30 new")
	p.holds("SELECT n FROM recent", "6", "60", "66")
	expect(t, p.run(0, "build"), "nothing to build")

	declare("", before)
	p.run(0, "promote", "dev")
	p.holds(totals+" WHERE note IS NULL", "1", "10", "100")
	p.holds("SELECT n FROM recent", "2", "22", "220")
	expect(t, p.run(0, "build"), "nothing to build")

	// An edit that leaves one day as it was has recent read both places.
	declare("", before+" where amount < 100 union all select day, 7 as total from orders where amount = 100")
	p.run(0, "build", "--env", "dev")
	p.run(0, "promote", "dev", "daily", "2024-01-02")
	p.run(0, "restate", "recent", "2024-01-03", "--env", "dev")
	expect(t, p.run(0, "build", "recent", "2024-01-03", "--env", "dev"), "built 1 partition")
	p.shows("recent", "n", "2 22 34")

	p.declare("datasets: {orders: {<<: *table, table: orders}}")
	p.run(0, "env", "remove", "dev")
	p.holds(totals, "1", "10", "100")
	const inSchema = "SELECT count(*) AS n FROM information_schema.tables WHERE lower(table_schema) = 'partita_dev'"
	if p.kind == "postgres" || p.kind == "snowflake" {
		p.holds(inSchema, "0")
	}
}

// tryOtherColumns has production's types round a result, and then drops and retypes columns, and undoes that.
func tryOtherColumns(p *tableTrial) {
	t := p.t
	p.db.Exec("CREATE TABLE priced (day DATE, shop INTEGER, price NUMERIC(10, 2), code INTEGER, extra INTEGER)")
	declare := func(columns string) {
		p.declare(`datasets:
  orders: {<<: *table, table: orders}
  priced: {<<: *table, table: priced, keys: {shop: ['7']}, sql: "select ` + columns + ` from orders"}
  seen:
    <<: *table
    table: seen
    inputs: {priced: {time: {from: 1d before}}}
    sql: select max(price) as price, min(cast(code as text)) as code, max(shop + 1) as shop, max(rate) as rate from priced, rates
`)
	}
	declare("amount as price, 1 as code, 2 as extra")
	p.run(0, "build")

	declare("amount + 0.126 as price, 1 as code, 2 as extra, 3 as abandoned")
	p.run(0, "build", "priced", "2024-01-02", "--env", "dev")
	rounded := map[bool]string{true: "10.126", false: "10.13"}[p.kind == "sqlite"]
	expect(t, p.run(0, "preview", "seen", "2024-01-02", "--env", "dev"), rounded+" 1 8 2")

	declare("amount as price, 'x' as code")
	p.run(0, "build", "priced", "2024-01-02", "--env", "dev")
	expect(t, p.run(0, "preview", "seen", "2024-01-02", "--env", "dev"), " 1 8 2")
	p.shows("priced", "code", "1 x 1")
	diff := p.run(0, "diff", "--env", "dev", "--json")
	if expect(t, diff, `"extra"`, `"code"`); strings.Contains(diff, "abandoned") {
		t.Errorf("a column of an earlier edit is still there: %s", diff)
	}

	declare("amount as price, 5 as code, 2 as extra")
	p.run(0, "build", "priced", "2024-01-02", "--env", "dev")
	p.shows("priced", "code + 1", "2 6 2") // it is a number again
	p.run(0, "env", "remove", "dev")
}

// tryFilledColumns promotes one day at a time to a table that fills two columns itself, and is a member of a composite.
func tryFilledColumns(p *tableTrial) {
	p.db.Exec("CREATE TABLE filled (day DATE, n INTEGER, mark INTEGER DEFAULT 9, twice INTEGER GENERATED ALWAYS AS (n * 2) " +
		map[bool]string{true: "VIRTUAL", false: "STORED"}[p.kind == "duckdb"] + ")")
	declare := func(n string) {
		p.declare(`datasets:
  orders: {<<: *table, table: orders}
  filled:
    <<: *table
    table: filled
    updated_column: mark
    checks: [{sql: "select 1 from filled, orders where n < amount"}]
    sql: select ` + n + ` as n from orders
  both: {grain: day, members: {orders: {end: 2024-01-01}, filled: {start: 2024-01-02}}}
`)
	}
	declare("amount")
	p.run(0, "build")
	declare("amount + 1")
	p.run(0, "build", "filled", "2024-01-01/2024-01-02", "--env", "dev")
	expect(p.t, p.run(0, "query", `select sum(n) + sum(amount) from "both"`, "--env", "dev"), "112")
	p.run(0, "promote", "dev", "filled", "2024-01-01")
	p.run(0, "promote", "dev")
	p.holds("SELECT n, mark, twice FROM filled", "100 9 200", "11 9 22", "2 9 4")
	declare("amount")
	p.run(0, "promote", "dev")
	p.holds("SELECT n, mark, twice FROM filled", "1 9 2", "10 9 20", "100 9 200")
	p.run(0, "env", "remove", "dev")
}

// tryDefaults tells a null that a job gave from a column that it left to the table, which its readers did not see.
func tryDefaults(p *tableTrial) {
	p.db.Exec("CREATE TABLE fees (day DATE, n INTEGER, fee INTEGER DEFAULT 5, mark INTEGER DEFAULT 9)")
	declare := func(n, sum string) {
		p.declare(`datasets:
  orders: {<<: *table, table: orders}
  fees: {<<: *table, table: fees, sql: "select ` + n + ` as n, case when amount = 1 then 2 end as fee from orders"}
  summed: {grain: day, path: "summed/{date}.csv", sql: "select ` + sum + ` from fees"}
`)
	}
	const fees = "SELECT n, coalesce(fee, 0) AS fee, mark FROM fees"
	declare("amount", "*")
	p.run(0, "build")
	declare("amount + 1", "sum(mark) as s")
	expect(p.t, strings.ToLower(p.run(1, "build", "--env", "dev")), "the query names mark, which production's table fees fills")
	declare("amount + 1", "*")
	p.run(0, "build", "--env", "dev")
	if summed := p.Read(".partita/envs/dev/summed/2024-01-01.csv"); strings.Contains(strings.ToLower(summed), "partita") {
		p.t.Errorf("a reader sees the hidden column: %s", summed)
	}
	p.run(0, "promote", "dev", "fees", "2024-01-01") // so that the environment holds rows of both kinds
	expect(p.t, p.run(0, "promote", "dev"), "to build summed 2024-01-01/2024-01-03")
	p.holds(fees, "101 0 9", "11 0 9", "2 2 9")
	declare("amount", "*")
	p.run(0, "promote", "dev")
	p.holds(fees, "1 2 9", "10 0 9", "100 0 9")
	p.run(0, "env", "remove", "dev")
}

func TestWhatATriggerAltersIsNotPromotedToItsReaders(t *testing.T) {
	t.Parallel()
	for kind, trigger := range map[string]string{
		"sqlite": "CREATE TRIGGER bump AFTER INSERT ON bumped BEGIN UPDATE bumped SET n = n + 100 WHERE rowid = new.rowid; END",
		"postgres": `CREATE FUNCTION bump() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN new.n = new.n + 100; RETURN new; END';
			CREATE TRIGGER bump BEFORE INSERT ON bumped FOR EACH ROW EXECUTE FUNCTION bump()`,
	} {
		t.Run(kind, func(t *testing.T) {
			connection := "sqlite:shop.db"
			if kind == "postgres" {
				connection = fmt.Sprintf("%q", testserver.StartPostgres(t).URL)
			}
			p := newTableTrial(t, kind, connection)
			p.db.Exec("CREATE TABLE bumped (n INTEGER); " + trigger)
			declare := func(n string) {
				p.declare(`datasets:
  bumped: {connection: c, table: bumped, sql: select ` + n + ` as n}
  seen: {connection: c, table: seen, sql: select n from bumped}
`)
			}
			declare("1")
			p.run(0, "build")
			for _, n := range []string{"2", "1"} { // the second is a rollback
				declare(n)
				if n == "2" {
					p.run(0, "build", "--env", "dev")
				}
				p.run(0, "promote", "dev")
				p.run(0, "build")
				p.holds("SELECT bumped.n, seen.n AS seen FROM bumped, seen", "10"+n+" 10"+n)
			}
		})
	}
}

func TestTwoDuckDBFilesAreBuiltSideBySide(t *testing.T) {
	t.Parallel()
	dir := projectWith(t, `start: 2024-01-01
connections: {a: "duckdb:a.duckdb", b: "duckdb:b.duckdb"}
datasets:
  a: {grain: day, connection: a, table: t, time_column: day, sql: select 1 as n}
  b: {grain: day, connection: b, table: t, time_column: day, sql: select 2 as n}
`)
	expect(t, commandIn(t, dir, nil, "--now", "2024-01-21")(0, "build", "-j", "4"), "built 40 partitions")
}

func TestAnEnvironmentsStatementsCannotWriteProductionsFile(t *testing.T) {
	t.Parallel()
	for _, connection := range []string{"duckdb:shop.duckdb", "sqlite:shop.db"} {
		p := newTableTrial(t, "", connection)
		p.db.Exec("CREATE TABLE log (n INTEGER)")
		p.declare(`datasets:
  logged: {connection: c, in_environments: true, sql: insert into log values (1)}
  told: {connection: c, table: told, in_environments: true, run: 'echo "$PARTITA_OUT" > told.txt', empty: ok}
`)
		expect(t, strings.ReplaceAll(p.run(1, "build", "logged", "--env", "dev"), "-", ""), "readonly")
		p.holds("SELECT count(*) FROM log", "0")
		p.run(0, "build", "told", "--env", "dev")
		expect(t, p.Read("told.txt"), "/.partita/envs/dev/shop.", ":told")
	}
}

func TestManyRowsOfADuckDBSchemaArePromoted(t *testing.T) {
	t.Parallel()
	p := newTableTrial(t, "duckdb", "duckdb:shop.duckdb")
	p.db.Exec("CREATE SCHEMA sales; CREATE TABLE sales.many (n DECIMAL(12, 1), mood ENUM('calm', 'cross'))")
	p.declare(`datasets: {many: {connection: c, table: sales.many, sql: "select range + 0.26 as n, 'calm' as mood from range(130000)"}}`)
	p.run(0, "build", "--env", "dev")
	expect(t, p.run(0, "query", "select count(*), min(n), min(typeof(mood)) from many", "--env", "dev"), "130000 0.3 ENUM")
	p.run(0, "promote", "dev")
	p.holds("SELECT count(*), min(n), min(mood) FROM sales.many", "130000 0.3 calm")
}

func TestAnEnvironmentKeepsToItsOwnTables(t *testing.T) {
	t.Parallel()
	server := testserver.StartPostgres(t)
	server.Exec(`CREATE SCHEMA a; CREATE SCHEMA b; CREATE SCHEMA sales; CREATE SCHEMA other; CREATE TABLE other.t AS SELECT 5 AS n;
		CREATE PUBLICATION everything FOR ALL TABLES`)
	p := newTableTrial(t, "postgres", fmt.Sprintf("%q", server.URL))
	p.declare(`environments: {schema: "{env}"}
datasets:
  a: {connection: c, table: a.t, sql: select 1 as n}
  b: {connection: c, table: b.t, sql: select 2 as n}
  t: {connection: c, table: t, sql: select 3 as n}
`)
	expect(t, p.run(2, "build", "--env", "a"), "the schema a")
	expect(t, p.run(2, "build", "--env", "public"), "the schema public")
	expect(t, p.run(2, "build", "t", "--env", "other"), "no environment made it")
	p.run(0, "env", "remove", "other")
	p.holds("SELECT n FROM other.t", "5")

	p.run(0, "build", "--env", "pr-1")
	p.holds(`SELECT a.n, b.n AS b, t.n AS t FROM "pr-1".a__t a, "pr-1".b__t b, "pr-1".t`, "1 2 3")
	p.holds("SELECT schemaname::text FROM pg_publication_tables", "other")
	server.Exec(`CREATE TABLE "pr-1".notes (n integer)`)
	p.run(0, "env", "remove", "pr-1")
	p.holds("SELECT tablename::text FROM pg_tables WHERE schemaname = 'pr-1'", "notes")

	p.run(0, "build", "--env", "gone")
	p.run(0, "env", "remove", "gone")
	p.holds("SELECT count(*) FROM pg_namespace WHERE nspname = 'gone'", "0")

	server.Exec("ALTER ROLE partita SET search_path = sales")
	expect(t, p.run(2, "build", "t", "--env", "sales"), "its schema is production's")
	p.holds("SELECT count(*) FROM pg_tables WHERE schemaname = 'sales'", "0")
	if _, err := os.Stat(filepath.Join(p.Dir, ".partita", "envs", "public")); err == nil {
		t.Error("an environment that was refused has a folder")
	}
}
