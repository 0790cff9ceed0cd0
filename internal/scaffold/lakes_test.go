package scaffold

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/store/storetest"
)

func TestFromDescribesDeltaAndIcebergTables(t *testing.T) {
	dir, lake := t.TempDir(), storetest.StartLake(t)
	for format, partitions := range map[string][]string{"delta": {"day", "shop"}, "iceberg": nil} {
		lake.Create(format, filepath.Join(dir, "data", format+"_sales"), partitions...)
		for day := 5; day < 9; day++ {
			lake.Add(day, "north", day)
			lake.Add(day, "north", 2*day)
		}
	}
	survey, err := From(t.Context(), dir, filepath.Join(dir, "data"))
	if err != nil || len(survey.Notes) > 0 {
		t.Fatal(survey, err)
	}
	got := mustLoad(t, dir)
	for _, want := range []string{
		"grain: day start: 2024-03-05", "keys: shop: [north] delta: data/delta_sales time_column: day", "iceberg: data/iceberg_sales time_column: ",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%s\nlacks %s", got, want)
		}
	}
}
