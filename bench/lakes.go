package main

import (
	"cmp"
	_ "embed"
	"fmt"
	"os"
)

var lakeWorkloads = []workload{
	{"delta", func() bool { return lakeStatus("delta") }},
	{"iceberg", func() bool { return lakeStatus("iceberg") }},
}

//go:embed lakes.py
var lakeScript string

// lakeStatus sets the first status of a table of 100,000 files, and that after one more commit, beside its library's listing.
func lakeStatus(format string) bool {
	const days, files = 1000, 100_000
	write("lakes.py", lakeScript)
	script := cmp.Or(os.Getenv("PARTITA_TEST_PYTHON"), "python3") + " lakes.py " + format
	shell(script + " make")
	for _, project := range []string{"first", "later"} {
		write(project+"/partita.yaml", "start: 2022-04-07\ndatasets:\n"+
			fmt.Sprintf("  events: {grain: day, %s: ../%[1]s, time_column: at}\n", format)+
			"  totals: {grain: day, inputs: [events], run: 'true'}\n")
	}
	shell(partita("later", "status"))
	f := measure(
		contender{"library", script + " list", "", says(fmt.Sprintln(files), 1)},
		contender{"its import", script + " import", "", says("\n", 0)},
		contender{"first", partita("first", "status"), "rm -rf first/.partita", freshDays(days)},
		contender{"one commit", partita("later", "status"), script + " append", freshDays(days)})
	fmt.Printf("  the first, to the library less its import: %.3f\n", f[2].seconds/(f[0].seconds-f[1].seconds))
	first := within("the first, to the library", f[2].seconds/f[0].seconds, 1)
	return within("after one commit, to the library", f[3].seconds/f[0].seconds, 0.1) && first
}
