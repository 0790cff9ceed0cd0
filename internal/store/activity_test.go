package store

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/fault"
)

func TestActivity(t *testing.T) {
	for _, settings := range []string{`path: "d/{date}.csv"`, "file: d/*.csv, time_column: day"} {
		f := newFixture(t)
		f.declare("grain: day, "+settings, "")
		f.write("d/2024-03-01.csv", "day\n2024-03-01\n")
		f.write("d/2024-03-02.csv", "day\n2024-03-02\n")
		path := filepath.Join(f.dir, "d/2024-03-01.csv")
		_, s := f.open()
		var last Activity
		look := func(when string, times, sizes bool) {
			t.Helper()
			now, err := s.(Watcher).Activity(t.Context(), Selection{Slices: []Slice{{Periods: f.march(1, 1)}}})
			f.must(err)
			if (now.Times != last.Times) != times || (now.Sizes != last.Sizes) != sizes {
				t.Errorf("%s, %s: %v became %v", settings, when, last, now)
			}
			last = now
		}
		look("at first", true, true)
		f.write("d/2024-03-02.csv", "day\n2024-03-02\n2024-03-02\n")
		look("another file is written", false, false)
		f.must(os.Chtimes(path, time.Time{}, time.Unix(1, 0)))
		look("touched", true, false)
		time.Sleep(20 * time.Millisecond) // a tick of the kernel's clock
		f.must(os.Link(path, filepath.Join(f.dir, "backup")))
		look("linked", true, true)
		f.must(os.Remove(path))
		look("gone", true, true)
	}
}

func TestAnOwnerKeepsItsSnapshot(t *testing.T) {
	f := newFixture(t)
	f.declare("grain: day, file: '*.csv', time_column: day", "")
	f.write("a.csv", "day\n2024-03-01\n")
	set, s := f.open()
	first := Slice{Periods: f.march(1, 1)}
	sel := Selection{Slices: []Slice{first}, Owner: "build"}
	f.counts(set, s, sel, 1)

	f.write("b.csv", "day\n2024-03-01\n")
	paths, err := s.(Lister).Locations(t.Context(), sel)
	if err != nil || len(paths) != 2 {
		t.Errorf("a command is given %q, %v", paths, err)
	}
	f.counts(set, s, Selection{Slices: sel.Slices}, 2)
	f.counts(set, s, sel, 1)
	set.Unpin("build")
	f.counts(set, s, sel, 2)
}

func TestASnapshotIsWhatItsRowsAre(t *testing.T) {
	f := newFixture(t)
	f.declare("grain: day, file: d.json, time_column: day", "")
	const row = `{"day": "2024-03-01"}` + "\n"
	f.write("d.json", row)
	set, s := f.open()
	_, err := s.Scan(t.Context(), Query{Periods: f.march(1, 1).Set(), Owner: "build"})
	f.must(err)
	f.write("d.json", row+row) // before DuckDB has loaded it
	f.counts(set, s, Selection{Slices: []Slice{{Periods: f.march(1, 1)}}, Owner: "build"}, 2)
}

// counts requires Rows, and then Scan, to show some number of rows in a selection's one partition.
func (f *fixture) counts(set *Set, s Store, sel Selection, want int64) {
	f.Helper()
	session, err := set.Duck().Session(f.Context(), "UTC")
	f.must(err)
	defer session.Release()
	rows, err := s.(Readable).Rows(f.Context(), session, sel)
	f.must(err)
	var read int64
	f.must(session.QueryRowContext(f.Context(), "SELECT count(*) FROM ("+rows+")").Scan(&read))
	q := sel.Slices[0].Query()
	q.Owner = sel.Owner
	groups, err := s.Scan(f.Context(), q)
	f.must(err)
	scanned := sel.Slices[0].Entries(groups)[0].Rows
	if read != want || scanned != want {
		f.Errorf("%d rows are read and %d scanned, want %d", read, scanned, want)
	}
}

func TestANarrowScanOfAFileCostsLittle(t *testing.T) {
	f := newFixture(t)
	f.declare("grain: day, keys: {a: discover, b: discover}, file: d.csv, time_column: day", "")
	text := []byte("day,a,b\n")
	for i := range 5000 {
		text = fmt.Appendf(text, "2024-03-01,%d,%d\n", i/2, i%2)
	}
	f.write("d.csv", string(text))
	_, s := f.open()
	for want, keys := range map[string][][]string{
		"[17 1][9 1]": {{"17", "9", "none"}, {"1"}},
		"[5 0][5 1]":  {{"5"}, nil},
	} {
		groups, err := s.Scan(t.Context(), Query{Periods: f.march(1, 1).Set(), Keys: keys})
		f.must(err)
		got := ""
		for _, g := range groups {
			got += fmt.Sprint(g.Keys)
		}
		if got != want || cap(groups) > 10 {
			t.Errorf("got %s in room for %d, want %s", got, cap(groups), want)
		}
	}
}

func TestANarrowScanOfAFolderListsNothing(t *testing.T) {
	f := newFixture(t)
	f.declare(`grain: day, path: "d/{year}-{month}-{day}"`, "")
	f.write("d/2024-03-01/a", "")
	f.write("d/2024-3-2/a", "")
	f.write("d/2024-03-01x/a", "") // a walk warns of it
	_, s := f.open()
	for last := 1; last <= 2; last++ {
		groups, err := s.Scan(t.Context(), Query{Periods: f.march(1, last).Set(), Owner: "build"})
		f.must(err)
		if len(groups[0].Entries) != last || len(f.warnings) != last-1 {
			t.Errorf("up to day %d: got %v, with the warnings %q", last, groups, f.warnings)
		}
	}
}

func TestWhatCannotBeReadIsNeverMissing(t *testing.T) {
	f := newFixture(t)
	long := strings.Repeat("x", 300)
	settings := `grain: day, keys: {k: [a, ` + long + `]}, path: "d/{k}/{date}"`
	f.write("d/a/2024-03-01/part", "")
	f.write("d/a/2024-03-02/part", "")
	f.must(os.Symlink("loop", filepath.Join(f.dir, "d/a/2024-03-02/loop")))

	f.declare(settings+", run: x", "")
	f.expect("2024-03-01|a", "2024-03-02|a")
	f.mentions(fmt.Sprint(f.warnings), "cannot read d/a/2024-03-02")
	_, s := f.open()
	_, _, err := s.(Digester).Digest(t.Context(), []string{"a"}, f.march(2, 2).Lo)
	f.must(err)
	_, err = s.Scan(t.Context(), Query{Periods: f.march(1, 1).Set(), Keys: [][]string{{"a", long}}, Owner: "build"})
	f.must(err)

	f.declare(settings, "") // a source's folder may hold anything, or nothing
	f.refusal("d/a/2024-03-02")
	_, s = f.open()
	_, err = s.Scan(t.Context(), Query{Periods: f.march(2, 2).Set(), Owner: "build"})
	if fault.KindOf(err) != fault.Unmet {
		t.Errorf("a task's scan gave %v", err)
	}
}
