package job

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
)

// fixture is a project of daily datasets in New York, whose tasks the test cuts by hand.
type fixture struct {
	testing.TB
	dir     string
	project *project.Project
	runner  *Runner
	serial  int64
	log     bytes.Buffer
}

// newFixture takes the entries of datasets, and then names and contents of files.
func newFixture(t testing.TB, datasets string, files ...string) *fixture {
	t.Helper()
	f := &fixture{TB: t, dir: filepath.Join(t.TempDir(), "my [work]'s")}
	for i := 0; i < len(files); i += 2 {
		f.write(files[i], files[i+1])
	}
	f.write(project.FileName, "timezone: America/New_York\nstart: 2024-03-01\ndatasets:"+strings.ReplaceAll(datasets, "\t", "  "))
	var err error
	f.project, err = project.Load(f.dir, os.LookupEnv)
	f.must(err)
	stores := store.NewSet(f.project, nil)
	f.runner = NewRunner(f.project, stores)
	t.Cleanup(func() { f.must(errors.Join(f.runner.Close(), stores.Close())) })
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatalf("%v\n%s", err, &f.log)
	}
}

func (f *fixture) write(name, content string) {
	path := filepath.Join(f.dir, name)
	f.must(os.MkdirAll(filepath.Dir(path), 0o777))
	f.must(os.WriteFile(path, []byte(content), 0o777))
}

func (f *fixture) has(name, want string) {
	f.Helper()
	if got, err := os.ReadFile(filepath.Join(f.dir, name)); err != nil || string(got) != want {
		f.Errorf("%s: got %q, %v; want %q", name, got, err, want)
	}
}

// lists requires a folder to hold exactly some names.
func (f *fixture) lists(folder, want string) {
	f.Helper()
	entries, _ := os.ReadDir(filepath.Join(f.dir, folder))
	var names []string
	for _, e := range entries {
		names = append(names, e.Name())
	}
	if got := strings.Join(names, " "); got != want {
		f.Errorf("%s holds %q, want %q", folder, got, want)
	}
}

// march is a dataset's partitions from one day of March 2024 to another.
func (f *fixture) march(dataset string, first, last int, keys ...string) store.Slice {
	cal := f.project.Datasets[dataset].Calendar
	return store.Slice{Keys: keys, Periods: span.Range{Lo: cal.AtWall(calendar.Date(2024, 3, first)), Hi: cal.AtWall(calendar.Date(2024, 3, last+1))}}
}

func input(dataset string, slices ...store.Slice) Input {
	return Input{dataset, []Read{{Dataset: dataset, Slices: slices}}}
}

// task has a window that starts a day before each partition.
func (f *fixture) task(dataset string, slice store.Slice, inputs ...Input) Task {
	f.serial++
	task := Task{Dataset: dataset, Slice: slice, Attempt: store.Attempt{Owner: "test", Serial: f.serial}, Inputs: inputs}
	cal := f.project.Datasets[dataset].Calendar
	for n := slice.Periods.Lo; n < slice.Periods.Hi; n++ {
		if cal == nil {
			task.Partitions = append(task.Partitions, Partition{ID: strings.Join(slice.Keys, "|")})
			continue
		}
		id := strings.Join(append([]string{cal.ID(n)}, slice.Keys...), "|")
		task.Partitions = append(task.Partitions, Partition{id, span.Range{Lo: cal.Start(n), Hi: cal.End(n)}, span.Range{Lo: cal.Start(n - 1), Hi: cal.End(n)}, cal.End(n)})
	}
	return task
}

// try runs and publishes a task, with its result sent through JSON as a worker's is.
func (f *fixture) try(task Task) ([]store.Written, error) {
	staged, err := f.runner.Run(f.Context(), task, &f.log)
	if err != nil {
		return nil, err
	}
	sent, err := json.Marshal(staged)
	var received Staged
	f.must(errors.Join(err, json.Unmarshal(sent, &received)))
	return f.runner.Publish(f.Context(), task, received, func() error { return nil })
}

func (f *fixture) build(dataset string, slice store.Slice, inputs ...Input) []store.Written {
	f.Helper()
	written, err := f.try(f.task(dataset, slice, inputs...))
	f.must(err)
	return written
}

// fails requires a task to fail through the job's fault, with some words in the error.
func (f *fixture) fails(task Task, words ...string) {
	f.Helper()
	_, err := f.try(task)
	mentions(f, err, fault.Unmet, words...)
}

func mentions(t testing.TB, err error, kind fault.Kind, words ...string) {
	t.Helper()
	if err == nil || fault.KindOf(err) != kind {
		t.Fatalf("got %v, want an error of kind %d", err, kind)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q does not say %q", err, word)
		}
	}
}
