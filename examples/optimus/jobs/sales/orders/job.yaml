name: sales.orders
description: Each day's orders, once the late ones have arrived
schedule:
  interval: 0 5 * * *
task:
  config:
    TABLE: orders
