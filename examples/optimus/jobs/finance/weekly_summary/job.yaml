name: finance.weekly-summary
schedule:
  interval: 0 7 * * 1
task:
  config:
    TABLE: weekly_summary
  window:
    preset: last_week
dependencies:
  - job: sales.running-total
