version: 1
name: finance.month-end
description: A version 1 month ends at the start of its last day, which no data_window does.
schedule:
  interval: 0 8 1 * *
  end_date: "2024-01-31"
task:
  config:
    TABLE: month_end
  window:
    size: 720h
    offset: -720h
    truncate_to: M
