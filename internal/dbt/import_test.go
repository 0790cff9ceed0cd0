package dbt

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestWhichRowsABatchReads(t *testing.T) {
	const fromView = "select * from {{ ref('v') }}"
	vouched := object{"meta": object{keepsEventTime: true}}
	for name, c := range map[string]struct {
		view, model string
		config      object
		inStep      bool
	}{
		"plain":                  {fromOrders, fromView, nil, true},
		"ephemeral":              {"{{ config(a=f(1)) }} " + fromOrders, fromView, as("ephemeral"), true},
		"renamed":                {"select t as u, {{ cents('x') }} as x from {{ source('raw', 'orders') }}", fromView, object{"event_time": "u"}, true},
		"another column":         {fromOrders, fromView, object{"event_time": "shipped_at"}, false},
		"no event_time":          {fromOrders, fromView, object{"event_time": nil}, false},
		"deduplicated":           {fromOrders + " qualify row_number() over (partition by id) = 1", fromView, nil, false},
		"a window in Jinja":      {"select t, {{ f('sum(x) over ()') }} as x from {{ source('raw', 'orders') }}", fromView, nil, false},
		"a branch":               {fromOrders + " where {% if a %} true {% endif %}", fromView, nil, false},
		"grouped, and vouched":   {fromOrders + " group by all", fromView, vouched, true},
		"rendered":               {fromOrders, "select * from {{ ref('v').render() }}", nil, false},
		"also rendered":          {fromOrders, fromView + ", {{ ref( 'v' ) .render() }}", nil, false},
		"another is rendered":    {fromOrders, fromView + ", {{ ref('w').render() }}", nil, true},
		"through a variable":     {fromOrders, "{% set r = ref('v') %} select * from {{ r.render() }}", nil, false},
		"a computed name":        {fromOrders, fromView + ", {{ ref(var('x')).render() }}", nil, false},
		"only in a comment":      {fromOrders, "-- depends_on: {{ ref('v') }}\nselect * from main.v", nil, false},
		"package and version":    {fromOrders, `select * from {{- ref("shop", "v", v=2) -}}`, nil, true},
		"also past a bad detour": {fromOrders + " limit 5", fromView + ", {{ source('raw', 'orders') }}", nil, false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.orders()
			f.model("v", c.view, with(as("view"), c.config), orders)
			parents := []string{"model.shop.v"}
			if strings.Contains(c.model, "source(") {
				parents = append(parents, orders)
			}
			f.model("m", c.model, batches("day"), parents...)
			f.load()
			f.is("m", "inputs", "{dbt_project: {}, v: {}, raw.orders: {}}")
			if c.inStep {
				f.is("raw.orders", "grain", "day")
			} else {
				f.is("raw.orders", "grain", "null")
				f.has(f.report, "m: any change of raw.orders reruns every batch")
			}
		})
	}
}

func TestMacrosAreWatchedAndRead(t *testing.T) {
	f := newFixture(t)
	f.orders()
	f.add("macros", "macro.shop.outer", "{{ inner() }}", nil)["depends_on"] = object{"macros": []string{"macro.utils.inner"}}
	f.add("macros", "macro.utils.inner", "sum(x) over ()", nil)
	f.add("macros", "macro.shop.unused", "", nil)
	f.add("macros", "macro.shop.generate_schema_name", "", nil)
	f.add("macros", "macro.dbt.generate_schema_name", "", nil)
	v := f.model("v", "select t, {{ outer() }} as x from {{ source('raw', 'orders') }}", as("view"))
	v["depends_on"] = object{"nodes": []string{orders}, "macros": []string{"macro.shop.outer", "macro.dbt.generate_schema_name"}}
	v["patch_path"] = "shop://models/schema.yml"
	f.write("models/schema.yml", "")
	f.model("m", "select * from {{ ref('v') }}", batches("day"), "model.shop.v")
	f.load()
	f.is("v", "watch", "[dbt/macros/outer.sql, dbt/models/schema.yml, dbt/models/v.sql, dbt/sources/orders.sql, dbt/dbt_packages/utils/macros/inner.sql]")
	f.is("dbt_project", "watch", "[dbt/dbt_project.yml, dbt/macros/generate_schema_name.sql]")
	f.is("raw.orders", "grain", "null")
}

