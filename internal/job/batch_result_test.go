package job

import (
	"fmt"
	"strings"
	"testing"
)

const readings = "at,n\n2024-03-09T04:59:59Z,1\n2024-03-11T04:00:00Z,4\n2024-03-09T05:00:00Z,3\n2024-03-09T12:00:00Z,2\n"

const readingsSource = `
	raw: {grain: day, file: raw.csv, time_column: at}`

func TestABatchIsSortedIntoItsPartitions(t *testing.T) {
	times := []string{
		`"at"`, `"at"::timestamp`, `"at"::timestamp_ns`, `"at"::date`, `strftime("at", '%Y-%m-%d %H:%M')`, `strftime("at", '%Y%m%d')::int`,
	}
	for i, time := range times {
		place := []string{"{date}", "{date}.parquet", "{date}.csv", "{date}.json", "{date}.csv.gz", "dt={date}"}[i]
		f := newFixture(t, readingsSource+fmt.Sprintf(`
	out: {grain: day, batch: 9, time_column: t, path: "out/%s", sql: %q}
	shown: {grain: day, path: "shown/{date}.csv", sql: select n from out}`, place, "select n, "+time+" as T from raw order by n desc"),
			"raw.csv", readings)
		f.build("out", f.march("out", 8, 11), input("raw", f.march("raw", 8, 11)))
		for day, want := range map[int]string{8: "n\n1\n", 9: "n\n3\n2\n", 10: "n\n", 11: "n\n4\n"} {
			f.build("shown", f.march("shown", day, day), input("out", f.march("out", day, day)))
			f.has(fmt.Sprintf("shown/2024-03-%02d.csv", day), want)
		}
		var names []string
		for day := 8; day <= 11; day++ {
			names = append(names, strings.Replace(place, "{date}", fmt.Sprintf("2024-03-%02d", day), 1))
		}
		f.lists("out", strings.Join(names, " "))
	}
}

func TestAPartitionHasOneContentInAnyBatch(t *testing.T) {
	for _, place := range []string{"{date}", "{date}.csv", "{date}.json"} {
		f := newFixture(t, readingsSource+`
	out: {grain: day, batch: 9, time_column: at, path: "out/`+place+`", sql: 'select "at", sum(n) as n from raw group by all'}`,
			"raw.csv", readings)
		together := f.build("out", f.march("out", 8, 11), input("raw", f.march("raw", 8, 11)))
		seen := map[uint64]bool{}
		for i, w := range together {
			alone := f.build("out", f.march("out", 8+i, 8+i), input("raw", f.march("raw", 8+i, 8+i)))
			if alone[0].Content != w.Content || seen[w.Content] {
				t.Errorf("%s: day %d has the content %x alone, and the batch has %v", place, 8+i, alone[0].Content, together)
			}
			seen[w.Content] = true
		}
	}
}

func TestABatchKeepsTheOrderOfItsRows(t *testing.T) {
	for _, rows := range []int{mostWrittenTogether, 3 * mostWrittenTogether} {
		f := newFixture(t, fmt.Sprintf(`
	out:
		grain: day
		batch: 9
		time_column: day
		path: out/{date}
		sql: select date '2024-03-01' + (i %% 5)::int as day, i from range(%d) t(i) order by i desc
	shown:
		grain: day
		path: shown/{date}.csv
		sql: select count(*) as n, count_if(step = 5) as in_order from (select lag(i) over () - i as step from out)`, rows))
		f.build("out", f.march("out", 1, 5))
		for day := 1; day <= 5; day++ {
			f.build("shown", f.march("shown", day, day), input("out", f.march("out", day, day)))
			f.has(fmt.Sprintf("shown/2024-03-%02d.csv", day), fmt.Sprintf("n,in_order\n%d,%d\n", rows/5, rows/5-1))
			f.lists(fmt.Sprintf("out/2024-03-%02d", day), "part-0.parquet")
		}
	}
}

func TestARowThatABatchCannotPlaceFailsIt(t *testing.T) {
	for query, words := range map[string]string{
		"select date '2024-03-03' as day":                                `whose day is "2024-03-03", which is outside`,
		"select timestamptz '2024-03-01 04:59:59+00' as day":             "outside the task's partitions",
		"select null::date as day":                                       "whose day is empty",
		"select 'soon' as day":                                           "soon",
		"select * exclude (day) from (select 1 as day, 2 as n)":          "the result has no column day",
		"select date '2024-03-01' as day, interval 1 microsecond as gap": "only to the millisecond",
	} {
		f := newFixture(t, fmt.Sprintf(`
	out: {grain: day, batch: 9, time_column: day, path: "out/{date}", sql: %q}`, query))
		f.fails(f.task("out", f.march("out", 1, 2)), words)
		f.lists("out", "")
	}
}
