package project

import (
	"slices"
	"testing"

	"github.com/partita-dev/partita/internal/store"
)

func TestDatasetsTakeTheDefaultsThatTheyCanUse(t *testing.T) {
	p := load(t, `
start: 2024-01-01
connections: {db: a.duckdb}
include: other.yaml
defaults:
  grain: day
  path: lake/{dataset}/{date}
  marker: _SUCCESS
  format: csv
  time_column: at
  connection: db
  expect: {days: mon-fri}
  data_window: {max_delay: 1h}
  inputs: [raw]
  retries: 2
  writes: direct
  batch: 5
  on_altered: rebuild
  for_each: [x, y]
  checks: [{run: "true"}]
datasets:
  raw:
  command: {run: x, retries: 5}
  query: {sql: select 1}
  table: {table: "${SCHEMA:-main}.{dataset}", run: x}
  single: {path: "single/{date}.parquet"}
  probed: {probe: "echo {dataset}"}
  union: {members: [raw]}
  timeless: {grain: none, file: a.csv, inputs: []}
  monthly: {grain: month}
  storeless: {path: null}
  legacy: {schedule: "@daily", window: {size: 24h}}
  keyed: {keys: {dataset: [a]}, path: "keyed/{dataset}/{date}"}
  copy_${each}: {}
`, files{"other.yaml": "datasets: {apart: {}}"})
	d := p.Datasets
	expect(t, "a source's path", d["raw"].Store.Location, "lake/raw/{date}")
	expect(t, "a source's options", []any{d["raw"].Store.Marker, d["raw"].Store.Connection, len(d["raw"].Inputs)}, []any{"_SUCCESS", "", 0})
	job := d["command"].Job
	expect(t, "a command", []any{job.Retries, job.Direct, job.Batch, len(d["command"].Inputs)}, []any{5, true, 5, 1})
	job = d["query"].Job
	expect(t, "a query", []any{job.Retries, job.Direct, job.Batch, d["query"].Store.Format}, []any{2, false, 1, "csv"})
	expect(t, "a table", []string{d["table"].Store.Location, d["table"].Store.TimeColumn}, []string{"main.table", "at"})
	expect(t, "single files", d["single"].Store.Marker+d["single"].Store.Format, "")
	expect(t, "a probe", d["probed"].Store.Location, "echo {dataset}")
	expect(t, "a composite", []any{d["union"].Stored, d["union"].Calendar}, []any{false, d["raw"].Calendar})
	expect(t, "no time", d["timeless"].Calendar == nil && d["timeless"].Expect == nil, true)
	expect(t, "expect", []bool{d["raw"].Expect != nil, d["monthly"].Expect != nil}, []bool{true, false})
	expect(t, "a lifted path", d["storeless"].Store.Kind, store.None)
	expect(t, "a legacy window", d["legacy"].Legacy != nil && d["legacy"].Window == nil, true)
	expect(t, "a key named dataset", d["keyed"].Store.Location, "keyed/{dataset}/{date}")
	expect(t, "a repeated dataset", d["copy_y"].Store.Location, "lake/copy_y/{date}")
	expect(t, "another file", d["apart"].Calendar == nil && !d["apart"].Stored, true)
}

func TestAnAnchorKeepsDefaultsMereText(t *testing.T) {
	p := load(t, "defaults: &job {run: x, anything: 1}\nvars: &v [a, b]\ndatasets: {a: {keys: {k: *v}}}", nil)
	expect(t, "a job by an anchor", p.Datasets["a"].HasJob, false)
	p = load(t, "x-job: &job {run: x}\ndefaults: *job\ndatasets: {a: {}}", nil)
	expect(t, "a job by an alias", p.Datasets["a"].HasJob, true)
}

func TestForEachPastesNothingIntoCode(t *testing.T) {
	p := load(t, `
datasets:
  raw_${each}: {for_each: &all [007, NO], file: "${DATA}/${each}/$${each}"}
  all_${each}: {for_each: *all, members: ["raw_${each}"]}
  out_${each}:
    for_each: *all
    inputs: {raw: {dataset: "all_${each}"}}
    labels: {customer: "${each}"}
    run: echo ${PARTITA_VAR_EACH}
`, nil)
	out := p.Datasets["out_007"]
	expect(t, "path", p.Datasets["raw_NO"].Store.Location, "/data/NO/${each}")
	expect(t, "member", p.Datasets["all_NO"].Members[0].Dataset, "raw_NO")
	expect(t, "input", out.Inputs[0].Dataset, "all_007")
	expect(t, "label", out.Labels["customer"], "007")
	expect(t, "command", out.Job.Run, "echo ${PARTITA_VAR_EACH}")
	expect(t, "variables", out.Variables(), []string{"PARTITA_VAR_EACH=007"})
}

func TestAVarIsPartOfWhatGetsIt(t *testing.T) {
	hashes := func(vars string) map[string]uint64 {
		p := load(t, "vars: "+vars+`
include: other.yaml
datasets:
  command: {run: x}
  names: {sql: "select {{ Rate }}"}
  ignores: {sql: "select 1 -- {{rate}}"}
  hidden: {keys: {rate: [a]}, sql: "select {{rate}}"}
  own: {vars: {RATE: 7}, run: x}
  checked: {path: a.csv, checks: [{sql: "from checked where n > {{rate}}"}]}
`, files{"other.yaml": "vars: {more: ''}\ndatasets: {included: {sql: 'select {{rate}}, {{more}}'}}"})
		all := map[string]uint64{"checked": p.Datasets["checked"].Checks.Hash}
		for name, d := range p.Datasets {
			if d.Job != nil {
				all[name] = d.Job.Hash
			}
		}
		return all
	}
	changed := func(vars string) (names []string) {
		before := hashes("{rate: 1}")
		for name, hash := range hashes(vars) {
			if hash != before[name] {
				names = append(names, name)
			}
		}
		slices.Sort(names)
		return names
	}
	expect(t, "a new value", changed("{rate: 2}"), []string{"checked", "command", "included", "names"})
	expect(t, "another var", changed("{rate: 1, unnamed: 1}"), []string{"command", "own"})
	expect(t, "the same value", changed("{rate: '${NOPE:-1}'}"), []string(nil))
}