func TestMixedBatchSizes(t *testing.T) {
	f := newFixture(t)
	f.orders()
	f.model("hourly", fromOrders, with(batches("hour"), object{"lookback": 3}), orders)
	f.model("monthly", fromOrders, with(batches("month"), object{"lookback": 2}), orders)
	f.model("daily", "select * from {{ ref('monthly') }}, {{ this }}", batches("day"), "model.shop.monthly")
	f.model("yearly", "select * from {{ ref('hourly').render() }}", batches("year"), "model.shop.hourly")
	f.useAdapter("postgres", "{host: db, user: etl, dbname: shop}")
	f.load()
	f.has(f.report, "dbt merges its batches on PostgreSQL", "daily: a batch waits until the month of monthly")
	f.is("raw.orders", "grain", "hour")
	f.is("raw.orders", "start", "2023-03-01-00")
	f.is("hourly", "start", "2024-03-05-07")
	f.is("yearly", "start", "2024-01-01")
	f.is("hourly", "refresh", "[1h, 2h]")
	f.is("monthly", "refresh", "[1mo]")
	f.is("daily", "refresh", "null")
	f.is("monthly", "open", "true")
	f.is("hourly", "open", "null")
	f.is("daily", "inputs", "{dbt_project: {}, daily: {time: previous}, monthly: {clip: false}}")
	f.is("yearly", "inputs", `{dbt_project: {}, hourly: {time: {from: start}, wait: false, clip: false},
		hourly.whole: {dataset: hourly, time: all}, hourly.table: {dataset: hourly, time: latest, on_change: ignore}}`)
}

func TestModelsThatAreBuiltWhole(t *testing.T) {
	f := newFixture(t)
	f.orders()
	f.model("m", fromOrders, with(batches("day"), object{"full_refresh": false}), orders)
	f.model("v", "select * from {{ ref('m') }}", as("view"), "model.shop.m")
	f.model("table", "select * from {{ ref('v') }}", as("table"), "model.shop.v")
	f.model("merged", fromOrders, as("incremental"), orders)
	f.model("kept", fromOrders, with(as("incremental"), object{"full_refresh": false}), orders)
	f.model("always", fromOrders, with(batches("day"), object{"full_refresh": true}), orders)
	f.model("after", "select * from {{ ref('merged') }}", batches("day"), "model.shop.merged")
	f.add("nodes", "snapshot.shop.history", fromOrders, object{"materialized": "snapshot"}, orders)
	f.add("nodes", "test.shop.unique_id", "", nil, "model.shop.m")
	f.manifest["disabled"] = object{"model.shop.old": []any{}}
	f.load()
	f.is("table", "inputs", "{dbt_project: {}, v: {}, m: {time: {from: start, to: 1d}}, m.whole: {dataset: m, time: all}}")
	f.is("v", "inputs", "{dbt_project: {}, m: {time: latest, on_change: ignore}}")
	f.is("merged", "inputs", "{dbt_project: {}, raw.orders.whole: {}}")
	f.is("raw.orders.whole", "grain", "null")
	f.is("raw.orders.whole", "retention", "forever")
	for name, want := range map[string]string{"m": "rebuild", "table": "rebuild", "merged": "rebuild", "kept": "null", "history": "null"} {
		f.is(name, "on_altered", want)
	}
	f.is("after", "inputs", "{dbt_project: {}, merged: {}}")
	f.is("always", "grain", "null")
	f.has(f.text, "file:merged.sql --target dev --full-refresh", "dbt snapshot --select package:shop,file:history.sql,fqn:history")
	f.has(f.report, "merged: it runs with --full-refresh", "kept: with full_refresh: false", "after: any change of merged reruns every batch",
		"m: despite full_refresh: false", "kept, history: rows that are deleted", "raw.orders: if its oldest periods lose",
		"data tests: 1", "disabled: model.shop.old")
}

