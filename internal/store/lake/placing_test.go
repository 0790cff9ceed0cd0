package lake_test

import (
	"bytes"
	"encoding/ascii85"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/storetest"
	"github.com/partita-dev/partita/internal/testserver"
)

// These tests write Delta logs by hand, for what no library here will write.

type object = map[string]any

// firstCommit makes a table with some columns, each "NAME TYPE", and adds files to it.
func firstCommit(columns []string, adds ...object) string {
	var fields []object
	for _, column := range columns {
		name, kind, _ := strings.Cut(column, " ")
		fields = append(fields, object{"name": name, "type": kind})
	}
	schema, _ := json.Marshal(object{"type": "struct", "fields": fields})
	actions := []object{
		{"protocol": object{"minReaderVersion": 3, "readerFeatures": []string{"deletionVectors"}}},
		{"metaData": object{"id": "t", "schemaString": string(schema)}},
	}
	for _, add := range adds {
		actions = append(actions, object{"add": add})
	}
	var text bytes.Buffer
	for _, action := range actions {
		_ = json.NewEncoder(&text).Encode(action) // a buffer takes any write
	}
	return text.String()
}

const firstCommitName = "t/_delta_log/00000000000000000000.json"

func march(f *storetest.Fixture, first, last int) store.Selection {
	return store.Selection{Slices: []store.Slice{{Periods: f.March(first, last)}}}
}

func TestTimesThatAreTextOrNumbersArePlaced(t *testing.T) {
	for kind, spell := range map[string]string{"string": "'2024-03-0' || %d", "long": "20240300 + %d"} {
		f := storetest.New(t)
		f.Write("t/.keep", "")
		// One file is told by its partition value, and the other, which has no statistics, is read.
		f.Duck("COPY (SELECT 5 AS file_index) TO './t/told.parquet';" +
			fmt.Sprintf("COPY (SELECT "+spell+" AS day, 6 AS file_index UNION ALL SELECT "+spell+", 7 UNION ALL SELECT NULL, 8) TO './t/read.parquet'", 2, 3))
		told := map[string]string{"string": "2024-03-01", "long": "20240301"}[kind]
		f.Write(firstCommitName, firstCommit([]string{"day " + kind, "file_index long"},
			object{"path": "told.parquet", "partitionValues": object{"day": told}, "stats": `{"numRecords": 1}`}, object{"path": "read.parquet"}))
		f.Declare("grain: day, delta: t, time_column: day", "")
		f.Expect("2024-03-01", "2024-03-02", "2024-03-03")
		f.Mentions(strings.Join(f.Warnings, "\n"), "1 row is left out for want of a readable time")
		if got, want := f.Query(march(f, 1, 2), "list(day || ' ' || file_index ORDER BY day)"), "[2024-03-01 5, 2024-03-02 6]"; got != want {
			t.Errorf("%s: got %s, want %s", kind, got, want)
		}
	}
}

func TestAVectorMayLieInTheLog(t *testing.T) {
	const z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
	f := storetest.New(t)
	bitmap, err := roaring64.BitmapOf(0, 1, 3).ToBytes()
	f.Must(err)
	vector := append([]byte("\xd1\xd3\x39\x64"), bitmap...)
	var encoded []byte
	for i := 0; i < len(vector); i += 4 {
		word, digits := make([]byte, 4), []byte("!!!!!")
		copy(word, vector[i:])
		if string(word) != "\x00\x00\x00\x00" { // which Adobe's has a short form for
			ascii85.Encode(digits, word)
		}
		for _, digit := range digits {
			encoded = append(encoded, z85[digit-'!'])
		}
	}
	f.Write("t/.keep", "")
	f.Duck("COPY (SELECT DATE '2024-03-01' + (n // 2)::INTEGER AS day, n FROM range(6) t(n)) TO './t/a.parquet'")
	f.Write(firstCommitName, firstCommit([]string{"day date", "n long"}, object{
		"path":           "a.parquet",
		"deletionVector": object{"storageType": "i", "pathOrInlineDv": string(encoded), "sizeInBytes": len(vector), "cardinality": 3},
	}))
	f.Declare("grain: day, delta: t, time_column: day", "")
	f.Expect("2024-03-02", "2024-03-03")
	if got := f.Query(march(f, 1, 3), "list(n ORDER BY n)"); got != "[2, 4, 5]" {
		t.Errorf("the live rows are %s", got)
	}
}

func TestOnlyTheTimeColumnOfALargeFileIsDownloadedToPlaceIt(t *testing.T) {
	f, server := storetest.New(t), testserver.StartS3(t)
	target, err := url.Parse(server.Endpoint)
	f.Must(err)
	var sent atomic.Int64
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(answer *http.Response) error {
		sent.Add(max(answer.ContentLength, 0))
		return nil
	}
	counter := httptest.NewServer(proxy)
	defer counter.Close()
	testserver.UseS3(t, counter.URL)
	f.Duck("COPY (SELECT {'a': md5(n::VARCHAR), 'b': [n]} AS unlisted, md5((-n)::VARCHAR) AS note, DATE '2024-03-01' + (n % 3)::INTEGER AS day " +
		"FROM range(300000) t(n)) TO './large.parquet'")
	large := f.Read("large.parquet")
	server.Put("t/large.parquet", large)
	server.Put(firstCommitName, firstCommit([]string{"note string", "day date"}, object{"path": "large.parquet", "size": len(large)}))
	f.Declare("grain: day, delta: 's3://lake/t', time_column: day", "")
	f.Expect("2024-03-01", "2024-03-02", "2024-03-03")
	if sent.Load() > int64(len(large)/20) {
		t.Errorf("%d of its %d bytes were sent", sent.Load(), len(large))
	}
	if got := f.Query(march(f, 2, 2), "count(DISTINCT note)"); got != "100000" {
		t.Errorf("one day has %s notes", got)
	}
}
