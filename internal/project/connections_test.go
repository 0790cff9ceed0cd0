package project

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestAConnectionsOptionsReachItsStores(t *testing.T) {
	token, _ := getenv("DB")
	p := load(t, `
connections:
  c: {url: "http://host", options: {header.Authorization: "Bearer ${DB}", warehouse: small, cache_token: true}}
datasets:
  d: {table: t, connection: c}
`, nil)
	expect(t, "options", p.Datasets["d"].Store.ConnectionOptions,
		map[string]string{"header.Authorization": "Bearer " + token, "warehouse": "small", "cache_token": "true"})
	expect(t, "masked", p.Mask().Hide(token+" small true"), "*** small true")
}

// Ledgers hold these, so they must not change.
func TestAWarehousesIdentityHoldsNoSecret(t *testing.T) {
	for connection, want := range map[string]string{
		`{adbc: snowflake, url: "etl:hunter2@Acme/shop/public?role=a@b"}`:                   "snowflake://acme/SHOP/PUBLIC",
		`{adbc: snowflake, url: "snowflake://etl:hunter2?x=@y@acme/shop?schema=public"}`:    "snowflake://acme/SHOP/PUBLIC",
		`{adbc: snowflake, options: {adbc.snowflake.sql.account: acme, password: hunter2}}`: "snowflake://acme//",
		`{adbc: bigquery, url: "bigquery://shop/sales?location=EU&token=hunter2"}`:          "bigquery:///shop/sales",
		`{adbc: postgresql, url: "postgres://etl:hunter2@db/shop"}`:                         "postgres://db/shop",
	} {
		p := load(t, "connections: {c: "+connection+"}\ndatasets: {d: {table: t, connection: c}}", nil)
		expect(t, connection, p.Datasets["d"].Store.Identity, "table t at "+want)
		if shown := p.Mask().Hide(connection); strings.Contains(shown, "hunter2") {
			t.Errorf("%s shows a secret", shown)
		}
	}
}

func TestAQueryKnowsATableByAnyOfItsNames(t *testing.T) {
	for connection, names := range map[string][]string{
		`{adbc: snowflake, url: "etl:secret@acme/shop/sales"}`: {"orders", "Sales.Orders", `"SHOP"."SALES"."ORDERS"`},
		`"postgres://db/shop?search_path=sales"`:               {"orders", "sales.orders", "Shop.sales.orders"},
		`"duckdb:data/shop.duckdb"`:                            {"sales.orders", "shop.sales.orders"},
		`{adbc: bigquery, url: "bigquery://my-shop"}`:          {"sales.orders", "my-shop.sales.orders", "`my-shop.sales.orders`"},
	} {
		for _, name := range names {
			p := load(t, "connections: {c: "+connection+"}\ndatasets:\n  raw: {table: sales.orders, connection: c}\n"+
				"  d: {table: d, connection: c, sql: 'select 1 from "+name+"'}", nil)
			expect(t, name, slices.Collect(maps.Values(p.Datasets["d"].Job.Tables)), [][]string{{"raw"}})
		}
	}
}

// readerOf loads a project whose dataset d reads a table by some name.
func readerOf(t *testing.T, connection, name, settings string) *Project {
	t.Helper()
	return load(t, "start: 2024-01-01\nconnections: {c: "+connection+"}\ndatasets:\n  raw: {grain: day, table: e, connection: c, time_column: t}\n"+
		"  d: {grain: day, path: 'd/{date}', connection: c, "+settings+" sql: 'select 1 from "+name+"'}", nil)
}

func TestOnlyAnInputsOwnTableIsTakenForIt(t *testing.T) {
	const postgres, snowflake = `"postgres://db/shop"`, `{adbc: snowflake, url: "etl:secret@acme/shop"}`
	for _, c := range []struct {
		connection, name string
		isInput          bool
	}{
		{postgres, "public.e", true},
		{postgres, "shop.public.e", true},
		{postgres, "other.public.e", false},
		{postgres, "shop.e", false},
		{snowflake, "shop..e", true},
		{snowflake, "shop.public.e", true},
		{snowflake, "other..e", false},
		{`{adbc: snowflake, url: "etl:secret@acme/shop/sales"}`, "shop..e", false},
		{`{adbc: bigquery, url: "bigquery://my-shop/sales"}`, "`my-shop`.sales.e", true},
		{`{adbc: bigquery, url: "bigquery://my-shop/sales"}`, "other.sales.e", false},
		{"sqlite:shop.db", "main.[e]", true},
		{"sqlite:shop.db", "temp.e", false},
	} {
		expect(t, c.name+" is found", len(readerOf(t, c.connection, c.name, "").Datasets["d"].Inputs) == 1, c.isInput)
		p := readerOf(t, c.connection, c.name, "inputs: [raw],")
		expect(t, c.name+" is a view", len(p.Datasets["d"].Job.Tables) == 1, c.isInput)
		expect(t, c.name+" is warned of", strings.Contains(fmt.Sprint(p.Warnings()), "reads all of"), !c.isInput)
	}
}

func TestOnlyAQueryThatReadAWholeTableHasANewHash(t *testing.T) {
	for name, isKept := range map[string]bool{"raw": true, "e": true, "public.e": true, "shop.other.e": true, "shop.public.e": false} {
		released := load(t, "datasets: {d: {path: d, sql: 'select 1 from "+name+"'}}", nil).Datasets["d"].Job.Hash
		job := readerOf(t, `"postgres://db/shop"`, name, "inputs: [raw],").Datasets["d"].Job
		expect(t, name, job.Hash == released, isKept)
	}
}

func TestAURLThatWouldShowItsPasswordIsRefused(t *testing.T) {
	for _, project := range []string{
		`{connections: {c: "postgres://etl:hunter/two@db/shop"}, datasets: {d: {table: t, connection: c}}}`,
		`{connections: {c: {adbc: postgresql, url: "postgres://etl:two@hunter@db/shop"}}, datasets: {d: {table: t, connection: c}}}`,
		`{connections: {c: {adbc: snowflake, url: "etl:hunter/two@acme/shop"}}, datasets: {d: {table: t, connection: c}}}`,
		`{connections: {c: {adbc: snowflake, url: "etl:hunter%zz@acme/shop"}}, datasets: {d: {table: t, connection: c}}}`,
		`{connections: {c: {adbc: snowflake, url: "etl:hunter@acme/shop?role=%zz"}}, datasets: {d: {table: t, connection: c}}}`,
		`{ledger: "postgres://etl:12/hunter@db/shop", datasets: {d: {path: d}}}`,
	} {
		failure := loadFailure(t, project)
		if !strings.Contains(failure, "%2F") || strings.Contains(failure, "hunter") {
			t.Errorf("%s: %q", project, failure)
		}
	}
	expect(t, "one that nothing uses", loadFailure(t, `{connections: {c: "postgres://etl:a/b@db/shop"}, datasets: {d: {path: d}}}`), "")
}

func TestOptionsThatNothingReadsAreWarnedOfOnce(t *testing.T) {
	for c, want := range map[[2]string]int{{"", "table"}: 1, {"", "iceberg"}: 0, {"adbc: postgresql,", "table"}: 0} {
		p := load(t, fmt.Sprintf(`{connections: {c: {%s url: "http://db/shop", options: {a: b}}},
  datasets: {d: {%s: n.d, connection: c}, e: {%[2]s: n.e, connection: c}}}`, c[0], c[1]), nil)
		expect(t, fmt.Sprint(c), strings.Count(fmt.Sprint(p.Warnings()), "options are ignored"), want)
	}
}
