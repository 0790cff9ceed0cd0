package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/store/storetest"
	"github.com/partita-dev/partita/internal/testserver"
)

var (
	firstLakeSeed = flag.Int("first-lake-seed", 0, "the first seed of the test of random lakes")
	lakeSeeds     = flag.Int("lake-seeds", 1, "how many seeds it runs for each layout")
)

const looksAtALake = 16

// lakeLayout is how a table is partitioned, and by which of its columns a daily dataset in New York is.
type lakeLayout struct {
	format, timeColumn string
	partitions         []string
	settings           map[string]string
}

var lakeLayouts = map[string]lakeLayout{
	"delta_alike":           {"delta", "day", []string{"day", "shop"}, nil},
	"delta_by_utc_day":      {"delta", "ts", []string{"day"}, nil},
	"delta_unpartitioned":   {"delta", "ts", nil, nil},
	"delta_no_statistics":   {"delta", "ts", []string{"shop"}, map[string]string{"delta.dataSkippingNumIndexedCols": "0"}},
	"iceberg_alike":         {"iceberg", "day", []string{"day", "shop"}, nil},
	"iceberg_by_utc_day":    {"iceberg", "ts", []string{"days", "bucket"}, map[string]string{"format-version": "1"}},
	"iceberg_unpartitioned": {"iceberg", "ts", nil, map[string]string{"commit.manifest-merge.enabled": "true", "commit.manifest.min-count-to-merge": "3"}},
	"iceberg_no_statistics": {"iceberg", "ts", []string{"hours", "shop"}, map[string]string{"write.metadata.metrics.default": "none"}},
}

// The steps of lake.py, by what they allow.
var (
	housekeeping = []string{"compact", "cluster", "checkpoint", "expire", "vacuum", "repartition", "add_column"}
	losesHistory = []string{"expire", "vacuum"}
)

// A table is changed at random by its own library, and a query copies each partition.
func TestRandomLakes(t *testing.T) {
	t.Parallel()
	for n, format := range []string{"delta", "iceberg"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			library := storetest.StartLake(t)
			for i, name := range slices.Sorted(maps.Keys(lakeLayouts)) {
				for seed := *firstLakeSeed; seed < *firstLakeSeed+*lakeSeeds && lakeLayouts[name].format == format; seed++ {
					t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
						l := &randomLake{Fixture: storetest.New(t), lakeLayout: lakeLayouts[name], library: library.For(t)}
						l.run = commandIn(t, l.Dir, nil, "--now", "2024-03-14T12:00:00")
						l.play(100*seed + 10*n + i)
					})
				}
			}
		})
	}
}

type randomLake struct {
	*storetest.Fixture
	lakeLayout
	library *storetest.Lake
	run     func(wantCode int, args ...string) string
	// columns are those that the library last read.
	columns []string
}

func (l *randomLake) play(seed int) {
	l.Write("partita.yaml", fmt.Sprintf(`timezone: America/New_York
start: 2024-03-08
datasets:
  sales: {grain: day, keys: {shop: [north, a b/c%%]}, %s: sales, time_column: %s, empty: ok}
  copy:
    grain: day
    keys: {shop: [north, a b/c%%]}
    path: copy/{date}/{shop}.json
    format: json
    sql: select * replace (epoch_us(ts) as ts) from sales
`, l.format, l.timeColumn))
	settings := map[string]string{}
	maps.Copy(settings, l.settings)
	l.library.Call(nil, l.format, filepath.Join(l.Dir, "sales"), append([]string{}, l.partitions...), settings)
	l.library.Call(nil, "seed", seed)
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	l.run(0, "build")
	rows, copies := l.libraryRows(), l.copies()

	for range looksAtALake {
		var steps []string
		touched := map[string]bool{} // though a later step may have undone it
		for range []int{1, 1, 2, 4}[random.IntN(4)] {
			var step string
			l.library.Call(&step, "step")
			steps = append(steps, step)
			columns := l.columns
			after := l.libraryRows()
			lostColumn := slices.ContainsFunc(columns, func(name string) bool { return !slices.Contains(l.columns, name) })
			for id := range copies {
				touched[id] = touched[id] || after[id] != rows[id] || lostColumn
			}
			rows = after
		}
		l.Log(steps)
		l.run(0, "build")
		rebuilt := l.copies()
		for id, file := range rebuilt {
			if file.rows != rows[id] {
				l.Fatalf("the copy of %s holds\n%s\nbut the library reads\n%s", id, file.rows, rows[id])
			}
			if !file.written.Equal(copies[id].written) && !touched[id] && leavesHistory(steps) {
				l.Fatalf("%s was rebuilt, though its rows are the same", id)
			}
		}
		for id := range rows {
			if _, isCopied := rebuilt[id]; !isCopied {
				l.Fatalf("%s has no copy", id)
			}
		}
		copies = rebuilt
	}

	// What was not rebuilt lately must still be read rightly.
	l.run(0, "build", "--force")
	for id, file := range l.copies() {
		if file.rows != rows[id] {
			l.Fatalf("%s is read as\n%s\nbut the library reads\n%s", id, file.rows, rows[id])
		}
	}
}

