# Departures from Newark in 2013, from two feeds, beside the weather.
timezone: America/New_York
start: 2013-01-01
end: 2013-12-30 # the last day with weather

datasets:
  # Carriers are read from the data, and each begins with its first flight: VX is not missing before April.
  old_feed:
    grain: day
    end: 2013-07-15
    keys: {carrier: discover}
    file: data/old_feed.csv
    time_column: date
    empty: ok # a carrier may have no flights on a day
    checks: &feed
      - {rows: {max: 1}} # a day that was sent twice would count twice
      - {not_null: [flights, cancelled]}
      - {values: {airport: [EWR]}}

  new_feed:
    grain: day
    start: 2013-06-15
    keys: {carrier: discover}
    file: data/new_feed.csv
    time_column: date
    empty: ok
    checks: *feed

  # The feeds ran side by side for a month. The marks hand over on July 1, so no flight counts twice.
  departures:
    grain: day
    keys: {carrier: discover}
    members:
      old_feed: {end: 2013-06-30}
      new_feed: {start: 2013-07-01}

  weather:
    grain: hour
    file: data/weather.csv
    time_column: time

  delays:
    description: Each day's delays over all carriers, with that day's weather.
    grain: day
    inputs:
      departures: {}
      weather: {allow_missing: 5}
    path: out/delays/dt={date}
    sql: |
      with flown as (
        select sum(flights)::int as flights, sum(cancelled)::int as cancelled, sum(delay_min)::int as delay_min
        from departures
      ), sky as (
        select round(sum(precip_in), 2) as precip_in, min(visibility_mi) as visibility_mi
        from weather
      )
      select {{start}}::date as day, * from flown, sky
    checks:
      - {name: most flights leave, sql: "select * from delays where cancelled > flights / 2", severity: warn}

  by_carrier:
    grain: month
    keys: {carrier: discover}
    path: out/by_carrier/carrier={carrier}/{year}-{month}.parquet
    sql: |
      select {{carrier}} as carrier, {{start}}::date as month,
             coalesce(sum(flights), 0)::int as flights, coalesce(sum(cancelled), 0)::int as cancelled
      from departures

  report:
    description: Delays on dry and on wet days.
    inputs:
      delays: {time: {from: start}}
    path: out/report.csv
    format: csv
    sql: |
      select case when precip_in > 0 then 'wet' else 'dry' end as weather, count(*) as days,
             sum(flights)::int as flights, round(sum(delay_min) / sum(flights - cancelled), 1) as mean_delay_min
      from delays
      group by 1
      order by 1
