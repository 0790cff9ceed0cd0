package job

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/testserver"
)

func TestQueriesIntoTables(t *testing.T) {
	for name, url := range map[string]func(*testing.T) string{
		"sqlite":   func(*testing.T) string { return "sqlite:///db/shop.db" },
		"duckdb":   func(*testing.T) string { return "shop.duckdb" },
		"postgres": func(t *testing.T) string { return testserver.StartPostgres(t).URL },
	} {
		t.Run(name, func(t *testing.T) {
			const table = `grain: day, keys: {shop: ["007", "o'neil"]}, connection: c, time_column: day`
			own := map[string]string{"sqlite": "sqlite_version()", "duckdb": "current_database()", "postgres": "pg_backend_pid()"}[name]
			f := newFixture(t, salesSource+`
	copy: {`+table+`, table: copy, batch: 9, sql: "select *, amount / 8 as part, [1] as list, 'a\\x00'::blob as bytes, true as yes, {{start}} as since from raw.sales"}
	total: {`+table+`, table: total, sql: "select sum(amount) as n from copy where day >= {{dstart}} and `+own+` is not null"}
	running: {`+table+`, table: running, inputs: {running: {time: previous}}, sql: "select coalesce(max(n), 0) + 1 as n from running"}
	hourly: {grain: hour, connection: c, time_column: at, table: hourly, sql: "select 1 as n"}
	many: {grain: day, connection: c, time_column: day, table: many, sql: "select range as n from range(20000), (select count(*) from raw.sales)"}
	export: {grain: day, connection: c, path: "export/{date}.csv", sql: "select shop, day, n from total where `+own+` is not null order by day"}
	types: {grain: day, path: "types/{date}.csv", sql: "select part, list, octet_length(bytes) as bytes, yes::int as yes, since::timestamptz as since from copy"}
connections: {c: {url: "`+url(t)+`"}}`, "sales.csv", sales)
			const shop = "o'neil"
			all := input("raw.sales", f.march("raw.sales", 1, 3, shop))
			first := f.build("copy", f.march("copy", 1, 3, shop), all)
			again := f.build("copy", f.march("copy", 1, 3, shop), all)
			if !slices.Equal(first, again) || first[0].Signature == 0 || first[2].Signature != 0 || first[0].Content == first[1].Content {
				t.Errorf("got %v, then %v", first, again)
			}
			f.fails(f.task("copy", f.march("copy", 1, 1, shop), all), "2024-03-02", "outside")
			f.fails(f.task("copy", f.march("copy", 1, 3, "007"), all), shop, "outside")

			f.build("total", f.march("total", 1, 1, shop), input("copy", f.march("copy", 1, 1, shop)))
			f.build("total", f.march("total", 2, 2, shop), input("copy", f.march("copy", 1, 2, shop)))
			f.build("export", f.march("export", 2, 2), input("total", f.march("total", 1, 2, shop)))
			f.has("export/2024-03-02.csv", "shop,day,n\no'neil,2024-03-01,4000\no'neil,2024-03-02,54000\n")
			f.build("types", f.march("types", 1, 1), input("copy", f.march("copy", 1, 1, shop)))
			f.has("types/2024-03-01.csv", "part,list,bytes,yes,since\n500.0,[1],2,1,2024-03-01 00:00:00-05\n")

			one := f.build("running", f.march("running", 1, 1, shop), input("running"))
			two := f.build("running", f.march("running", 2, 2, shop), input("running", f.march("running", 1, 1, shop)))
			if one[0].Content == two[0].Content {
				t.Error("a running total did not move")
			}
			// Tasks race to create a table, on the day that the clock jumps.
			tasks := []Task{f.task("many", f.march("many", 1, 1), all), f.task("many", f.march("many", 2, 2), all)}
			for hour := range f.march("hourly", 10, 10).Periods.Set().Values() {
				tasks = append(tasks, f.task("hourly", store.Slice{Periods: span.Range{Lo: hour, Hi: hour + 1}}))
			}
			var running sync.WaitGroup
			for _, task := range tasks {
				running.Go(func() {
					if written, err := f.try(task); err != nil || written[0].Signature == 0 {
						t.Errorf("%s: got %v, %v", task.Partitions[0].ID, written, err)
					}
				})
			}
			running.Wait()
		})
	}
}

func TestFromS3ThroughPostgresAndBack(t *testing.T) {
	lake, warehouse := testserver.StartS3(t), testserver.StartPostgres(t)
	testserver.UseS3(t, lake.Endpoint)
	lake.Put("raw/dt=2024-03-01/a.csv", "n\n1\n")
	lake.Put("raw/dt=2024-03-01/b.csv", "n\n20\n")
	warehouse.Exec("CREATE TABLE narrow (at date, n int)")
	f := newFixture(t, fmt.Sprintf(`
	raw: {grain: day, path: "s3://lake/raw/dt={date}"}
	loaded: {grain: day, table: loaded, connection: c, time_column: dt, sql: select * from raw}
	total: {grain: day, path: "s3://lake/total/{date}.csv", sql: "select sum(n) as n, count(*) as c from loaded"}
	parts: {grain: day, inputs: [total], path: "s3://lake/parts/{date}", marker: _SUCCESS, run: 'for name in $(cat names); do cp "$PARTITA_INPUT_TOTAL" "$PARTITA_OUT/$name"; done'}
	loose: {grain: day, path: "s3://lake/loose/{date}", run: 'touch "$PARTITA_OUT/a" "$PARTITA_OUT/b"'}
	narrow: {grain: hour, table: narrow, connection: c, time_column: at, sql: select 1 as n}
connections: {c: {url: %q}}`, warehouse.URL))
	day := f.march("raw", 1, 1)
	for _, names := range []string{"a b", "b c+d"} {
		f.write("names", names)
		f.build("loaded", day, input("raw", day))
		f.build("total", day, input("loaded", day))
		f.build("parts", day, input("total", day))
	}
	if got := lake.Get("total/2024-03-01.csv") + lake.Get("parts/2024-03-01/c+d"); got != "n,c\n21,2\ns3://lake/total/2024-03-01.csv\n" {
		t.Errorf("got %q", got)
	}
	f.fails(f.task("loose", day), "marker: _SUCCESS")
	want := "parts/2024-03-01/_SUCCESS parts/2024-03-01/b parts/2024-03-01/c+d raw/dt=2024-03-01/a.csv raw/dt=2024-03-01/b.csv total/2024-03-01.csv"
	if got := strings.Join(lake.Keys(""), " "); got != want {
		t.Errorf("the bucket holds %s", got)
	}
	hour := f.march("narrow", 1, 1)
	hour.Periods.Lo = hour.Periods.Hi - 1
	f.fails(f.task("narrow", hour), "would show 0", "unchanged")
}
