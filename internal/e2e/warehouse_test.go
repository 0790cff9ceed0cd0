package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/store/storetest"
	"github.com/partita-dev/partita/internal/testserver"
)

// warehouse is a project on a stand-in for Snowflake or BigQuery, as the connection w.
type warehouse struct {
	*testserver.Warehouse
	*storetest.Database
	t   *testing.T
	dir string
	run func(wantCode int, args ...string) string
}

func eachWarehouse(t *testing.T, test func(*testing.T, *warehouse)) {
	t.Parallel()
	for _, dialect := range []string{"snowflake", "bigquery"} {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			server := testserver.StartWarehouse(t, dialect)
			test(t, &warehouse{Warehouse: server, Database: storetest.New(t).Connect(server.Connection), t: t})
		})
	}
}

func (w *warehouse) declare(datasets string) {
	w.dir = projectWith(w.t, "start: 2024-03-09\nconnections: {w: "+w.Warehouse.Connection+"}\n"+datasets)
	w.run = commandIn(w.t, w.dir, nil, "--now", "2024-03-12T12:00Z")
}

// as picks the spelling for this warehouse.
func (w *warehouse) as(snowflake, bigQuery string) string {
	if w.Dialect == "snowflake" {
		return snowflake
	}
	return bigQuery
}

func (w *warehouse) holds(query string, want ...string) {
	w.t.Helper()
	if got := w.Ask(query); !slices.Equal(got, want) {
		w.t.Errorf("%s: got %q, want %q", query, got, want)
	}
}

// matching returns the statements since the last look that match a pattern.
func (w *warehouse) matching(pattern string) (texts []string) {
	for _, s := range w.Statements() {
		if text := s.Tag + " " + s.Text; regexp.MustCompile(pattern).MatchString(text) {
			texts = append(texts, text)
		}
	}
	return texts
}

