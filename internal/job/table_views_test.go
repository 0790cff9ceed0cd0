package job

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
)

func TestATimeColumnComparesWithMacros(t *testing.T) {
	// Of each three rows, the middle one is within March 5, as the reader's settings have it.
	cases := []struct{ column, settings, reader, rows string }{
		{"text", "", "day_start: '06:00',", "'2024-03-05T05:59:59', '2024-03-05T06:00:00', '2024-03-06T06:00:00'"},
		{"text", "", "", "'2024-03-05T04:59:59Z', '2024-03-06T04:59:59.5Z', '2024-03-06T14:00:00+09:00'"},
		{"text", "", "", "'2024-03-04 23:59', '2024-03-05 00:00', '2024-03-06 00:00'"},
		{"text", "time_format: '%d/%m/%Y',", "", "'04/03/2024', '05/03/2024', '06/03/2024'"},
		{"integer", "", "", "20240304, 20240305, 20240306"},
		{"bigint", "time_format: '%s',", "", "1709614799, 1709614800, 1709701200"},
		{"timestamp", "timezone: UTC,", "", "'2024-03-05 04:59:59', '2024-03-06 04:59:59', '2024-03-06 05:00:00'"},
		{"text", "timezone: UTC,", "", "'2024-03-05T04:59:59', '2024-03-06T04:59:59', '2024-03-06T05:00:00'"},
		{"date", "timezone: UTC,", "", "'2024-03-04', '2024-03-05', '2024-03-06'"},
		{"date", "day_start: '06:00',", "day_start: '06:00',", "'2024-03-04', '2024-03-05', '2024-03-06'"},
	}
	eachDatabase(t, func(t *testing.T, db testDatabase) {
		for _, c := range cases {
			t.Run(c.column+" "+c.rows, func(t *testing.T) {
				const query = `sql: "select sum(n) as n from src where seen >= {{start}} and src.seen < {{end}}"`
				f := db.project(t, `
	src: {grain: day, `+c.settings+` connection: c, table: src, time_column: seen}
	near: {grain: day, `+c.reader+` connection: c, path: "near/{date}.csv", `+query+`}
	far: {grain: day, `+c.reader+` path: "far/{date}.csv", `+query+`}`)
				var rows [3]any
				for i, value := range strings.Split(c.rows, ", ") {
					rows[i] = value
				}
				f.exec("CREATE TABLE src (seen " + c.column + ", n int)")
				f.exec(fmt.Sprintf("INSERT INTO src VALUES (%s, 1), (%s, 20), (%s, 300)", rows[:]...))
				for _, reader := range []string{"near", "far"} {
					cal := f.project.Datasets[reader].Calendar
					fifth := f.march(reader, 5, 5).Periods.Lo
					if cal.ID(fifth) != "2024-03-05" {
						fifth++
					}
					day := store.Slice{Periods: span.Range{Lo: fifth, Hi: fifth + 1}}
					f.build(reader, day, input("src", f.march("src", 2, 9)))
					f.wrote(reader+"/2024-03-05.csv", "20")
				}
			})
		}
	})
}

func TestSQLiteTimesKeepTheirSpelling(t *testing.T) {
	f := testDatabase{name: "sqlite"}.project(t, `
	iso: {grain: day, connection: c, table: iso, time_column: seen}
	unix: {grain: day, connection: c, table: unix, time_column: s, time_format: "%s"}
	out: {grain: day, connection: c, path: "{date}.csv", sql: "select seen from iso where seen = {{start}}
		union all select s from unix where datetime(s, 'unixepoch') >= {{start}}"}`)
	f.exec("CREATE TABLE iso AS SELECT '2024-03-05T05:00:00Z' AS seen; CREATE TABLE unix AS SELECT 1709650000 AS s")
	day := f.march("out", 5, 5)
	f.build("out", day, input("iso", day), input("unix", day))
	f.wrote("2024-03-05.csv", "2024-03-05T05:00:00Z\n1709650000")
}

