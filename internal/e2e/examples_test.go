package e2e

import (
	"database/sql"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = dir
	out, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s\n%v: %s", script, err, out)
	}
	return string(out)
}

func expect(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Fatalf("want %q in:\n%s", want, got)
		}
	}
}

func TestWeatherExample(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	expect(t, shell(t, dir, "partita init --example weather; partita build"), "built 3,313 partitions")
	expect(t, shell(t, dir, "partita build; partita status weather"), "nothing to build", "missing  2013-01-01-00 | EWR JFK LGA")

	shell(t, dir, `sed 's/^JFK,2013-03-15T17:00:00Z,[0-9.]*/JFK,2013-03-15T17:00:00Z,99/' data/weather.csv > fixed; mv fixed data/weather.csv`)
	expect(t, shell(t, dir, "partita why report NP"), "weather 2013-03-15-13|JFK changed")
	impact := shell(t, dir, "partita impact weather '2013-03-15-13|JFK' --json")
	named := strings.TrimSuffix(strings.TrimPrefix(impact, `{"datasets":`), "}\n")
	expect(t, shell(t, dir, "partita build --json"), `"built":`+named+`,"failed"`)

	db, err := sql.Open("duckdb", "")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close() //nolint:errcheck // in memory
	var months, agreeing int
	err = db.QueryRow(`
		with direct as (
			select strftime(timezone('America/New_York', time::timestamptz), '%Y-%m') as month, airport,
			       count(temp_f) as readings, avg(temp_f) as mean_f, max(temp_f) as high_f, sum(precip_in) as precip_in
			from read_csv($1) group by all)
		select count(*), count(*) filter (direct.readings = built.readings and abs(direct.mean_f - built.mean_f) < 0.006
			and direct.high_f = built.high_f and abs(direct.precip_in - built.precip_in) < 0.006)
		from direct full join read_parquet($2, hive_partitioning = false) as built using (month, airport)`,
		filepath.Join(dir, "data/weather.csv"), filepath.Join(dir, "out/monthly/*/*.parquet")).Scan(&months, &agreeing)
	if err != nil || months != 36 || agreeing != 36 {
		t.Fatalf("%d of %d months agree with a direct query of the CSV: %v", agreeing, months, err)
	}
}

func TestTheOtherExamplesAsTheirReadmesShow(t *testing.T) {
	for name, wants := range map[string][]string{
		"flights": {"2013-04-02", "built "},
		"optimus": {"waits 3h", "built ", "keeps its window", "nothing needs rebuilding"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			shell(t, dir, "partita init --example "+name)
			script := blocksOf(t, filepath.Join(dir, "README.md"))[0].text
			expect(t, shell(t, dir, script), wants...)
			if history := shell(t, dir, "partita build; partita history --json"); strings.Count(history, `"outcome"`) != 1 {
				t.Fatalf("only the first build should have run anything:\n%s", history)
			}
		})
	}
}

func TestTheStarterBuilds(t *testing.T) {
	expect(t, shell(t, t.TempDir(), "partita init; partita check; partita build; partita status --check"), "0 warnings", "built ")
}
