package store

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/span"
)

func TestFoldersAsOtherWritersLeaveThem(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{
		"tag=a%3Ab+c/month=03/day=01/part-0.csv", "tag=a%3Ab+c/month=3/day=2/part-0.csv", "tag=a%3Ab+c/month=03/day=03/_SUCCESS",
		"tag=a%3Ab+c/month=03/day=04/_temporary/0/part-0.csv", "tag=a%3Ab+c/month=03/day=05/.part-0.csv.crc",
		"tag=a:b+c/month=03/day=06/hour=1/part-0.csv", "tag=a%3Ab+c/month=03/day=7x/part-0.csv", "tag=a%3Ab+c/month=3/day=1/part-0.csv", "README",
	} {
		f.write("raw/2024/"+name, "n\n1\n")
	}
	f.declare(`grain: day, keys: {tag: discover}, path: "raw/{year}/tag={tag}/month={month}/day={day}"`, "")
	f.expect("2024-03-01|a:b+c", "2024-03-02|a:b+c", "2024-03-03|a:b+c", "2024-03-06|a:b+c")
	f.mentions(strings.Join(f.warnings, "\n"), "day=7x nearly fits", "month=3/day=1 are one partition")
	// The Set that reads has not scanned.
	if got := f.query(Selection{Slices: []Slice{{[]string{"a:b+c"}, f.march(1, 3)}}}, "string_agg(concat(tag, month, day, n), ' ' ORDER BY day)"); got != "a:b+c311 a:b+c321" {
		t.Errorf("got %q", got)
	}
}

