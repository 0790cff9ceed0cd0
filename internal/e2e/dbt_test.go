package e2e

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/testserver"
)

// dbtShop is a copy of testdata/dbt, on the real dbt.
type dbtShop struct {
	t        *testing.T
	dir      string
	preamble string
	// today is the real one, since a full refresh runs a batch for each day up to that.
	today time.Time
}

func newDbtShop(t *testing.T) dbtShop {
	program, variables := testserver.Dbt(t)
	s := dbtShop{t: t, dir: t.TempDir(), today: time.Now().UTC()}
	noError(t, os.CopyFS(s.dir, os.DirFS("testdata/dbt")))
	variables = append(variables, "DBT_PROFILES_DIR=.", "SHOP_BEGIN="+s.day(-23))
	// The partita under test stays first, whatever lies beside dbt.
	s.preamble = fmt.Sprintf(`export PATH="$(dirname "$(command -v partita)"):%s:$PATH" %s; `, filepath.Dir(program), strings.Join(variables, " "))
	return s
}

func (s dbtShop) day(fromToday int) string {
	return s.today.AddDate(0, 0, fromToday).Format(time.DateOnly)
}

func (s dbtShop) shell(script string) string {
	s.t.Helper()
	return shell(s.t, s.dir, s.preamble+script)
}

func (s dbtShop) partita(command string) string {
	s.t.Helper()
	return s.shell("partita --now " + s.day(0) + "T12:00:00Z " + command)
}

// sql lets go of the file at once, since dbt needs it.
func (s dbtShop) sql(statements string) (answer string) {
	s.t.Helper()
	db, err := sql.Open("duckdb", filepath.Join(s.dir, "shop.duckdb"))
	noError(s.t, err)
	noError(s.t, db.QueryRow(statements).Scan(&answer))
	noError(s.t, db.Close())
	return answer
}

func (s dbtShop) tables() (rows string) {
	for _, table := range []string{"main_marts.sales", "daily_totals", "region_totals"} {
		rows += table + ": " + s.sql("select string_agg(t::text, ' ' order by t) from "+table+" as t") + "\n"
	}
	return rows
}

// counts returns how many partitions of each dataset a command's JSON has under a key.
func (s dbtShop) counts(command, key string) map[string]int {
	s.t.Helper()
	var answer map[string]json.RawMessage
	noError(s.t, json.Unmarshal([]byte(s.partita(command+" --json 2>/dev/null")), &answer))
	var sets map[string]struct{ Count int }
	noError(s.t, json.Unmarshal(answer[key], &sets))
	counts := map[string]int{}
	for name, set := range sets {
		counts[name] = set.Count
	}
	return counts
}

func (s dbtShop) expectCounts(command, key string, want map[string]int) {
	s.t.Helper()
	if got := s.counts(command, key); !maps.Equal(got, want) {
		s.t.Fatalf("%s: got %v, want %v", command, got, want)
	}
}

// The orders reach daily_sales through a view and an ephemeral model. Some days have none, the first among them.
func TestALateRowRerunsOneBatchOfDbt(t *testing.T) {
	t.Parallel()
	s := newDbtShop(t)
	s.sql(fmt.Sprintf(`create schema raw;
		create table raw.orders as
			select i as id, timestamp '%s' + interval (9 * i) hour as placed_at, if(i %% 2 = 0, 'FR', 'US') as country,
				100 + i as cents, placed_at + interval 1 hour as loaded_at
			from range(56) as ids(i) where i not between 20 and 26`, s.day(-22)))
	expect(t, s.shell("dbt parse --quiet; partita import dbt .; partita check"), "Imported 9 datasets", " 0 warnings")
	s.expectCounts("build", "built", map[string]int{
		"dbt_project": 1, "countries": 1, "stg_orders": 1, "priced_orders": 1, "daily_sales": 23, "daily_totals": 23, "region_totals": 1,
	})
	expect(t, s.partita("log daily_sales yesterday"), "Batch 23 of 23 OK")
	before := s.tables()

	late := s.day(-21)
	s.sql(fmt.Sprintf("insert into raw.orders values (1000, '%s 23:59:59', 'FR', 5000, '%s')", late, s.day(0)))
	s.expectCounts("build", "built", map[string]int{"daily_sales": 1, "daily_totals": 1, "region_totals": 1})
	for _, model := range []string{"daily_sales", "daily_totals"} {
		expect(t, s.partita("log "+model+" "+late), "Batch 1 of 1 OK created batch "+late)
	}
	s.partita("status --check")
	after := s.tables()
	if after == before {
		t.Fatalf("the late row changed nothing:\n%s", after)
	}

	s.shell("dbt run --full-refresh --target dev")
	if refreshed := s.tables(); refreshed != after {
		t.Fatalf("Partita built\n%s\nand a full refresh\n%s", after, refreshed)
	}
	expect(t, s.partita("plan"), "nothing to build")

	s.shell("echo '{# edited #}' >> macros/dollars.sql")
	s.expectCounts("plan", "build", map[string]int{"priced_orders": 1, "daily_sales": 23, "daily_totals": 23, "region_totals": 1})

	s.shell("echo '{% macro unused() %}{% endmacro %}' > macros/new.sql")
	s.expectCounts("plan countries", "build", map[string]int{})
	s.shell("echo '{% macro generate_alias_name(a, b) %}{% endmacro %}' > macros/new.sql")
	s.expectCounts("plan countries", "build", map[string]int{"dbt_project": 1, "countries": 1})
	s.shell("rm macros/new.sql")

	// A purge of the oldest orders must not keep an edited view from being made again.
	s.sql(fmt.Sprintf("delete from raw.orders where placed_at < '%s'", late))
	s.shell("echo '-- edited' >> models/stg_orders.sql")
	s.expectCounts("plan stg_orders", "build", map[string]int{"stg_orders": 1})
}

func TestExclusiveCommandsTakeTurnsAtADuckDBFile(t *testing.T) {
	t.Parallel()
	dir := projectWith(t, `
connections: {db: {url: "duckdb:a.duckdb"}}
datasets:
  job_${each}: {for_each: [a, b, c], connection: db, exclusive: true, run: mkdir held && sleep 0.2 && rmdir held}
`)
	expect(t, shell(t, dir, "partita build -j 3"), "built 3 partitions")
	dir = projectWith(t, `datasets: {a: {exclusive: true, run: "true"}}`)
	expect(t, shell(t, dir, "! partita check"), "exclusive needs a connection")
}
