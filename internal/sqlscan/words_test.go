package sqlscan

import "testing"

func TestWhatIsComparedWithATime(t *testing.T) {
	for condition, want := range map[string]bool{
		"seen >= {{start}}":                          true,
		"v.SEEN<'{{ dend }}'":                        true,
		"{{end}} > v.seen":                           true,
		"seen = {{start}}":                           true,
		"seen not between {{start}} and x":           true,
		"seen between '2020' and {{end}}":            true,
		"max(v.seen) < {{end}}":                      true,
		"(select seen as t) where t < {{end}}":       true,
		"other < {{end}} and seen > 3":               false,
		"to_date(seen, 'YYYYMMDD') >= {{start}}":     false,
		"date(seen) >= {{start}}":                    false,
		"seen::date >= {{start}}":                    false,
		"{{start}} <= seen::date":                    false,
		"seen >= unixepoch({{start}})":               false,
		"seen >= {{start}}::text":                    false,
		"seen = {{shop}}":                            false,
		"(select date(seen) as t) where t < {{end}}": false,
	} {
		if got := WordsOf("select 1 where " + condition).Compares("seen"); got != want {
			t.Errorf("%s: got %v", condition, got)
		}
	}
}

func TestTheNamesThatAQueryHas(t *testing.T) {
	words := WordsOf(`select Amount, t."Unit Price", 'label' from sales t -- note`)
	for name, want := range map[string]bool{"amount": true, "unit price": true, "label": false, "note": false, "price": false} {
		if got := words.Has(name); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestWhatIsUsedAsANumber(t *testing.T) {
	for value, want := range map[string]bool{
		"v*v": true, "1 - t.V": true, "sum(t.v)": true, "round(v, 2)": true, "v >= 5": true,
		"*, v": false, "max(v)": false, "v = 'NA'": false, "v->>'a'": false, "sum(length(v))": false,
		"1 + v::int": false, "count(*) v": false, "sum(v = 'NA')": false,
	} {
		if got := WordsOf("select " + value + " from t").Computes("v"); got != want {
			t.Errorf("%s: got %v", value, got)
		}
	}
}

func TestMakesFromTimes(t *testing.T) {
	for query, want := range map[string]bool{
		"select {{dstart}} as date, sum(x) from t":                                  true,
		"select 1, strftime({{start}}, '%F') \"Date\" from t":                       true,
		"with d as (select cast({{ end }} as date) - 1 as date) from d":             true,
		"select {{start}} as since, date from t":                                    false,
		"select {{start}}::date as since, t.date from t":                            false,
		"select date from t where date >= cast({{start}} as date)":                  false,
		"select x as date from (select * from t where x > {{start}}) sub":           false,
		"select sum(x) filter (where date > {{start}}) as n, date from t":           false,
		"with p as (select {{start}}::date d) select d as date, sum(v) from s, p":   true,
		"select p.d date from (select {{start}} as d) p":                            true,
		"select {{start}}::date d0, d0 as date":                                     true,
		"select d as date from (values ({{start}}::date)) t(d)":                     true,
		"select * replace ({{start}} as date) from t":                               true,
		"select unnest(range({{start}}, {{end}}, interval 1 day))::date as date":    false,
		"select d as date from range({{start}}, {{end}}, interval 1 day) t(d)":      false,
		"with p as (select {{start}} as d) select t as date from s, p where t >= d": false,
		"select ) ) date": false,
	} {
		if got := Standard.MakesFromTimes(query, "date"); got != want {
			t.Errorf("%s: got %v", query, got)
		}
	}
}
