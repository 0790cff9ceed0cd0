version: 2
owner: data-platform
schedule:
  start_date: "2024-01-01"
  end_date: "2024-02-05"
behavior:
  catch_up: true
  retry:
    count: 2
    delay: 5s
    exponential_backoff: true
task:
  name: bq2bq
  config:
    PROJECT: "{{.GLOBAL__WAREHOUSE}}"
