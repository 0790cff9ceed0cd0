package ledger

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/testserver"
)

// The zone has clock changes, so that labels and ordinals part ways.
const projectText = `
timezone: America/New_York
start: 2024-01-01
datasets:
  raw: {grain: %s, keys: {shop: [%s]}}
  clean: {grain: %[1]s, keys: {shop: [%[2]s]}, inputs: [raw], run: "true"}
`

// place returns the location of a new, empty ledger.
type place func(t *testing.T) string

func inSQLite(t *testing.T) string { return filepath.Join(t.TempDir(), "ledger.db") }

func inPostgres(server *testserver.Postgres) place { return inPostgresAt(server, server.URL) }

// inPostgresAt reaches a server by another URL than its own.
func inPostgresAt(server *testserver.Postgres, url string) place {
	return func(*testing.T) string {
		schema := "s" + strings.ToLower(rand.Text())
		server.Exec("CREATE SCHEMA " + schema)
		return url + "&search_path=" + schema
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got the error %v, want one with %q", err, words)
	}
}

func open(t *testing.T, location string) *Ledger {
	t.Helper()
	l, err := Open(t.Context(), location)
	check(t, err)
	t.Cleanup(func() { check(t, l.Close()) })
	return l
}

// view is one command's book, over one checkout of the project.
type view struct {
	*Book
	t          *testing.T
	raw, clean *graph.Dataset
}

func load(t *testing.T, l *Ledger) view {
	t.Helper()
	v, err := loadAs(t, l, "hour", `a, b, "c|d"`)
	check(t, err)
	return v
}

func loadAs(t *testing.T, l *Ledger, grain, shops string) (view, error) {
	t.Helper()
	return loadWith(t, l, grain, shops, nil)
}

// loadOdd numbers oddTexts as key values, which no project file could spell, and makes a place of them.
func loadOdd(t *testing.T, l *Ledger) view {
	t.Helper()
	return must(loadWith(t, l, "hour", "a", oddTexts))
}

func loadWith(t *testing.T, l *Ledger, grain, shops string, recorded []string) (view, error) {
	t.Helper()
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, project.FileName), fmt.Appendf(nil, projectText, grain, shops), 0o666))
	p := must(project.Load(dir, os.LookupEnv))
	seen := func(string, span.Range) (graph.Holdings, error) {
		return graph.Holdings{Recorded: [][]string{recorded}}, nil
	}
	g := must(p.Model.Bind(graph.Binding{Now: time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC).Unix(), Seen: seen}))
	var entries []Entry
	for _, d := range g.Datasets {
		entries = append(entries, Entry{
			ID: int64(d.Index) - 1, Name: d.Name, Place: strings.Join(recorded, "/"), Shape: d.Shape(d.Calendar),
			Job: uint64(d.Index) << 63,
		})
	}
	b, err := l.Load(t.Context(), g, entries, []state.Identity{{ID: -1}, {Stamp: state.Stamp{Job: 1 << 63, Rules: 7, Settings: 9}}})
	return view{b, t, g.Dataset("raw"), g.Dataset("clean")}, err
}

// arrive and change are what happens to raw, and build to clean. They must be called within an update.
func (v view) arrive(spec string) {
	v.World.Observe(v.raw, state.Observation{Looked: v.set(spec), Found: v.set(spec)})
}

func (v view) change(spec string) {
	v.World.Observe(v.raw, state.Observation{Looked: v.set(spec), Found: v.set(spec), Changed: v.set(spec)})
}

func (v view) build(spec string) {
	reading := v.World.Claim(v.clean, "builder", v.set(spec), false)
	v.World.Finish(v.clean, "builder", reading, state.Outcome{Ended: v.set(spec), Built: v.set(spec)})
}

func (v view) stale() partition.Set {
	v.World.Fold(v.clean)
	return v.World.Dirty(v.clean, v.World.Exists(v.clean, v.clean.Begun()))
}

// set reads a spec, which means the same in both datasets.
func (v view) set(spec string) partition.Set {
	v.t.Helper()
	s, _, err := v.raw.Select(spec, nil)
	check(v.t, err)
	return s
}

func (v view) update(change func()) {
	v.t.Helper()
	check(v.t, v.Update(v.t.Context(), func() error {
		change()
		return nil
	}))
}

func (v view) wantSet(what string, got partition.Set, spec string) {
	v.t.Helper()
	if want := v.set(spec); !got.Equal(want) {
		v.t.Fatalf("%s is %v, want %s, which is %v", what, got, spec, want)
	}
}

// addBuild records a build that has not ended, with one task for each log.
func (v view) addBuild(owner string, logs ...string) (id int64) {
	v.t.Helper()
	ctx := v.t.Context()
	v.update(func() {
		id = must(v.StartBuild(ctx, owner, "build clean", Provenance{User: "ada", Host: "laptop", Commit: "abc123"}))
		for i, log := range logs {
			tuple, first := v.set("2024-03-01|a").First()
			periods := partition.One(tuple, first+int64(i)).Bounds()
			task := Task{Build: id, Partitions: v.clean.Grid.Spec(tuple, periods), Started: time.Now(), Seconds: 1.5, Attempts: 1, Log: log}
			check(v.t, v.AddTask(ctx, v.clean, tuple, periods, int64(i), task))
		}
		check(v.t, v.CountBuilt(ctx, id, int64(len(logs)), 0))
	})
	return id
}

func execute(t *testing.T, l *Ledger, statement string, args ...any) {
	t.Helper()
	tx := must(l.backend.begin(t.Context(), l.db, forWriting))
	_, err := tx.ExecContext(t.Context(), statement, args...)
	check(t, err)
	check(t, tx.Commit())
}

// dump returns every row that a copy must carry.
func dump(t *testing.T, l *Ledger) map[string]bool {
	t.Helper()
	lines := map[string]bool{}
	tx := must(l.backend.begin(t.Context(), l.reads, forReading))
	for _, table := range append([]string{"partita_meta"}, copiedTables...) {
		rows := must(tx.QueryContext(t.Context(), "SELECT * FROM "+table))
		row := make([]any, len(must(rows.Columns())))
		fields := make([]any, len(row))
		for i := range row {
			fields[i] = &row[i]
		}
		for rows.Next() {
			check(t, rows.Scan(fields...))
			restoreText(tx, fields)
			lines[fmt.Sprintf("%s %#v", table, row)] = true
		}
		check(t, rows.Err())
	}
	check(t, tx.Rollback())
	return lines
}
