owner: sales-analytics
labels:
  domain: sales
task:
  config:
    DATASET: sales
    LOAD_METHOD: REPLACE
  window:
    size: 24h
    offset: "0"
    truncate_to: d
