-- Refunds are not taken from `bookshop-data.finance.month_end`.
with priced as (
  select date(o.placed_at) as day, extract(hour from o.placed_at) as hour, o.quantity * o.price as amount
  from `bookshop-data.sales.orders` o, /* @ignoreupstream */ `bookshop-data.catalog.titles` t
  where o.isbn = t.isbn and date(o.placed_at) = '{{ .DSTART | Date }}'
)
select day, sum(amount) as revenue, countif(hour < 6) as night_orders from priced group by day
