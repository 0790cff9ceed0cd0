# A year of hourly weather at New York's three airports.
timezone: America/New_York
start: 2013-01-01
end: 2013-12-30 # the last day with readings

datasets:
  weather:
    description: One reading an hour at each airport, with the gaps that the stations left.
    grain: hour
    keys: &airports {airport: [EWR, JFK, LGA]}
    file: data/weather.csv
    time_column: time
    checks:
      # A reading that came twice would double its hour's rain.
      - {unique: [time]}

  daily:
    grain: day
    keys: *airports
    inputs:
      # No day lacks more than five hours. With 3, three days would be blocked.
      weather: {allow_missing: 5}
    path: out/daily/airport={airport}/dt={date}
    # sum_f is a decimal, so that a mean of exactly 23.975 rounds one way in whatever order its days are added.
    sql: |
      select {{airport}} as airport, {{start}}::date as day,
             count(temp_f) as readings, sum(temp_f::decimal(5, 2)) as sum_f,
             min(temp_f) as low_f, max(temp_f) as high_f,
             round(sum(precip_in), 2) as precip_in
      from weather
    checks:
      - {not_null: [low_f, high_f, precip_in]}

  trend:
    description: The seven days that end with this one.
    grain: day
    keys: *airports
    inputs:
      daily: {time: {from: 6d}}
    path: out/trend/airport={airport}/dt={date}
    sql: |
      select {{airport}} as airport, {{start}}::date as day, count(*) as days,
             round(sum(sum_f) / sum(readings), 2) as mean_f
      from daily

  week_to_date:
    grain: day
    keys: *airports
    inputs:
      daily: {time: {since: week}}
    path: out/week_to_date/airport={airport}/dt={date}
    sql: |
      select {{airport}} as airport, {{start}}::date as day, count(*) as days,
             round(sum(precip_in), 2) as precip_in
      from daily

  monthly:
    grain: month
    keys: *airports
    path: out/monthly/airport={airport}/{year}-{month}.parquet
    # With no inputs stated, Partita finds daily in the query, and gives it the days of the month.
    sql: |
      select {{airport}} as airport, strftime(min(day), '%Y-%m') as month,
             sum(readings)::int as readings, round(sum(sum_f) / sum(readings), 2) as mean_f,
             min(low_f) as low_f, max(high_f) as high_f, round(sum(precip_in), 2) as precip_in
      from daily
    checks:
      - name: New York's weather, in Fahrenheit
        sql: select * from monthly where low_f < -20 or high_f > 110 or mean_f < 20
        severity: warn

  report:
    description: Every month at every airport, in one file.
    inputs:
      monthly: {time: {from: start}}
    path: out/report.csv
    format: csv
    sql: |
      select month, airport, readings, mean_f, low_f, high_f, precip_in
      from monthly
      order by month, airport
    checks:
      - {unique: [month, airport]}
