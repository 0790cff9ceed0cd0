# A shop's warehouse for the first quarter of 2024. Its orders land up to two days late.
start: 2024-01-01
end: 2024-03-31

defaults:
  grain: day
  path: out/{dataset}/{date}.parquet

datasets:
  orders:
    description: Orders, by the day on which they landed.
    end: 2024-04-02 # when the quarter's last orders land
    file: data/orders.csv
    time_column: landed_on
    schema: {amount: "decimal(12, 2)"}
    empty: ok
    checks:
      - {not_null: [order_id, ordered_on, customer_id, amount]}
      # Revenue looks no further, so a later order would be counted nowhere.
      - {name: lands within two days, sql: "select * from orders where landed_on - ordered_on not between 0 and 2"}

  customers:
    description: The customers as they are now. The file keeps no history.
    grain: none
    file: data/customers.csv
    checks:
      - {unique: [customer_id]}

  customer_snapshot:
    description: The customers as they were when each day was first built.
    inputs:
      customers: {on_change: ignore}
    sql: select {{start}}::date as day, customer_id, tier from customers

  revenue:
    description: What each customer ordered on a day. It is published at once, and corrected as late orders land.
    inputs:
      orders: {time: {to: 2d after}, wait: false}
    sql: |
      select ordered_on as day, customer_id, tier, count(*) as order_count, sum(amount) as amount
      from orders left join customer_snapshot using (customer_id)
      where ordered_on = {{start}}::date
      group by all

  month_so_far:
    description: Revenue by tier, for the month in progress too. It follows every correction.
    grain: month
    open: true
    sql: &by_tier |
      select {{start}}::date as month, tier, sum(order_count)::int as order_count, sum(amount) as amount
      from revenue
      group by all

  monthly_close:
    description: The same figures, as they went into the books.
    grain: month
    data_window: {max_delay: 2d} # or it would keep the provisional revenue of the month's last days
    protect: true
    sql: *by_tier

  # A cycle through time: a week's scores train its model, which scores the next week.
  scores:
    description: How much more each customer spent on a day than last week's model expected.
    inputs:
      model: {time: previous}
    sql: |
      select customer_snapshot.day, customer_id,
             coalesce(model.expected, 0)::decimal(12, 2) as expected,
             (coalesce(revenue.amount, 0) - coalesce(model.expected, 0))::decimal(12, 2) as surprise
      from customer_snapshot
      left join revenue using (customer_id)
      left join model using (customer_id)

  model:
    description: What each customer is expected to spend in a day, moved by a tenth of the week's surprises.
    grain: week
    sql: |
      select {{start}}::date as week, customer_id, (max(expected) + 0.1 * sum(surprise))::decimal(12, 2) as expected
      from scores
      group by all
