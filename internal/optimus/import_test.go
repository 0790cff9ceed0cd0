package optimus

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/scaffold"
)

func writeFiles(t testing.TB, files map[string]string) string {
	t.Helper()
	data := map[string][]byte{}
	for name, text := range files {
		data[name] = []byte(text)
	}
	dir := t.TempDir()
	if _, err := scaffold.Write(dir, data); err != nil {
		t.Fatal(err)
	}
	return dir
}

func load(t testing.TB, dir string) *project.Project {
	t.Helper()
	p, err := project.Load(dir, os.LookupEnv)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func importFrom(t *testing.T, from, run string) (*project.Project, *Report) {
	t.Helper()
	dir := t.TempDir()
	report, err := Import(dir, from, Options{Run: run})
	if err != nil {
		t.Fatal(err)
	}
	return load(t, dir), report
}

func expect(t *testing.T, what string, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("%s: got\n%v\nwant\n%s", what, got, want)
	}
}

func mentions(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func exampleProject(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if _, err := scaffold.Example(dir, "optimus"); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestImportTheExample(t *testing.T) {
	p, report := importFrom(t, exampleProject(t), "cat \"$PARTITA_ASSETS/query.sql\"")
	for name, want := range map[string]string{
		"sales.orders":           "[]",
		"sales.revenue":          "[sales.orders]",
		"sales.running-total":    "[sales.running-total sales.revenue]",
		"finance.weekly-summary": "[sales.revenue sales.running-total]",
	} {
		expect(t, name, p.Datasets[name].Upstream(), want)
	}
	orders, weekly := p.Datasets["sales.orders"], p.Datasets["finance.weekly-summary"]
	expect(t, "runs", orders.Marks, "{2024-01-02T05:00 2024-02-05T05:00}")
	expect(t, "inherited", []any{orders.Owner, orders.Labels, *orders.Legacy}, "[sales-analytics map[destination:bookshop-data.sales.orders domain:sales] {2 24h 0 d }]")
	expect(t, "retries", []any{orders.Job.Retries, orders.Job.RetryDelay, orders.Job.FlatRetries}, "[2 5s false]")
	expect(t, "preset", *weekly.Legacy, "{3 1w  w }")
	expect(t, "depends_on_past", p.Datasets["sales.running-total"].Inputs[0].Time.Kind, fmt.Sprint(graph.TimePrevious))
	expect(t, "tables", report.Tables, "[bookshop-data.landing.checkout_events, read by sales.orders]")
	expect(t, "skipped", len(report.Skipped), "0")
	mentions(t, report.String(), "revenue/job.yaml:9:5: sales.revenue: the hook predator is left out")
	query, err := os.ReadFile(filepath.Join(p.Root, p.Datasets["sales.running-total"].Job.Assets, "query.sql"))
	if err != nil {
		t.Fatal(err)
	}
	mentions(t, string(query), "`bookshop-data.sales.running_total`", "{{ .DSTART | Date }}")

	if _, err := Import(p.Root, exampleProject(t), Options{}); fault.KindOf(err) != fault.Usage {
		t.Errorf("importing over a project gave %v", err)
	}
	elsewhere, _ := importFrom(t, exampleProject(t), "")
	expect(t, "built elsewhere", elsewhere.Datasets["sales.orders"].HasJob, "false")
}

const defaults = `
schedule: {interval: "@daily", start_date: 2024-01-01}
behavior: {catch_up: true, depends_on_past: true}
task: {name: bq2bq, config: {PROJECT: p, DATASET: d, TOKEN: hunter2}}
`

var awkwardProject = map[string]string{
	"optimus.yaml":            "project: {name: shop}\nnamespaces: [{name: a, job: {path: jobs}}, {name: b, job: {path: gone}}]",
	"jobs/this.yaml":          defaults,
	"jobs/a/job.yaml":         "name: a.x\nwindow: {size: 48h}\nbehavior: {catch_up: false, depends_on_past: false}\ntask: {config: {TABLE: a}}\ndependencies: [{job: b}]",
	"jobs/a2/job.yaml":        "name: a-x\ntask: {config: {TABLE: A}}\nmetadata: {airflow: {pool: p}}\nowners: x",
	"jobs/b/job.yaml":         "name: b\ndependencies: [{job: other/z}, {job: shop/c}, {job: at}, {http: {name: ready}}]",
	"jobs/c/job.yaml":         "name: c",
	"jobs/c/assets/query.sql": "select '{{.DEND|Date}}', '{{ .secret.KEY }}' from d.a",
	"jobs/at/job.yaml":        "name: at\nschedule:\n  interval: @daily",
	"jobs/dup/job.yaml":       "name: b",
	"jobs/size/job.yaml":      "name: size\ntask: {window: {size: 1d}}",
	"jobs/preset/job.yaml":    "name: preset\ntask: {window: {preset: nope}}",
	"jobs/x/this.yaml":        "a: [",
	"jobs/x/y/job.yaml":       "name: y",
}

func TestImportReportsWhatItCannotCarry(t *testing.T) {
	p, report := importFrom(t, writeFiles(t, awkwardProject), "true")
	expect(t, "datasets", report.Datasets, "[a-x a.x b c]")
	expect(t, "skipped", len(report.Skipped), "6")
	a := p.Datasets["a.x"]
	expect(t, "false is unset", []any{a.SkipsMissedRuns, a.Upstream(), *a.Legacy, a.Marks.Start},
		"[false [a.x b] {1    } 2024-01-02T00:00]")
	expect(t, "a cycle is opened", p.Datasets["c"].Upstream(), "[c a-x]")
	mentions(t, report.String(),
		`put it in quotes: "@daily"`, "has the same name", `cannot read "1d"`, `unknown preset "nope"`, "it inherits from", "gone: cannot read this folder",
		"window at the top level is ignored", "metadata is left out", "unknown key owners", "other/z is left out", "http dependency ready",
		"on at is left out", "a.x is left out, as it closes a cycle", "task.config is left out: TOKEN",
		"assets/query.sql uses {{ .secret.KEY }}, which")
	if strings.Contains(report.String(), "hunter2") {
		t.Error("the report shows a secret")
	}
}

const daily = "schedule: {interval: '@daily', start_date: 2024-01-01}\n"

func TestImportSkipsRunsOnlyOfJobsThatItBuilds(t *testing.T) {
	from := writeFiles(t, map[string]string{
		"this.yaml":     daily,
		"up/job.yaml":   "name: up",
		"down/job.yaml": "name: down\ndependencies: [{job: up}]",
	})
	for run, want := range map[string]string{"true": "[true true]", "": "[false false]"} {
		p, report := importFrom(t, from, run)
		warns := strings.Contains(report.String(), "its readers are built without it")
		expect(t, "skips and warns, with run: "+run, []bool{p.Datasets["up"].SkipsMissedRuns, warns}, want)
	}
}

func TestImportTakesOptimusDefaults(t *testing.T) {
	p, _ := importFrom(t, writeFiles(t, map[string]string{
		"this.yaml":      daily,
		"bare/job.yaml":  "name: bare",
		"zero/job.yaml":  "name: zero\nbehavior: {retry: {count: 0, delay: 0s}}",
		"count/job.yaml": "name: count\nbehavior: {catch_up: true, retry: {count: 1}}",
	}), "true")
	for name, want := range map[string]string{
		"bare": "[true 3 5m0s true]", "zero": "[true 3 5m0s true]", "count": "[false 1 5m0s true]",
	} {
		d := p.Datasets[name]
		expect(t, name, []any{d.SkipsMissedRuns, d.Job.Retries, d.Job.RetryDelay, d.Job.FlatRetries}, want)
	}
}

func TestImportInheritsAsOptimusDoes(t *testing.T) {
	p, report := importFrom(t, writeFiles(t, map[string]string{
		"optimus.yaml": "project: {preset_path: presets.yaml}",
		"presets.yaml": "presets: {Weekly: {window: {size: 1w}}}",
		"this.yaml": daily + `version: 3
labels: {team: data}
behavior: {retry: {count: 7, delay: 1m, exponential_backoff: true}}
task: {window: {size: 2d, preset: weekly, shift_by: 1d, location: Asia/Tokyo}}`,
		"a/job.yaml":   "name: a\nversion: 0\nlabels: {team: ''}\nbehavior: {retry: {count: 0, delay: 0s, exponential_backoff: no}}",
		"b/job.yaml":   "name: b\ntask: {window: {preset: '@weekly'}}",
		"c/this.yaml":  "version: 2\ntask: {window: {size: 24h, offset: 1h}}",
		"c/d/job.yaml": "name: d\ntask: {window: {offset: 0}}",
	}), "true")
	a := p.Datasets["a"]
	expect(t, "zeros", []any{a.Job.Retries, a.Job.RetryDelay, a.Job.FlatRetries, a.Labels}, "[7 1m0s false map[team:]]")
	expect(t, "only the size", *a.Legacy, "{3 2d   }")
	expect(t, "a preset with @", *p.Datasets["b"].Legacy, "{3 1w   }")
	expect(t, "an offset is text", *p.Datasets["d"].Legacy, "{2 24h 0  }")
	mentions(t, report.String(), "window.preset is ignored", "window.shift_by is ignored", "window.location is ignored")
}

func TestImportKnowsHowATaskRuns(t *testing.T) {
	for job, want := range map[string]string{
		"task: {name: bq2bq, config: {LOAD_METHOD: REPLACE}}":                                       "[true false]",
		"task: {name: mc2mc, config: {load_method: REPLACE}}\nversion: 3":                           "[true true]",
		"task: {name: mc2mc, config: {LOAD_METHOD: REPLACE, DISABLE_MULTI_QUERY_GENERATION: TRUE}}": "[false false]",
		"task: {name: bq2bq, config: {LOAD_METHOD: MERGE}}\nversion: 2":                             "[false false]",
		"task: {name: python, config: {LOAD_METHOD: REPLACE}}":                                      "[false false]",
	} {
		from := writeFiles(t, map[string]string{"job.yaml": daily + "name: j\n" + job, "assets/query.sql": "select 1"})
		p, _ := importFrom(t, from, "true")
		expect(t, job, []bool{p.Datasets["j"].Job.EachDay, p.Datasets["j"].Job.ExecutesOnSchedule}, want)
	}
}

func TestTemplates(t *testing.T) {
	constants := map[string]string{"JOB_DESTINATION": "p.d.t"}
	const text = `{{ .JOB_DESTINATION }} {{.JOB_DESTINATION | replace ".JOB_DESTINATION" "x y"}} {{/* .JOB_DESTINATION */}}`
	filled := fillConstants(text, constants)
	expect(t, "filled", filled, `p.d.t {{"p.d.t" | replace ".JOB_DESTINATION" "x y"}} {{/* .JOB_DESTINATION */}}`)
	const more = `{{ $d := .DEND | toDate "2006-01-02 Jan" }}{{ $d | date_modify "-1h" }}{{ upper .DEND }}{{.TASK__X}}`
	expect(t, "foreign", foreignActions(filled+more), "[{{ upper .DEND }} {{.TASK__X}}]")
}

// FuzzImport holds the importer to its promise: what it writes loads.
func FuzzImport(f *testing.F) {
	for _, text := range awkwardProject {
		f.Add(text, "select * from d.t")
	}
	f.Add("version: 3\nname: n\nlabels: {a: b}\nschedule: {end_date: 2025-01-01}\ntask: {window: {size: 1M, shift_by: -1d, location: Asia/Tokyo}}\nbehavior: {retry: {count: 1, delay: 1m}}", "")
	f.Fuzz(func(t *testing.T, job, query string) {
		from := writeFiles(t, map[string]string{"this.yaml": defaults, "t/job.yaml": "name: t\ntask: {config: {TABLE: t}}", "j/job.yaml": job, "j/assets/query.sql": query})
		if _, report := importFrom(t, from, "true"); len(report.Datasets)+len(report.Skipped) != 2 {
			t.Errorf("a job is unaccounted for:\n%s", report)
		}
	})
}
