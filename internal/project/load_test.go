package project

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/graph"
)

type files map[string]string

func getenv(name string) (string, bool) {
	value, ok := map[string]string{"DATA": "/data", "DB": "postgres://app:hunter2@db:5432/live?sslmode=require&password=hunter2"}[name]
	return value, ok
}

func writeProject(t testing.TB, text string, others files) string {
	t.Helper()
	dir := t.TempDir()
	write := func(name, content string) {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	write(FileName, text)
	for name, content := range others {
		write(name, content)
	}
	return dir
}

func load(t *testing.T, text string, others files) *Project {
	t.Helper()
	p, err := Load(writeProject(t, text, others), getenv)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func expect(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

const fullProject = `
timezone: America/New_York
week_start: sunday
start: 2013-01-01
include: [more/*.yaml]
connections: {warehouse: {url: "${DB}"}}
ledger: ${DB}
executor: {temporal: "localhost:7233", tls: true}
notify: {webhook: "https://example.com/hook"}
history: {builds: 5}
x-job: &job {run: "true", retries: 2, timeout: 30m}
datasets:
  weather:
    grain: Hourly
    keys: {site: &sites [NO, 007, 1.10, null], shop: {file: shops.csv}}
    path: ${DATA}/${SUB:-raw}/{site}/{shop}/{date}/{hour}
    expect: {days: fri-mon, except: [holidays.txt, 2013-07-04]}
  daily:
    grain: DAY
    keys: {site: *sites}
    inputs: {hours: {dataset: weather, allow_missing: 10%, time: {from: 2 days, to: 1d after}, keys: {shop: latest}}}
    table: daily
    connection: warehouse
    time_column: day
    protect: 10d
    sql: with w as (select * from hours) select * from w, Customers
  trend:
    <<: *job
    retries: 3
    schedule: 0 2 * * mon-7
    data_window: {max_delay: 2h, amount: 1w}
    inputs: [daily]
`

var fullFiles = files{
	"more/a.yaml":  "datasets: {customers: {keys: {id: {discover: {idle_after: 14d}}}, path: 'c/{id}.csv'}}",
	"shops.csv":    "\uFEFFCity;Shop;Start\r\nOslo;007;2013-02-01\r\nBergen;b;\r\n",
	"holidays.txt": "date,name\n2013-01-01,New Year # fixed\n\n2013-12-25 Christmas\n",
}

func TestLoad(t *testing.T) {
	p := load(t, "\uFEFF"+strings.ReplaceAll(fullProject, "\n", "\r\n"), fullFiles)
	weather, daily, trend := p.Datasets["weather"], p.Datasets["daily"], p.Datasets["trend"]
	expect(t, "files", len(p.Files), 4)
	expect(t, "executor", *p.Executor, Executor{Temporal: "localhost:7233", Namespace: "default", Queue: "partita", TLS: true})
	expect(t, "history", p.History, History{Builds: 5, Days: 30})
	expect(t, "values as typed", slices.Sorted(slices.Values(weather.Keys[0].Values)), []string{"007", "1.10", "NO", "null"})
	expect(t, "values from a file", weather.Keys[1].Values, []string{"007", "b"})
	expect(t, "a start from a file", weather.Keys[1].Marks["007"].Start.String(), "2013-02-01")
	expect(t, "path", weather.Store.Location, "/data/raw/{site}/{shop}/{date}/{hour}")
	expect(t, "weekdays", weather.Expect.Weekdays, []time.Weekday{time.Sunday, time.Monday, time.Friday, time.Saturday})
	expect(t, "holidays", fmt.Sprint(weather.Expect.Except), "[2013-01-01 2013-12-25 2013-07-04]")
	expect(t, "identity", daily.Store.Identity, "table daily at postgres://db:5432/live")
	expect(t, "inputs", daily.Inputs, []graph.Input{{
		Alias: "hours", Dataset: "weather", AllowMissing: graph.Allowance{Percent: 10},
		Time: graph.TimeRule{Kind: graph.TimeRange, From: calendar.Step{N: 2, Unit: calendar.Day}, To: calendar.Step{N: -1, Unit: calendar.Day}},
		Keys: map[string]graph.KeyRule{"shop": {Kind: graph.KeyLatest}},
	}, {Alias: "customers", Dataset: "customers"}})
	expect(t, "merged job", []any{trend.Job.Run, trend.Job.Retries, trend.Job.Timeout}, []any{"true", 3, 30 * time.Minute})
	expect(t, "grain of a schedule", trend.Calendar.Grain(), calendar.Day.Grain())
	expect(t, "file of a dataset", p.Datasets["customers"].File, "more/a.yaml")
}

func TestKeyFiles(t *testing.T) {
	for content, want := range map[string]string{
		"a\nb\na\n":                         "[a b] 0",
		"shop\na\n":                         "[a] 0",
		"shop_id,city\na,Oslo\n":            "[a] 0",
		"code,end\na,2024-02\nb,\n":         "[a b] 1",
		"a\nb,2024-02-01\nc,2024-03,2024\n": "[a b c] 2",
	} {
		key := load(t, "start: 2024\ndatasets: {d: {grain: day, keys: {shop: {file: k.csv}}}}", files{"k.csv": content}).Datasets["d"].Keys[0]
		expect(t, content, fmt.Sprint(key.Values, len(key.Marks)), want)
	}
}

func TestSchedules(t *testing.T) {
	for text, same := range map[string]string{
		"0 0 * * 7": "0 0 * * sun", "@Weekly": "0 0 * * 0", "0 0 * * 5-7": "0 0 * * 0,5,6", "0 0 * * FRI-SUN": "0 0 * * 0,5,6",
		"0 0 * * 1-7/2": "0 0 * * 0,1,3,5", "0 0 * * 2-7/2": "0 0 * * 2,4,6", "0 0 1 JAN *": "@yearly", "0 0 * * sun-sun": "@weekly",
	} {
		got, err := ParseSchedule(text)
		want, wantErr := ParseSchedule(same)
		if err != nil || wantErr != nil || got != want {
			t.Errorf("%s is %+v (%v), but %s is %+v (%v)", text, got, err, same, want, wantErr)
		}
	}
	both, _ := ParseSchedule("0 0 1 * mon")
	one, _ := ParseSchedule("0 0 1 * *")
	expect(t, "either day", []bool{both.EitherDay, one.EitherDay}, []bool{true, false})
}

func TestJobHash(t *testing.T) {
	hash := func(settings string, others files) uint64 {
		return load(t, "datasets:\n  d: {path: out, "+settings+"}", others).Datasets["d"].Job.Hash
	}
	query := hash("sql: select 1", nil)
	expect(t, "comments and retries", hash("retries: 2, sql_file: q.sql", files{"q.sql": "-- one\nselect\n  1;\n"}), query)
	script := hash("run: ./a.sh, watch: ['*.sh', lib]", files{"a.sh": "1", "lib/x.py": "1"})
	expect(t, "order and caches", hash("run: ./a.sh, watch: [lib, a.sh]", files{"a.sh": "1", "lib/x.py": "1", "lib/__pycache__/x.pyc": "2"}), script)
	changed := []uint64{
		query, script, hash("sql: select 2", nil), hash("sql: select 1, format: csv", nil), hash("run: select 1", nil),
		hash("run: ./a.sh, watch: ['*.sh', lib]", files{"a.sh": "1", "lib/x.py": "2"}),
		hash("run: x, assets: a", files{"a/q.sql": "1"}), hash("run: x, assets: a", files{"a/q.sql": "2"}), hash("run: x, assets: a", files{"a/r.sql": "1"}),
	}
	expect(t, "distinct hashes", len(slices.Compact(slices.Sorted(slices.Values(changed)))), len(changed))
}

// Ledgers hold this, so it must not change.
func TestChecksHash(t *testing.T) {
	const checks = "[{not_null: [a]}, {values: {b: [x]}}, {rows: {min: 12.5%}}, {rows: {max: 3000000}}, {sql: from d}, {run: x}]"
	p := load(t, "start: 2024\ndatasets: {d: {grain: day, path: 'd/{date}', checks: "+checks+"}}", nil)
	expect(t, "hash", p.Datasets["d"].Checks.Hash, uint64(0xa3f1c650b466b59f))
}

func TestDatasetsMayShareAPlaceWithoutHarm(t *testing.T) {
	load(t, `
start: 2024-01-01
datasets:
  hours: {grain: hour, path: "raw/{date}/{hour}"}
  days: {grain: day, path: "raw/{date}"}
  shops: {keys: {shop: [a, b]}, path: "out/{shop}.csv", run: x}
  more: {keys: {shop: [c]}, path: "out/{shop}.csv", run: x}
  total: {path: out/total.csv, run: x}
  old: {grain: day, end: 2024-05, path: "t/{date}", run: x}
  new: {grain: day, start: 2024-06, path: "t/{date}", run: y}
`, nil)
}

func TestWarnings(t *testing.T) {
	p := load(t, "include: none/*.yaml\ndatasets:\n  sales: {}\n  d: {sql: select * from sale}", nil)
	got := fmt.Sprint(p.Warnings())
	for _, want := range []string{"partita.yaml:1:10: include: no file matches", "partita.yaml:4:12: d: the query reads sale", "did you mean sales?"} {
		if !strings.Contains(got, want) {
			t.Errorf("the warnings lack %q:\n%s", want, got)
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, size := range []struct{ datasets, values int }{{200, 0}, {1000, 0}, {10000, 0}, {10, 1000}, {10, 10000}} {
		keys, place := "", ""
		if size.values > 0 {
			values := make([]string, size.values)
			for i := range values {
				values[i] = fmt.Sprint("k", i)
			}
			keys, place = "keys: {k: ["+strings.Join(values, ", ")+"]}, ", "{k}/"
		}
		var text strings.Builder
		text.WriteString("start: 2021-01-01\ndatasets:\n  d0: {grain: day}\n")
		for i := 1; i <= size.datasets; i++ {
			fmt.Fprintf(&text, "  d%d: {grain: day, %spath: 'out/{date}/%sd%[1]d.txt', run: 'true', inputs: {d%[4]d: {time: {from: 6d}}}}\n", i, keys, place, i-1)
		}
		dir := writeProject(b, text.String(), nil)
		b.Run(fmt.Sprintf("%d datasets, %d values", size.datasets, size.values), func(b *testing.B) {
			for b.Loop() {
				if _, err := Load(dir, getenv); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
