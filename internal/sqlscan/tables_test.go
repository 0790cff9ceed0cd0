package sqlscan

import (
	"slices"
	"strings"
	"testing"
)

// DuckDBQueries pairs queries with the tables that they read. The external test asks DuckDB's parser too.
var DuckDBQueries = []struct{ Query, Tables string }{
	{"select 1", ""},
	{"SELECT * FROM a", "a"},
	{"select * from a x, b as y, c where x.i in (select i from d)", "a b c d"},
	{"select * from a join b on a.i = b.i, c left outer join d using (i, j), e", "a b c d e"},
	{"select * from (a join b on true) cross join ((select * from c))", "a b c"},
	{`select * from "my-data", s."T ""x""", db.s.t`, `my-data s.T_"x" db.s.t`},
	{"with a as (select * from b), c (i) as materialized (select * from a) select * from c, d", "b d"},
	{"with a as (select * from a) select * from A", "a"},
	{"with x as (select * from y), y as (select 1) select * from x, y", "y"},
	{"with recursive r as (select 1 i union all select i from r, s) select * from r", "s"},
	{"select * from (with a as (select 1) select * from a) q, a", "a"},
	{"with a as (select 1) select * from s.a", "s.a"},
	{"select 'from x', $$ from y $$, $t$ $$ from z $t$, e'\\' from w' -- from v\nfrom /* from /* u */ t */ a", "a"},
	{"select extract(year from t), substring(s from i for 2), trim(both 'x' from s), trim(from s) from a", "a"},
	{"select i is distinct from j, i is not distinct from k from a", "a"},
	{"select distinct i from a order by i, j limit 1", "a"},
	{"select * from range(3), read_csv('x.csv') r, unnest([1, 2]) with ordinality, lateral (select * from a)", "a"},
	{"from a select i, j", "a"},
	{"select (from a), exists (from b) union all from c", "a b c"},
	{"select * from (values (1), (2)) v(i), a", "a"},
	{"select t.from, 1 as from from t", "t"},
	{"select 1. from a", "a"},
	{"select cast(t as timestamp with time zone) from a group by i, j window w as (), v as ()", "a"},
	{"select * from a asof join b on a.t >= b.t and case when x then y end = [p, q], c", "a b c"},
	{"select * from a positional join b qualify f(i, j)", "a b"},
	{"select * from x: a, b", "a b"},
	{"table a", "a"},
	{"select * from (pivot a on y in (1, 2) using sum(x) group by p, q)", "a"},
	{"select * from a pivot (sum(x) for y in (1, 2)), b", "a b"},
	{"select * from a except select * from b intersect select * from données", "a b données"},
}

func wantTables(list string) []string {
	names := strings.Fields(list)
	for i, name := range names {
		if strings.Contains(name, `"`) {
			names[i] = strings.ReplaceAll(name, "_", " ")
		}
	}
	return names
}

func TestTables(t *testing.T) {
	others := []struct{ Query, Tables string }{
		{"select * from 'x.csv' f, a where t >= {{dstart}}", "a"},
		{"select * from only a, rows from (f(), g()) r for update of a, r", "a"},
		{"with a as (select 1) select * from a; select * from a", "a"},
		{"delete from a using b, c where true", "b c"},
		{"insert into a select * from b on conflict (i) do update set i = 1, j = 2", "b"},
		{"create table a as from b", "b"},
	}
	for _, c := range slices.Concat(DuckDBQueries, others) {
		if got := Tables(c.Query, Standard); !slices.Equal(got, wantTables(c.Tables)) {
			t.Errorf("%s\n got %q, want %s", c.Query, got, c.Tables)
		}
	}
}

func TestBigQueryTables(t *testing.T) {
	for _, c := range []struct{ query, tables string }{
		{"select * from `p.d.a`, `p`.`d`.`b` join my-project-1.d.c using (i)", "p.d.a p.d.b my-project-1.d.c"},
		{"select * from /* @ignoreupstream */ `p.d.a` join p.d.b on true", "p.d.b"},
		{"# from p.d.x\nselect \"from p.d.y\", '''it's from p.d.z''', r'\\'' from p.d.a", "p.d.a"},
		{`select * from p.d.a where t > "{{ .DSTART | date "2006" }}" union all select * from p.d.b`, "p.d.a p.d.b"},
		{"select (select max(x) from o.items) from p.d.a o, o.tags, unnest(o.xs) with offset as n, p.d.b", "p.d.a p.d.b"},
		{"select * from sales.sales join sales.items using (i)", "sales.sales sales.items"},
		{"select * except (i) from p.d.a for system_time as of t, `p.d.events_*`", "p.d.a p.d.events_*"},
		{"merge `p.d.t` t using `p.d.a` s on t.i = s.i when matched then update set i = 1, j = 2", "p.d.a"},
		{"merge p.d.t using (select as struct * from p.d.a) on false when not matched then insert row", "p.d.a"},
		{"select * from ml.predict(model p.d.m, table p.d.a)", "p.d.a"},
		{"select * from {{.GLOBAL__PROJECT}}.d.a_{{.SUFFIX}}", "{{.GLOBAL__PROJECT}}.d.a_{{.SUFFIX}}"},
	} {
		if got := Tables(c.query, BigQuery); !slices.Equal(got, strings.Fields(c.tables)) {
			t.Errorf("%s\n got %q, want %s", c.query, got, c.tables)
		}
	}
}

