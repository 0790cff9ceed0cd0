package job

import (
	"testing"

	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
)

const sales = "day,shop,amount\n2024-03-01,007,1\n2024-03-02,007,20\n2024-03-03,007,300\n2024-03-01,o'neil,4000\n2024-03-02,o'neil,50000\n"

const salesSource = `
	raw.sales: {grain: day, keys: {shop: ["007", "o'neil"]}, file: sales.csv, time_column: day}`

func TestAQuerySeesOnlyWhatItNeeds(t *testing.T) {
	f := newFixture(t, salesSource+`
	daily:
		grain: day
		keys: {shop: ["007", "o'neil"]}
		path: daily/shop={shop}/dt={date}
		sql: |
			with mine as (select * from raw.sales where shop = {{shop}} and day >= {{start}} and day < {{end}})
			select sum(amount) as total, 'raw.sales;' as note from mine; -- done;
	report: {grain: day, path: "report/{date}.csv", sql: 'select * from daily order by total desc'}`, "sales.csv", sales)
	for _, shop := range []string{"007", "o'neil"} {
		for day := 1; day <= 2; day++ {
			f.build("daily", f.march("daily", day, day, shop), input("raw.sales", f.march("raw.sales", 1, 2, shop)))
		}
	}
	f.lists("daily/shop=007/dt=2024-03-01", "part-0.parquet")
	f.build("report", f.march("report", 2, 2), input("daily", f.march("daily", 1, 2, "007"), f.march("daily", 2, 2, "o'neil")))
	f.has("report/2024-03-02.csv", "total,note,shop,dt\n50000,raw.sales;,o'neil,2024-03-02\n20,raw.sales;,007,2024-03-02\n1,raw.sales;,007,2024-03-01\n")
	f.build("report", f.march("report", 3, 3), input("daily"))
	f.has("report/2024-03-03.csv", "total,note,shop,dt\n")
}

func TestRowsInAnyOrderAreTheSameContent(t *testing.T) {
	for _, output := range []string{"out", "out.csv", "out.json", "out.csv.gz"} {
		f := newFixture(t, `
	raw: {grain: day, path: "raw/{date}.csv"}
	out: {grain: day, path: "{date}/`+output+`", sql: select * from raw}`)
		content := func(rows string) uint64 {
			f.write("raw/2024-03-01.csv", "a,b\n"+rows)
			return f.build("out", f.march("out", 1, 1), input("raw", f.march("raw", 1, 1)))[0].Content
		}
		first := content("1,\"x\ny\"\n2,\"x\nz\"\n")
		if content("2,\"x\nz\"\n1,\"x\ny\"\n") != first {
			t.Errorf("%s: the order of rows counts", output)
		}
		if content("1,\"x\nz\"\n2,\"x\ny\"\n") == first || content("1,\"x\ny\"\n2,\"x\nz\"\n2,\"x\nz\"\n2,\"x\nz\"\n") == first {
			t.Errorf("%s: a change does not count", output)
		}
	}
}

func TestTheFirstPartitionOfARunningTotal(t *testing.T) {
	f := newFixture(t, `
	total:
		grain: day
		inputs: {total: {time: previous}}
		path: total/{date}.csv
		sql: select 1 + coalesce((select sum(t.n) from total t where note = 'x'), 0) as n, 'x' as note`)
	f.build("total", f.march("total", 1, 1), input("total"))
	f.build("total", f.march("total", 2, 2), input("total", f.march("total", 1, 1)))
	f.has("total/2024-03-02.csv", "n,note\n2,x\n")
}

func TestACompositeIsOneViewCutToItsMarks(t *testing.T) {
	f := newFixture(t, `
	old: {grain: month, file: old.csv, time_column: day}
	new: {grain: day, path: "new/day={date}"}
	both: {grain: day, members: {old: {end: 2024-03-01}, new: {start: 2024-03-02}}}
	out: {grain: month, path: "out/{date}.csv", sql: "select day, n from both_ order by day", inputs: {both_: {dataset: both}}}`,
		"old.csv", "day,n\n2024-03-01,1\n2024-03-02,999\n", "new/day=2024-03-02/a.csv", "n,extra\n2,x\n")
	march := f.march("out", 1, 31)
	handOver := f.project.Datasets["new"].Calendar.Start(f.march("new", 2, 2).Periods.Lo)
	f.build("out", march, Input{"both_", []Read{
		{Dataset: "old", Slices: []store.Slice{march}, Clip: span.Between(span.Min, handOver)},
		{Dataset: "new", Slices: []store.Slice{f.march("new", 2, 2)}, Clip: span.Between(handOver, span.Max)},
	}})
	f.has("out/2024-03-01.csv", "day,n\n2024-03-01,1\n2024-03-02,2\n")
}

func TestFailingQueries(t *testing.T) {
	f := newFixture(t, salesSource+`
	marks: {grain: day}
	typo: {grain: day, path: "typo/{date}", sql: "select 1,\n amuont from raw.sales"}
	unstored: {grain: day, sql: select * from marks}
	slow: {grain: day, timeout: 1s, sql: "select sum(hash(range)) from range(1000000000000)"}`, "sales.csv", sales)
	f.fails(f.task("typo", f.march("typo", 1, 1), input("raw.sales")), "amuont", "LINE 2")
	f.lists("typo", "")
	f.fails(f.task("unstored", f.march("unstored", 1, 1), input("marks")), "marks stores nothing")
	f.fails(f.task("slow", f.march("slow", 1, 1)), "timed out")
}

func BenchmarkSmallQuery(b *testing.B) {
	f := newFixture(b, salesSource+`
	daily: {grain: day, path: "daily/dt={date}", sql: select avg(amount) as amount from raw.sales}`, "sales.csv", sales)
	for day := 1; b.Loop(); day++ {
		f.build("daily", f.march("daily", day, day), input("raw.sales", f.march("raw.sales", 1, 2, "007")))
	}
}
