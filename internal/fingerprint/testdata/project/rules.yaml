datasets:
  # Time rules, and their spellings
  time.default: {grain: day, run: ./job.sh, inputs: [grain.day]}
  time.empty: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {}}}}
  time.overlap: {grain: day, run: ./job.sh, inputs: {grain.day: {time: overlap}}}
  time.equals: {grain: day, run: ./job.sh, inputs: {grain.day: {time: equals}}}
  time.previous: {grain: day, run: ./job.sh, inputs: {grain.day: {time: previous}}}
  time.latest: {grain: day, run: ./job.sh, inputs: {grain.day: {time: latest}}}
  time.latest_upper: {grain: day, run: ./job.sh, inputs: {grain.day: {time: LATEST}}}
  time.all: {grain: day, run: ./job.sh, inputs: {grain.day: {time: all}}}
  time.as_of: {grain: day, run: ./job.sh, inputs: {grain.day: {time: as_of}}}
  time.as_of_step: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {as_of: 5d}}}}
  time.as_of_words: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {as_of: 2 weeks}}}}
  time.since_day: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {since: day}}}}
  time.since_week: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {since: week}}}}
  time.since_month: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {since: month}}}}
  time.since_quarter: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {since: quarter}}}}
  time.since_year: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {since: year}}}}
  time.values: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {values: 2024-01-01/2024-01-31}}}}
  time.values_list: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {values: [2024-01, 2024-03-05]}}}}
  time.values_compact: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {values: "20240305"}}}}
  time.zero: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {from: 0, to: 0}}}}
  time.zero_days: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {from: 0d, to: 0d}}}}
  time.zero_months: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {from: 0m, to: 0m}}}}
  time.from: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {from: 7d}}}}
  time.from_words: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {from: 7 days}}}}
  time.from_before: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {from: 7 days before}}}}
  time.from_to: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {from: 7d, to: 1d}}}}
  time.to_after: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {to: 2d after}}}}
  time.both_after: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {from: 1d after, to: 1w after}}}}
  time.weeks: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {from: 1w, to: 1w}}}}
  time.m: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {from: 1m, to: 1d}}}}
  time.mo: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {from: 1mo, to: 1d}}}}
  time.month_word: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {from: 1 month before, to: 1d}}}}
  time.quarters: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {from: 2q, to: 1q}}}}
  time.years: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {from: 1y, to: 1y}}}}
  time.aligned: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {from: 1y, to: 1y, align: true}}}}
  time.unaligned: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {from: 1y, to: 1y, align: false}}}}
  time.from_start: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {from: start}}}}
  time.from_start_to: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {from: start, to: 1d}}}}
  time.from_date: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {from: 2024-03-05}}}}
  time.from_month: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {from: 2024-03}}}}
  time.from_compact: {grain: day, run: ./job.sh, inputs: {grain.day: {time: {from: 20240305}}}}
  time.hours: {grain: hour, run: ./job.sh, inputs: {grain.hour: {time: {from: 3h, to: 1h after}}}}
  time.minutes: {grain: 15min, run: ./job.sh, inputs: {grain.15min: {time: {from: 90min, to: 15min}}}}
  time.from_hour: {grain: hour, run: ./job.sh, inputs: {grain.hour: {time: {from: 2024-03-05T13}}}}
  time.from_instant: {grain: hour, run: ./job.sh, inputs: {grain.hour: {time: {from: "2024-03-05T13:00:00+01:00"}}}}
  time.coarser: {grain: month, run: ./job.sh, inputs: {grain.hour: {time: overlap}}}
  time.finer: {grain: hour, run: ./job.sh, inputs: {grain.month: {time: overlap}}}
  time.other_zone: {grain: day, run: ./job.sh, inputs: {frame.zone: {time: {from: 1d}}}}
  time.own_frame:
    {grain: week, timezone: Asia/Tokyo, week_start: sun, day_start: "05:00", run: ./job.sh, inputs: [grain.hour]}
  time.self: {grain: day, run: ./job.sh, inputs: {time.self: {time: previous}}}

  # Outputs without time
  no_time.window: {run: ./job.sh, inputs: {grain.day: {time: {from: 1m, to: 0}}}}
  no_time.latest: {run: ./job.sh, inputs: {grain.day: {time: latest}}}
  no_time.all: {run: ./job.sh, inputs: {grain.day: {time: all}}}
  no_time.from_start: {run: ./job.sh, inputs: {grain.day: {time: {from: start}}}}
  no_time.since: {run: ./job.sh, inputs: {grain.day: {time: {since: week}}}}
  no_time.plain: {run: ./job.sh, inputs: [grain.none]}
  no_time.keys: {keys: {country: [DE, FR]}, run: ./job.sh, inputs: [keys.no_time]}

  # Key rules, and their spellings
  key.default_equals:
    grain: day
    keys: {country: [DE, FR]}
    run: ./job.sh
    inputs: {keys.one: {}}
  key.default_every:
    grain: day
    run: ./job.sh
    inputs: {keys.one: {}}
  key.equals:
    grain: day
    keys: {country: [DE, FR]}
    run: ./job.sh
    inputs: {keys.one: {keys: {country: equals}}}
  key.equals_itself:
    grain: day
    keys: {country: [DE, FR]}
    run: ./job.sh
    inputs: {keys.one: {keys: {country: {equals: country}}}}
  key.every:
    grain: day
    keys: {country: [DE, FR]}
    run: ./job.sh
    inputs: {keys.one: {keys: {country: every}}}
  key.latest:
    grain: day
    keys: {country: [DE, FR]}
    run: ./job.sh
    inputs: {keys.one: {keys: {country: latest}}}
  key.all:
    grain: day
    keys: {country: [DE, FR]}
    run: ./job.sh
    inputs: {keys.one: {keys: {country: all}}}
  key.values:
    grain: day
    keys: {country: [DE, FR]}
    run: ./job.sh
    inputs: {keys.one: {keys: {country: {values: [DE, FR]}}}}
  key.values_unsorted:
    grain: day
    keys: {country: [DE, FR]}
    run: ./job.sh
    inputs: {keys.one: {keys: {country: {values: [FR, DE]}}}}
  key.values_list:
    grain: day
    keys: {country: [DE, FR]}
    run: ./job.sh
    inputs: {keys.one: {keys: {country: [DE, FR]}}}
  key.values_one:
    grain: day
    keys: {country: [DE, FR]}
    run: ./job.sh
    inputs: {keys.one: {keys: {country: {values: DE}}}}
  key.map:
    grain: day
    keys: {country: [DE, FR]}
    run: ./job.sh
    inputs: {keys.one: {keys: {country: {map: {FR: [US, FR], DE: [DE]}}}}}
  key.equals_other:
    grain: day
    keys: {market: [DE, FR]}
    run: ./job.sh
    inputs: {keys.one: {keys: {country: {equals: market}}}}
  key.map_other:
    grain: day
    keys: {region: [eu, na]}
    run: ./job.sh
    inputs: {keys.one: {keys: {country: {key: region, map: {eu: [DE, FR], na: US}}}}}
  key.two:
    grain: day
    keys: {country: [DE, FR]}
    run: ./job.sh
    inputs: {keys.two: {keys: {country: latest, shop: [b]}}}
  key.discovered:
    grain: day
    keys: {country: discover}
    run: ./job.sh
    inputs: {keys.discover: {}}

  # Aliases, functions, and settings that are no part of a job
  input.alias: {grain: day, run: ./job.sh, inputs: {today: {dataset: grain.day}}}
  input.twice:
    grain: day
    run: ./job.sh
    inputs:
      today: {dataset: store.folder}
      last_year: {dataset: store.folder, time: {from: 1y, to: 1y, align: false}}
  input.python: {grain: day, run: ./job.sh, inputs: {keys.one: {python: deps.py}}}
  input.python_alias: {grain: day, run: ./job.sh, inputs: {picked: {dataset: grain.day, python: ./deps.py}}}
  input.allow_missing: {grain: day, run: ./job.sh, inputs: {grain.day: {allow_missing: 10%}}}
  input.ignore: {grain: day, run: ./job.sh, inputs: {grain.day: {on_change: ignore}}}
  input.of_a_source: {grain: day, inputs: {grain.day: {time: previous}}}
