package lake_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/storetest"
)

// harm is something that befalls a file.
type harm func(f *storetest.Fixture, name string)

func vanishes(f *storetest.Fixture, name string) { f.Must(os.Remove(filepath.Join(f.Dir, name))) }

func isEmptied(f *storetest.Fixture, name string) { f.Write(name, "") }

func isReplaced(f *storetest.Fixture, name string) {
	f.Duck("COPY (SELECT 1 AS amount) TO './other.parquet'")
	f.Write(name, f.Read("other.parquet"))
}

func isCutShort(f *storetest.Fixture, name string) {
	content := f.Read(name)
	f.Write(name, content[:len(content)-min(len(content)/2, 20)])
}

// losesItsBlocks leaves the header of an Avro file, which is a sound file of no records.
func losesItsBlocks(f *storetest.Fixture, name string) {
	content := f.Read(name)
	marker := content[len(content)-16:]
	f.Write(name, content[:strings.Index(content, marker)+len(marker)])
}

func hasABitFlipped(f *storetest.Fixture, name string) {
	content := []byte(f.Read(name))
	content[40]++
	f.Write(name, string(content))
}

func isHuge(f *storetest.Fixture, name string) {
	f.Must(os.Truncate(filepath.Join(f.Dir, name), 1<<30+1))
}

// nested is a type of 300 lists, one in another.
func nested(start, innermost string) string {
	return strings.Repeat(start, 300) + innermost + strings.Repeat("}", 300)
}

func says(old, replacement string) harm {
	return func(f *storetest.Fixture, name string) {
		f.Mentions(f.Read(name), old)
		f.Write(name, strings.ReplaceAll(f.Read(name), old, replacement))
	}
}

// In each case, the last of some steps of a table wrote a file, which comes to harm.
var refusals = []struct {
	table string
	steps int
	file  string // a part of its name
	harm  harm
	// words are in the error. Without any, the file's name is.
	words string
}{
	{"delta_vectors_partitioned", 3, "02.json", isCutShort, ""},
	{"delta_vectors_partitioned", 3, "02.json", isEmptied, ""},
	{"delta_vectors_partitioned", 3, ".parquet", vanishes, ""},
	{"delta_vectors_partitioned", 3, ".parquet", isCutShort, ""},
	{"delta_vectors_partitioned", 3, ".parquet", isReplaced, "where the table says"},
	{"delta_vectors_partitioned", 4, ".bin", vanishes, ""},
	{"delta_vectors_partitioned", 4, ".bin", isCutShort, ""},
	{"delta_vectors_partitioned", 4, ".bin", hasABitFlipped, ""},
	{"delta_vectors_partitioned", 1, "00.json", says(`["deletionVectors"`, `["timeWarp"`), "timeWarp"},
	{"delta_vectors_partitioned", 1, "00.json", says(`["deletionVectors"`, `["catalogManaged"`), "catalog"},
	{"delta_vectors_partitioned", 1, "00.json", says(`"minReaderVersion":3`, `"minReaderVersion":4`), "4"},
	{"delta_vectors_partitioned", 1, "00.json", says(`\"integer\"`, `\"variant\"`), "variant"},
	{"delta_vectors_partitioned", 3, "02.json", isHuge, "02.json: it is larger than the limit of 1024 MiB"},
	{"delta_vectors_partitioned", 1, "00.json", says(`\"integer\"`, nested(`{\"type\":\"array\",\"elementType\":`, `\"integer\"`)), "nested deeper"},
	{"delta_checkpoint_parts", 5, "01.0000000002.parquet", vanishes, "no checkpoint"},
	{"delta_checkpoint_parts", 5, "01.0000000002.parquet", isCutShort, ""},
	{"delta_checkpoint_sidecars", 5, ".parquet", vanishes, ""},

	{"iceberg_positions", 3, ".metadata.json", isCutShort, ""},
	{"iceberg_positions", 3, ".metadata.json", isEmptied, ""},
	{"iceberg_positions", 3, ".metadata.json", vanishes, "version-hint.text names version 3"},
	{"iceberg_positions", 3, "-m0.avro", vanishes, ""},
	{"iceberg_positions", 3, "-m0.avro", isCutShort, ""},
	{"iceberg_positions", 3, "-m0.avro", losesItsBlocks, ""},
	{"iceberg_positions", 3, "snap-", vanishes, ""},
	{"iceberg_positions", 3, "snap-", isCutShort, ""},
	{"iceberg_positions", 3, "snap-", losesItsBlocks, ""},
	{"iceberg_positions", 3, ".parquet", vanishes, ""},
	{"iceberg_positions", 4, "deletes.parquet", vanishes, ""},
	{"iceberg_positions", 4, "deletes.parquet", isCutShort, ""},
	{"iceberg_vectors", 6, ".puffin", vanishes, ""},
	{"iceberg_vectors", 6, ".puffin", hasABitFlipped, ""},
	{"iceberg_equality", 5, ".parquet", vanishes, ""},
	{"iceberg_positions", 3, ".metadata.json", says(`"format-version":2`, `"format-version":4`), "format version 4"},
	{"iceberg_positions", 3, ".metadata.json", says(`"type":"int"`, `"type":"geometry"`), "the type geometry"},
	{"iceberg_positions", 3, ".metadata.json", says(`"owner"`, `"encryption.key-id"`), "encryption"},
	{"iceberg_positions", 3, ".metadata.json", says(`"current-schema-id":0`, `"current-schema-id":7`), "lacks its current schema"},
	{"iceberg_positions", 3, ".metadata.json", says(`"type":"int"`, `"type":`+nested(`{"type":"list","element":`, `"int"`)), "nested deeper"},
	{"iceberg_positions", 3, "-m0.avro", isHuge, "larger than the limit of 1024 MiB"},
	{"iceberg_imported", 2, "v3.metadata.json", says(`schema.name-mapping.default`, `other`), "has no field ids"},
	{"iceberg_orc", 2, ".orc", func(*storetest.Fixture, string) {}, "ORC files"},
}

