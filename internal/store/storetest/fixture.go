// Package storetest sets up projects and servers for the tests of stores.
package storetest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/sqlscan"
	"github.com/partita-dev/partita/internal/store"
)

// Fixture is a project whose dataset d is under test.
type Fixture struct {
	testing.TB
	Dir      string
	Project  *project.Project
	Warnings []string
}

// New returns a fixture in an empty folder.
func New(t testing.TB) *Fixture { return &Fixture{TB: t, Dir: t.TempDir()} }

// Must ends the test on an error.
func (f *Fixture) Must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// Write writes a file of the project.
func (f *Fixture) Write(name, content string) {
	f.Helper()
	path := filepath.Join(f.Dir, name)
	f.Must(os.MkdirAll(filepath.Dir(path), 0o777))
	f.Must(os.WriteFile(path, []byte(content), 0o666))
}

// Declare gives d its settings, and the connection c its URL or its whole mapping.
func (f *Fixture) Declare(settings, url string) {
	f.Helper()
	text := fmt.Sprintf("timezone: America/New_York\nstart: 2020-01-01\ndatasets:\n  d: {%s}\n", settings)
	if strings.HasPrefix(url, "{") {
		text += "connections: {c: " + url + "}\n"
	} else if url != "" {
		text += fmt.Sprintf("connections: {c: {url: %q}}\n", url)
	}
	f.Write(project.FileName, text)
	var err error
	f.Project, err = project.Load(f.Dir, os.LookupEnv)
	f.Must(err)
}

// Open starts afresh, as each command does.
func (f *Fixture) Open() (*store.Set, store.Store) {
	f.Helper()
	set := store.NewSet(f.Project, func(w string) { f.Warnings = append(f.Warnings, w) })
	f.Cleanup(func() { f.Must(set.Close()) })
	s, err := set.Store("d")
	f.Must(err)
	return set, s
}

// March returns the periods from one day of March 2024 to another.
func (f *Fixture) March(first, last int) span.Range {
	cal := f.Project.Datasets["d"].Calendar
	return span.Range{Lo: cal.AtWall(calendar.Date(2024, 3, first)), Hi: cal.AtWall(calendar.Date(2024, 3, last+1))}
}

// Scan returns the signatures of March's partitions, by id.
func (f *Fixture) Scan(s store.Store) (map[string]uint64, error) {
	groups, err := s.Scan(f.Context(), store.Query{Periods: f.March(1, 31).Set()})
	found := map[string]uint64{}
	for _, g := range groups {
		if !slices.IsSortedFunc(g.Entries, func(a, b store.Entry) int { return int(a.Ordinal - b.Ordinal) }) {
			f.Errorf("%v is out of order", g)
		}
		for _, e := range g.Entries {
			found[strings.Join(append([]string{f.Project.Datasets["d"].Calendar.ID(e.Ordinal)}, g.Keys...), "|")] = e.Signature
		}
	}
	return found, err
}

// Expect scans afresh, and requires exactly some partitions.
func (f *Fixture) Expect(ids ...string) map[string]uint64 {
	f.Helper()
	_, s := f.Open()
	found, err := f.Scan(s)
	f.Must(err)
	for _, id := range ids {
		if found[id] == 0 {
			f.Errorf("%s is missing from %v", id, found)
		}
	}
	if len(found) != len(ids) {
		f.Errorf("got %v, want only %q", found, ids)
	}
	return found
}

// Refusal scans afresh, and requires an error with some words in it.
func (f *Fixture) Refusal(words ...string) {
	f.Helper()
	_, s := f.Open()
	_, err := f.Scan(s)
	f.Mentions(fmt.Sprint(err), words...)
}

// Mentions requires some words in a text.
func (f *Fixture) Mentions(text string, words ...string) {
	f.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			f.Errorf("%q does not say %q", text, word)
		}
	}
}

// Query returns one value of a query on the table `rows`, which holds a selection.
func (f *Fixture) Query(sel store.Selection, value string) (answer string) {
	f.Helper()
	set, s := f.Open()
	session, err := set.Duck().Session(f.Context(), "America/New_York")
	f.Must(err)
	defer session.Release()
	sel.Words = sqlscan.WordsOf(value)
	rows, err := s.(store.Readable).Rows(f.Context(), session, sel)
	f.Must(err)
	f.Must(session.QueryRowContext(f.Context(), fmt.Sprintf("SELECT (%s)::VARCHAR FROM (%s)", value, rows)).Scan(&answer))
	return answer
}

// Duck runs statements on a DuckDB of the test's own.
func (f *Fixture) Duck(statements string) {
	f.Helper()
	set := store.NewSet(&project.Project{Root: f.Dir}, nil)
	session, err := set.Duck().Session(f.Context(), "UTC")
	f.Must(err)
	err = session.Exec(f.Context(), strings.ReplaceAll(statements, "'./", strings.TrimSuffix(duck.Text(f.Dir+"/"), "'")))
	session.Release()
	f.Must(err)
	f.Must(set.Close())
}

// Read returns a file of the project.
func (f *Fixture) Read(name string) string {
	f.Helper()
	data, err := os.ReadFile(filepath.Join(f.Dir, name))
	f.Must(err)
	return string(data)
}
