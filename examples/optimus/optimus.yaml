version: 1
project:
  name: bookshop
  preset_path: presets.yaml
  config:
    warehouse: bookshop-data
namespaces:
  - name: sales
    job:
      path: jobs/sales
  - name: finance
    job:
      path: jobs/finance
