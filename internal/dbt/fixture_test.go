package dbt

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/partita-dev/partita/internal/project"
)

type object = map[string]any

// fixture is a dbt project in dir/dbt, with a manifest that a test writes, and is imported into dir.
type fixture struct {
	*testing.T
	dir      string
	manifest object

	text     string
	report   string
	datasets map[string]object
}

func newFixture(t *testing.T) *fixture {
	for _, variable := range []string{"DBT_PROFILES_DIR", "DBT_PROFILE", "DBT_TARGET", "DBT_TARGET_PATH"} {
		t.Setenv(variable, "")
	}
	t.Setenv("HOME", t.TempDir())
	f := &fixture{T: t, dir: t.TempDir(), manifest: object{"nodes": object{}, "sources": object{}, "macros": object{}}}
	f.write(settingsFile, "name: shop\nprofile: shop\n")
	f.useAdapter("duckdb", "{path: shop.duckdb}")
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) path(name string) string { return filepath.Join(f.dir, "dbt", name) }

func (f *fixture) write(name, text string) {
	f.must(os.MkdirAll(filepath.Dir(f.path(name)), 0o777))
	f.must(os.WriteFile(f.path(name), []byte(text), 0o666))
}

func (f *fixture) useAdapter(adapter, output string) {
	f.manifest["metadata"] = object{"dbt_schema_version": "dbt" + manifestSchema, "project_name": "shop", "adapter_type": adapter}
	f.write("profiles.yml", "shop: {target: dev, outputs: {dev: "+output+"}}")
}

// add takes an id of the form TYPE.PACKAGE.NAME.
func (f *fixture) add(section, id, code string, config object, parents ...string) object {
	parts := strings.SplitN(id, ".", 3)
	file := parts[0] + "s/" + parts[2] + ".sql"
	if parts[1] == "shop" {
		f.write(file, code)
	} else {
		f.write("dbt_packages/"+parts[1]+"/"+file, code)
		f.write("dbt_packages/"+parts[1]+"/"+settingsFile, "")
	}
	n := object{
		"resource_type": parts[0], "package_name": parts[1], "name": parts[2], "original_file_path": file, "raw_code": code, "macro_sql": code,
		"database": "shop", "relation_name": `"shop"."main"."` + parts[1] + "_" + parts[2] + `"`,
		"config": config, "depends_on": object{"nodes": parents},
	}
	f.manifest[section].(object)[id] = n
	return n
}

func (f *fixture) model(name, code string, config object, parents ...string) object {
	return f.add("nodes", "model.shop."+name, code, config, parents...)
}

const orders, fromOrders = "source.shop.orders", "select * from {{ source('raw', 'orders') }}"

func (f *fixture) orders() object {
	n := f.add("sources", orders, "", object{"event_time": "t"})
	n["source_name"], n["loaded_at_field"] = "raw", "loaded_at"
	return n
}

func as(materialized string) object { return object{"materialized": materialized, "event_time": "t"} }

func batches(size string) object {
	return with(as("incremental"), object{"incremental_strategy": "microbatch", "batch_size": size, "begin": "2024-03-05T07:30:00", "lookback": 1})
}

func with(config, more object) object {
	maps.Copy(config, more)
	return config
}

func (f *fixture) save() {
	data, err := json.Marshal(f.manifest)
	f.must(err)
	f.write("target/"+manifestFile, string(data))
}

// load imports the project, which must then load with no warning.
func (f *fixture) load() {
	f.Helper()
	f.save()
	report, err := Import(f.dir, f.path(""), Options{})
	f.must(err)
	data, err := os.ReadFile(filepath.Join(f.dir, project.FileName))
	f.must(err)
	var written struct{ Datasets map[string]object }
	f.must(yaml.Unmarshal(data, &written))
	f.text, f.report, f.datasets = string(data), report.String(), written.Datasets
	p, err := project.Load(f.dir, os.LookupEnv)
	if err != nil {
		f.Fatalf("%v\n%s", err, f.text)
	}
	if warnings := p.Warnings(); len(warnings) > 0 {
		f.Fatalf("%v\n%s", warnings, f.text)
	}
}

// is holds a dataset's setting against YAML, in which null stands for none.
func (f *fixture) is(dataset, key, want string) {
	f.Helper()
	var wanted any
	f.must(yaml.Unmarshal([]byte(want), &wanted))
	a, _ := json.Marshal(f.datasets[dataset][key])
	b, _ := json.Marshal(wanted)
	if f.datasets[dataset] == nil || string(a) != string(b) {
		f.Errorf("%s has %s: %s, want %s", dataset, key, a, b)
	}
}

func (f *fixture) has(text string, wants ...string) {
	f.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			f.Errorf("want %q in:\n%s", want, text)
		}
	}
}

func (f *fixture) fails(err error, wants ...string) {
	f.Helper()
	if err == nil {
		f.Fatalf("want an error with %q", wants)
	}
	f.has(err.Error(), wants...)
}
