package sqlscan

import (
	"strings"
	"testing"
)

func TestRename(t *testing.T) {
	names := map[string]string{
		"now": "was", "a": "b", "b": "a", "new-one": "old", "raw.new": "raw.old", "plain": "odd-one",
	}
	for query, want := range map[string]string{
		"select now, now.x, t.now, 'now' from now, t":       "select now, was.x, t.now, 'now' from was, t",
		"select a.x from a join b on a.k = b.k":             "select b.x from b join a on b.k = a.k",
		`select "now".x from "now"`:                         `select "was".x from "was"`,
		"select now.x from now as now":                      "select now.x from was as now",
		"with now as (from now) select now.x from now":      "with now as (from was) select now.x from now",
		`from "new-one", raw.new, plain, NOW, now.other`:    `from old, raw.old, "odd-one", WAS, now.other`,
		"select now() from (select 1 as now) where now > 0": "select now() from (select 1 as now) where now > 0",
	} {
		got := Normalize(Rename(query, names))
		if got != Normalize(want) {
			t.Errorf("%s\n got %s\nwant %s", query, got, Normalize(want))
		}
	}
}

func TestIsQuery(t *testing.T) {
	for sql, want := range map[string]bool{
		"select ';' -- set\n;":                      true,
		"(from a) union (from b)":                   true,
		"with a as (select 1) from a":               true,
		"with a as (select 1) insert into b from a": false,
		"select 1; set threads = 1":                 false,
		"pragma threads = 1":                        false,
	} {
		if IsQuery(sql) != want {
			t.Errorf("%s should be a query: %t", sql, want)
		}
	}
}

func TestFiles(t *testing.T) {
	for sql, want := range map[string]string{
		"select 'x.csv' from t, 'a.csv' join 'it''s.csv' using (k)":      "a.csv it's.csv",
		"from read_csv('ref/*.csv', delim = ';')":                        "ref/*.csv",
		`from read_parquet(['a', 'b']), "c.csv"`:                         "a b c.csv",
		"copy t from 'in.csv'; copy t to 'out.csv'":                      "in.csv",
		"from read_csv('ref/' || {{shop}}) -- from 'commented/out.json'": "",
	} {
		got := strings.Join(Files(sql), " ")
		if got != want {
			t.Errorf("%s: got %q, want %q", sql, got, want)
		}
	}
}

func TestStatementsAreSplitByEachDialectsRules(t *testing.T) {
	for _, c := range []struct {
		dialect Dialect
		sql     string
		count   int
		isOpen  bool
	}{
		{Standard, `select 'a\'; begin`, 2, true},
		{Snowflake, `select 'a\'; begin' // it's; begin`, 1, false},
		{Snowflake, "begin; execute immediate $$ begin select 1; end $$; commit;", 3, false},
		{BigQuery, `select "a;" # it's;` + "\n; begin transaction", 2, true},
		{BigQuery, "begin begin transaction; commit transaction; end", 3, false},
		{Standard, "begin; create trigger t after insert on a begin select 1; select 2; end; rollback to x", 3, true},
	} {
		if got := c.dialect.Split(c.sql); len(got) != c.count || c.dialect.LeavesOpen(c.sql) != c.isOpen {
			t.Errorf("%s: got %q, and open is %t", c.sql, got, !c.isOpen)
		}
	}
}