// leavesHistory reports whether all that some steps did can still be seen after them.
func leavesHistory(steps []string) bool {
	hasCommitted := false
	for _, step := range steps {
		if hasCommitted && slices.Contains(losesHistory, step) {
			return false
		}
		hasCommitted = hasCommitted || step == "compact" || step == "cluster" || !slices.Contains(housekeeping, step)
	}
	return true
}

// libraryRows spells each partition's rows.
func (l *randomLake) libraryRows() map[string]string {
	zone, err := time.LoadLocation("America/New_York")
	l.Must(err)
	var rows []storetest.Row
	l.library.Call(&rows, "rows")
	l.columns = slices.Collect(maps.Keys(rows[0]))
	partitions := map[string][]storetest.Row{}
	for _, row := range rows {
		at, err := time.Parse(time.RFC3339Nano, row["ts"].(string))
		l.Must(err)
		row["ts"] = float64(at.UnixMicro())
		day := row["day"]
		if l.timeColumn == "ts" {
			day = at.In(zone).Format(time.DateOnly)
		}
		id := fmt.Sprint(day, "/", strings.NewReplacer("/", "%2F", "%", "%25").Replace(row["shop"].(string)))
		partitions[id] = append(partitions[id], row)
	}
	spelled := map[string]string{}
	for id, rows := range partitions {
		spelled[id] = storetest.Spell(rows)
	}
	return spelled
}

type lakeCopy struct {
	rows    string
	written time.Time
}

func (l *randomLake) copies() map[string]lakeCopy {
	folder := os.DirFS(filepath.Join(l.Dir, "copy"))
	names, err := fs.Glob(folder, "2024-*/*.json")
	l.Must(err)
	copies := map[string]lakeCopy{}
	for _, name := range names {
		var rows []storetest.Row
		for line := range strings.Lines(l.Read("copy/" + name)) {
			var row storetest.Row
			l.Must(json.Unmarshal([]byte(line), &row))
			rows = append(rows, row)
		}
		info, err := fs.Stat(folder, name)
		l.Must(err)
		copies[strings.TrimSuffix(name, ".json")] = lakeCopy{storetest.Spell(rows), info.ModTime()}
	}
	return copies
}

// lakeWriters each replace one day of the table in $PARTITA_OUT by a row with the number in the day's input.
var lakeWriters = map[string]string{
	"delta": `import deltalake
deltalake.write_deltalake(out, rows, mode="overwrite", predicate=f"day = '{day}'")`,
	"iceberg": `from pyiceberg.catalog import load_catalog
catalog = load_catalog("c", type="sql", uri="sqlite:///catalog.db", warehouse=".")
catalog.create_namespace_if_not_exists("shop")
catalog.create_table_if_not_exists("shop.totals", rows.schema, out).overwrite(rows, f"day = '{day}'")`,
}

// lakeRewriters each put that table's rows in other files.
var lakeRewriters = map[string]string{
	"delta": `import deltalake
deltalake.DeltaTable("lake/totals").optimize.compact()`,
	"iceberg": `from pyiceberg.catalog import load_catalog
table = load_catalog("c", type="sql", uri="sqlite:///catalog.db", warehouse=".").load_table("shop.totals")
table.overwrite(table.scan().to_arrow())`,
}

