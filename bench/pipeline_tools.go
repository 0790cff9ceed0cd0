package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

// Each tool is set up to run a model's three years in as few queries as it can, and to report nothing to its makers.
// Only Partita finds the late day by itself. The others are told it.

func partitaTool(models []model) tool {
	project := &strings.Builder{}
	fmt.Fprintf(project, "start: %s\nconnections: {db: {url: 'duckdb:db.duckdb'}}\n", firstDay)
	project.WriteString("defaults: {grain: day, connection: db, time_column: day}\ndatasets:\n  events: {table: events}\n")
	for _, m := range models {
		fmt.Fprintf(project, "  %s: {table: %[1]s, batch: %d, sql: %q}\n", m.name, builtDays, m.sql(asItIs))
	}
	write("Partita/partita.yaml", project.String())
	build := `"$P" build --json --now ` + newDay
	return tool{
		name: "Partita", schema: "main", forget: "rm -rf .partita", warm: `"$P" check`,
		build: build, late: build,
		todo: `"$P" plan --json --now ` + afterNewDay, saysNewDay: counts("build", len(models)),
	}
}

//go:embed pipeline_dagster.py
var dagsterScript string

// dagsterTool keeps its events in PostgreSQL, and writes them in batches, which is quicker than its default of SQLite.
func dagsterTool(models []model) tool {
	install("dagster", "dagster==1.13.27", "dagster-postgres==0.29.27", "'sqlalchemy<2.1'")
	check(os.Setenv("DAGSTER_EVENT_BATCH_SIZE", fmt.Sprint(builtDays)))
	const events = "partita_bench_dagster"
	assets := map[string]any{}
	for _, m := range models {
		query := m.sql(func(input string) string { return "(from " + input + " where day >= $start and day < $end)" })
		assets[m.name] = map[string]any{"inputs": m.inputs, "query": query}
	}
	text, err := json.Marshal(assets)
	check(err)
	write("Dagster/models.json", string(text))
	write("Dagster/pipeline.py", dagsterScript)
	write("Dagster/dagster.yaml", "telemetry: {enabled: false}\nstorage: {postgres: {postgres_url: 'postgresql:///"+events+"'}}\n")
	script := `"$DAGSTER_BIN/python" -W ignore pipeline.py ` + firstDay + " " + afterNewDay
	return tool{
		name: "Dagster", schema: "main", forget: "dropdb --if-exists " + events + " && createdb " + events, warm: script + " missing",
		build: script + " run " + firstDay + " " + lastDay,
		late:  script + " run " + lateDay + " " + lateDay,
		todo:  script + " missing", saysNewDay: says(" ['"+newDay+"']\n", len(models)),
	}
}

func sqlmeshTool(models []model) tool {
	install("sqlmesh", "sqlmesh==0.236.3")
	write("SQLMesh/config.yaml", "gateways: {local: {connection: {type: duckdb, database: db.duckdb}}}\n"+
		"model_defaults: {dialect: duckdb, start: "+firstDay+"}\ndisable_anonymized_analytics: true\n")
	write("SQLMesh/external_models.yaml", "- {name: db.main.events, columns: {day: DATE, shop: TEXT, amount: BIGINT}}\n")
	for _, m := range models {
		query := m.sql(func(input string) string {
			schema := "models"
			if input == "events" {
				schema = "main"
			}
			return fmt.Sprintf("(select day, shop, amount from %s.%s where day between @start_date and @end_date)", schema, input)
		})
		write("SQLMesh/models/"+m.name+".sql",
			fmt.Sprintf("MODEL (name models.%s, kind INCREMENTAL_BY_TIME_RANGE (time_column day), cron '@daily');\n%s", m.name, query))
	}
	const sqlmesh = `"$SQLMESH_BIN/sqlmesh" `
	plan := sqlmesh + "plan --no-prompts --skip-tests --skip-linter --no-diff --execution-time "
	return tool{
		name: "SQLMesh", schema: "models", forget: "true", warm: sqlmesh + "dag dag.html",
		build: plan + newDay + " --auto-apply",
		late:  plan + newDay + " --auto-apply --restate-model main.events --start " + lateDay + " --end " + lateDay,
		todo:  sqlmesh + "check_intervals --no-signals --end " + afterNewDay, saysNewDay: says("["+newDay+" - "+newDay+"]", len(models)),
	}
}

// dbtTool builds from nothing in batches of a year, although the models are daily. It cannot say what is to be done,
// so listing the models, which any answer would have to do first, stands in for that.
func dbtTool(models []model) tool {
	install("dbt", "dbt-core==1.11.17", "dbt-duckdb==1.12.0")
	check(os.Setenv("DBT_SEND_ANONYMOUS_USAGE_STATS", "false"))
	write("dbt/profiles.yml", "bench: {target: db, outputs: {db: {type: duckdb, path: db.duckdb, threads: 2}}}\n")
	write("dbt/dbt_project.yml", "name: bench\nprofile: bench\n")
	write("dbt/models/sources.yml", "sources: [{name: main, tables: [{name: events, config: {event_time: day}}]}]\n")
	for _, m := range models {
		query := m.sql(func(input string) string {
			if input == "events" {
				return "{{ source('main', 'events') }}"
			}
			return "(from {{ ref('" + input + "') }})"
		})
		write("dbt/models/"+m.name+".sql", "{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='day', "+
			"begin='"+firstDay+"', batch_size=env_var('BATCH', 'day')) }}\n"+query)
	}
	const dbt = `"$DBT_BIN/dbt" --no-write-json --log-level-file none `
	run := func(from, before string) string {
		return dbt + "run --quiet --event-time-start " + from + " --event-time-end " + before
	}
	return tool{
		name: "dbt", schema: "main", forget: "true", warm: "BATCH=year " + dbt + "parse",
		build: "BATCH=year " + run(firstDay, newDay),
		late:  run(lateDay, afterLateDay),
		todo:  dbt + "list --quiet --resource-type model", saysNewDay: says("bench.m", len(models)),
	}
}
