package project

import (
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

func TestAQueryKnowsAWarehousesTableByAnyOfItsNames(t *testing.T) {
	for connection, names := range map[string][]string{
		`{adbc: snowflake, url: "etl:secret@acme/shop/sales"}`: {"orders", "Sales.Orders", `"SHOP"."SALES"."ORDERS"`},
		`{adbc: bigquery, url: "bigquery://my-shop"}`:          {"sales.orders", "my-shop.sales.orders", "`my-shop.sales.orders`"},
	} {
		for _, name := range names {
			p := load(t, "connections: {c: "+connection+"}\ndatasets:\n  raw: {table: sales.orders, connection: c}\n"+
				"  d: {table: d, connection: c, sql: 'select 1 from "+name+"'}", nil)
			expect(t, name, slices.Collect(maps.Values(p.Datasets["d"].Job.Tables)), [][]string{{"raw"}})
		}
	}
}
