package folder_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/folder"
	"github.com/partita-dev/partita/internal/store/storetest"
)

func TestFoldersAsOtherWritersLeaveThem(t *testing.T) {
	f := storetest.New(t)
	for _, name := range []string{
		"tag=a%3Ab+c/month=03/day=01/part-0.csv", "tag=a%3Ab+c/month=3/day=2/part-0.csv", "tag=a%3Ab+c/month=03/day=03/_SUCCESS",
		"tag=a%3Ab+c/month=03/day=04/_temporary/0/part-0.csv", "tag=a%3Ab+c/month=03/day=05/.part-0.csv.crc",
		"tag=a:b+c/month=03/day=06/hour=1/part-0.csv", "tag=a%3Ab+c/month=03/day=7x/part-0.csv", "tag=a%3Ab+c/month=3/day=1/part-0.csv", "README",
	} {
		f.Write("raw/2024/"+name, "n\n1\n")
	}
	f.Declare(`grain: day, keys: {tag: discover}, path: "raw/{year}/tag={tag}/month={month}/day={day}"`, "")
	f.Expect("2024-03-01|a:b+c", "2024-03-02|a:b+c", "2024-03-03|a:b+c", "2024-03-06|a:b+c")
	f.Mentions(strings.Join(f.Warnings, "\n"), "day=7x nearly fits", "month=3/day=1 are one partition")
	// The Set that reads has not scanned.
	if got := f.Query(store.Selection{Slices: []store.Slice{{Keys: []string{"a:b+c"}, Periods: f.March(1, 3)}}}, "string_agg(concat(tag, month, day, n), ' ' ORDER BY day)"); got != "a:b+c311 a:b+c321" {
		t.Errorf("got %q", got)
	}
}

func TestHiddenNamesAreKeyValuesOnlyWhenDeclared(t *testing.T) {
	f := storetest.New(t)
	for _, name := range []string{"_temporary", "_x", "y", "__HIVE_DEFAULT_PARTITION__"} {
		f.Write("raw/"+name+"/2024-03-01", "x")
	}
	f.Declare(`grain: day, keys: {k: discover}, path: "raw/{k}/{date}"`, "")
	f.Expect("2024-03-01|y")
	f.Declare(`grain: day, keys: {k: [_x, y]}, path: "raw/{k}/{date}"`, "")
	f.Expect("2024-03-01|y", "2024-03-01|_x")
}

func TestMarkers(t *testing.T) {
	f := storetest.New(t)
	for _, name := range []string{"2024-03-01/a.csv", "2024-03-01/DONE", "2024-03-02/a.csv", "2024-03-02/_SUCCESS", "2024-03-03/DONE"} {
		f.Write("raw/"+name, "")
	}
	f.Declare(`grain: day, path: "raw/{date}", marker: DONE`, "")
	f.Expect("2024-03-01", "2024-03-03")
}

func TestTableFormatsAreRefused(t *testing.T) {
	f := storetest.New(t)
	f.Write("delta/_delta_log/0.json", "")
	f.Write("iceberg/metadata/v1.metadata.json", "")
	f.Write("iceberg/data/dt=2024-03-01/a", "")
	f.Declare(`grain: day, path: "delta/dt={date}"`, "")
	f.Refusal("Delta", "use delta:")
	f.Declare(`grain: day, path: "iceberg/data/dt={date}"`, "")
	f.Refusal("Iceberg", "use iceberg:")
}

func TestAScanOpensOnlyTheFoldersAskedAbout(t *testing.T) {
	f := storetest.New(t)
	f.Write("raw/2024-03-01/00/a", "")
	f.Must(os.Symlink("2024-03-02", filepath.Join(f.Dir, "raw/2024-03-02"))) // opening it fails
	f.Declare(`grain: hour, path: "raw/{date}/{hour}"`, "")
	_, s := f.Open()
	if groups, err := s.Scan(t.Context(), store.Query{Periods: f.March(1, 1).Set()}); err != nil || len(groups) != 1 {
		t.Errorf("got %v, %v", groups, err)
	}
	f.Refusal("2024-03-02")
}

func TestDigestIgnoresTimes(t *testing.T) {
	f := storetest.New(t)
	f.Write("raw/2024-03-01/a", "one")
	f.Declare(`grain: day, path: "raw/{date}"`, "")
	look := func() (signature, digest uint64) {
		_, s := f.Open()
		digest, _, err := s.(store.Digester).Digest(t.Context(), nil, f.March(1, 1).Lo)
		f.Must(err)
		return f.Expect("2024-03-01")["2024-03-01"], digest
	}
	signature, digest := look()
	f.Must(os.Chtimes(filepath.Join(f.Dir, "raw/2024-03-01/a"), time.Time{}, time.Unix(1e9, 0)))
	if s, d := look(); s == signature || d != digest {
		t.Error("a touch must move the signature alone")
	}
	f.Write("raw/2024-03-01/a", "two")
	if _, d := look(); d == digest {
		t.Error("new bytes kept the digest")
	}
}