func TestASourceThatIsAModel(t *testing.T) {
	f := newFixture(t)
	f.orders()["relation_name"] = `"shop"."main"."SHOP_first"`
	f.model("first", "", batches("day"))
	f.model("m", fromOrders, batches("day"), orders)
	f.load()
	f.is("m", "inputs", "{dbt_project: {}, first: {}, raw.orders: {}}")
	f.is("raw.orders", "table", "null")
	f.has(f.report, "raw.orders: this source is the table of first")

	f = newFixture(t)
	f.orders()["relation_name"] = f.model("m", fromOrders, as("table"), orders)["relation_name"]
	f.load()
	f.has(f.report, "raw.orders: it is the table of m, which is itself made from it")
}

func TestNamesStayText(t *testing.T) {
	f := newFixture(t)
	const odd = "it's $(touch x) a,b*\n: #"
	f.model("orders", "", as("table"))
	f.add("nodes", "model.other.orders", "", as("table"))
	f.model("dbt_project", "", as("table"))
	with(f.model("people.v2", "", as("table")), object{"name": "people", "version": 2})
	with(f.model(odd, "", as("view")), object{"description": "a: ${b}\n- c", "meta": object{"owner": "null"}})
	f.load()
	f.is("other.orders", "table", `'"main"."other_orders"'`)
	f.is("people.v2", "inputs", "{shop.dbt_project: {}}")
	name := "it_s___touch_x__a_b_____"
	f.is(name, "description", `"a: ${b}\n- c"`)
	f.is(name, "owner", `"null"`)
	words, err := exec.Command("sh", "-c", `partita() { printf '[%s]' "$@"; }; `+f.datasets[name]["run"].(string)).Output()
	f.must(err)
	f.has(string(words), "[dbt-job][dbt][model.shop."+odd+"]", "[--select][package:shop,file:it?s???touch?x??a?b?????.sql]")
}

func TestConnections(t *testing.T) {
	const secret = "hunter2"
	for _, c := range []struct{ adapter, output, want, table string }{
		{"duckdb", "{path: data/a.duckdb}", `{url: "duckdb:dbt/data/a.duckdb"}`, `'"main"."shop_m"'`},
		{"duckdb", `{path: "md:shop?motherduck_token=hunter2"}`, "not a local file", "null"},
		{
			"postgres", `{host: "{{ env_var('DB_HOST', 'db') }}", port: 5433, user: a@b, password: hunter2, dbname: shop, sslmode: require}`,
			`{url: "postgres://a%40b@${DB_HOST:-db}:5433/shop?sslmode=require"}`, `'"main"."shop_m"'`,
		},
		{"postgres", `{host: "{{ var('h') }}", password: hunter2}`, `{url: "${WAREHOUSE_URL}"}`, `'"main"."shop_m"'`},
		{"postgres", `{host: [hunter2]}`, "cannot be read", `'"main"."shop_m"'`},
		{"snowflake", "{password: hunter2}", `{adbc: snowflake, url: "${WAREHOUSE_URL}"}`, `'"shop"."main"."shop_m"'`},
		{"bigquery", "{location: EU, keyfile_json: {private_key: hunter2}}", `{adbc: bigquery, url: "bigquery://shop?location=EU"}`, "'`shop`.`main`.`m`'"},
		{"trino", "{password: hunter2}", `no connection for dbt's adapter "trino"`, "null"},
	} {
		t.Run(c.adapter, func(t *testing.T) {
			t.Setenv(urlVariable, "postgres://db/shop")
			if c.adapter == "snowflake" {
				t.Setenv(urlVariable, "etl@account/shop/main")
			}
			f := newFixture(t)
			f.useAdapter(c.adapter, c.output)
			f.orders()
			m := f.model("m", fromOrders, batches("day"), orders)
			if c.adapter == "bigquery" {
				m["relation_name"] = "`shop`.`main`.`m`"
			}
			f.load()
			f.has(f.text+f.report, c.want)
			f.is("m", "table", c.table)
			if strings.Contains(f.text+f.report, secret) {
				t.Errorf("the secret was copied:\n%s%s", f.text, f.report)
			}
		})
	}
}

func TestASourceThatCannotBeSeen(t *testing.T) {
	for _, change := range []object{{"relation_name": "read_csv('a.csv')"}, {"database": "attached"}} {
		f := newFixture(t)
		with(f.orders(), change)
		f.model("m", fromOrders, batches("day"), orders)
		f.load()
		f.is("raw.orders", "table", "null")
		f.has(f.report, "raw.orders: Partita cannot see this source")
	}
}

