package reader

import (
	"testing"

	"github.com/partita-dev/partita/internal/tabular"
)

func TestParquetFilesOfDifferentTypesLoseNoDigit(t *testing.T) {
	two := func(a, b string) []string { return []string{"SELECT " + a + " AS c", "SELECT " + b + " AS c"} }
	as := func(name string) tabular.Options { return tabular.Options{Schema: schema("c " + name)} }
	check(t, Parquet, map[string]example{
		"a float":        {files: two("16777217", "1::float"), want: "c DOUBLE / 16777217.0 / 1.0"},
		"a double":       {files: two("9007199254740993", "1::double"), want: "error: the column c (BIGINT) has the value 9007199254740993"},
		"a short one":    {files: two("1234.1::decimal(38,18)", "1::double"), want: "c DOUBLE / 1234.1 / 1.0"},
		"scales":         {files: two("1.25::decimal(38,3)", "1::decimal(38,0)"), want: "c DECIMAL(38,3) / 1.250 / 1.000"},
		"no room":        {files: two("1.25", "1e37::decimal(38,0)"), want: "error: b.parquet, or a file like it: the column c"},
		"no value":       {files: two("NULL", "DATE '2024-01-01'"), want: "c DATE / ∅ / 2024-01-01"},
		"text":           {files: two("7", "'007'"), want: "c VARCHAR / 7 / 007"},
		"zones":          {files: two("TIMESTAMP '2024-01-01'", "TIMESTAMPTZ '2024-01-01'"), want: "c TIMESTAMPTZ / 2024-01-01 05:00:00+00 / 2024-01-01 00:00:00+00"},
		"more fields":    {files: two("{a: 1}", "{a: 2, b: 3}"), want: "c STRUCT(a INTEGER, b INTEGER) / {'a': 1, 'b': NULL} / {'a': 2, 'b': 3}"},
		"in a list":      {files: two("[9007199254740993]", "[1::double]"), want: "error: has the value [9007199254740993]"},
		"declared":       {files: two("9007199254740993", "1.005::double"), options: as("decimal(20,1)"), want: "c DECIMAL(20,1) / 9007199254740993.0 / 1.0"},
		"declared wrong": {files: two("1", "'2.5'"), options: as("integer"), want: "error: has the value 2.5"},
	})
}
