package file_test

import (
	"testing"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/storetest"
)

func TestAnOwnerKeepsItsSnapshot(t *testing.T) {
	f := storetest.New(t)
	f.Declare("grain: day, file: '*.csv', time_column: day", "")
	f.Write("a.csv", "day\n2024-03-01\n")
	set, s := f.Open()
	first := store.Slice{Periods: f.March(1, 1)}
	sel := store.Selection{Slices: []store.Slice{first}, Owner: "build"}
	counts(f, set, s, sel, 1)

	f.Write("b.csv", "day\n2024-03-01\n")
	paths, err := s.(store.Lister).Locations(t.Context(), sel)
	if err != nil || len(paths) != 2 {
		t.Errorf("a command is given %q, %v", paths, err)
	}
	counts(f, set, s, store.Selection{Slices: sel.Slices}, 2)
	counts(f, set, s, sel, 1)
	set.Unpin("build")
	counts(f, set, s, sel, 2)
}

func TestASnapshotIsWhatItsRowsAre(t *testing.T) {
	f := storetest.New(t)
	f.Declare("grain: day, file: d.json, time_column: day", "")
	const row = `{"day": "2024-03-01"}` + "\n"
	first := store.Slice{Periods: f.March(1, 1)}
	// Rows that are added before a query first reads the file wait for the next snapshot. An edit cannot.
	for later, want := range map[string]int64{row + row: 1, " " + row + row: 2} {
		f.Write("d.json", row)
		set, s := f.Open()
		_, err := s.Scan(t.Context(), store.Query{Periods: first.Periods.Set(), Owner: "build"})
		f.Must(err)
		f.Write("d.json", later)
		counts(f, set, s, store.Selection{Slices: []store.Slice{first}, Owner: "build"}, want)
	}
}

// counts requires Rows, and then Scan, to show some number of rows in a selection's one partition.
func counts(f *storetest.Fixture, set *store.Set, s store.Store, sel store.Selection, want int64) {
	f.Helper()
	session, err := set.Duck().Session(f.Context(), "UTC")
	f.Must(err)
	defer session.Release()
	rows, err := s.(store.Readable).Rows(f.Context(), session, sel)
	f.Must(err)
	var read int64
	f.Must(session.QueryRowContext(f.Context(), "SELECT count(*) FROM ("+rows+")").Scan(&read))
	q := sel.Slices[0].Query()
	q.Owner = sel.Owner
	groups, err := s.Scan(f.Context(), q)
	f.Must(err)
	scanned := sel.Slices[0].Entries(groups)[0].Rows
	if read != want || scanned != want {
		f.Errorf("%d rows are read and %d scanned, want %d", read, scanned, want)
	}
}
