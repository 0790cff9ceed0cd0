package main

import (
	"fmt"
	"time"
)

var environmentWorkloads = []workload{{"envplan", planInEnvironment}, {"promote", promote}}

// planInEnvironment sets an environment's first plan beside production's, over a table of a million built partitions.
func planInEnvironment() bool {
	const hours, shops = 10_000, 100
	project := func(version int) string {
		return "start: " + hour(hours) + "\nconnections: {db: {url: 'duckdb:db.duckdb'}}\ndatasets:\n" +
			fmt.Sprintf("  totals: {grain: hour, keys: {shop: discover}, table: totals, connection: db, time_column: hour, sql: 'select %d as n'}\n", version)
	}
	shell(fmt.Sprintf(`duckdb db.duckdb -c "create table totals as select timestamp '2025-01-01' - to_hours(h + 1) as hour,
		'shop' || s as shop, 1 as n from range(%d) a(h), range(%d) b(s)"`, hours, shops))
	write("partita.yaml", project(1))
	shell("$P build" + now)
	write("partita.yaml", project(2))
	f := measure(
		contender{"production", "$P plan" + now, "", counts("build", hours*shops)},
		contender{"environment", "$P plan --env dev" + now, "rm -rf .partita/envs", counts("build", hours*shops)})
	return within("to production", f[1].seconds/f[0].seconds, 1.5)
}

// promote sets promoting a thousand partitions beside building them with a query.
func promote() bool {
	const days, rows = 1000, 1000
	first := newYear.AddDate(0, 0, -days).Format(time.DateOnly)
	shell(fmt.Sprintf(`duckdb -c "copy (select date '%s' + (i // %d)::int as dt, i %% 50 as shop, hash(i) %% 1000 as amount
		from range(%d) t(i)) to 'raw' (format parquet, partition_by dt)"`, first, rows, days*rows))
	for factor, name := range []string{"old.yaml", "new.yaml"} {
		write(name, "start: "+first+"\ndatasets:\n  raw: {grain: day, path: 'raw/dt={date}'}\n"+
			fmt.Sprintf("  totals: {grain: day, path: 'out/dt={date}', sql: 'select shop, %d * sum(amount) as n from raw group by 1'}\n", factor+1))
	}
	shell("cp old.yaml partita.yaml && $P build" + now + " && cp new.yaml partita.yaml && $P build --env dev" + now)
	// Each timed command finds production as the other version of the job left it.
	const toOld = "cp old.yaml partita.yaml && $P promote dev" + now + " && $P build" + now + " && cp new.yaml partita.yaml"
	f := measure(
		contender{"promote", "$P promote dev" + now, toOld + " && $P build --env dev" + now, counts("promoted", days)},
		contender{"build", "$P build" + now, toOld, counts("built", days)})
	return within("to building", f[0].seconds/f[1].seconds, 0.2)
}