func TestNormalize(t *testing.T) {
	base := Normalize("select a+1 as B, 'x  y' from t where d >= {{start}}")
	if got := Normalize("\uFEFF-- why\r\nselect a + 1 as B,\n\t'x  y' /* z */ from t where d>={{ start }};\n"); got != base {
		t.Errorf("layout changed the form:\n%s\n%s", base, got)
	}
	for _, changed := range []string{
		"select a+1 as b, 'x  y' from t where d >= {{start}}",
		"select a+1 as B, 'x y' from t where d >= {{start}}",
	} {
		if Normalize(changed) == base {
			t.Errorf("%s has the form of another query", changed)
		}
	}
}

func literal(macro string) (string, bool) {
	value, ok := map[string]string{"shop": "'o''neil {{start}}'", "start": "DATE '2024-01-01'"}[macro]
	return value, ok
}

func TestFill(t *testing.T) {
	for query, want := range map[string]string{
		"select {{shop}}, {{ start }}":         "select 'o''neil {{start}}', DATE '2024-01-01'",
		"select '{{shop}}' -- {{nope}}":        "select 'o''neil {{start}}' -- {{nope}}",
		"select timestamp '{{start}}'":         "select CAST(DATE '2024-01-01' AS timestamp)",
		"select '{{1,2},{3,4}}', '{{1}}'":      "select '{{1,2},{3,4}}', '{{1}}'",
		"select {'a': {'b': 1}}, 'x{{other}}'": "select {'a': {'b': 1}}, 'x{{other}}'",
	} {
		if got, err := Fill(query, literal); err != nil || got != want {
			t.Errorf("Fill(%q) = %q, %v; want %q", query, got, err, want)
		}
	}
	for query, want := range map[string]string{
		"select\n{{strat}}":      "line 2 of the query has the unknown macro {{strat}}",
		"select '{{strat}}'":     "unknown macro {{strat}}",
		"select 'a/{{shop}}'":    "{{shop}} inside 'a/{{shop}}'",
		`select 1 as "{{shop}}"`: `{{shop}} inside "{{shop}}"`,
	} {
		if _, err := Fill(query, literal); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Fill(%q) failed with %v; want %q", query, err, want)
		}
	}
}

func TestALiteralDoesNotRunIntoItsNeighbours(t *testing.T) {
	for _, c := range []struct {
		dialect     Dialect
		query, want string
	}{
		{Standard, "'a'{{shop}}{{shop}}'b'", "'a' SHOP SHOP 'b'"},
		{Standard, "e{{shop}}", "e SHOP"},
		{Standard, "n'{{shop}}'", "nSHOP"},
		{Standard, "x and{{start}}", "x and DATE '2024-01-01'"},
		{BigQuery, "regexp_contains(s, r'{{shop}}')", "regexp_contains(s, SHOP)"},
	} {
		shop, _ := literal("shop")
		if got, err := c.dialect.Fill(c.query, literal); err != nil || got != strings.ReplaceAll(c.want, "SHOP", shop) {
			t.Errorf("%s became %s, %v", c.query, got, err)
		}
	}
}

// Nothing recurs, and no step goes over all that came before it.
func TestLongAndDeepQueries(t *testing.T) {
	const n = 20_000
	for _, query := range []string{
		strings.Repeat("select * from a, (", n) + "select 1" + strings.Repeat(")", n),
		"select 1 from a" + strings.Repeat(", a", n),
	} {
		if got := Tables(Redirect(query, map[string]string{"a": "v"}), Standard); !slices.Equal(got, []string{"v"}) {
			t.Errorf("%.40s reads %q", query, got)
		}
		if got := Tables(BigQuery.Untrack(query, func(string) bool { return true }), BigQuery); got != nil {
			t.Errorf("%.40s still reads %q", query, got)
		}
	}
}
