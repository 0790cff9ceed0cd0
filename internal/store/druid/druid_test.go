package druid_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/store/storetest"
)

func TestDruidTimeline(t *testing.T) {
	f := storetest.New(t)
	d := storetest.StartDruid(f)
	add := func(first, end int, version string, other map[string]any) {
		d.Add(fmt.Sprintf("2024-03-%02dT00:00:00.000Z", first), fmt.Sprintf("2024-03-%02dT00:00:00.000Z", end), version, other)
	}
	add(1, 8, "1", nil)
	add(2, 3, "2", map[string]any{"shard_spec": `{"type":"tombstone"}`, "metrics": nil})
	add(3, 4, "2", nil)
	add(3, 4, "2", map[string]any{"partition_num": 1, "is_available": 0})
	add(4, 5, "2", map[string]any{"metrics": nil})
	add(5, 6, "0", map[string]any{"is_overshadowed": 1, "is_available": 0})
	add(9, 10, "1", map[string]any{"is_published": 0})
	d.Add("2024-03-10T00:00:00.000Z", "2024-03-10T23:00:00.000Z", "1", nil)

	f.Declare("grain: day, timezone: UTC, druid: sales, connection: c", d.URL)
	f.Expect("2024-03-01", "2024-03-04", "2024-03-05", "2024-03-06", "2024-03-07")
	f.Declare("grain: day, timezone: UTC, druid: sales, connection: c, columns: [shop, amount]", d.URL)
	f.Expect("2024-03-01", "2024-03-05", "2024-03-06", "2024-03-07")

	d.Add("-146136543-09-08T08:23:32.096Z", "146140482-04-24T15:36:27.903Z", "3", nil)
	f.Declare("grain: month, druid: sales, connection: c", d.URL)
	f.Expect("2024-03")
}

func TestDruidRefusals(t *testing.T) {
	f := storetest.New(t)
	d := storetest.StartDruid(f)
	f.Declare("grain: day, druid: other, connection: c", d.URL)
	f.Refusal("unknown", "permission")
	f.Declare("grain: day, druid: sales, connection: c", strings.Replace(d.URL, storetest.DruidPassword, "wrong", 1))
	f.Refusal("401")
}
