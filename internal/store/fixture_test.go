package store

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
)

// fixture is a project whose dataset d is under test.
type fixture struct {
	testing.TB
	dir      string
	project  *project.Project
	warnings []string
}

func newFixture(t *testing.T) *fixture { return &fixture{TB: t, dir: t.TempDir()} }

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) write(name, content string) {
	f.Helper()
	path := filepath.Join(f.dir, name)
	f.must(os.MkdirAll(filepath.Dir(path), 0o777))
	f.must(os.WriteFile(path, []byte(content), 0o666))
}

// declare gives d its settings, and the connection c its URL.
func (f *fixture) declare(settings, url string) {
	f.Helper()
	text := fmt.Sprintf("timezone: America/New_York\nstart: 2020-01-01\ndatasets:\n  d: {%s}\n", settings)
	if url != "" {
		text += fmt.Sprintf("connections: {c: {url: %q}}\n", url)
	}
	f.write(project.FileName, text)
	var err error
	f.project, err = project.Load(f.dir, os.LookupEnv)
	f.must(err)
}

// open starts afresh, as each command does.
func (f *fixture) open() (*Set, Store) {
	f.Helper()
	set := NewSet(f.project, func(w string) { f.warnings = append(f.warnings, w) })
	f.Cleanup(func() { f.must(set.Close()) })
	s, err := set.Store("d")
	f.must(err)
	return set, s
}

// march returns the periods from one day of March 2024 to another.
func (f *fixture) march(first, last int) span.Range {
	cal := f.project.Datasets["d"].Calendar
	return span.Range{Lo: cal.AtWall(calendar.Date(2024, 3, first)), Hi: cal.AtWall(calendar.Date(2024, 3, last+1))}
}

// scan returns the signatures of March's partitions, by id.
func (f *fixture) scan(s Store) (map[string]uint64, error) {
	groups, err := s.Scan(f.Context(), Query{Periods: f.march(1, 31).Set()})
	found := map[string]uint64{}
	for _, g := range groups {
		if !slices.IsSortedFunc(g.Entries, func(a, b Entry) int { return int(a.Ordinal - b.Ordinal) }) {
			f.Errorf("%v is out of order", g)
		}
		for _, e := range g.Entries {
			found[strings.Join(append([]string{f.project.Datasets["d"].Calendar.ID(e.Ordinal)}, g.Keys...), "|")] = e.Signature
		}
	}
	return found, err
}

// expect scans afresh, and requires exactly some partitions.
func (f *fixture) expect(ids ...string) map[string]uint64 {
	f.Helper()
	_, s := f.open()
	found, err := f.scan(s)
	f.must(err)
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

// refusal scans afresh, and requires an error with some words in it.
func (f *fixture) refusal(words ...string) {
	f.Helper()
	_, s := f.open()
	_, err := f.scan(s)
	f.mentions(fmt.Sprint(err), words...)
}

func (f *fixture) mentions(text string, words ...string) {
	f.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			f.Errorf("%q does not say %q", text, word)
		}
	}
}

// query returns one value of a query on the table `rows`, which holds a selection.
func (f *fixture) query(sel Selection, value string) (answer string) {
	f.Helper()
	set, s := f.open()
	session, err := set.Duck().Session(f.Context(), "America/New_York")
	f.must(err)
	defer session.Release()
	sel.Query = value
	rows, err := s.(Readable).Rows(f.Context(), session, sel)
	f.must(err)
	f.must(session.QueryRowContext(f.Context(), fmt.Sprintf("SELECT (%s)::VARCHAR FROM (%s)", value, rows)).Scan(&answer))
	return answer
}

// duck runs statements on a DuckDB of the test's own.
func (f *fixture) duck(statements string) {
	f.Helper()
	set := NewSet(&project.Project{Root: f.dir}, nil)
	session, err := set.Duck().Session(f.Context(), "UTC")
	f.must(err)
	err = session.Exec(f.Context(), strings.ReplaceAll(statements, "'./", strings.TrimSuffix(duck.Text(f.dir+"/"), "'")))
	session.Release()
	f.must(err)
	f.must(set.Close())
}
