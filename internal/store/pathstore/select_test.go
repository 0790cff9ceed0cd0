package pathstore_test

import (
	"fmt"
	"testing"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/storetest"
)

func TestParquetSchemasMayDiffer(t *testing.T) {
	f := storetest.New(t)
	for i, columns := range []string{"1 AS n, {'a': [1.5]} AS s", "20 AS n, {'a': [2.5]} AS s FROM range(2)", "0.5 AS n, 7 AS k, DATE '1999-01-01' AS dt"} {
		folder := fmt.Sprintf("raw/k=007/dt=2024-03-0%d/", i+1)
		f.Write(folder+"_SUCCESS", "")
		f.Duck("COPY (SELECT " + columns + ") TO './" + folder + "a.parquet'")
	}
	f.Declare(`grain: day, keys: {k: ['007']}, path: "raw/k={k}/dt={date}"`, "")
	for last, want := range map[int]string{2: "41 007 2024-03-01", 3: "41.5 007 1999-01-01"} {
		if got := f.Query(store.Selection{Slices: []store.Slice{{Keys: []string{"007"}, Periods: f.March(1, last)}}}, "concat_ws(' ', sum(n), max(k), min(dt))"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
