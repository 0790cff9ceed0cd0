package lake_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/storetest"
)

// changesEveryRow finds the statements after which all partitions count as changed, whatever their values.
var changesEveryRow = regexp.MustCompile(`RENAME COLUMN|DROP COLUMN|ALTER COLUMN`)

// Each table is replayed far from where Spark wrote it. It is looked at after every step, and after every third.
func TestTablesReadAsInSpark(t *testing.T) {
	names, err := filepath.Glob("testdata/*.json")
	if err != nil || len(names) == 0 {
		t.Fatalf("no tables: %v", err)
	}
	for _, name := range names {
		name = strings.TrimSuffix(filepath.Base(name), ".json")
		if name == "iceberg_orc" {
			continue
		}
		for _, stride := range []int{1, 3} {
			t.Run(fmt.Sprint(name, "/", stride), func(t *testing.T) {
				t.Parallel()
				replay(storetest.New(t), name, stride)
			})
		}
	}
}

func replay(f *storetest.Fixture, name string, stride int) {
	format, _, _ := strings.Cut(name, "_")
	memo := &store.Memo{}
	var before map[string]found
	var rowsBefore map[string][]storetest.Row
	for steps := range slices.Chunk(f.Spark(name), stride) {
		f.Replay("t", steps...)
		last := steps[len(steps)-1]
		f.Log(last.Step)
		key := "shop"
		if len(last.Rows) > 0 && last.Rows[0]["store"] != nil {
			key = "store"
		}
		f.Declare(fmt.Sprintf("grain: day, keys: {%s: [north, south, 'a b/c%%']}, %s: t, time_column: ts", key, format), "")
		rows := byPartition(f, last.Rows, key)
		now, afresh := look(f, memo), look(f, nil)
		if got, want := slices.Sorted(maps.Keys(now)), slices.Sorted(maps.Keys(rows)); !slices.Equal(got, want) {
			f.Fatalf("it has %q, want %q", got, want)
		}
		var all store.Selection
		for id, p := range now {
			all.Slices = append(all.Slices, p.slice)
			if p.Entry != afresh[id].Entry || p.Rows != int64(len(rows[id])) {
				f.Errorf("%s is %+v by its commits and %+v afresh, and has %d rows", id, p.Entry, afresh[id].Entry, len(rows[id]))
			}
			earlier, existed := before[id]
			changed := !existed || p.Signature != earlier.Signature && !p.had(earlier.Signature)
			differs := storetest.Spell(rows[id]) != storetest.Spell(rowsBefore[id])
			if differs && !changed || changed && !differs && stride == 1 && !changesEveryRow.MatchString(last.Step) {
				f.Errorf("the rows of %s differ: %v, but it has changed: %v", id, differs, changed)
			}
		}
		expectRows(f, all, last.Rows)
		if len(rows) > 0 {
			one := slices.Sorted(maps.Keys(rows))[len(last.Rows)%len(rows)]
			expectRows(f, store.Selection{Slices: []store.Slice{now[one].slice}}, rows[one])
		}
		before, rowsBefore = now, rows
	}
}

// found is a partition as a scan gave it.
type found struct {
	store.Entry
	slice store.Slice
	had   func(signature uint64) bool
}

func look(f *storetest.Fixture, memo *store.Memo) map[string]found {
	f.Helper()
	_, s := f.Open()
	groups, err := s.Scan(f.Context(), store.Query{Periods: f.March(-1, 31).Set(), Known: memo})
	f.Must(err)
	partitions := map[string]found{}
	for _, g := range groups {
		for _, e := range g.Entries {
			slice := store.Slice{Keys: g.Keys}
			slice.Periods.Lo, slice.Periods.Hi = e.Ordinal, e.Ordinal+1
			id := f.Project.Datasets["d"].Calendar.ID(e.Ordinal) + "|" + g.Keys[0]
			partitions[id] = found{e, slice, func(signature uint64) bool { return slice.Had(groups, e.Ordinal, signature) }}
		}
	}
	return partitions
}

func byPartition(f *storetest.Fixture, rows []storetest.Row, key string) map[string][]storetest.Row {
	zone, err := time.LoadLocation("America/New_York")
	f.Must(err)
	partitions := map[string][]storetest.Row{}
	for _, row := range rows {
		text, isInstant := strings.CutSuffix(row["ts"].(string), "+00")
		at, err := time.Parse(time.DateTime, text)
		f.Must(err)
		if isInstant {
			at = at.In(zone)
		}
		id := fmt.Sprint(at.Format(time.DateOnly), "|", row[key])
		partitions[id] = append(partitions[id], row)
	}
	return partitions
}

func expectRows(f *storetest.Fixture, sel store.Selection, want []storetest.Row) {
	f.Helper()
	set, s := f.Open()
	session, err := set.Duck().Session(f.Context(), "America/New_York")
	f.Must(err)
	defer session.Release()
	rows, err := s.(store.Readable).Rows(f.Context(), session, sel)
	f.Must(err)
	var text string
	f.Must(session.QueryRowContext(f.Context(), "SELECT coalesce(to_json(list(t))::VARCHAR, '[]') FROM ("+rows+") t").Scan(&text))
	var got []storetest.Row
	f.Must(json.Unmarshal([]byte(text), &got))
	for _, row := range got {
		at, err := time.Parse("2006-01-02 15:04:05-07", row["ts"].(string))
		if err == nil {
			row["ts"] = at.UTC().Format("2006-01-02 15:04:05+00")
		}
	}
	want = slices.Clone(want)
	for _, rows := range [][]storetest.Row{got, want} {
		slices.SortFunc(rows, func(a, b storetest.Row) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	}
	if !reflect.DeepEqual(got, want) {
		f.Fatalf("got  %v\nwant %v", got, want)
	}
}