func TestAPipelineInAWarehouse(t *testing.T) {
	eachWarehouse(t, func(t *testing.T, w *warehouse) {
		// New York's March 10 has 23 hours, and ends at 04:00 UTC.
		w.Exec("CREATE TABLE orders (placed_at " + w.as("TIMESTAMP_TZ", "TIMESTAMP") + ", shop TEXT, amount NUMERIC(10, 2))" +
			w.as("", " PARTITION BY DATE(placed_at)"))
		awkward := w.Database.Connection.Text(`o'n\`)
		w.Exec(`INSERT INTO orders VALUES ('2024-03-10 04:59:59.9+00:00', 'a', 1.25), ('2024-03-10 05:00:00+00:00', 'a', 20),
			('2024-03-11 03:59:59+00:00', 'a', 300), ('2024-03-11 04:00:00+00:00', 'a', 4000), ('2024-03-10 12:00:00+00:00', ` + awkward + `, 5)`)
		w.Exec("CREATE TABLE log (n INTEGER)")
		w.declare(`timezone: America/New_York
x-table: &table {grain: day, connection: w, keys: {shop: [a, 'o''n\']}}
datasets:
  raw.orders: {<<: *table, table: orders, time_column: placed_at, empty: ok}
  daily:
    <<: *table
    table: daily
    time_column: day
    checks: [{not_null: n}]
    sql: |
      select count(*) as n, sum(amount) as total, 'it\'s; -- fine' as note from raw.orders ` + w.as("//", "#") + ` it's {{unknown}}
      where placed_at >= {{start}} and shop = {{shop}};
  copy: {<<: *table, table: copy, time_column: placed_at, batch: 3, sql: "select * from orders"}
  logged: {grain: day, connection: w, sql: "delete from log where n < 0; insert into log select count(*) from daily"}
  export: {grain: day, path: "out/{date}.csv", sql: "select shop, n, total::decimal(9, 2) as total, note from daily order by 1"}
  back: {grain: day, connection: w, table: back, time_column: day, sql: "select sum(n) as n from export"}
`)
		w.run(0, "check")
		expect(t, w.run(0, "preview", "daily", "2024-03-10|a"), "320")
		w.holds("SELECT count(*) AS n FROM log", "0")
		w.Statements()
		expect(t, w.run(0, "build", "daily", "2024-03-10|a"), "built 1 partition")
		first := w.Statements()
		expect(t, w.run(0, "build"), "built 20 partitions")
		w.holds("SELECT day, shop, n FROM daily WHERE n > 0", "2024-03-09 a 1", "2024-03-10 a 2", `2024-03-10 o'n\ 1`, "2024-03-11 a 1")
		w.holds("SELECT count(*) AS n FROM copy", "5")
		w.holds("SELECT n FROM log", "2", "2", "2")
		w.holds("SELECT day, n FROM back", "2024-03-09 1", "2024-03-10 3", "2024-03-11 1")
		expect(t, shell(t, w.dir, "cat out/2024-03-10.csv"), "a,2,320.00,it's; -- fine", `o'n\,1,5.00,`)
		expect(t, w.run(0, "query", "select sum(amount)::decimal(9, 2) as total from raw.orders"), "4326.25")
		expect(t, w.run(0, "build"), "nothing to build")

		w.Exec("INSERT INTO orders VALUES ('2024-03-11 01:00:00+00:00', 'a', 0.5)")
		w.Statements()
		expect(t, w.run(0, "build", "daily"), "daily 2024-03-10 | a 1 partition", "built 1 partition")
		if swaps := w.matching(`(?i)(delete from|merge into) .?daily`); len(swaps) != 1 ||
			!strings.Contains(swaps[0], w.as(`{"partita_dataset":"daily","partita_partition":"2024-03-10|a"}`, "partita_dataset:daily,partita_partition:2024-03-10_a")) {
			t.Errorf("one late row led to %q", swaps)
		}
		w.holds("SELECT n FROM daily WHERE total = 320.5", "3")
		if left := w.Tables("partita_"); len(left) > 0 {
			t.Errorf("%q is left behind", left)
		}
		matchGolden(t, w.Dialect+".sql", first)
		if out := shell(t, w.dir, "cat .partita/*.db*"); strings.Contains(out, testserver.WarehousePassword) {
			t.Error("the ledger holds the password")
		}
	})
}

func matchGolden(t *testing.T, name string, statements []testserver.Statement) {
	// Tables are scanned side by side, so only the statements with one label have an order.
	label := regexp.MustCompile(`partita_dataset[^';}]*`)
	slices.SortStableFunc(statements, func(a, b testserver.Statement) int {
		return strings.Compare(label.FindString(a.Tag+a.Text), label.FindString(b.Tag+b.Text))
	})
	var b strings.Builder
	for _, s := range statements {
		if s.Tag != "" {
			b.WriteString("-- " + s.Tag + "\n")
		}
		b.WriteString(s.Text + ";\n\n")
	}
	text := regexp.MustCompile(`(?i)(partita_staged_|/\* partita )\w+`).ReplaceAllString(b.String(), "${1}X")
	path := filepath.Join("testdata", name)
	if os.Getenv("UPDATE_SCRIPTS") != "" {
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || string(want) != text {
		t.Errorf("the statements differ from %s (%v):\n%s", path, err, text)
	}
}

func TestAPollScansOnlyWhatHasChanged(t *testing.T) {
	eachWarehouse(t, func(t *testing.T, w *warehouse) {
		const tables, scans = 100, `(?i)FROM \S*\bt\d+\b`
		datasets := "datasets:\n  total: {grain: day, connection: w, table: total, time_column: day, sql: select cast(sum(n) as integer) as n from t7}\n"
		var statements []string
		for i := range tables {
			datasets += fmt.Sprintf("  t%d: {grain: day, connection: w, table: t%[1]d, time_column: day}\n", i)
			statements = append(statements, fmt.Sprintf("CREATE TABLE t%d %s AS SELECT CAST('2024-03-09' AS DATE) AS day, 1 AS n", i, w.as("", "PARTITION BY day")))
		}
		w.Exec(strings.Join(statements, ";") + "; INSERT INTO t7 VALUES ('2024-03-10', 2), ('2024-03-11', 3)")
		w.declare(datasets)
		w.run(0, "build", "total")
		w.Statements()
		w.run(0, "status")
		if first := w.matching(scans); len(first) != tables-1 {
			t.Errorf("the first poll made %d scans", len(first))
		}
		w.run(0, "status")
		if again := w.matching(`(?i)count\(|partita_row`); len(again) > 0 {
			t.Errorf("a poll of tables that had not changed sent %q", again)
		}

		w.Exec("INSERT INTO t7 VALUES ('2024-03-10', 40)")
		w.Statements()
		expect(t, w.run(0, "plan", "total"), "total 2024-03-10 1 partition")
		late := w.matching(scans)
		if len(late) != 1 || w.Dialect == "bigquery" && !strings.Contains(late[0], "WHERE (`day` >= DATE '2024-03-10' AND `day` < DATE '2024-03-11') GROUP") {
			t.Errorf("a late row led to %q", late)
		}
		expect(t, w.run(0, "build", "total"), "built 1 partition")
		w.holds("SELECT n FROM total", "1", "3", "42")
		w.Exec("DELETE FROM t7 WHERE n = 3")
		expect(t, w.run(0, "status", "t7"), "missing 2024-03-11")
	})
}

func TestValuesSurviveAWarehouse(t *testing.T) {
	eachWarehouse(t, func(t *testing.T, w *warehouse) {
		w.Exec("CREATE TABLE whole (v INTEGER); CREATE TABLE grows (v NUMERIC(10, 0)); CREATE TABLE coarse (day DATE, v INTEGER); CREATE TABLE spelt (day INTEGER, v INTEGER);" +
			"INSERT INTO spelt VALUES (20240309, 1), (20240310, 20)")
		const row = `9007199254740993 as big, 0.1::double + 0.2 as inexact, 1.25 as exact, 'a''b\\' || chr(10) || 'é' as words, '\\x00\\xFF'::blob as bytes, ` +
			`date '2024-01-02' as d, timestamp '2024-01-02 03:04:05.678901' as reading, timestamptz '2024-01-02 03:04:05+02' as instant, true as yes, null::int as nothing`
		w.declare(`x-table: &table {connection: w}
datasets:
  one: {path: one.csv, sql: select 1 as n}
  direct: {path: direct.csv, sql: "select ` + row + `"}
  kept: {<<: *table, table: kept, sql: "select ` + row + ` from one"}
  returned: {path: returned.csv, sql: "select * replace (exact::decimal(3, 2) as exact) from kept"}
  many: {<<: *table, table: many, sql: "select range as v from range(5000), one"}
  whole: {<<: *table, table: whole, sql: "select 3.49 as v from one"}
  grows: {<<: *table, table: grows, on_schema_change: add, sql: "select 12345678901234 as v, 'new' as more from one"}
  scaled: {<<: *table, table: scaled, sql: "select 1.25 as v from one"}
  coarse: {<<: *table, table: coarse, grain: hour, time_column: day, sql: "select 1 as v"}
  astray: {<<: *table, table: astray, grain: day, time_column: day, sql: "select cast('2020-01-01' as date) as day"}
  spelt: {<<: *table, table: spelt, grain: day, time_column: day, time_format: "%Y%m%d"}
  meant: {<<: *table, table: meant, grain: day, time_column: day, time_format: "%Y%m%d", sql: "select max(v) as v from spelt where ` + w.as("day >= {{start}}", "true") + `"}
`)
		w.run(0, "build", "direct")
		w.run(0, "build", "returned")
		shell(t, w.dir, "diff -i direct.csv returned.csv")
		w.run(0, "build", "many")
		w.holds("SELECT count(DISTINCT v) AS n, max(v) AS most FROM many", "5000 4999")
		expect(t, w.run(1, "build", "whole"), "cannot hold the result's value", "3.49")
		w.holds("SELECT count(*) AS n FROM whole", "0")
		w.run(0, "build", "grows")
		w.holds("SELECT more FROM grows WHERE v = 12345678901234", "new")
		w.run(0, "build", "scaled")
		shell(t, w.dir, "sed -i.bak 's/select 1.25 as v/select 1.2500000001 as v/' partita.yaml")
		expect(t, w.run(1, "build", "scaled"), "cannot hold the result's value")
		expect(t, w.run(1, "build", "coarse", "2024-03-10-05"), "would show 0")
		expect(t, w.run(1, "build", "astray", "2024-03-10"), "2020-01-01", "outside")
		w.run(0, "build", "meant", "2024-03-10")
		w.holds("SELECT day, v FROM meant", "20240310 20")
	})
}

func TestAWarehouseIsToldToStop(t *testing.T) {
	eachWarehouse(t, func(t *testing.T, w *warehouse) {
		w.Exec("CREATE TABLE digits AS SELECT 1 AS n UNION ALL SELECT 2 UNION ALL SELECT 3 UNION ALL SELECT 4")
		endless := "select sum(d0.n"
		from := " from digits d0"
		for i := 1; i < 20; i++ {
			endless, from = fmt.Sprintf("%s * d%d.n", endless, i), fmt.Sprintf("%s cross join digits d%d", from, i)
		}
		w.declare("datasets:\n  slow: {connection: w, table: slow, sql: " + endless + ") as n" + from + "}")
		isRunning := func() bool {
			return slices.ContainsFunc(w.Running(), func(text string) bool { return strings.Contains(text, "d19") })
		}
		until := func(what string, happened func() bool) {
			for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(20 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("the query never %s", what)
				}
			}
		}
		build := exec.Command("partita", "build", "-C", w.dir)
		if err := build.Start(); err != nil {
			t.Fatal(err)
		}
		until("started", isRunning)
		if err := build.Process.Signal(os.Interrupt); err != nil {
			t.Fatal(err)
		}
		if build.Wait() == nil {
			t.Error("the build succeeded")
		}
		until("ended", func() bool { return !isRunning() })
	})
}