func TestHarmIsNamedAndNeverMissing(t *testing.T) {
	for i, c := range refusals {
		t.Run(fmt.Sprint(i, " ", c.table, " ", c.file), func(t *testing.T) {
			t.Parallel()
			f := storetest.New(t)
			steps := f.Spark(c.table)[:c.steps]
			f.Replay("t", steps...)
			name := steps[c.steps-1].Wrote(c.file)
			c.harm(f, "t/"+name)
			words := c.words
			if words == "" {
				words = filepath.Base(name)
			}
			// An output that is not there is merely missing, so it is the likelier to be misjudged.
			format, _, _ := strings.Cut(c.table, "_")
			f.Declare("grain: day, "+format+": t, time_column: ts, run: 'true'", "")
			err := readAll(f)
			if err == nil || fault.KindOf(err) != fault.Storage {
				t.Fatalf("it gave %v", err)
			}
			t.Log(err)
			f.Mentions(err.Error(), words)
		})
	}
}

func TestACommitThatIsGoneIsNamed(t *testing.T) {
	f := storetest.New(t)
	f.Replay("t", f.Spark("delta_vectors_partitioned")[:4]...)
	vanishes(f, "t/_delta_log/00000000000000000002.json")
	f.Declare("grain: day, delta: t, time_column: ts", "")
	f.Refusal("00000000000000000002.json")
}

func TestNoTableIsAnErrorUnlessAJobIsToMakeIt(t *testing.T) {
	for format, title := range map[string]string{"delta": "Delta", "iceberg": "Iceberg"} {
		f := storetest.New(t)
		f.Declare("grain: day, time_column: ts, "+format+": t", "")
		f.Refusal("there is no " + title + " table")
		f.Declare("grain: day, time_column: ts, run: 'true', "+format+": t", "")
		f.Expect()
	}
}

// readAll scans a table, and then reads every row as a task would.
func readAll(f *storetest.Fixture) error {
	set, s := f.Open()
	_, err := f.Scan(s)
	if err != nil {
		return err
	}
	session, err := set.Duck().Session(f.Context(), "America/New_York")
	f.Must(err)
	defer session.Release()
	rows, err := s.(store.Readable).Rows(f.Context(), session, store.Selection{Slices: []store.Slice{{Periods: f.March(-1, 31)}}})
	if err != nil {
		return err
	}
	f.Must(session.Exec(f.Context(), "SELECT max(t) FROM ("+rows+") t"))
	return nil
}
