package project

import "testing"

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