func manifestOfNulls(count int) string {
	var nodes strings.Builder
	for i := range count {
		nodes.WriteString(`,"` + strconv.Itoa(i) + `":null`)
	}
	return `{"metadata": {"dbt_schema_version": "` + manifestSchema + `"}, "nodes": {` + nodes.String()[1:] + "}}"
}

func TestRefusals(t *testing.T) {
	for want, spoil := range map[string]func(f *fixture){
		"already exists":         func(f *fixture) { f.write("../partita.yaml", "mine") },
		"holds dbt_project.yml":  func(f *fixture) { f.must(os.Remove(f.path(settingsFile))) },
		"run `dbt parse`":        func(f *fixture) { f.write("target/manifest.json", `{"nodes": `) },
		"not version 12":         func(f *fixture) { f.write("target/manifest.json", "null") },
		"over the limit of 512":  func(f *fixture) { f.must(os.Truncate(f.path("target/manifest.json"), maxManifestBytes+1)) },
		"the limit of 64 MB":     func(f *fixture) { f.must(os.Truncate(f.path(settingsFile), 1<<30)) },
		"more than 500000 nodes": func(f *fixture) { f.write("target/manifest.json", manifestOfNulls(mostNodes+1)) },
		"cannot be found":        func(f *fixture) { f.must(os.Remove(f.path("models/m.sql"))) },
		"depends on itself":      func(f *fixture) { f.model("m", "", as("view"), "model.shop.m"); f.save() },
		"a known batch_size":     func(f *fixture) { f.model("m", "", batches("week")); f.save() },
		"is not a time":          func(f *fixture) { f.model("m", "", with(batches("day"), object{"begin": 5})); f.save() },
		"no enabled model":       func(f *fixture) { f.manifest["nodes"] = object{"a": nil}; f.save() },
	} {
		f := newFixture(t)
		f.model("m", "", as("table"))
		f.save()
		spoil(f)
		_, err := Import(f.dir, f.path(""), Options{})
		f.fails(err, want)
		if left, err := os.ReadFile(filepath.Join(f.dir, "partita.yaml")); err == nil && string(left) != "mine" {
			t.Errorf("%s: it wrote %s", want, left)
		}
	}
}

func TestAJobFailsUnlessDbtBuiltWhatWasImported(t *testing.T) {
	f := newFixture(t)
	f.orders()
	f.model("v", fromOrders, as("view"), orders)
	f.model("m", "select * from {{ ref('v') }}", batches("day"), "model.shop.v")
	f.load()
	// This stands in for dbt. Its fourth argument is the folder that it is to write in.
	const script = `test -z "$DBT_FULL_REFRESH" && cp target/*.json "$4"`
	t.Setenv("DBT_FULL_REFRESH", "true")
	job := Job{Dir: f.path(""), Node: "model.shop.m", Shape: strings.Fields(f.datasets["m"]["run"].(string))[4], Command: []string{"sh", "-c", script, "dbt"}}
	if job.Shape != "86f4b9cbf1c2" {
		t.Errorf("the shape is now %s, so projects that were imported before would fail", job.Shape)
	}
	run := func() error {
		f.save()
		return job.Run(io.Discard)
	}

	f.write("target/run_results.json", `{"results": []}`)
	f.fails(run(), "dbt did not build model.shop.m")
	f.write("target/run_results.json", `{"results": [{"unique_id": "model.shop.m", "status": "success"}]}`)
	f.must(run())
	f.model("v", fromOrders+" where cents > 0", as("view"), orders)
	f.must(run())

	f.model("v", fromOrders+" limit 5", as("view"), orders)
	f.fails(run(), "has changed since it was imported", "partita import dbt")
	f.model("v", fromOrders, as("view"), orders)
	f.model("new", "", as("table"))
	f.model("m", "select * from {{ ref('v') }}, {{ ref('new') }}", batches("day"), "model.shop.v", "model.shop.new")
	f.fails(run(), "has changed since it was imported")
	delete(f.manifest["nodes"].(object), job.Node)
	f.fails(run(), "dbt no longer has model.shop.m")
	job.Command = []string{"false"}
	f.fails(run(), "dbt failed: exit status 1")
}
