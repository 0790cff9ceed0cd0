name: sales.revenue
description: Revenue by day. It fires three hours before the orders that it reads.
schedule:
  interval: 0 2 * * *
task:
  config:
    TABLE: revenue
hooks:
  - name: predator
