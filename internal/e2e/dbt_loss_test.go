package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

type dbtNode = map[string]any

// importedShop has a manifest that is written here, and never starts dbt. Its events begin two days before its
// models, and are hourly but for a single one on their first day.
func importedShop(t *testing.T, retention any) dbtShop {
	s := dbtShop{t: t, dir: t.TempDir(), today: time.Date(2024, 3, 10, 0, 0, 0, 0, time.UTC)}
	nodes := dbtNode{}
	add := func(id, name, code string, config dbtNode, parents ...string) dbtNode {
		noError(t, os.WriteFile(filepath.Join(s.dir, name+".sql"), []byte(code), 0o666))
		n := dbtNode{
			"resource_type": id, "package_name": "shop", "name": name, "original_file_path": name + ".sql", "raw_code": code,
			"database": "shop", "relation_name": `"shop"."main"."` + name + `"`, "config": config, "depends_on": dbtNode{"nodes": parents},
		}
		nodes[id+".shop."+name] = n
		return n
	}
	batches := func(size, begin string, fullRefresh any) dbtNode {
		return dbtNode{
			"materialized": "incremental", "incremental_strategy": "microbatch", "event_time": "t",
			"batch_size": size, "begin": begin, "full_refresh": fullRefresh,
		}
	}
	const events, first = "source.shop.events", "2024-03-05"
	add("source", "events", "", dbtNode{"event_time": "t", "meta": dbtNode{"partita_retention": retention}})["loaded_at_field"] = "t"
	add("source", "blocked", "", nil)
	add("model", "allowed", "{{ source('raw', 'blocked') }}", dbtNode{"materialized": "table"}, "source.shop.blocked")
	add("model", "daily", "{{ source('raw', 'events') }}", batches("day", first, nil), events)
	add("model", "fixed", "{{ source('raw', 'events') }}", batches("day", first, false), events)
	add("model", "unfiltered", "{{ source('raw', 'events').render() }}", batches("day", first, false), events)
	add("model", "running", "{{ ref('daily').render() }}", batches("day", first, nil), "model.shop.daily")
	add("model", "monthly", "{{ ref('daily') }}", batches("month", "2024-02-01", nil), "model.shop.daily")
	manifest, err := json.Marshal(dbtNode{
		"metadata": dbtNode{"dbt_schema_version": "dbt/manifest/v12.json", "project_name": "shop", "adapter_type": "duckdb"}, "nodes": nodes,
	})
	noError(t, err)
	noError(t, os.WriteFile(filepath.Join(s.dir, "manifest.json"), manifest, 0o666))
	s.sql(`create table blocked as select 1 as id;
		create table events as select range as t from range(timestamp '2024-03-03', timestamp '2024-03-10', interval 1 hour)
		where t::date != '2024-03-05' or hour(t) = 0`)
	expect(t, s.shell(`printf 'name: shop\nprofile: shop\ntarget-path: .\n' > dbt_project.yml
		echo 'shop: {target: dev, outputs: {dev: {path: shop.duckdb}}}' > profiles.yml
		DBT_PROFILES_DIR=. partita import dbt .; partita check`), " 0 warnings")
	return s
}

// builtShop is importedShop with all its models filled and marked.
func builtShop(t *testing.T, retention any) dbtShop {
	s := importedShop(t, retention)
	for _, model := range []string{"allowed", "daily", "fixed", "unfiltered", "running", "monthly"} {
		s.sql(fmt.Sprintf("create table %s as select * from events where t >= '2024-03-05'", model))
	}
	s.partita("build dbt_project")
	for _, model := range []string{"allowed NP", "daily 2024-03-05/2024-03-09", "fixed 2024-03-05/2024-03-09", "unfiltered 2024-03-05/2024-03-09"} {
		s.partita("mark " + model)
	}
	s.expectCounts("plan daily", "build", map[string]int{})
	return s
}

func TestAPurgeKeepsTheBatchesOfAFixedModel(t *testing.T) {
	t.Parallel()
	s := builtShop(t, nil)
	s.sql("delete from events where t < '2024-03-06 22:00:00'")
	s.expectCounts("plan fixed", "build", map[string]int{})
	s.expectCounts("plan unfiltered", "build", map[string]int{"unfiltered": 3})
	s.sql("insert into events values ('2024-03-08 00:30:00')")
	s.expectCounts("plan fixed", "build", map[string]int{"fixed": 1})
}

func TestAPurgeWithinAStatedRetentionRerunsNoOldBatch(t *testing.T) {
	t.Parallel()
	s := builtShop(t, "3d")
	s.sql("delete from events where t < '2024-03-07 12:00:00'")
	s.expectCounts("plan daily", "build", map[string]int{})
	s.expectCounts("plan unfiltered", "build", map[string]int{"unfiltered": 2})
	s.sql("delete from events where t = '2024-03-08 05:00:00'")
	s.expectCounts("plan fixed", "build", map[string]int{"fixed": 1})
}

func TestDeletedRowsRerunWhatReadThem(t *testing.T) {
	t.Parallel()
	s := builtShop(t, nil)
	s.sql("delete from blocked")
	s.expectCounts("plan allowed", "build", map[string]int{"allowed": 1})
	s.sql("delete from events where t = '2024-03-05'")
	s.expectCounts("plan daily", "build", map[string]int{"daily": 1})
	s.sql("delete from daily where t::date = '2024-03-08'")
	s.expectCounts("plan daily", "build", map[string]int{"daily": 2})

	s = builtShop(t, "forever")
	s.sql("delete from events where t < '2024-03-06'")
	s.expectCounts("plan daily", "build", map[string]int{"daily": 1})
}

func TestABatchNeedsItsParentsTable(t *testing.T) {
	t.Parallel()
	s := importedShop(t, nil)
	s.expectCounts("plan running", "build", map[string]int{"dbt_project": 1, "daily": 5, "running": 5})
	expect(t, s.shell("partita --now 2024-03-10 plan monthly 2024-02 || true"), "blocked")
}
