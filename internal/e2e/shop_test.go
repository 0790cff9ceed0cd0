package e2e

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// directShop says what the shop example should hold on the day `today`, from its raw files alone.
// The model goes from week to week in whole cents, and not by way of the scores as the example's does.
const directShop = `
	create or replace view landed as
		from read_csv('data/orders.csv', types = {amount: 'decimal(12, 2)'}) where landed_on < getvariable('today');
	create or replace view tiers as from read_csv('data/customers.csv');
	create or replace view direct_revenue as
		select ordered_on as day, customer_id, tier, count(*), sum(amount)
		from landed join tiers using (customer_id) group by all;
	create or replace view direct_months as
		select date_trunc('month', ordered_on)::date as month, tier, count(*), sum(amount)
		from landed join tiers using (customer_id) group by all;
	create or replace macro cents_spent(customer, first_day, days) as (
		select coalesce(sum(amount) * 100, 0)::bigint from landed
		where landed.customer_id = customer and ordered_on >= first_day and ordered_on < first_day + days);
	create or replace view weeks as
		with recursive chain as (
			select date '2023-12-25' as week, customer_id as customer, 0::bigint as cents from tiers
			union all
			select week + 7, customer, (3 * cents + cents_spent(chain.customer, chain.week + 7, 7) + 5) // 10
			from chain where week + 14 <= getvariable('today'))
		from chain;
	create or replace view direct_model as
		select week, customer, cents * 0.01 from weeks where week >= '2024-01-01';
	create or replace view direct_scores as
		select day, customer, cents * 0.01, (cents_spent(scored.customer, scored.day, 1) - cents) * 0.01
		from (select week + later::int as day, customer, cents from weeks, range(7, 14) as days(later)) as scored
		where day < getvariable('today') and day <= '2024-03-31'`

type shop struct {
	t   *testing.T
	dir string
	db  *sql.DB
}

func newShop(t *testing.T) shop {
	t.Helper()
	s := shop{t: t, dir: t.TempDir(), db: connect(t, "duckdb", "")}
	s.db.SetMaxOpenConns(1) // a variable belongs to one connection
	expect(t, shell(t, s.dir, "partita init --example shop; partita check"), " 0 warnings")
	return s
}

// rows returns the query's rows as text, in order.
func (s shop) rows(query string) []string {
	s.t.Helper()
	var text sql.NullString
	err := s.db.QueryRow("select string_agg(line, ';' order by line) from (select concat_ws(' ', *columns(*)) as line from (" + query + "))").Scan(&text)
	noError(s.t, err)
	if !text.Valid {
		s.t.Fatalf("no rows: %s", query)
	}
	return strings.Split(text.String, ";")
}

func (s shop) built(dataset string) []string {
	s.t.Helper()
	return s.rows("from 'out/" + dataset + "/*.parquet'")
}

func (s shop) same(what string, got, want []string) {
	s.t.Helper()
	if !slices.Equal(got, want) {
		s.t.Fatalf("%s:\n got %q\nwant %q", what, got, want)
	}
}

// buildOn builds as of that day, and holds all but the close against the raw files.
func (s shop) buildOn(today string) {
	s.t.Helper()
	shell(s.t, s.dir, "partita build --now "+today)
	expect(s.t, shell(s.t, s.dir, "partita build --now "+today), "nothing to build")

	settings := fmt.Sprintf("set file_search_path = %s; set variable today = date '%s';", quoted(&s.dir), today)
	_, err := s.db.Exec(settings + directShop)
	noError(s.t, err)
	s.same("revenue on "+today, s.built("revenue"), s.rows("from direct_revenue"))
	s.same("month_so_far on "+today, s.built("month_so_far"), s.rows("from direct_months"))
	s.same("model on "+today, s.built("model"), s.rows("from direct_model"))
	s.same("scores on "+today, s.built("scores"), s.rows("from direct_scores"))
}

func TestShopExample(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	const lastOfJanuary = "select sum(amount) from 'out/revenue/2024-01-31.parquet'"
	const january = "from direct_months where month = '2024-01-01'"

	s.buildOn("2024-02-01")
	s.same("provisional revenue", s.rows(lastOfJanuary), []string{"244.75"})
	s.buildOn("2024-02-02")
	s.same("revenue a day later", s.rows(lastOfJanuary), []string{"330.85"})
	s.buildOn("2024-02-03")
	s.same("final revenue", s.rows(lastOfJanuary), []string{"418.86"})
	closed := s.rows(january)
	s.same("the close", s.built("monthly_close"), closed)

	shell(t, s.dir, "echo 2024-01-16,9001,2024-01-15,C3,100.00 >> data/orders.csv")
	s.buildOn("2024-02-06")
	if slices.Equal(s.rows(january), closed) {
		t.Fatal("the late order should have changed January")
	}
	s.same("the close after a late order", s.built("monthly_close"), closed)

	shell(t, s.dir, "partita build monthly_close 2024-01 --now 2024-02-06")
	s.same("the close, once it is named", s.built("monthly_close"), s.rows(january))

	s.buildOn("2024-04-03")
	s.same("the quarter's closes", s.built("monthly_close"), s.rows("from direct_months"))

	snapshots := s.built("customer_snapshot")
	shell(t, s.dir, "sed s/basic/plus/ data/customers.csv > changed; mv changed data/customers.csv")
	expect(t, shell(t, s.dir, "partita build --now 2024-04-03"), "nothing to build")
	s.same("snapshots after a change of tier", s.built("customer_snapshot"), snapshots)
}

func TestShopAsItsReadmeShows(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	script := blocksOf(t, filepath.Join(s.dir, "README.md"))[1].text
	expect(t, shell(t, s.dir, script), "244.75", "418.86", "monthly_close 2024-01 is kept", " 100.00\n")
}
