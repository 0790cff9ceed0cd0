package scaffold

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/duck"
)

func TestFrom(t *testing.T) {
	for _, c := range []struct {
		files string // names, each with its text after an arrow
		want  []string
	}{
		{
			"raw/site=NO/dt=2024-03-05/hour=07/part-20240101.csv raw/site=a%3Ab/dt=2024-03-05/hour=07/x raw/site=NO/dt=2024-03-06/hour=00/_temporary/x",
			[]string{`raw: grain: hour start: 2024-03-05-07 # end: 2024-03-05-07`, `site: ["NO", "a:b"]`, `path: "data/raw/site={site}/dt={date}/hour={hour}"`},
		},
		{
			"t/year=2024/month=3/day=5/c=a/_SUCCESS t/year=2024/month=3/day=6/c=007/_SUCCESS",
			[]string{"grain: day start: 2024-03-05", "c: discover", `"data/t/year={year}/month={month}/day={day}/c={c}" marker: _SUCCESS`},
		},
		{
			"logs/2024/03/05/a.log logs/2024/03/06/b.log dumps/2024/orders_20240305.csv.gz dumps/2024/users_2024.03.05.json",
			[]string{`"data/logs/{year}/{month}/{day}"`, `dumps_orders: grain: day`, `"data/dumps/{year}/orders_{year}{month}{day}.csv.gz"`, `users_{year}.{month}.{day}.json"`},
		},
		{"2024-03-03.txt 2024-03-10.txt 2024-03-24.txt", []string{"data: grain: week week_start: sunday start: 2024-03-03", `"data/{date}.txt"`}},
		{"m/2024-01.csv m/2024-02.csv q/2023-Q4.csv", []string{"m: grain: month start: 2024-01", "q: grain: quarter start: 2023-Q4"}},
		{"e/2024-03-05T00.csv e/2024-03-05T06.csv e/2024-03-05T18.csv", []string{"grain: 6h", `{date}T{hour}.csv`}},
		{"p/date=2024-03-05/day=mon/x", []string{`"data/p/date={date}/day={day_key}"`}},
		{
			"Sales.csv→Id;Order_Date;Shop\r\n20240101;13.03.2024;a\r\n20240102;14.03.2024;a\r\n20240103;13.03.2024;b\r\n20240104;14.03.2024;b\r\n",
			[]string{"sales: grain: day start: 2024-03-13", "shop: [a, b] file: data/Sales.csv time_column: Order_Date"},
		},
		{
			"ev/part-1.csv→at,n\n2024-03-06T10:11:12Z,1\n ev/part-22.csv→at,n\n2024-03-05T01:02:03Z,2\n names.csv→name\nx\n",
			[]string{"ev: grain: day start: 2024-03-05", `file: "data/ev/part-[0-9]*.csv" time_column: at`, "names: file: data/names.csv"},
		},
		{"h.csv→time,v\n2024-03-05T01:00:00Z,1\n2024-03-05T02:00:00Z,1\n2024-03-05T04:00:00Z,1\n", []string{"grain: hour start: 2024-03-05-01"}},
	} {
		dir := t.TempDir()
		for file := range strings.SplitSeq(c.files, " ") {
			name, text, _ := strings.Cut(file, "→")
			put(t, filepath.Join(dir, "data", name), text)
		}
		if _, err := From(t.Context(), dir, filepath.Join(dir, "data")); err != nil {
			t.Errorf("%s: %v", c.files, err)
			continue
		}
		got := mustLoad(t, dir)
		for _, want := range c.want {
			if !strings.Contains(got, want) {
				t.Errorf("%s\nlacks %s", got, want)
			}
		}
	}
}

func TestFromSaysWhyItFoundNothing(t *testing.T) {
	dir := t.TempDir()
	put(t, filepath.Join(dir, "hudi/.hoodie/hoodie.properties"), "")
	put(t, filepath.Join(dir, "hudi/dt=2024-03-05/part-0.parquet"), "")
	put(t, filepath.Join(dir, "sales.csv"), "day,n\n03/04/2024,1\n")
	_, err := From(t.Context(), dir, dir)
	if err == nil || !strings.Contains(err.Error(), "probe:") || !strings.Contains(err.Error(), "time_format") {
		t.Errorf("got %v", err)
	}
	if err := RefuseExisting(dir); err != nil {
		t.Error(err)
	}
}

// Each folder has two links to the next, so there are 2^30 ways to the last.
func TestFromEndsAmongLinksThatMultiply(t *testing.T) {
	defer func(was int) { mostWalked = was }(mostWalked)
	mostWalked = 1000
	dir := t.TempDir()
	for i := range 30 {
		folder := filepath.Join(dir, fmt.Sprint(i))
		put(t, filepath.Join(folder, "x"), "")
		for _, name := range []string{"a", "b"} {
			if err := os.Symlink(fmt.Sprint("../", i+1), filepath.Join(folder, name)); err != nil {
				t.Fatal(err)
			}
		}
	}
	if _, err := From(t.Context(), dir, dir); err == nil || !strings.Contains(err.Error(), "more than 1000 files and folders") {
		t.Errorf("got %v", err)
	}
}

func TestFromParquet(t *testing.T) {
	dir := t.TempDir()
	db, err := sql.Open("duckdb", "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	const rows = `select site, random() as v, timestamptz '2024-03-05 07:00:00+01' + to_hours(h) as "Seen At" from range(50) r(h), (values ('a'), ('b')) s(site)`
	if _, err := db.Exec("copy (" + rows + ") to " + duck.Text(filepath.Join(dir, "it's.parquet"))); err != nil {
		t.Fatal(err)
	}
	put(t, filepath.Join(dir, "broken.parquet"), "not Parquet")
	survey, err := From(t.Context(), dir, dir)
	if err != nil {
		t.Fatal(err)
	}
	if got := mustLoad(t, dir); !strings.Contains(got, "grain: hour start: 2024-03-05-06 # end: 2024-03-07-07") || !strings.Contains(got, "site: [a, b]") {
		t.Errorf("got %s", got)
	}
	if len(survey.Notes) != 1 || !strings.Contains(survey.Notes[0], "broken.parquet") {
		t.Errorf("got the notes %q", survey.Notes)
	}
}
