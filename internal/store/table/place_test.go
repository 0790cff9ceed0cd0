package table_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/store/storetest"
)

func TestTwoJobsCannotShareATableByTwoSpellings(t *testing.T) {
	const pg = "postgres://etl@localhost/shop"
	long := strings.Repeat("x", 62)
	for _, c := range []struct {
		table, url, otherTable, otherURL string
		same                             bool
	}{
		{"o", pg, "public.o", pg, true},
		{"o", pg, `shop."public"."o"`, pg, true},
		{"o", pg, "O", pg, false},
		{"o", pg, "sales.o", pg, false},
		{"o", pg + "?search_path=Sales,public", "sales.o", pg, true},
		{"o", pg + "?options=-csearch_path%3Dsales", "sales.o", pg, true},
		{"o", pg + "?search_path=sales", "o", pg, false},
		{long + "_gross", pg, long + "_net", pg, true},
		{long + "é", pg, long, pg, true},
		{long + "a", pg, long + "b", pg, false},
		{"o", pg, "o", "host=127.0.0.1 port=5432 dbname=shop user=other", true},
		{"o", pg, "o", "postgres://etl@localhost:5433/shop", false},
		{"o", pg, "o", pg + "2", false},
		{"T", "duckdb:shop.duckdb", "main.t", "./shop.duckdb", true},
		{"t", "duckdb:shop.duckdb", "t", "duckdb:link/shop.duckdb", true},
		{"t", "duckdb:shop.duckdb", "sales.t", "duckdb:shop.duckdb", false},
		{"T", "sqlite:shop.db", `MAIN."t"`, "sqlite:///shop.db", true},
		{"é", "sqlite:shop.db", "É", "sqlite:shop.db", false},
		{"t", "sqlite:shop.db", "t", "sqlite:other.db", false},
	} {
		f := storetest.New(t)
		f.Must(os.Symlink(f.Dir, filepath.Join(f.Dir, "link")))
		f.Write(project.FileName, fmt.Sprintf(`connections: {one: %q, two: %q}
datasets:
  a: {connection: one, table: %q, sql: select 1}
  b: {connection: two, table: %q, sql: select 2}`, c.url, c.otherURL, c.table, c.otherTable))
		_, err := project.Load(f.Dir, os.LookupEnv)
		if c.same && !strings.Contains(fmt.Sprint(err), "same table as a") || !c.same && err != nil {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
