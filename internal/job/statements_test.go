package job

import (
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	"github.com/partita-dev/partita/internal/testserver"
)

func TestSettingsEndWithTheirTask(t *testing.T) {
	f := newFixture(t, `
	set: {grain: day, sql: "set TimeZone = 'Asia/Tokyo'; set global default_order = 'desc'; create macro m() as 1;
		create temp table t (a int); attach ':memory:' as other; use other"}
	see:
		grain: day
		path: out/{date}.csv
		sql: select current_setting('TimeZone') as zone, (select a from (values (1), (2)) v(a) order by a limit 1) as a`)
	for day := 1; day <= 2; day++ {
		f.build("set", f.march("set", day, day))
		f.build("see", f.march("see", day, day))
		f.has(fmt.Sprintf("out/2024-03-0%d.csv", day), "zone,a\nAmerica/New_York,1\n")
	}
}

func TestStatementsReadTheirInputs(t *testing.T) {
	result := filepath.Join(t.TempDir(), "result.csv")
	f := newFixture(t, `
	rows: {grain: day, file: rows.csv, time_column: day}
	files: {grain: day, path: "files/{date}.csv"}
	d: {grain: day, sql: "create table t as select n + m as sum from rows, files; copy t to '`+result+`'"}`,
		"rows.csv", "day,n\n2024-03-01,1\n2024-03-02,2\n", "files/2024-03-02.csv", "m\n10\n")
	build := func() {
		f.build("d", f.march("d", 2, 2), input("rows", f.march("rows", 2, 2)), input("files", f.march("files", 2, 2)))
		relative, err := filepath.Rel(f.dir, result)
		f.must(err)
		f.has(relative, "sum\n12\n")
	}
	build()
	f.write("rows.csv", "day,n\n2024-03-02,200\n")
	build() // from the build's snapshot
}

func TestSettingsOnAConnectionEndWithTheirTask(t *testing.T) {
	for name, url := range map[string]func(*testing.T) string{
		"postgres": func(t *testing.T) string { return testserver.StartPostgres(t).URL },
		"sqlite":   func(*testing.T) string { return "sqlite:shop.db" },
		"duckdb":   func(*testing.T) string { return "duckdb:shop.duckdb" },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, fmt.Sprintf(`
	sales: {grain: day, table: sales, time_column: day, connection: c, sql: select 1 as n}
	create: {grain: day, connection: c, sql: create table log (n integer)}
	note: {grain: day, connection: c, sql: "create temp table t as select n from sales; insert into log select n from t"}
	total: {grain: day, connection: c, path: "out/{date}.csv", sql: select sum(n) as n from log}
connections: {c: %q}`, url(t)))
			f.build("create", f.march("create", 1, 1))
			var tasks []Task
			for day := 1; day <= 4; day++ {
				f.build("sales", f.march("sales", day, day))
				sales := input("sales", f.march("sales", day, day))
				tasks = append(tasks, f.task("note", f.march("note", day, day), sales))
			}
			f.together(tasks[:3])
			f.together(tasks[3:])
			f.build("total", f.march("total", 1, 1))
			f.has("out/2024-03-01.csv", "n\n4\n")
		})
	}
}

func TestStatementsThatLeaveATransactionOpenFail(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db testDatabase) {
		f := db.project(t, `
	open: {connection: c, sql: "begin; insert into log values (1)"}
	reopened: {connection: c, sql: "begin; insert into log values (20); commit; begin; insert into log values (300)"}
	closed: {connection: c, sql: "begin; insert into log values (4000); commit"}
	embedded: {sql: "begin; create table t (n int)"}`)
		f.exec("CREATE TABLE log (n integer)")
		for _, dataset := range []string{"open", "reopened", "embedded"} {
			f.fails(f.task(dataset, whole), "left a transaction open", "COMMIT")
		}
		f.build("closed", whole)
		f.answers("SELECT CAST(sum(n) AS TEXT) FROM log", "4020")
	})
}

func TestStatementsTakeTurnsAtAFileThatTheyAttach(t *testing.T) {
	file := filepath.Join(t.TempDir(), "shop.duckdb")
	f := newFixture(t, fmt.Sprintf(`
	note: {grain: day, sql: "attach '%s' as s; create table if not exists s.log (n int); insert into s.log values (1)"}
	total: {grain: day, connection: c, path: "out/{date}.csv", sql: select sum(n) as n from log}
connections: {c: "duckdb:%[1]s"}`, file))
	var tasks []Task
	for day := 1; day <= 8; day++ {
		tasks = append(tasks, f.task("note", f.march("note", day, day)))
	}
	f.together(tasks)
	f.build("total", f.march("total", 1, 1))
	f.has("out/2024-03-01.csv", "n\n8\n")
}

func (f *fixture) together(tasks []Task) {
	var running sync.WaitGroup
	for _, task := range tasks {
		running.Go(func() {
			if _, err := f.try(task); err != nil {
				f.Error(err)
			}
		})
	}
	running.Wait()
}
