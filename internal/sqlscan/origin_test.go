package sqlscan

import "testing"

func TestOrigin(t *testing.T) {
	// Each query's column t comes from this column of raw, or from none for certain.
	for query, want := range map[string]string{
		`select * from raw`: "t",
		`select id, r.at as t, extract(year from at) as y from raw as r where id > 0`:           "at",
		`with a as (select * from raw), b as (select "at" t, f(x, y) z from a) select * from b`: "at",
		`select 'over' as word, t from raw -- join`:                                             "t",

		`select id from raw`:                                                          "",
		`select t + interval 1 day as t from raw`:                                     "",
		`select cast(t as date) t from raw`:                                           "",
		`select * replace (u as t) from raw`:                                          "",
		`select *, u as t from raw`:                                                   "",
		`select t, sum(x) over (order by t) from raw`:                                 "",
		`select distinct on (id) * from raw`:                                          "",
		`select t from raw where x > (select avg(x) from raw)`:                        "",
		`select t from raw where x > (from raw)`:                                      "",
		`select a.t from raw a, raw b`:                                                "",
		`select t from raw join other using (id)`:                                     "",
		`select t from raw where true limit 5`:                                        "",
		`select t from raw as r(u, t)`:                                                "",
		`select t from other`:                                                         "",
		`with raw as (select * from other) select t from raw`:                         "",
		`with a as (select id, max(t) as t from raw group by id) select * from a`:     "",
		`with a(t) as (select u from raw) select * from a`:                            "",
		`with a as (select * from raw) select * from a where true union all select 1`: "",
		`with a as (`: "",
		`select`:      "",
		``:            "",
	} {
		got, ok := Standard.Origin(query, "t", "raw")
		if ok != (want != "") || ok && got != want {
			t.Errorf("%s: got %q, %t; want %q", query, got, ok, want)
		}
	}
}
