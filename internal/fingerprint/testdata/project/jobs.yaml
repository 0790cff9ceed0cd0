datasets:
  # Commands
  run.plain: {run: ./job.sh}
  run.padded: {run: "  ./job.sh\n"}
  run.lines:
    run: |
      # A command's comments count.
      ./job.sh > "$PARTITA_OUT"
      echo done
  run.stored: {grain: day, path: "out/run/{date}.txt", run: ./job.sh}
  run.stored_keys: {grain: month, keys: {shop: [a, b]}, path: "out/keys/{shop}/{year}-{month}", run: ./job.sh}
  run.format: {grain: day, path: "out/format/{date}", format: csv, run: ./job.sh}
  run.direct: {grain: day, path: "s3://lake/direct/{date}", writes: direct, run: ./job.sh}
  run.table: {grain: day, connection: postgres, table: loaded, time_column: day, run: ./job.sh}
  run.probe: {grain: day, probe: ./list.sh --mine, run: ./job.sh}
  run.settings:
    run: ./job.sh
    retries: 2
    timeout: 5min
    concurrency: 1
    protect: true
    on_job_change: forward
    description: None of these settings is part of the job.
  run.watch: {run: ./job.sh, watch: [job.sh]}
  run.watch_unclean: {run: ./job.sh, watch: ./job.sh}
  run.watch_glob: {run: ./job.sh, watch: ["lib/*.sh", job.sh]}
  run.watch_folder: {run: ./job.sh, watch: [assets]}
  run.watch_deep: {run: ./job.sh, watch: ["assets/**/*.txt"]}
  run.assets: {grain: day, run: ./job.sh, assets: assets}
  run.everything:
    grain: day
    run: ./job.sh
    assets: ./assets/
    watch: [lib]
    inputs: {grain.day: {python: deps.py}}

  # Queries
  sql.plain: {path: out/plain, sql: select 1 as n}
  sql.layout:
    path: out/layout
    sql: |
      -- Comments and layout do not count.
      select   1 /* nor this */
        as n;
  sql.upper: {path: out/upper, sql: SELECT 1 AS n}
  sql.tokens:
    path: out/tokens
    sql: |
      select 'it''s  -- text' as "A  Name", $$a  b$$, E'\n', 1.5e3::int, a.b, x->>'k', [1,2][1], x<>y, 'é'
  sql.parquet: {path: out/parquet, format: parquet, sql: select 1 as n}
  sql.parquet_name: {path: out/one.parquet, sql: select 1 as n}
  sql.csv: {path: out/csv, format: csv, sql: select 1 as n}
  sql.csv_name: {path: out/one.csv, sql: select 1 as n}
  sql.csv_both: {path: out/both.csv, format: csv, sql: select 1 as n}
  sql.json: {path: out/json, format: json, sql: select 1 as n}
  sql.no_store: {sql: select 1 as n}
  sql.macros:
    grain: day
    keys: {shop: [a, b]}
    path: out/macros/{shop}/{date}
    sql: select {{start}}, {{ end }}, {{DSTART}}, {{dend}}, {{shop}}
  sql.implied_inputs:
    grain: day
    path: out/implied/{date}
    sql: with f as (select * from store.folder) select * from f join "store.file" using (id)
  sql.stated_input:
    grain: day
    path: s3://lake/stated/{date}.parquet
    inputs: {week: {dataset: store.s3, time: {from: 6d}}}
    sql: select * from week
  sql.file: {grain: day, path: "out/file/{date}", sql_file: query.sql}
  sql.watch: {path: out/watch, sql: "select * from 'countries.csv'", watch: [countries.csv]}
  sql.postgres: {grain: day, connection: postgres, table: totals, time_column: day, sql: select * from store.postgres}
  sql.duckdb: {grain: day, connection: duckdb, table: totals, time_column: day, batch: 7, sql_file: query.sql}
  sql.sqlite: {grain: day, connection: sqlite, table: totals, time_column: day, sql: select * from store.sqlite}
  sql.statement: {connection: postgres, sql: select refresh_totals()}
