package main

import (
	"fmt"
	"strings"
	"time"
)

// These workloads show what Partita adds to work that would have to be done anyway.

var overheadWorkloads = []workload{{"start", start}, {"backfill", backfill}, {"sparse", sparse}}

// start sets the time to start beside that of the first release.
func start() bool {
	const firstRelease, times = "2274c7b", 200
	shell(`git -C "$REPOSITORY" archive ` + firstRelease + ` | tar -x && go build -o first ./cmd/partita`)
	repeated := func(binary string) string {
		return fmt.Sprintf(`sh -c 'for i in $(seq %d); do %s --version; done'`, times, binary)
	}
	f := measure(
		contender{"partita", repeated("$P"), "", says("partita", times)},
		contender{firstRelease, repeated("./first"), "", says("partita", times)})
	return within("to the first release", f[0].seconds/f[1].seconds, 1.2)
}

// backfill sets one batched query into a year of folders beside DuckDB's own partitioned COPY.
func backfill() bool {
	const rows, days = 3_000_000, 366
	writeSales("sales.parquet", rows, 0, days)
	shell(`duckdb -c "copy (select *, sold_at::date as dt from 'sales.parquet') to 'sales' (format parquet, partition_by dt)"`)
	query := func(sales string) string {
		return "select dt, shop, sum(amount) as amount, count(distinct item) as items from " + sales + " group by all"
	}
	write("partita.yaml", fmt.Sprintf("start: 2024-01-01\ndatasets:\n  sales: {grain: day, path: 'sales/dt={date}'}\n"+
		"  totals: {grain: day, path: 'ours/dt={date}', batch: %d, time_column: dt, sql: %q}\n", days, query("sales")))
	direct := query("'sales/*/*.parquet'")
	isRightIn := func(folder string) func([]byte) bool {
		written := "select dt, shop, amount, items from '" + folder + "/*/*.parquet'"
		wrong := fmt.Sprintf("select count(*) from ((%s except all %s) union all (%[2]s except all %[1]s))", direct, written)
		return func([]byte) bool { return string(shell(`duckdb -csv -noheader -c "`+wrong+`"`)) == "0\n" }
	}
	f := measure(
		contender{"partita", "$P build" + now, "rm -rf ours .partita", isRightIn("ours")},
		contender{"duckdb", `duckdb -c "copy (` + direct + `) to 'theirs' (format parquet, partition_by dt)"`, "rm -rf theirs", isRightIn("theirs")})
	return within("to duckdb", f[0].seconds/f[1].seconds, 1.5)
}

// sparse builds January's visitors, alone and where many others are built. Each has three days, and none its neighbour's.
func sparse() bool {
	const stay, inJanuary, later = 3, 1000, 39_000
	among := func(name string, others int) contender {
		visits := &strings.Builder{}
		visits.WriteString("day,visitor\n")
		for visitor := range inJanuary + others {
			first := time.Date(2024, time.January, 1+visitor%25, 0, 0, 0, 0, time.UTC)
			if visitor >= inJanuary {
				first = time.Date(2024, time.February, 1+visitor%300, 0, 0, 0, 0, time.UTC)
			}
			for day := range stay {
				fmt.Fprintf(visits, "%s,v%05d\n", first.AddDate(0, 0, day).Format(time.DateOnly), visitor)
			}
		}
		write(name+"/visits.csv", visits.String())
		write(name+"/partita.yaml", "start: 2024-01-01\ndefaults: {grain: day, keys: {visitor: {discover: {idle_after: 14d}}}}\n"+
			"datasets:\n  visits: {file: visits.csv, time_column: day}\n  out: {inputs: [visits], run: 'true'}\n")
		before := "rm -rf " + name + "/.partita && " + partita(name, "status")
		if others > 0 {
			before += " && " + partita(name, "mark out 2024-02/2024-12")
		}
		return contender{name, partita(name, "build -j2"), before, counts("built", stay*inJanuary)}
	}
	f := measure(among("alone", 0), among("crowded", later))
	return within("to the same tasks alone", f[1].seconds/f[0].seconds, 1.5)
}
