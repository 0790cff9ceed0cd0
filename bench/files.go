package main

import (
	"fmt"
	"os"
	"strings"
)

var fileWorkloads = []workload{{"file", largeFile}, {"arrival", arrival}}

// reading returns a project in which a job reads a file:, so that its rows must be digested.
func reading(pattern string) string {
	return "start: 2024-01-01\ndatasets:\n" +
		"  sales: {grain: day, file: '" + pattern + "', time_column: sold_at}\n" +
		"  totals: {grain: day, inputs: [sales], run: 'true'}\n"
}

// writeSales writes some rows, spread evenly over some days of 2024.
func writeSales(path string, rows, firstDay, days int) {
	second := fmt.Sprintf("%d + i * %d // %d", firstDay*86400, days*86400, rows)
	shell(fmt.Sprintf(`duckdb -c "copy (
		select timestamp '2024-01-01' + to_seconds(%s) as sold_at, 'shop ' || i %% 50 as shop,
			i as receipt, (hash(i) %% 100000 / 100)::decimal(9, 2) as amount, 'item ' || hash(i) %% 9973 as item
		from range(%d) t(i)) to '%s'"`, second, rows, path))
}

func freshDays(days int) func([]byte) bool {
	return func(out []byte) bool { return strings.Contains(string(out), fmt.Sprintf(`"fresh":{"count":%d,`, days)) }
}

// largeFile sets the first status of a CSV beside DuckDB's digest of each day, and beside a file ten times the size.
func largeFile() bool {
	const rows, days = 3_000_000, 366
	for folder, size := range map[string]int{"small": rows, "large": 10 * rows} {
		write(folder+"/partita.yaml", reading("sales.csv"))
		writeSales(folder+"/sales.csv", size, 0, days)
	}
	digest := `duckdb -csv -noheader -c "select sold_at::date, sum(hash(t)) from 'small/sales.csv' t group by 1"`
	f := measure(
		contender{"duckdb", digest, "", says("\n", days)},
		contender{"partita", partita("small", "status"), "rm -rf small/.partita", freshDays(days)},
		contender{"ten times", partita("large", "status"), "rm -rf large/.partita", freshDays(days)})
	fast := within("to duckdb", f[1].seconds/f[0].seconds, 2)
	linear := within("ten times the rows", f[2].seconds/f[1].seconds, 12)
	return within("its memory, in GB", f[2].megabytes/1024, 1) && fast && linear
}

// arrival sets the status after one more file has come beside the first.
func arrival() bool {
	const files, rows = 30, 20_000
	write("partita.yaml", reading("in/*.csv"))
	check(os.Mkdir("in", 0o777))
	for day := range files {
		writeSales(fmt.Sprintf("in/%d.csv", day), rows, day, 1)
	}
	writeSales("new.csv", rows, files, 1)
	f := measure(
		contender{"first", "$P status" + now, "rm -rf .partita in/new.csv", freshDays(files)},
		contender{"one more", "$P status" + now, "cp new.csv in", freshDays(files + 1)})
	return within("to the first", f[1].seconds/f[0].seconds, 0.2)
}
