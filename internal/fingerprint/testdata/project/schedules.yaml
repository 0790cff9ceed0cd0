x-job: &job {run: ./job.sh, inputs: [grain.hour]}
datasets:
  # Run partitions
  runs.hourly: {<<: *job, schedule: "@hourly"}
  runs.daily: {<<: *job, schedule: "@daily"}
  runs.weekly: {<<: *job, schedule: "@weekly"}
  runs.monthly: {<<: *job, schedule: "@monthly"}
  runs.yearly: {<<: *job, schedule: "@yearly"}
  runs.midnight: {<<: *job, schedule: "0 0 * * *"}
  runs.irregular: {<<: *job, schedule: "0 1,2,3 * * *"}
  runs.steps: {<<: *job, schedule: "*/20 8-18/2 * * *"}
  runs.names: {<<: *job, schedule: "30 6 * jan-jun mon-fri"}
  runs.sunday_0: {<<: *job, schedule: "0 6 * * 0"}
  runs.sunday_7: {<<: *job, schedule: "0 6 * * 7"}
  runs.either_day: {<<: *job, schedule: "0 6 1,15 * mon"}
  runs.zone: {<<: *job, schedule: "30 2 * * *", timezone: America/New_York}
  runs.no_catch_up: {<<: *job, schedule: "0 9 * * *", catch_up: false}
  runs.window: {<<: *job, schedule: "0 1,2,3 * * *", data_window: {max_delay: 1h, amount: 2d}}
  runs.no_grain: {run: ./job.sh, schedule: "0 9 * * *", grain: none, inputs: {grain.day: {time: latest}}}
  runs.no_grain_window: {run: ./job.sh, schedule: "0 9 * * *", grain: none, data_window: {amount: 3d}}
  runs.source: {schedule: "0 9 * * *", path: "runs/{date}/{hour}{minute}"}

  # Data windows
  window.empty: {<<: *job, schedule: "0 2 * * *", data_window: {}}
  window.delay: {<<: *job, schedule: "0 2 * * *", data_window: {max_delay: 2h}}
  window.delay_minutes: {<<: *job, schedule: "0 2 * * *", data_window: {max_delay: 120min}}
  window.delay_sum: {<<: *job, schedule: "0 2 * * *", data_window: {max_delay: 1d2h}}
  window.amount: {<<: *job, schedule: "0 2 * * *", data_window: {max_delay: 2h, amount: 1w}}
  window.amount_days: {<<: *job, schedule: "0 2 * * *", data_window: {max_delay: 2h, amount: 7d}}
  window.amount_one: {<<: *job, schedule: "0 2 * * *", data_window: {max_delay: 2h, amount: 1d}}
  window.amount_m: {<<: *job, schedule: "0 2 * * *", data_window: {amount: 1m}}
  window.amount_sum: {<<: *job, schedule: "0 2 * * *", data_window: {amount: 1y1q1mo1w1d}}
  window.ahead: {<<: *job, schedule: "0 22 * * *", data_window: {ahead: 2h}}
  window.ahead_amount: {<<: *job, schedule: "0 22 * * *", data_window: {ahead: 2h, amount: 3d}}
  window.hourly: {<<: *job, schedule: "15 * * * *", data_window: {max_delay: 15min, amount: 3h}}
  window.six_hours: {<<: *job, schedule: "0 */6 * * *", data_window: {amount: 24h}}
  window.weekly: {<<: *job, schedule: "0 3 * * mon", data_window: {max_delay: 3h}}
  window.monthly: {<<: *job, schedule: "0 0 2 * *", data_window: {max_delay: 1d, amount: 3mo}}
  window.quarterly: {<<: *job, schedule: "0 0 1 */3 *", data_window: {}}
  window.yearly: {<<: *job, schedule: "@yearly", data_window: {}}
  window.weekdays: {<<: *job, schedule: "0 2 * * mon-fri", grain: day, data_window: {max_delay: 2h}}
  window.grain_only: {<<: *job, schedule: "0 2 * * *", grain: day}
  window.no_schedule: {<<: *job, grain: day, data_window: {max_delay: 6h, amount: 2d}}
  window.day_start: {<<: *job, schedule: "0 8 * * *", day_start: "06:00", data_window: {max_delay: 2h}}

  # Legacy windows
  legacy.default: {<<: *job, schedule: "0 2 * * *", window: {size: 24h}}
  legacy.v1: {<<: *job, schedule: "0 2 * * *", window: {version: 1, size: 24h, offset: 0, truncate_to: d}}
  legacy.v1_offset: {<<: *job, schedule: "0 2 * * *", window: {version: 1, size: 48h, offset: -24h, truncate_to: h}}
  legacy.v1_month: {<<: *job, schedule: "0 2 * * *", window: {version: 1, size: 1M, offset: 0, truncate_to: M}}
  legacy.v1_week: {<<: *job, schedule: "0 2 * * *", window: {version: 1, size: 168h, truncate_to: w}}
  legacy.v2: {<<: *job, schedule: "0 2 * * *", window: {version: 2, size: 24h, truncate_to: d}}
  legacy.v2_offset: {<<: *job, schedule: "0 2 * * *", window: {size: 24h, offset: -2h, truncate_to: d}}
  legacy.v2_minutes: {<<: *job, schedule: "0 2 * * *", window: {size: 1h30m, offset: 30m, truncate_to: h}}
  legacy.v2_month: {<<: *job, schedule: "0 2 * * *", window: {size: 1M, offset: -1M, truncate_to: M}}
  legacy.v2_week: {<<: *job, schedule: "0 2 * * *", window: {size: 168h, truncate_to: w}}
  legacy.v3: {<<: *job, schedule: "0 2 * * *", window: {version: 3, size: 1d}}
  legacy.v3_shift: {<<: *job, schedule: "0 2 * * *", window: {version: 3, size: 1w, shift_by: -1d, truncate_to: d}}
  legacy.v3_untruncated: {<<: *job, schedule: "0 2 * * *", window: {version: 3, size: 2h, truncate_to: None}}
  legacy.v3_location: {<<: *job, schedule: "0 2 * * *", window: {version: 3, size: 1M, location: Asia/Jakarta}}

  # What each kind reads of the others by default
  mixed.plain:
    <<: {grain: day}
    run: ./job.sh
    inputs: [grain.day, grain.none, runs.daily, runs.window, runs.no_grain, window.delay, legacy.v2]
  mixed.runs:
    <<: {schedule: "0 9 * * *"}
    run: ./job.sh
    inputs: [grain.day, grain.none, runs.daily, runs.window, runs.no_grain, window.delay, legacy.v2]
  mixed.window:
    <<: {schedule: "0 5 * * *", data_window: {max_delay: 5h}}
    run: ./job.sh
    inputs: [grain.day, grain.none, runs.daily, runs.window, runs.no_grain, window.delay, legacy.v2]
  mixed.irregular:
    <<: {schedule: "0 5,6 * * *", data_window: {amount: 1d}}
    run: ./job.sh
    inputs: [grain.day, grain.none, runs.daily, runs.window, runs.no_grain, window.delay, legacy.v2]
  mixed.legacy:
    <<: {schedule: "0 5 * * *", window: {size: 24h, truncate_to: d}}
    run: ./job.sh
    inputs: [grain.day, grain.none, runs.daily, runs.window, runs.no_grain, window.delay, legacy.v2]
