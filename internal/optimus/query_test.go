package optimus

import (
	"fmt"
	"strings"
	"testing"
)

func TestJobsBecomeQueriesOrSayWhyNot(t *testing.T) {
	const daily, byDay = "size: 24h, truncate_to: d", "select n, ts from p.d.raw where ts >= '{{.DSTART}}' and ts < '{{.DEND}}'"
	cases := []struct{ cron, window, config, query, column, refusal string }{
		{"0 2 * * *", daily, "REPLACE", byDay, "ts", ""},
		{"0 2 * * *", daily, "APPEND", `select * from p.d.raw r where date(r.ts) = "{{ .DSTART | Date }}"`, "ts", ""},
		{"0 2 * * *", daily, "REPLACE", "select DATE '{{.START_DATE}}' as day, count(*) as n from p.d.raw", "day", ""},
		{"0 2 * * *", daily, "REPLACE", "select date(ts) as day, sum(n) as n from p.d.raw where ts >= '{{.DSTART}}' and ts < '{{.DEND}}' group by 1", "day", ""},
		{"0 2 * * *", daily, `REPLACE, PARTITION_FILTER: "date(at) >= '{{.DSTART|Date}}' AND date(at) < '{{.DEND|Date}}'"`, "select 1 as n, now() as at", "at", ""},
		{"0 2 1 * *", "size: 1M, truncate_to: M", "REPLACE_MERGE", byDay, "ts", ""},
		{"0 2 * * *", "size: 72h, truncate_to: d", "MERGE", "delete p.d.t where ts >= '{{.DSTART}}'", "", ""},
		{"0 2 * * *", daily, "REPLACE", "select count(*) as n from p.d.raw where ts >= '{{.DSTART}}'", "", "which column"},
		{"0 2 * * *", daily, "REPLACE", "select a, b from p.d.raw where a >= '{{.DSTART}}' and b >= '{{.DSTART}}'", "", "which column"},
		{"0 2 * * *", "size: 72h, truncate_to: d", "REPLACE", byDay, "", "overlap"},
		{"0 2 * * 1", "size: 168h, truncate_to: w", "REPLACE", byDay, "", "once for each day"},
		{"0 2 * * 1-5", daily, "REPLACE", byDay, "", "irregular"},
		{"0 2 * * *", daily, "REPLACE", "select '{{.DSTART | Date}} 06:00' as ts", "", "06:00', for which sql has no macro"},
		{"0 2 * * *", daily, "REPLACE", "select 1 from `p.d.raw_{{.DSTART | Date}}`", "", "inside a name"},
		{"0 2 * * *", daily, "REPLACE", "declare n int64; " + byDay, "", "not one SELECT"},
		{"0 2 * * *", daily, `REPLACE_MERGE, PARTITION_FILTER: "ts = '{{.DSTART|Date}}'"`, byDay, "ts", ""},
		{"0 2 * * *", daily, `REPLACE_MERGE, PARTITION_FILTER: "ts = '{{.DSTART|Date}}' and region = 'eu'"`, byDay, "", "not just its window"},
		{"0 2 * * *", daily, `REPLACE_MERGE, PARTITION_FILTER: "region = 'eu'"`, byDay, "", "not just its window"},
		{"0 2 * * *", daily, `REPLACE, PARTITION_FILTER: "ts >= '{{.DSTART}}'"`, byDay, "", "not just its window"},
		{"0 2 1 * *", "size: 1M, truncate_to: M", `REPLACE_MERGE, PARTITION_FILTER: "ts = '{{.DSTART|Date}}'"`, byDay, "", "not just its window"},
		{"0 2 * * *", daily, `APPEND, PARTITION_FILTER: "n = '{{.DSTART|Date}}'"`, byDay, "", "which column"},
		{"0 2 * * *", daily, "APPEND", strings.Replace(byDay, "n, ts", "created as ts, ts as orig", 1), "orig", ""},
		{"0 2 * * *", daily, "APPEND", strings.Replace(byDay, "n, ts", "created as ts", 1), "", "which column"},
		{"0 2 * * *", daily, "APPEND", strings.Replace(byDay, "n, ts", "* replace (created as ts)", 1), "", "which column"},
		{"0 2 * * *", daily, "APPEND", "select due from p.d.raw where due >= '{{.DSTART|Date}}'", "", "which column"},
		{"0 2 * * *", daily, "APPEND", "select ts from p.d.raw where ts between '{{.DSTART}}' and '{{.DEND}}'", "", "which column"},
		{"0 2 * * *", daily, "APPEND", "select b.ts from p.d.a, p.d.b where date(a.ts) = '{{.DSTART|Date}}'", "", "which column"},
		{"0 2 * * *", daily, "APPEND", byDay + " and n = 1 or n = 2", "", "which column"},
		{"0 2 * * *", daily, "APPEND", byDay + " and (n = 1 or n = 2)", "ts", ""},
		{"0 2 * * *", daily, "APPEND", byDay + " and n = 1 union all select n, ts from p.d.old", "", "which column"},
		{"0 2 * * *", daily, "APPEND", "select ts from p.d.old where n in (" + byDay + ")", "", "which column"},
		{"0 * * * *", "size: 1h, truncate_to: h", "APPEND", byDay, "ts", ""},
		{"0 * * * *", "size: 1h, truncate_to: h", "APPEND", "select date('{{.DSTART}}') as day", "", "which column"},
		{"0 2 * * *", daily, "REPLACE", byDay + " and substr('{{.DSTART}}', 1, 4) = '2024'", "", "as text"},
		{"0 2 * * *", daily, "REPLACE", byDay + " and name = '{{.DSTART|Date}}' || 'x'", "", "as text"},
		{"0 2 * * *", daily, "REPLACE", byDay + " and cast(n as string) = '{{.DSTART|Date}}'", "", "as text"},
		{"0 2 * * *", daily, "MERGE", "insert p.d.log select '{{.DSTART}}' as label", "", "as text"},
		{"0 2 * * *", daily, "REPLACE", byDay + " and '{{.DEND}}' > seen and born < date_sub('{{.DSTART|Date}}', interval 1 day)", "ts", ""},
		{"0 2 * * *", daily, "UPSERT", byDay, "", "UPSERT"},
	}
	files := map[string]string{}
	for i, c := range cases {
		files[fmt.Sprintf("j%d/assets/query.sql", i)] = c.query
		files[fmt.Sprintf("j%d/job.yaml", i)] = fmt.Sprintf("{version: 2, name: j%d, schedule: {start_date: 2024-01-01, interval: %q}, "+
			"task: {name: bq2bq, window: {%s}, config: {PROJECT: p, DATASET: d, TABLE: t%[1]d, LOAD_METHOD: %[4]s}}}", i, c.cron, c.window, c.config)
	}
	dir := t.TempDir()
	report, err := Import(dir, writeFiles(t, files), Options{Connection: "bq"})
	if err != nil {
		t.Fatal(err)
	}
	p := load(t, dir)
	refusals := map[string]string{}
	for _, remark := range report.Unconverted {
		refusals[remark.Job] = remark.Message
	}
	for i, c := range cases {
		d := p.Datasets[fmt.Sprint("j", i)]
		isRefused := c.refusal != ""
		if d.Store.TimeColumn != c.column || (d.Job == nil) != isRefused || !strings.Contains(refusals[d.Name], c.refusal) {
			t.Errorf("%s has the time column %q and the refusal %q", c.query, d.Store.TimeColumn, refusals[d.Name])
		}
	}
	first := p.Datasets["j0"]
	expect(t, "query", first.Job.SQL, "select n, ts from /* @ignoreupstream */ p.d.raw where ts >= {{dstart}} and ts < {{dend}}")
	expect(t, "place", first.Store.Identity, "table p.d.t0 at bigquery:///p/")
	expect(t, "first partition", first.Calendar.ID(first.Calendar.At(first.Marks.Start.Span(first.Frame, 0).Lo)), "2024-01-01")
}

func TestJobsThatShareATableAreNotQueries(t *testing.T) {
	files := map[string]string{}
	for _, name := range []string{"eu", "us"} {
		files[name+"/assets/query.sql"] = "select ts from p.d.raw where ts >= '{{.DSTART}}' and ts < '{{.DEND}}'"
		files[name+"/job.yaml"] = fmt.Sprintf("{version: 2, name: %s, schedule: {start_date: 2024-01-01, interval: '0 2 * * *'}, task: {name: bq2bq, "+
			"window: {size: 24h, truncate_to: d}, config: {PROJECT: p, DATASET: d, TABLE: t, LOAD_METHOD: APPEND}}}", name)
	}
	report, err := Import(t.TempDir(), writeFiles(t, files), Options{Connection: "bq"})
	if err != nil {
		t.Fatal(err)
	}
	for _, cause := range []string{"us writes its table too", "eu writes its table too"} {
		if len(report.Queries) > 0 || !strings.Contains(fmt.Sprint(report.Unconverted), cause) {
			t.Errorf("%q is missing from %s", cause, report)
		}
	}
}