func TestASwapInTwoStepsIsRolledForward(t *testing.T) {
	f := storetest.New(t)
	f.Declare(`grain: day, path: "out/{date}", run: "true"`, "")
	_, s := f.Open()
	holds := func(want string) {
		t.Helper()
		got, err := os.ReadFile(filepath.Join(f.Dir, "out/2024-03-01/a"))
		entries, _ := os.ReadDir(filepath.Join(f.Dir, "out"))
		if err != nil || string(got) != want || len(entries) != 1 {
			t.Errorf("got %q, %v, beside %v", got, err, entries)
		}
	}
	const staged = "out/.partita-dead-1-0"
	f.Write("out/2024-03-01/a", "first")
	f.Write(staged+"/a", "second")
	f.Must(folder.SwapInTwoSteps(s, filepath.Join(f.Dir, staged), "2024-03-01"))
	holds("second")

	f.Write(staged+"/a", "third")
	f.Write(staged+folder.NoteSuffix, "2024-03-01")
	f.Must(os.Rename(filepath.Join(f.Dir, "out/2024-03-01"), filepath.Join(f.Dir, staged+folder.OldSuffix)))
	f.Must(s.(store.Writer).Recover(t.Context(), "dead"))
	holds("third")
}

func BenchmarkScanOfHiveFolders(b *testing.B) {
	f := storetest.New(b)
	f.Declare(`grain: hour, timezone: UTC, path: "raw/dt={date}/hour={hour}"`, "")
	cal := f.Project.Datasets["d"].Calendar
	first := cal.AtWall(calendar.Date(2020, 1, 2))
	periods := span.Between(first, first+43_824)
	for ordinal := range periods.Values() {
		f.Write(cal.Date(ordinal).Format("raw/dt=2006-01-02/hour=15/part-0.csv"), "x")
	}
	_, s := f.Open()
	for b.Loop() {
		groups, err := s.Scan(b.Context(), store.Query{Periods: periods})
		if err != nil || len(groups[0].Entries) != 43_824 {
			b.Fatal(err)
		}
	}
}

func TestALongLivedStoreFollowsAPartitionToItsOwnSpelling(t *testing.T) {
	f := storetest.New(t)
	f.Declare(`grain: day, path: "d/{year}/{month}/{day}"`, "")
	_, s := f.Open()
	for _, place := range []string{"d/2024/3/5", "d/2024/03/05"} {
		f.Write(place+"/data.csv", "a\n1\n")
		sel := store.Selection{Slices: []store.Slice{{Periods: f.March(5, 5)}}}
		paths, err := s.(store.Lister).Locations(t.Context(), sel)
		if f.Must(err); !strings.HasSuffix(paths[0], place) {
			t.Errorf("got %s, want %s", paths[0], place)
		}
	}
}

func TestANarrowScanOfAFolderListsNothing(t *testing.T) {
	f := storetest.New(t)
	f.Declare(`grain: day, path: "d/{year}-{month}-{day}"`, "")
	f.Write("d/2024-03-01/a", "")
	f.Write("d/2024-3-2/a", "")
	f.Write("d/2024-03-01x/a", "") // a walk warns of it
	_, s := f.Open()
	for last := 1; last <= 2; last++ {
		groups, err := s.Scan(t.Context(), store.Query{Periods: f.March(1, last).Set(), Owner: "build"})
		f.Must(err)
		if len(groups[0].Entries) != last || len(f.Warnings) != last-1 {
			t.Errorf("up to day %d: got %v, with the warnings %q", last, groups, f.Warnings)
		}
	}
}

func TestWhatCannotBeReadIsNeverMissing(t *testing.T) {
	f := storetest.New(t)
	long := strings.Repeat("x", 300)
	settings := `grain: day, keys: {k: [a, ` + long + `]}, path: "d/{k}/{date}"`
	f.Write("d/a/2024-03-01/part", "")
	f.Write("d/a/2024-03-02/part", "")
	f.Must(os.Symlink("loop", filepath.Join(f.Dir, "d/a/2024-03-02/loop")))

	f.Declare(settings+", run: x", "")
	f.Expect("2024-03-01|a", "2024-03-02|a")
	f.Mentions(fmt.Sprint(f.Warnings), "cannot read d/a/2024-03-02")
	_, s := f.Open()
	_, _, err := s.(store.Digester).Digest(t.Context(), []string{"a"}, f.March(2, 2).Lo)
	f.Must(err)
	both := store.Query{Periods: f.March(1, 1).Set(), Keys: [][]string{{"a", long}}, Owner: "build"}
	_, err = s.Scan(t.Context(), both)
	f.Must(err)

	f.Declare(settings, "") // a source's folder may hold anything, or nothing
	f.Refusal("d/a/2024-03-02")
	_, s = f.Open()
	_, err = s.Scan(t.Context(), store.Query{Periods: f.March(2, 2).Set(), Owner: "build"})
	if fault.KindOf(err) != fault.Unmet {
		t.Errorf("a task's scan gave %v", err)
	}
}
