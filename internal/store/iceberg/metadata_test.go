package iceberg_test

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/storetest"
)

type object = map[string]any

// edited makes the table t by some of Spark's steps, and changes its metadata in a way that Spark would not.
func edited(t *testing.T, name string, count int, edit func(metadata object, last storetest.SparkStep)) *storetest.Fixture {
	f := storetest.New(t)
	steps := f.Spark(name)[:count]
	f.Replay("t", steps...)
	last := steps[count-1]
	path := "t/" + last.Wrote(".metadata.json")
	decoder := json.NewDecoder(strings.NewReader(f.Read(path)))
	decoder.UseNumber()
	var metadata object
	f.Must(decoder.Decode(&metadata))
	edit(metadata, last)
	text, err := json.Marshal(metadata)
	f.Must(err)
	f.Write(path, string(text))
	f.Declare("grain: day, iceberg: t, time_column: ts", "")
	return f
}

func expectAnswer(f *storetest.Fixture, value, want string) {
	f.Helper()
	got := f.Query(store.Selection{Slices: []store.Slice{{Periods: f.March(0, 31)}}}, value)
	if got != want {
		f.Errorf("%s is %s, want %s", value, got, want)
	}
}

// first returns the first object of a list.
func first(list any) object { return list.([]any)[0].(object) }

func TestTheOldestSpellingOfFormat1(t *testing.T) {
	f := edited(t, "iceberg_vectors", 2, func(m object, last storetest.SparkStep) {
		for _, name := range []string{"table-uuid", "schemas", "current-schema-id", "partition-specs", "refs"} {
			delete(m, name)
		}
		delete(first(m["partition-spec"]), "field-id")
		snapshot := first(m["snapshots"])
		delete(snapshot, "manifest-list")
		delete(snapshot, "summary")
		snapshot["manifests"] = []string{m["location"].(string) + "/" + last.Wrote("-m0.avro")}
	})
	expectAnswer(f, "sum(id)", "545")
}

func TestTheMainBranchIsCurrent(t *testing.T) {
	f := edited(t, "iceberg_positions", 3, func(m object, _ storetest.SparkStep) {
		delete(m, "current-snapshot-id")
		m["refs"] = object{"main": object{"snapshot-id": first(m["snapshots"])["snapshot-id"]}}
	})
	expectAnswer(f, "count(*)", "12")
}

// The column note is dropped after rows were deleted by it, and another of that name is added.
func TestEqualityDeletesOutliveTheirColumn(t *testing.T) {
	f := edited(t, "iceberg_equality", 8, func(m object, _ storetest.SparkStep) {
		old := first(m["schemas"])
		fields := old["fields"].([]any)
		next := maps.Clone(old)
		next["schema-id"] = 1
		next["fields"] = append(fields[:4:4], object{"id": 6, "name": "note", "type": "string"})
		m["schemas"], m["current-schema-id"], m["last-column-id"] = []any{old, next}, 1, 6
	})
	expectAnswer(f, "concat_ws(' ', count(*), count(note), list(id) FILTER (id BETWEEN 10 AND 12))", "22 0 11")
}

func TestADateThatBecameATimestamp(t *testing.T) {
	f := storetest.New(t)
	library := storetest.StartLake(t)
	library.Create("iceberg", f.Dir+"/t", "day")
	library.Add(9, "north", 1)
	f.Declare("grain: day, iceberg: t, time_column: day", "")
	f.Expect("2024-03-09")
	names, err := filepath.Glob(f.Dir + "/t/metadata/*.metadata.json")
	f.Must(err)
	last := strings.TrimPrefix(names[len(names)-1], f.Dir)
	f.Write(last, strings.ReplaceAll(f.Read(last), `"type":"date"`, `"type":"timestamp_ns"`))
	f.Expect("2024-03-09")
	expectAnswer(f, "min(day)", "2024-03-09 00:00:00")
}
