package iceberg_test

import (
	"compress/gzip"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/store/iceberg"
	"github.com/partita-dev/partita/internal/store/storetest"
)

func lower(t *testing.T, limit *int64, to int64) {
	was := *limit
	*limit = to
	t.Cleanup(func() { *limit = was })
}

func TestMetadataThatIsTooLarge(t *testing.T) {
	lower(t, iceberg.LargestMetadata, 1<<20)
	f, c := emptyTable(t)
	padded := c.metadata[:1] + `"padding": "` + strings.Repeat("x", 1<<20) + `",` + c.metadata[1:]
	c.change(func() { c.metadata = padded })
	c.declare(f, "warehouse: main, token: first-token", "")
	f.Refusal("the answer to /api/v1/ws/main", "larger than the limit of 1 MiB")

	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(padded))
	f.Must(err)
	f.Must(w.Close())
	f.Write("t/metadata/v1.metadata.json", packed.String())
	f.Declare("grain: day, iceberg: t, time_column: ts", "")
	f.Refusal("v1.metadata.json: it is larger than the limit of 1 MiB")
}

// The limit lies between the sizes of the manifest's one block, packed and unpacked.
func TestABlockThatUnpacksTooFar(t *testing.T) {
	f := storetest.New(t)
	f.Replay("t", f.Spark("iceberg_positions")[:2]...)
	f.Declare("grain: day, iceberg: t, time_column: ts", "")
	lower(t, iceberg.LargestBlock, 600)
	f.Refusal("-m0.avro", "larger than the limit")
}
