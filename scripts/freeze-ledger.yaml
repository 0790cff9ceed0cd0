# The project that scripts/freeze-ledger lives in. Each group of datasets ends up in the state that its comment names.
start: 2024-01-01
end: 2024-01-04
connections:
  lite: {url: "sqlite:tables.db"}
  duck: {url: "duckdb:tables.duckdb"}
x-day: &day {grain: day}
x-open: &open {grain: day, start: 2024-01-04, end: }
x-copy: &copy {grain: day, run: 'xargs cat < "$PARTITA_INPUT_IN" > "$PARTITA_OUT"'}
x-hang: &hang
  grain: day
  run: |
    while [ -e hang ]; do touch hanging; sleep 0.1; done
    xargs cat < "$PARTITA_INPUT_IN" > "$PARTITA_OUT"
datasets:
  # Built, and fresh. Nothing ever changes steady.
  steady: {<<: *day, path: "in/steady/{date}.txt"}
  plain: {<<: *day, path: "in/plain/{date}.txt"}
  plain_copy: {<<: *copy, inputs: {in: {dataset: plain}}, path: "out/plain_copy/{date}.txt"}
  plain_pair: {<<: *copy, inputs: {in: {dataset: plain_copy, time: {from: 1d}}}, path: "out/plain_pair/{date}.txt"}
  running:
    grain: day
    inputs: {in: {dataset: steady}, running: {time: previous}}
    path: out/running/{date}.txt
    run: cat "$PARTITA_INPUT_RUNNING" "$PARTITA_INPUT_IN" | xargs cat > "$PARTITA_OUT"

  # Taken on trust, which a build has told or has yet to tell.
  told: {<<: *copy, inputs: {in: {dataset: steady}}, path: "out/told/{date}.txt"}
  untold: {<<: *copy, start: 2024-01-03, inputs: {in: {dataset: steady}}, path: "out/untold/{date}.txt"}

  # Blocked by a source that never came, and built without it.
  gappy: {<<: *day, path: "in/gappy/{date}.txt"}
  strict: {<<: *copy, inputs: {in: {dataset: gappy}}, path: "out/strict/{date}.txt"}
  lenient:
    <<: *copy
    inputs: {in: {dataset: gappy, time: {from: 1d}, allow_missing: 1}}
    path: out/lenient/{date}.txt

  # With no store: marked, also before it is due, and marked again under a reader.
  signal: {<<: *open}
  signalled: {<<: *open, inputs: [signal], run: "true"}
  vouched: {<<: *day, inputs: [steady], run: "true"}

  # Today's partition is there and not due: built early, unsettled under readers, waited for, and marked.
  live: {<<: *open, path: "in/live/{date}.txt"}
  early: {<<: [*open, *copy], inputs: {in: {dataset: live}}, path: "out/early/{date}.txt"}
  newest: {<<: *copy, inputs: {in: {dataset: live, time: latest}}, path: "out/newest/{date}.txt"}
  whole: {<<: *copy, inputs: {in: {dataset: live, time: all}}, path: "out/whole/{date}.txt"}
  slow: {<<: *open, data_window: {max_delay: 1d}, path: "in/slow/{date}.txt"}
  as_of: {<<: [*open, *copy], inputs: {in: {dataset: slow, time: as_of}}, path: "out/as_of/{date}.txt"}
  ahead:
    <<: [*open, *copy]
    inputs: {in: {dataset: live, time: {to: 1d after}}}
    path: out/ahead/{date}.txt
  closed: {<<: *open, path: "in/closed/{date}.txt"}
  closed_ahead:
    <<: [*open, *copy]
    inputs: {in: {dataset: closed, time: {to: 1d after}}}
    path: out/closed_ahead/{date}.txt

  # With no time, and a window that moves.
  recent:
    inputs: {in: {dataset: live, time: {from: 1d, to: 1d}}}
    path: out/recent.txt
    run: xargs cat < "$PARTITA_INPUT_IN" > "$PARTITA_OUT"

  # One partition for each run.
  ticks: {schedule: "0 9 * * *", path: "out/ticks/{date}-{hour}{minute}.txt", run: 'echo tick > "$PARTITA_OUT"'}

  # A file with a day of no rows, and what queries make of it. One row of it is corrected.
  sales: {<<: *day, file: in/sales.csv, time_column: day, empty: ok}
  as_parquet: {<<: *day, path: "out/as_parquet/dt={date}", sql: "select sum(amount)::int as total from sales"}
  as_csv: {<<: *day, path: "out/as_csv/{date}.csv", sql: "select total from as_parquet"}
  in_sqlite: {<<: *day, connection: lite, table: sold, time_column: day, sql: "select amount::int as n from sales"}
  in_duckdb: {<<: *day, connection: duck, table: sold, time_column: day, sql: "select amount::int as n from sales"}
  counted:
    grain: day
    path: out/counted/{date}.csv
    sql: select (select count(*) from in_sqlite) + (select count(*) from in_duckdb) as n

  # A probe, one of whose versions moves.
  probed: {<<: *day, probe: cat in/probed.txt}
  probed_ids: {<<: *day, inputs: [probed], path: "out/probed_ids/{date}.txt", run: 'echo seen > "$PARTITA_OUT"'}

  # Failed, and incomplete.
  failing:
    grain: day
    path: out/failing/{date}.txt
    run: echo done > "$PARTITA_OUT"; [ "$PARTITA_PARTITION" != 2024-01-02 ] || [ ! -e broken ]
  after_failing: {<<: *copy, inputs: {in: {dataset: failing}}, path: "out/after_failing/{date}.txt"}
  direct:
    grain: day
    path: out/direct/{date}.txt
    writes: direct
    run: mkdir -p out/direct; echo done > "$PARTITA_OUT"; [ "$PARTITA_PARTITION" != 2024-01-03 ] || [ ! -e broken ]

  # An input changed: day 1 is folded into its readers, day 2 is only logged, and day 3 has not been seen.
  # Day 4 was only touched.
  edited: {<<: *day, path: "in/edited/{date}.txt"}
  edited_copy: {<<: *copy, inputs: {in: {dataset: edited}}, path: "out/edited_copy/{date}.txt"}
  edited_top: {<<: *copy, inputs: {in: {dataset: edited_copy}}, path: "out/edited_top/{date}.txt"}
  ignoring: {<<: *copy, inputs: {in: {dataset: edited, on_change: ignore}}, path: "out/ignoring/{date}.txt"}
  protected: {<<: *copy, protect: true, inputs: {in: {dataset: edited}}, path: "out/protected/{date}.txt"}
  aged: {<<: *copy, protect: 4d, inputs: {in: {dataset: edited}}, path: "out/aged/{date}.txt"}
  after_protected: {<<: *copy, inputs: {in: {dataset: protected}}, path: "out/after_protected/{date}.txt"}

  # Restated: an output, and a source.
  restated: {<<: *copy, inputs: {in: {dataset: steady}}, path: "out/restated/{date}.txt"}
  declared: {<<: *day, path: "in/declared/{date}.txt"}
  declared_copy: {<<: *copy, inputs: {in: {dataset: declared}}, path: "out/declared_copy/{date}.txt"}

  # A build was killed: one has been recovered from, and the other's claim still stands, spoiled.
  interrupted: {<<: *hang, inputs: {in: {dataset: steady}}, path: "out/interrupted/{date}.txt"}
  claimed: {<<: *hang, inputs: {in: {dataset: steady}}, path: "out/claimed/{date}.txt"}

  # Written in another zone.
  reshaped: {<<: *day, timezone: UTC, path: "out/reshaped/{date}.txt", run: 'echo $PARTITA_START > "$PARTITA_OUT"'}

  # Lost inputs: the oldest, one in the middle, and a discovered value's oldest. Day 2 of pruned changes too.
  pruned: {<<: *day, path: "in/pruned/{date}.txt"}
  pruned_pair: {<<: *copy, inputs: {in: {dataset: pruned, time: {from: 1d}}}, path: "out/pruned_pair/{date}.txt"}
  holed: {<<: *day, path: "in/holed/{date}.txt"}
  holed_copy: {<<: *copy, inputs: {in: {dataset: holed}}, path: "out/holed_copy/{date}.txt"}
  found: {<<: *day, keys: {shop: discover}, path: "in/found/{shop}/{date}.txt"}
  found_copy:
    <<: *copy
    keys: {shop: discover}
    inputs: {in: {dataset: found}}
    path: out/found_copy/{shop}/{date}.txt
  found_total: {<<: *copy, inputs: {in: {dataset: found}}, path: "out/found_total/{date}.txt"}

  # A source that went and came back as it was.
  returned: {<<: *day, path: "in/returned/{date}.txt"}
  returned_copy: {<<: *copy, inputs: {in: {dataset: returned}}, path: "out/returned_copy/{date}.txt"}

  # Outputs that were deleted, and edited by hand with and without the release seeing it.
  deleted: {<<: *copy, inputs: {in: {dataset: steady}}, path: "out/deleted/{date}.txt"}
  after_deleted: {<<: *copy, inputs: {in: {dataset: deleted}}, path: "out/after_deleted/{date}.txt"}
  mended: {<<: *copy, inputs: {in: {dataset: steady}}, path: "out/mended/{date}.txt"}
  after_mended: {<<: *copy, inputs: {in: {dataset: mended}}, path: "out/after_mended/{date}.txt"}
  unseen: {<<: *copy, inputs: {in: {dataset: steady}}, path: "out/unseen/{date}.txt"}
  after_unseen: {<<: *copy, inputs: {in: {dataset: unseen}}, path: "out/after_unseen/{date}.txt"}

  # A key value leaves the project.
  shops: {<<: *day, keys: {shop: [a, b, shut]}, path: "in/shops/{shop}/{date}.txt"}
  shops_copy:
    <<: *copy
    keys: {shop: [a, b, shut]}
    inputs: {in: {dataset: shops}}
    path: out/shops_copy/{shop}/{date}.txt
  shops_total: {<<: *copy, inputs: {in: {dataset: shops}}, path: "out/shops_total/{date}.txt"}

  # The job changed, and one partition was built by the new one.
  rewritten: {<<: *day, path: "out/rewritten/{date}.txt", run: 'echo first > "$PARTITA_OUT"'}
  forward: {<<: *day, on_job_change: forward, path: "out/forward/{date}.txt", run: 'echo first > "$PARTITA_OUT"'}

  paused: {<<: *copy, inputs: {in: {dataset: steady}}, path: "out/paused/{date}.txt"}

  # A composite, one of whose members changes.
  old_feed: {<<: *day, end: 2024-01-02, path: "in/old_feed/{date}.txt"}
  new_feed: {<<: *day, start: 2024-01-03, path: "in/new_feed/{date}.txt"}
  feed: {<<: *day, members: [old_feed, new_feed]}
  feed_copy: {<<: *copy, inputs: {in: {dataset: feed}}, path: "out/feed_copy/{date}.txt"}
