name: sales.running-total
schedule:
  interval: 0 6 * * *
behavior:
  depends_on_past: true
task:
  config:
    TABLE: running_total
