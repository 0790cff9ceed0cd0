package dbt

import "testing"

func purgedShop(t *testing.T, retention any) *fixture {
	f := newFixture(t)
	f.orders()["source_meta"] = object{retentionKey: retention}
	f.model("daily", fromOrders, batches("day"), orders)
	f.model("table", fromOrders, as("table"), orders)
	f.model("fixed", "select * from {{ ref('table') }}", with(batches("month"), object{"full_refresh": false}), "model.shop.table")
	f.model("after", "select * from {{ ref('daily') }}", batches("day"), "model.shop.daily")
	return f
}

func TestAStatedRetentionProtectsWhatAPurgeHasReached(t *testing.T) {
	f := purgedShop(t, "90d")
	f.load()
	f.is("raw.orders", "retention", "89d")
	f.is("daily", "protect", "89d")
	f.is("fixed", "protect", "59d")
	f.is("fixed", "inputs", "{dbt_project: {}, table: {}}")
	f.is("after", "protect", "null")
	f.has(f.report, "raw.orders: it is said to keep its rows for 90d")

	f = purgedShop(t, "7d")
	f.load()
	f.has(f.report, "fixed: a source is purged within about one of its batches")

	f = purgedShop(t, forever)
	f.load()
	f.is("raw.orders", "retention", forever)
	f.is("daily", "protect", "null")
}

func TestTheReportNamesWhatAPurgeWouldErase(t *testing.T) {
	f := purgedShop(t, nil)
	f.load()
	f.is("fixed", "inputs", "{dbt_project: {}, table: {}, raw.orders.months: {allow_missing: true}}")
	f.has(f.report, "raw.orders: a purge of its old rows would ERASE history that `dbt run` keeps, in daily\n")

	f = purgedShop(t, nil)
	f.orders()["config"] = object{}
	f.load()
	f.has(f.report, "keeps, in daily, fixed\n")
}

func TestARetentionThatIsNoAge(t *testing.T) {
	for _, value := range []any{90, "soon", "3m", "1d", object{}} {
		f := purgedShop(t, value)
		f.save()
		_, err := Import(f.dir, f.path(""), Options{})
		f.fails(err, "the partita_retention of raw.orders", "such as 90d")
	}
}
