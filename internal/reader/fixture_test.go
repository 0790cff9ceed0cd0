package reader

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/scratch"
	"github.com/partita-dev/partita/internal/sqlscan"
	"github.com/partita-dev/partita/internal/tabular"
)

type fixture struct {
	*testing.T
	dir     string
	session *duck.Session
	// said is the warnings and suspects of the last read.
	said []string
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, dir: t.TempDir()}
	dir := scratch.OnDisk()
	engine := duck.New(f.dir, dir)
	var err error
	f.session, err = engine.Session(t.Context(), "UTC")
	f.must(err)
	t.Cleanup(func() {
		f.session.Release()
		f.must(engine.Close())
		f.must(dir.Close())
	})
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func schema(columns ...string) (fields []tabular.Field) {
	for _, column := range columns {
		name, spelt, _ := strings.Cut(column, " ")
		declared, err := tabular.ParseType(spelt)
		if err != nil {
			panic(err)
		}
		fields = append(fields, tabular.Field{Name: name, Type: declared})
	}
	return fields
}

// read returns the columns' types and then the rows of some files, a.EXT, b.EXT and so on, or else the error.
// The content of a Parquet file is given as a query.
func (f *fixture) read(o tabular.Options, extension string, contents ...string) string {
	f.Helper()
	var err error
	o.Zone, err = calendar.LoadZone("America/New_York")
	f.must(err)
	r := &Reader{Options: o}
	f.said = nil
	var files []*File
	for i, content := range contents {
		name := fmt.Sprintf("%c.%s", 'a'+i, extension)
		path := filepath.Join(f.dir, name)
		if extension == Parquet {
			f.must(f.session.Exec(f.Context(), fmt.Sprintf("COPY (%s) TO %s", content, duck.Text(path))))
		} else {
			f.must(os.WriteFile(path, []byte(content), 0o666))
		}
		file, err := r.Identify(path, name)
		f.must(err)
		if err := r.Inspect(f.Context(), f.session, file, nil); err != nil {
			return err.Error()
		}
		files = append(files, file)
	}
	answer, err := f.show(r, files)
	if err != nil {
		return err.Error()
	}
	return answer
}

func (f *fixture) show(r *Reader, files []*File) (string, error) {
	parts, err := r.Parts(f.Context(), f.session, files)
	if err != nil {
		return "", err
	}
	table, err := Unite(f.Context(), f.session, r.Zone.Name(), parts)
	if err != nil {
		return "", err
	}
	names := duck.List(duck.NamesOf(table.Columns), duck.Name)
	review := Review{
		Words:   sqlscan.WordsOf("select " + names),
		Warn:    func(_, format string, args ...any) { f.said = append(f.said, "warning: "+fmt.Sprintf(format, args...)) },
		Suspect: func(cause string) { f.said = append(f.said, "suspect: "+cause) },
	}
	if err := r.Vet(review, files, nil); err != nil {
		return "", err
	}
	review.Files(files)
	review.Cells(files, r.TextTypes(files))
	review.Schema(table, r.Schema)
	review.Gaps(table)
	lines := []string{duck.List(table.Columns, func(c duck.Column) string { return c.Name + " " + c.Type })}
	values := duck.List(table.Columns, func(c duck.Column) string { return "coalesce(" + duck.Name(c.Name) + "::VARCHAR, '∅')" })
	var line string
	query := fmt.Sprintf("SELECT concat_ws('|', %s) FROM (%s)", values, table.Select())
	err = duck.EachRow(f.Context(), f.session.Conn, query, []any{&line}, func() error {
		lines = append(lines, line)
		return nil
	})
	return strings.ReplaceAll(strings.Join(lines, " / "), "TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ"), err
}

// example is some files, and what they give. want is all of a result, or a part of an error.
type example struct {
	files   []string
	options tabular.Options
	want    string
	// says is a part of what is said. With none, there must be no warning.
	says string
}

func one(content string) []string { return []string{content} }

func check(t *testing.T, extension string, examples map[string]example) {
	f := newFixture(t)
	for name, e := range examples {
		got := f.read(e.options, extension, e.files...)
		refusal, isRefusal := strings.CutPrefix(e.want, "error: ")
		if got != e.want && (!isRefusal || !strings.Contains(got, refusal)) {
			t.Errorf("%s:\n got %.300q\nwant %.300q", name, got, e.want)
		}
		said := strings.Join(f.said, "\n")
		if !strings.Contains(said, e.says) || e.says == "" && strings.Contains(said, "warning") {
			t.Errorf("%s: it says %q, want %q", name, said, e.says)
		}
	}
}
