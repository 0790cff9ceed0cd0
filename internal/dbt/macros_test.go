package dbt

import (
	"strings"
	"testing"
)

func TestMacrosThatOnlyARunCalls(t *testing.T) {
	shapes := map[string]bool{}
	// After a run, dbt also lists the macros that the run called.
	for _, listed := range [][]string{nil, {"macro.shop.newer", "macro.shop.header"}} {
		f := newFixture(t)
		f.orders()
		for _, name := range []string{"header", "grants", "duckdb__picked", "udfs", "orders", "commented"} {
			f.add("macros", "macro.shop."+name, "", nil)
		}
		f.add("macros", "macro.shop.newer", "{{ adapter.dispatch('picked')() }} {{ this }}", nil)
		f.add("nodes", "operation.shop.start", "{{ udfs() }}", nil)
		code := `{{ config(a="{{ 1 }}", sql_header=header()) }} {# commented() #}` + fromOrders + "{% if is_incremental() %}{{ newer('t') }}{% endif %}"
		m := f.model("m", code, with(batches("day"), object{"post-hook": []object{{"sql": "{{ grants() }}"}}}))
		m["depends_on"] = object{"nodes": []string{orders}, "macros": listed}
		f.load()
		f.is("m", "watch", "[dbt/macros/duckdb__picked.sql, dbt/macros/grants.sql, dbt/macros/header.sql, dbt/macros/newer.sql, dbt/models/m.sql, dbt/sources/orders.sql]")
		f.is("dbt_project", "watch", "[dbt/dbt_project.yml, dbt/macros/udfs.sql]")
		shapes[f.datasets["m"]["run"].(string)] = true
	}
	if len(shapes) != 1 {
		t.Errorf("a run changed the job: %v", shapes)
	}
}

func TestOnlyAnOverrideChangesTheProbe(t *testing.T) {
	f := newFixture(t)
	f.write(settingsFile, "name: shop\nprofile: shop\nmacro-paths: [absent, lib]\n")
	f.add("macros", "macro.dbt.default__generate_alias_name", "", nil)
	f.model("m", "", as("table"))
	f.load()
	tags := strings.Fields(f.datasets["dbt_overrides"]["probe"].(string))[4:]
	before, err := Overrides(f.path(""), tags)
	f.must(err)
	for code, overrides := range map[string]bool{
		"{% macro cents(x) %}":                 false,
		"{# {% macro generate_alias_name() #}": false,
		"{%- macro generate_alias_name(a) %}":  true,
		"{% macro ref(name) %}":                true,
		"{% macro duckdb__star() %}":           true,
		"{% materialization table, default %}": true,
	} {
		f.write("lib/deep/new.sql", code)
		after, err := Overrides(f.path(""), tags)
		f.must(err)
		if (after != before) != overrides {
			t.Errorf("%s: want a change to be %t", code, overrides)
		}
	}
}