func TestAJobThatOverwritesItsWholeTableFailsTheBuild(t *testing.T) {
	t.Parallel()
	f := storetest.New(t)
	f.Write("partita.yaml", fmt.Sprintf("start: 2024-03-01\ndatasets:\n  totals: {grain: day, delta: totals, time_column: day, run: %s write.py}\n", testserver.Python(t)))
	f.Write("write.py", `import os, deltalake, pyarrow
deltalake.write_deltalake("totals", pyarrow.table({"day": [os.environ["PARTITA_PARTITION"]]}), mode="overwrite")`)
	run := commandIn(t, f.Dir, nil, "--now", "2024-03-03")
	expect(t, run(1, "build", "-j", "1"), "totals 2024-03-01 was built, and has gone again")
}

func TestACompactionUnderARunningTaskLeavesItFresh(t *testing.T) {
	t.Parallel()
	f, lake := storetest.New(t), storetest.StartLake(t)
	lake.Create("delta", filepath.Join(f.Dir, "lake/totals"), "day")
	lake.Add(1, "north", 1)
	lake.Add(1, "north", 2)
	f.Write("rewrite.py", lakeRewriters["delta"])
	f.Write("partita.yaml", fmt.Sprintf(`start: 2024-03-01
datasets:
  totals: {grain: day, delta: lake/totals, time_column: day}
  reader: {grain: day, inputs: [totals], run: %s rewrite.py}
`, testserver.Python(t)))
	run := commandIn(t, f.Dir, nil, "--now", "2024-03-02")
	expect(t, run(0, "build"), "built 1 partition ")
	expect(t, f.Read("lake/totals/_delta_log/00000000000000000003.json"), "OPTIMIZE")
	expect(t, run(0, "plan"), "nothing to build")
}

func TestAShellJobWritesALake(t *testing.T) {
	t.Parallel()
	for format, writer := range lakeWriters {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			f := storetest.New(t)
			run := commandIn(t, f.Dir, nil, "--now", "2024-03-03")
			f.Write("partita.yaml", fmt.Sprintf(`start: 2024-03-01
datasets:
  raw: {grain: day, path: "raw/{date}"}
  totals: {grain: day, inputs: [raw], %s: lake/totals, time_column: day, run: %s write.py}
  doubled: {grain: day, path: "doubled/{date}.csv", sql: select 2 * sum(total) as n from totals}
`, format, testserver.Python(t)))
			f.Write("write.py", `import datetime, os, pyarrow
out, day = os.environ["PARTITA_OUT"], os.environ["PARTITA_START"][:10]
totals = [int(line) for line in open(f"raw/{day}")]
schema = pyarrow.schema({"day": pyarrow.date32(), "total": pyarrow.int64()})
rows = pyarrow.table({"day": [datetime.date.fromisoformat(day)] * len(totals), "total": totals}, schema)
`+writer)
			f.Write("raw/2024-03-01", "1\n")
			f.Write("raw/2024-03-02", "20\n")
			expect(t, run(0, "status", "totals"), "missing")
			expect(t, run(0, "build", "-j", "1"), "built 4 partitions")
			f.Write("rewrite.py", lakeRewriters[format])
			rewrite := exec.Command(testserver.Python(t), "rewrite.py")
			rewrite.Dir = f.Dir
			f.Must(rewrite.Run())
			expect(t, run(0, "build"), "nothing to build")

			f.Write("raw/2024-03-02", "20\n300\n")
			expect(t, run(0, "build"), "built 2 partitions")
			expect(t, f.Read("doubled/2024-03-01.csv")+f.Read("doubled/2024-03-02.csv"), "n\n2\nn\n640\n")
			expect(t, run(0, "query", "select sum(total) * 1001 from totals"), "321321")

			f.Write("raw/2024-03-01", "")
			expect(t, run(1, "build"), "totals 2024-03-01")

			f.Must(os.RemoveAll(filepath.Join(f.Dir, "lake/totals", map[string]string{"delta": "_delta_log", "iceberg": "metadata"}[format])))
			expect(t, run(3, "status"), "its log has gone")
			f.Must(os.RemoveAll(filepath.Join(f.Dir, "lake")))
			expect(t, run(0, "status", "totals"), "missing")
		})
	}
}