func TestParquetSchemasMayDiffer(t *testing.T) {
	f := newFixture(t)
	var schemas []string
	for i, columns := range []string{"1 AS n, {'a': [1.5]} AS s", "20 AS n, {'a': [2.5]} AS s FROM range(2)", "0.5 AS n, 7 AS k, DATE '1999-01-01' AS dt"} {
		folder := fmt.Sprintf("raw/k=007/dt=2024-03-0%d/", i+1)
		f.write(folder+"_SUCCESS", "")
		f.duck("COPY (SELECT " + columns + ") TO './" + folder + "a.parquet'")
		files, _, err := dataFiles(filepath.Join(f.dir, folder), "")
		f.must(err)
		schema, err := parquetSchema(files[0])
		f.must(err)
		schemas = append(schemas, string(schema))
	}
	if schemas[0] != schemas[1] || schemas[0] == schemas[2] {
		t.Errorf("got the schemas %q", schemas)
	}
	f.declare(`grain: day, keys: {k: ['007']}, path: "raw/k={k}/dt={date}"`, "")
	for last, want := range map[int]string{2: "41 007 2024-03-01", 3: "41.5 007 1999-01-01"} {
		if got := f.query(Selection{Slices: []Slice{{[]string{"007"}, f.march(1, last)}}}, "concat_ws(' ', sum(n), max(k), min(dt))"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestHiddenNamesAreKeyValuesOnlyWhenDeclared(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"_temporary", "_x", "y", "__HIVE_DEFAULT_PARTITION__"} {
		f.write("raw/"+name+"/2024-03-01", "x")
	}
	f.declare(`grain: day, keys: {k: discover}, path: "raw/{k}/{date}"`, "")
	f.expect("2024-03-01|y")
	f.declare(`grain: day, keys: {k: [_x, y]}, path: "raw/{k}/{date}"`, "")
	f.expect("2024-03-01|y", "2024-03-01|_x")
}

func TestMarkers(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"2024-03-01/a.csv", "2024-03-01/DONE", "2024-03-02/a.csv", "2024-03-02/_SUCCESS", "2024-03-03/DONE"} {
		f.write("raw/"+name, "")
	}
	f.declare(`grain: day, path: "raw/{date}", marker: DONE`, "")
	f.expect("2024-03-01", "2024-03-03")
}

func TestTableFormatsAreRefused(t *testing.T) {
	f := newFixture(t)
	f.write("delta/_delta_log/0.json", "")
	f.write("iceberg/metadata/v1.metadata.json", "")
	f.write("iceberg/data/dt=2024-03-01/a", "")
	f.declare(`grain: day, path: "delta/dt={date}"`, "")
	f.refusal("Delta", "probe:")
	f.declare(`grain: day, path: "iceberg/data/dt={date}"`, "")
	f.refusal("Iceberg", "probe:")
}

func TestAScanOpensOnlyTheFoldersAskedAbout(t *testing.T) {
	f := newFixture(t)
	f.write("raw/2024-03-01/00/a", "")
	f.must(os.Symlink("2024-03-02", filepath.Join(f.dir, "raw/2024-03-02"))) // opening it fails
	f.declare(`grain: hour, path: "raw/{date}/{hour}"`, "")
	_, s := f.open()
	if groups, err := s.Scan(t.Context(), Query{Periods: f.march(1, 1).Set()}); err != nil || len(groups) != 1 {
		t.Errorf("got %v, %v", groups, err)
	}
	f.refusal("2024-03-02")
}

func TestDigestIgnoresTimes(t *testing.T) {
	f := newFixture(t)
	f.write("raw/2024-03-01/a", "one")
	f.declare(`grain: day, path: "raw/{date}"`, "")
	look := func() (signature, digest uint64) {
		_, s := f.open()
		digest, _, err := s.(Digester).Digest(t.Context(), nil, f.march(1, 1).Lo)
		f.must(err)
		return f.expect("2024-03-01")["2024-03-01"], digest
	}
	signature, digest := look()
	f.must(os.Chtimes(filepath.Join(f.dir, "raw/2024-03-01/a"), time.Time{}, time.Unix(1e9, 0)))
	if s, d := look(); s == signature || d != digest {
		t.Error("a touch must move the signature alone")
	}
	f.write("raw/2024-03-01/a", "two")
	if _, d := look(); d == digest {
		t.Error("new bytes kept the digest")
	}
}

func TestASwapInTwoStepsIsRolledForward(t *testing.T) {
	f := newFixture(t)
	f.declare(`grain: day, path: "out/{date}", run: "true"`, "")
	_, s := f.open()
	folder := s.(*folderStore)
	holds := func(want string) {
		t.Helper()
		got, err := os.ReadFile(filepath.Join(f.dir, "out/2024-03-01/a"))
		if entries, _ := os.ReadDir(folder.root); err != nil || string(got) != want || len(entries) != 1 {
			t.Errorf("got %q, %v, beside %v", got, err, entries)
		}
	}
	const staged = "out/.partita-dead-1-0"
	f.write("out/2024-03-01/a", "first")
	f.write(staged+"/a", "second")
	f.must(folder.swapInTwoSteps(filepath.Join(f.dir, staged), "2024-03-01"))
	holds("second")

	f.write(staged+"/a", "third")
	f.write(staged+noteSuffix, "2024-03-01")
	f.must(os.Rename(filepath.Join(f.dir, "out/2024-03-01"), filepath.Join(f.dir, staged+oldSuffix)))
	f.must(folder.Recover(t.Context(), "dead"))
	holds("third")
}

func BenchmarkScanOfHiveFolders(b *testing.B) {
	f := &fixture{TB: b, dir: b.TempDir()}
	f.declare(`grain: hour, timezone: UTC, path: "raw/dt={date}/hour={hour}"`, "")
	cal := f.project.Datasets["d"].Calendar
	first := cal.AtWall(calendar.Date(2020, 1, 2))
	periods := span.Between(first, first+43_824)
	for ordinal := range periods.Values() {
		f.write(cal.Date(ordinal).Format("raw/dt=2006-01-02/hour=15/part-0.csv"), "x")
	}
	_, s := f.open()
	for b.Loop() {
		if groups, err := s.Scan(b.Context(), Query{Periods: periods}); err != nil || len(groups[0].Entries) != 43_824 {
			b.Fatal(err)
		}
	}
}

func TestALongLivedStoreFollowsAPartitionToItsOwnSpelling(t *testing.T) {
	f := newFixture(t)
	f.declare(`grain: day, path: "d/{year}/{month}/{day}"`, "")
	_, s := f.open()
	for _, folder := range []string{"d/2024/3/5", "d/2024/03/05"} {
		f.write(folder+"/data.csv", "a\n1\n")
		paths, err := s.(Lister).Locations(t.Context(), Selection{Slices: []Slice{{Periods: f.march(5, 5)}}})
		if f.must(err); !strings.HasSuffix(paths[0], folder) {
			t.Errorf("got %s, want %s", paths[0], folder)
		}
	}
}
