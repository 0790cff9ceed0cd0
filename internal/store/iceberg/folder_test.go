package iceberg_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/storetest"
)

// The days that Spark's tables have in New York, after their first insert and after their second.
var (
	firstDays = []string{"2024-02-29", "2024-03-01", "2024-03-02", "2024-03-03", "2024-03-04"}
	allDays   = append(slices.Clone(firstDays), "2024-03-05")
)

// twoInserts makes the table t, whose metadata files are v1 to v3.
func twoInserts(t *testing.T) *storetest.Fixture {
	f := storetest.New(t)
	f.Replay("t", f.Spark("iceberg_positions")[:3]...)
	f.Declare("grain: day, iceberg: t, time_column: ts", "")
	return f
}

func rename(f *storetest.Fixture, from, to string) {
	f.Must(os.Rename(filepath.Join(f.Dir, from), filepath.Join(f.Dir, to)))
}

func remove(f *storetest.Fixture, name string) { f.Must(os.Remove(filepath.Join(f.Dir, name))) }

func catalogName(number int, mark string) string {
	return fmt.Sprintf("t/metadata/%05d-%s-aaaa-bbbb-cccc-dddddddddddd.metadata.json", number, strings.Repeat(mark, 8))
}

// asACatalogLeavesIt gives the metadata files the numbers 0 to 2.
func asACatalogLeavesIt(f *storetest.Fixture) {
	remove(f, "t/metadata/version-hint.text")
	for i := range 3 {
		rename(f, fmt.Sprintf("t/metadata/v%d.metadata.json", i+1), catalogName(i, "a"))
	}
}

func TestTheHighestNumberIsCurrent(t *testing.T) {
	f := twoInserts(t)
	want := f.Expect(allDays...)
	same := func() {
		t.Helper()
		if got := f.Expect(allDays...); !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	f.Write("t/metadata/version-hint.text", "1\n")
	same()
	f.Write("t/metadata/12345678-aaaa-bbbb-cccc-dddddddddddd.metadata.json", "a commit in progress")
	same()
	rename(f, "t/metadata/v2.metadata.json", "t/metadata/v9.metadata.json")
	rename(f, "t/metadata/v3.metadata.json", "t/metadata/v10.metadata.json")
	same()

	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, err := writer.Write([]byte(f.Read("t/metadata/v10.metadata.json")))
	f.Must(err)
	f.Must(writer.Close())
	f.Write("t/metadata/v10.metadata.json", f.Read("t/metadata/v9.metadata.json"))
	f.Write("t/metadata/v11.gz.metadata.json", zipped.String())
	same()
	rename(f, "t/metadata/v11.gz.metadata.json", "t/metadata/v11.metadata.json.gz")
	same()

	rename(f, "t", "moved")
	f.Declare(fmt.Sprintf("grain: day, iceberg: 'file://%s/moved/', time_column: ts", f.Dir), "")
	same()
	f.Declare("grain: day, iceberg: moved/metadata/v9.metadata.json, time_column: ts", "")
	f.Expect(firstDays...)
}

func TestAFolderThatCannotTellIsRefused(t *testing.T) {
	f := twoInserts(t)
	asACatalogLeavesIt(f)
	f.Expect(allDays...)
	second := f.Read(catalogName(1, "a"))

	f.Write(catalogName(1, "b"), second) // of a commit that failed long ago
	f.Expect(allDays...)

	f.Write(catalogName(2, "b"), second)
	f.Refusal(catalogName(2, "a"), catalogName(2, "b"), "REST catalog")
	remove(f, catalogName(2, "b"))

	f.Write("t/metadata/v1.metadata.json", second)
	f.Refusal("v1.metadata.json", "may be current")
	remove(f, "t/metadata/v1.metadata.json")

	// The table was dropped, and a new one has got as far as its second file.
	other := strings.NewReplacer(`"table-uuid":"`, `"table-uuid":"new-`, `"last-updated-ms":`, `"last-updated-ms":9`)
	f.Write(catalogName(1, "b"), other.Replace(second))
	f.Refusal(catalogName(2, "a"), catalogName(1, "b"))
}

func TestOnlyNewManifestsAreRead(t *testing.T) {
	f := storetest.New(t)
	steps := f.Spark("iceberg_positions")
	f.Declare("grain: day, iceberg: t, time_column: ts", "")
	memo := &store.Memo{}
	look := func() (rows int64) {
		t.Helper()
		_, s := f.Open()
		groups, err := s.Scan(t.Context(), store.Query{Periods: f.March(-1, 31).Set(), Known: memo})
		f.Must(err)
		for _, e := range groups[0].Entries {
			rows += e.Rows
		}
		return rows
	}
	f.Replay("t", steps[:2]...)
	look()
	f.Replay("t", steps[2])
	f.Write("t/"+steps[1].Wrote("-m0.avro"), "junk")
	if rows := look(); rows != 24 {
		t.Errorf("it has %d rows", rows)
	}
	f.Write("t/"+steps[2].Wrote("snap-"), "junk")
	if rows := look(); rows != 24 {
		t.Errorf("with no commit since, it has %d rows", rows)
	}
}

// A nightly job compacts a table and expires all its other snapshots, the one that was last seen among them.
func TestACompactionIsKnownByItsExpiredParent(t *testing.T) {
	f := storetest.New(t)
	steps := f.Spark("iceberg_vectors")
	f.Declare("grain: day, iceberg: t, time_column: ts", "")
	query := store.Query{Periods: f.March(1, 31).Set(), Known: &store.Memo{}}
	var looks []store.Group
	for _, some := range [][]storetest.SparkStep{steps[:len(steps)-2], steps[len(steps)-2:]} {
		f.Replay("t", some...)
		_, s := f.Open()
		groups, err := s.Scan(t.Context(), query)
		f.Must(err)
		looks = append(looks, groups[0])
	}
	for _, e := range looks[0].Entries {
		if looks[1].Had == nil || !looks[1].Had(e.Ordinal, e.Signature) {
			t.Errorf("period %d has changed", e.Ordinal)
		}
	}
}

func TestANameNeedsANamespace(t *testing.T) {
	for _, name := range []string{"sales", "shop..sales", "s3://lake/shop.db/sales"} {
		f := storetest.New(t)
		f.Write(project.FileName, "connections: {c: {url: 'http://127.0.0.1'}}\ndatasets: {d: {connection: c, iceberg: '"+name+"'}}")
		_, err := project.Load(f.Dir, os.LookupEnv)
		f.Mentions(fmt.Sprint(err), "NAMESPACE.TABLE")
	}
}
