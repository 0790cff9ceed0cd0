package main

import (
	"fmt"
	"os"
	"strings"
)

var adbcWorkloads = []workload{{"adbc", throughADBC}}

// throughADBC sets a DuckDB job on rows of PostgreSQL's that come through Apache's driver beside the same without it.
func throughADBC() bool {
	const rows = 1_000_000
	url := os.Getenv("BENCH_POSTGRES")
	if url == "" {
		fmt.Println("  left out, since BENCH_POSTGRES holds no URL")
		return true
	}
	psql := func(statement string) { shell(fmt.Sprintf(`psql -q "$BENCH_POSTGRES" -c %q`, statement)) }
	psql(fmt.Sprintf("create table partita_bench as select timestamptz '2024-01-01 00:00Z' + (i %% 86400 + i / %d * 86400) * interval '1s' as sold_at, "+
		"'shop ' || i %% 50 as shop, i::bigint as receipt, (i %% 10000 / 100.0)::numeric(9, 2) as amount, i / 7.0::float8 as weight "+
		"from generate_series(0, %d) i", rows, 4*rows-1))
	defer psql("drop table partita_bench")
	psql("create index on partita_bench (sold_at)")
	psql("vacuum analyze partita_bench")
	job := func(name, driver, grain string, count int) contender {
		write(name+"/partita.yaml", fmt.Sprintf(`start: 2024-01-01
connections: {c: {url: "${BENCH_POSTGRES}"%s}}
datasets:
  sales: {grain: %s, table: partita_bench, connection: c, time_column: sold_at}
  total:
    grain: %[2]s
    path: "out/{date}.csv"
    sql: select count(distinct shop), max(receipt), sum(amount)::decimal(18, 2), count(weight), count(sold_at) from sales
`, driver, grain))
		want := fmt.Sprintf("50,%d,%.2f,%d,%[3]d", count-1, 49.995*float64(count), count)
		right := func([]byte) bool { return strings.Contains(string(shell("cat "+name+"/out/*")), want) }
		return contender{name, partita(name, "build total 2024-01-01"), "rm -rf " + name + "/.partita " + name + "/out", right}
	}
	const driver = ", adbc: postgresql"
	f := measure(job("built-in", "", "day", rows), job("adbc", driver, "day", rows), job("four-times", driver, "month", 4*rows))
	fast := within("to the built-in store", f[1].seconds/f[0].seconds, 1)
	return within("its memory to that's", f[1].megabytes/f[0].megabytes, 1) && fast
}
