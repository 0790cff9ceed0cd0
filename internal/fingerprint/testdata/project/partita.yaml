# Each dataset here pins one thing that goes into a hash that ledgers hold. ../format1.golden has the hashes.
# Never edit these files: their bytes are hashed too.
start: 2024-01-01
include: [rules.yaml, schedules.yaml, jobs.yaml]
connections:
  postgres: {url: "postgres://etl:secret@db.example:5432/shop?sslmode=disable"}
  postgresql: {url: "postgresql://db.example/shop/?search_path=sales&options=-cx&connect_timeout=3"}
  keywords: {url: "host=db.example port=5433 dbname=shop user=etl password=secret"}
  duckdb: {url: "duckdb:shop.duckdb"}
  sqlite: {url: "sqlite:data/shop.db"}
  druid: {url: "http://reader:secret@druid.example:8888/"}
datasets:
  # Grains
  grain.1min: {grain: 1min}
  grain.15min: {grain: 15min}
  grain.60min: {grain: 60min}
  grain.hour: {grain: hour}
  grain.1h: {grain: 1h}
  grain.6h: {grain: 6h}
  grain.24h: {grain: 24h}
  grain.day: {grain: day}
  grain.daily: {grain: Daily}
  grain.week: {grain: week}
  grain.month: {grain: month}
  grain.quarter: {grain: quarter}
  grain.year: {grain: year}
  grain.none: {}

  # Calendars
  frame.zone: {grain: day, timezone: America/New_York}
  frame.zone_link: {grain: day, timezone: US/Eastern}
  frame.zone_utc: {grain: day, timezone: Etc/UTC}
  frame.half_hour_zone: {grain: hour, timezone: Asia/Kolkata}
  frame.week_start: {grain: week, week_start: sunday}
  frame.week_start_of_day: {grain: day, week_start: sat}
  frame.day_start: {grain: day, day_start: "06:30"}
  frame.day_start_of_hour: {grain: hour, day_start: "06:00"}
  frame.day_start_of_month: {grain: month, day_start: "06:00"}
  frame.all: {grain: week, timezone: Europe/Paris, week_start: wednesday, day_start: "04:00"}
  frame.marks: {grain: day, start: 2023-06-01, end: 2024-06-30, expect: {days: mon-fri}, retention: 90d}

  # Keys
  keys.one: {grain: day, keys: {country: [DE, FR, US]}}
  keys.two: {grain: day, keys: {shop: [a, b], country: [DE, FR, US]}}
  keys.two_swapped: {grain: day, keys: {country: [DE, FR, US], shop: [a, b]}}
  keys.no_time: {keys: {country: [DE, FR, US]}}
  keys.marks: {grain: day, keys: {country: {DE: {}, FR: {start: 2024-02-01}}}}
  keys.file: {grain: day, keys: {country: {file: countries.csv}}}
  keys.discover: {grain: day, keys: {country: discover}}
  keys.idle: {grain: day, keys: {country: {discover: {idle_after: 14d}}}}

  # Stores
  store.folder: {grain: day, path: "raw/dt={date}"}
  store.unclean: {grain: day, path: "./raw//other/dt={date}/"}
  store.absolute: {grain: day, path: "/data/raw/{year}/{month}/{day}.csv"}
  store.outside: {grain: quarter, path: "../raw/{year}/q{quarter}"}
  store.percent: {grain: hour, keys: {shop: [a, b]}, path: "raw/percent/%{shop}/%Y/%M/%D/%H"}
  store.marker: {grain: 15min, path: "raw/marked/{date}/{hour}{minute}", marker: _SUCCESS, format: json}
  store.s3: {grain: day, path: "s3://lake/events/dt={date}"}
  store.s3_slash: {grain: day, path: "s3://lake/clicks/dt={date}/", marker: _SUCCESS}
  store.file: {grain: day, file: sales.csv, time_column: day}
  store.file_glob: {grain: day, file: "./exports/**/*.csv", time_column: day, time_format: "%d/%m/%Y", empty: ok}
  store.file_no_time: {file: countries.csv}
  store.postgres: {grain: day, connection: postgres, table: sales.Orders, time_column: at, updated_column: seen}
  store.postgresql: {grain: day, connection: postgresql, table: orders, time_column: at}
  store.keywords: {grain: day, connection: keywords, table: orders, time_column: at}
  store.duckdb: {grain: day, connection: duckdb, table: orders, time_column: at, empty: ok}
  store.sqlite: {grain: day, connection: sqlite, table: orders, time_column: at}
  store.druid: {grain: hour, connection: druid, druid: page_views, columns: [country, clicks]}
  store.probe: {grain: day, probe: ./list.sh --all}
  store.probe_block:
    grain: day
    probe: |
      ./list.sh --all
  store.reader:
    grain: day
    run: ./job.sh
    inputs:
      - store.folder
      - store.s3
      - store.file
      - store.postgres
      - store.duckdb
      - store.sqlite
      - store.druid
      - store.probe
      - grain.none

  # Composites
  composite.plain: {grain: day, members: [store.folder, grain.hour]}
  composite.parted:
    grain: day
    keys: {country: [DE, FR, US]}
    members:
      keys.one: {end: 2024-01-31}
      store.s3: {where: {country: [FR, DE]}, start: 2024-02-01}
  composite.nested: {grain: month, members: [composite.plain]}
  composite.reader: {grain: day, run: ./job.sh, inputs: [composite.plain, composite.parted, composite.nested]}
