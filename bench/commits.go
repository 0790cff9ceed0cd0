package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/partita-dev/partita/internal/build"
	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/project"
)

// commits sets eleven years of hourly builds, each after a mark of its own, against the same partitions built at once.
func commits() bool {
	const hours = 100_000
	for _, dir := range []string{"once", "hourly"} {
		write(dir+"/partita.yaml", "start: "+hour(hours)+`
datasets:
  raw: {grain: hour}
  out: {grain: hour, batch: 1000, run: 'true', inputs: {raw: {time: {from: 6h}}}}
`)
	}
	shell(partita("once", "mark raw '*'") + " && " + partita("once", "build"))
	buildEachHour("hourly", hours)

	allFresh := says(fmt.Sprintf(`"fresh":{"count":%d,`, hours), 2)
	f := measure(
		contender{"at once", partita("once", "status"), "", allFresh},
		contender{"hourly", partita("hourly", "status"), "", allFresh})
	once, hourly := recordBytes("once"), recordBytes("hourly")
	inTime := within("time", f[1].seconds/f[0].seconds, 1.5)
	return within("size of the records", hourly/once, 1.5) && inTime
}

// buildEachHour calls the engine itself, since starting the binary that often would take an hour.
func buildEachHour(dir string, hours int) {
	ctx := context.Background()
	p, err := project.Load(dir, os.LookupEnv)
	check(err)
	e, err := engine.Open(ctx, p, func(warning string) { log.Print(warning) })
	check(err)
	for back := hours; back > 0; back-- {
		ended := newYear.Add(time.Duration(1-back) * time.Hour).Unix()
		_, err := e.Mark(ctx, engine.Request{Target: "raw", Spec: hour(back), Now: ended})
		check(err)
		answer, err := e.Build(ctx, engine.Request{Now: ended}, build.Options{Pool: build.NewPool(1)})
		check(err)
		if built := answer.Built["out"].Count(); built != 1 {
			log.Fatalf("the build of %s made %d partitions", hour(back), built)
		}
	}
	check(e.Close())
}

// recordBytes returns the size of the records, which every command reads. The rest of a ledger is history.
func recordBytes(dir string) (size float64) {
	path := dir + "/.partita/ledger.db"
	db, err := sql.Open("sqlite3", path)
	check(err)
	check(db.QueryRow("SELECT total(length(record)) FROM partita_records").Scan(&size))
	check(db.Close())
	file, err := os.Stat(path)
	check(err)
	fmt.Printf("  %s: records of %.0f bytes, in a ledger of %.1f MB\n", dir, size, float64(file.Size())/(1<<20))
	return size
}
