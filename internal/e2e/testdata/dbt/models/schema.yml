sources:
  - name: raw
    tables:
      - name: orders
        description: One row for each order.
        config: {event_time: placed_at, loaded_at_field: loaded_at}
groups:
  - name: finance
    owner: {name: finance-team}
models:
  - name: daily_sales
    description: "Sales by region: one row a day."
    config: {group: finance}
