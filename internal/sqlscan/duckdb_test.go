package sqlscan_test

import (
	"database/sql"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2"

	"github.com/partita-dev/partita/internal/sqlscan"
)

// TestTablesAgreeWithDuckDB compares with the names in DuckDB's own parse tree. That tree does not tell a
// table from a CTE, so a name that the query defines anywhere may be missing from ours.
func TestTablesAgreeWithDuckDB(t *testing.T) {
	db, err := sql.Open("duckdb", "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	for _, c := range sqlscan.DuckDBQueries {
		var text string
		if err := db.QueryRow("select json_serialize_sql(?::varchar)::varchar", c.Query).Scan(&text); err != nil {
			t.Fatal(err)
		}
		var tree map[string]any
		if err := json.Unmarshal([]byte(text), &tree); err != nil || tree["error"] == true {
			t.Errorf("DuckDB cannot parse %s: %v %s", c.Query, err, text)
			continue
		}
		tables, ctes := map[string]bool{}, map[string]bool{}
		collect(tree, tables, ctes)
		got := sqlscan.Tables(strings.ToLower(c.Query), sqlscan.Standard)
		for _, name := range got {
			if !tables[name] {
				t.Errorf("%s: DuckDB does not read %s", c.Query, name)
			}
		}
		for name := range tables {
			if !ctes[name] && !slices.Contains(got, name) {
				t.Errorf("%s: DuckDB also reads %s", c.Query, name)
			}
		}
	}
}

func collect(node any, tables, ctes map[string]bool) {
	switch node := node.(type) {
	case []any:
		for _, child := range node {
			collect(child, tables, ctes)
		}
	case map[string]any:
		if node["type"] == "BASE_TABLE" {
			var parts []string
			for _, field := range []string{"catalog_name", "schema_name", "table_name"} {
				if part, _ := node[field].(string); part != "" {
					parts = append(parts, part)
				}
			}
			tables[strings.ToLower(strings.Join(parts, "."))] = true
		}
		if name, ok := node["key"].(string); ok {
			ctes[strings.ToLower(name)] = true
		}
		for _, child := range node {
			collect(child, tables, ctes)
		}
	}
}