func TestAFilledTimeFollowsItsFormat(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db testDatabase) {
		const table = "grain: day, connection: c, time_column: d, sql: select 1 as n"
		f := db.project(t, `
	fresh: {`+table+`, table: fresh, time_format: "%d/%m/%Y"}
	numbered: {`+table+`, table: numbered, time_format: "%Y%m%d"}
	unix: {`+table+`, table: unix, time_format: "%s"}`)
		f.exec("CREATE TABLE numbered (d integer, n integer)")
		for name, want := range map[string]string{"fresh": "05/03/2024", "numbered": "20240305", "unix": "1709614800"} {
			f.build(name, f.march(name, 5, 5))
			f.build(name, f.march(name, 5, 5))
			f.answers("SELECT max(d) FROM "+name+" HAVING count(*) = 1", want)
		}
	})
}

func TestAnInputThatIsNamedByItsTable(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db testDatabase) {
		schema := map[string]string{"sqlite": "main", "duckdb": "main", "postgres": "public"}[db.name]
		queries := []struct{ settings, query, want string }{
			{"connection: c", "select sum(n) from sales", "1"},
			{"connection: c, inputs: [orders]", "select sum(SALES.n) from SALES where n > 0", "1"},
			{"inputs: {o: {dataset: orders}}", "select sum(s.n) from sales s join sales on s.n = sales.n", "1"},
			{"connection: c", "with orders as (select * from sales) select sum(n) from orders", "1"},
			{"connection: c, inputs: [orders]", "select sum(" + schema + ".sales.n) from " + schema + ".sales", "1"},
			{"connection: c", "select sum(sales.n) from orders, sales", "21"},
			{"connection: c, inputs: [orders]", "select sum(n) from /* @ignoreupstream */ sales", "21"},
		}
		names := []string{schema + ".sales"}
		switch db.name {
		case "sqlite":
			names = append(names, "[main].[sales]", "`main`.sales")
		case "duckdb":
			names = append(names, "shop.main.sales")
		case "postgres":
			address, err := pgconn.ParseConfig(db.server.URL)
			if err != nil {
				t.Fatal(err)
			}
			names = append(names, address.Database+".public.sales", `"`+address.Database+`" . PUBLIC."sales"`)
		}
		for _, name := range names {
			column := name + ".n"
			if name[0] == '[' {
				column = "sales.n"
			}
			queries = append(queries, []struct{ settings, query, want string }{
				{"connection: c", "select sum(" + column + ") from " + name, "1"},
				{"connection: c, inputs: [orders]", "select sum(" + schema + ".sales.n) from " + name, "1"},
			}...)
		}
		for _, q := range queries {
			f := db.project(t, fmt.Sprintf(`
	orders: {grain: day, connection: c, table: sales, time_column: d}
	out: {grain: day, path: "{date}.csv", %s, sql: %q}`, q.settings, q.query))
			f.exec("CREATE TABLE sales (d date, n int); INSERT INTO sales VALUES ('2024-03-01', 1), ('2024-03-02', 20)")
			day := f.march("out", 1, 1)
			read := input("orders", day)
			read.Alias = f.project.Datasets["out"].Inputs[0].Alias
			f.build("out", day, read)
			f.wrote("2024-03-01.csv", q.want)
		}

		f := db.project(t, `
	orders: {grain: day, connection: c, table: sales, time_column: d}
	twice: {grain: day, path: "{date}.csv", inputs: {a: {dataset: orders}, b: {dataset: orders}}, sql: from sales}
	move: {grain: day, connection: c, sql: "create table kept as select * from sales; delete from sales where n = 1"}`)
		f.exec("CREATE TABLE sales (d date, n int); INSERT INTO sales VALUES ('2024-03-01', 1), ('2024-03-02', 20)")
		day := f.march("move", 1, 1)
		f.fails(f.task("twice", day), "several inputs: a, b")
		f.build("move", day, input("orders", day))
		f.answers("SELECT (SELECT sum(n) FROM kept) || ' ' || (SELECT sum(n) FROM sales)", "1 20")
	})
}
