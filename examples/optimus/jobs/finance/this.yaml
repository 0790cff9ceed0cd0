owner: finance-analytics
task:
  config:
    DATASET: finance
