package iceberg_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/storetest"
	"github.com/partita-dev/partita/internal/testserver"
)

// typesScript makes two tables, each with a row of values and a row of nulls. One is partitioned by every column that can be.
const typesScript = `
import datetime as dt, decimal, os, uuid, pyarrow as pa
from pyiceberg.catalog import load_catalog
values = {
    "ts": (pa.timestamp("us", "UTC"), dt.datetime(2024, 3, 10, 4, 59, 59, 999999, dt.UTC)),
    "wall": (pa.timestamp("us"), dt.datetime(1969, 12, 31, 23, 0, 0, 1)),
    "day": (pa.date32(), dt.date(1969, 12, 30)),
    "clock": (pa.time64("us"), dt.time(23, 59, 1, 500)),
    "flag": (pa.bool_(), False),
    "small": (pa.int32(), -7),
    "big": (pa.int64(), 2**62 + 1),
    "single": (pa.float32(), 0.1),
    "double": (pa.float64(), 1e-7),
    "price": (pa.decimal128(38, 3), decimal.Decimal("-1234567890123456789012.500")),
    "odd name": (pa.string(), "it's é"),
    "bytes": (pa.binary(), b"\x00a"),
    "fixed": (pa.binary(2), b"a\x01"),
    "uid": (pa.uuid(), uuid.UUID(int=2**127 + 5).bytes),
}
rows = pa.table({name: pa.array([value, value if name == "ts" else None], kind) for name, (kind, value) in values.items()})
catalog = load_catalog("c", type="sql", uri="sqlite:///:memory:", warehouse=".")
catalog.create_namespace("n")
for name in ["plain", "partitioned"]:
    table = catalog.create_table("n." + name, rows.schema, os.path.abspath(name))
    with table.update_spec() as spec:
        for column in values:
            if name == "partitioned" and column != "uid":
                spec.add_identity(column)
    table.append(rows)
`

func TestValuesOfEachTypeSurvive(t *testing.T) {
	f := storetest.New(t)
	command := exec.Command(testserver.Python(t), "-c", typesScript)
	command.Dir = f.Dir
	said, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	want := strings.Join([]string{
		"2024-03-09 23:59:59.999999-05", "1969-12-31 23:00:00.000001", "1969-12-30", "23:59:01.0005", "false", "-7",
		"4611686018427387905", "0.1", "1e-07", "-1234567890123456789012.500", "it's é", `\x00a`, `a\x01`,
		"80000000-0000-0000-0000-000000000005\n2024-03-09 23:59:59.999999-05",
	}, "|")
	const spelled = `concat_ws('|', ts, wall, day, clock, flag, small, big, single, double, price, "odd name", bytes, fixed, uid)`
	for _, table := range []string{"plain", "partitioned"} {
		f.Declare("grain: day, time_column: ts, iceberg: "+table, "")
		f.Expect("2024-03-09")
		sel := store.Selection{Slices: []store.Slice{{Periods: f.March(9, 9)}}}
		got := f.Query(sel, fmt.Sprintf("string_agg(%s, chr(10) ORDER BY small)", spelled))
		if got != want {
			t.Errorf("%s holds\n%s\nwant\n%s", table, got, want)
		}

		f.Declare("grain: day, time_column: ts, keys: {small: [-7], flag: ['false'], day: ['1969-12-30']}, iceberg: "+table, "")
		f.Expect("2024-03-09|-7|false|1969-12-30")
	}
}
