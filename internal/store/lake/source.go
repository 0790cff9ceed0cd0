package lake

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
)

// The columns of a source's rows. None has a name of the table's, so none can hide another.
const (
	fileColumn = "partita_file" // the file's position in the source
	rowColumn  = "partita_row"  // the row's position in its file
	liveColumn = "partita_live" // false for a deleted row
)

func valueColumn(i int) string { return fmt.Sprint("partita_", i) }

// source is some files that DuckDB can read, until its session is released.
type source struct {
	*layout
	session *duck.Session
	files   []File
	opened  []*parquetFile
	// deleteFiles has those that apply to any of the files.
	deleteFiles map[string]*parquetFile
}

// open gets some files ready, with all that deletes their rows. With narrow, only the layout's columns will be read.
func (l *layout) open(ctx context.Context, session *duck.Session, files []File, narrow bool) (*source, error) {
	s := &source{layout: l, session: session, files: files, deleteFiles: map[string]*parquetFile{}}
	for _, f := range files {
		s.opened = append(s.opened, &parquetFile{location: f.Location, size: f.Size, isPartial: narrow && worthSplitting(f)})
	}
	all := slices.Clone(s.opened)
	for _, f := range files {
		for _, d := range f.Deletes {
			if s.deleteFiles[d.Location] == nil {
				s.deleteFiles[d.Location] = &parquetFile{location: d.Location, size: d.Size}
				all = append(all, s.deleteFiles[d.Location])
			}
		}
	}
	if err := s.fetch(ctx, all); err != nil {
		return nil, err
	}
	if err := describe(ctx, session, all); err != nil {
		return nil, s.explain(err)
	}
	for _, p := range s.opened {
		if err := p.checkSize(); err != nil {
			return nil, l.snapshot.Storage().failed(p.location, err)
		}
	}
	return s, s.fetchColumns(ctx)
}

// explain has an error of DuckDB's name files as the table does, and not by their local copies.
func (s *source) explain(err error) error {
	message, _, _ := strings.Cut(err.Error(), "\n")
	for _, p := range slices.AppendSeq(slices.Clone(s.opened), maps.Values(s.deleteFiles)) {
		message = strings.ReplaceAll(message, p.path, s.snapshot.Storage().Name(p.location))
	}
	return fault.Storagef("%s", message)
}

// rows returns a SELECT of all rows, deleted or not: their file, their position, whether they are live, and some columns.
func (s *source) rows(ctx context.Context, columns []Column) (string, error) {
	all := make([]int, len(s.files))
	for i := range all {
		all[i] = i
	}
	rows, err := s.selectFrom(all, columns)
	if err != nil {
		return "", err
	}
	deleted, err := s.findDeleted(ctx)
	if deleted == "" || err != nil {
		return fmt.Sprintf("SELECT *, true AS %s FROM (%s)", liveColumn, rows), err
	}
	return fmt.Sprintf("SELECT stored.*, deleted.%[1]s IS NULL AS %[2]s FROM (%[3]s) stored "+
		"LEFT JOIN (SELECT DISTINCT * FROM %[4]s) deleted USING (%[5]s, %[1]s)", rowColumn, liveColumn, rows, deleted, fileColumn), nil
}

// selectFrom returns a SELECT of each row of the files at some positions: its file, its position and some columns.
func (s *source) selectFrom(positions []int, columns []Column) (string, error) {
	var shapes []string
	alike := map[string][]int{}
	for _, i := range positions {
		shape := s.opened[i].shape
		for _, c := range s.files[i].Constants {
			shape += duck.Name(c.Column)
		}
		if alike[shape] == nil {
			shapes = append(shapes, shape)
		}
		alike[shape] = append(alike[shape], i)
	}
	selects := make([]string, len(shapes))
	for i, shape := range shapes {
		var err error
		selects[i], err = s.selectAlike(alike[shape], columns)
		if err != nil {
			return "", err
		}
	}
	return strings.Join(selects, " UNION ALL "), nil
}

// selectAlike is selectFrom for files with the same columns.
func (s *source) selectAlike(positions []int, columns []Column) (string, error) {
	first := s.opened[positions[0]]
	values, err := s.project(first, columns)
	if err != nil {
		return "", err
	}
	for i, c := range columns {
		at := s.files[positions[0]].constant(c.Name)
		if at >= 0 && s.isCurrent(c) {
			values[i] = byFile(positions, func(file int) string {
				return fmt.Sprintf("CAST(%s AS %s)", literal(s.files[file].Constants[at].Value), c.sql())
			})
		}
		values[i] += " AS " + valueColumn(i)
	}
	position := byFile(positions, func(file int) string { return fmt.Sprint(file) })
	values = append([]string{position + " AS " + fileColumn, "file_row_number AS " + rowColumn}, values...)
	alike := make([]*parquetFile, len(positions))
	for i, file := range positions {
		alike[i] = s.opened[file]
	}
	return "SELECT " + strings.Join(values, ", ") + " FROM " + readParquet(alike...), nil
}

// isCurrent tells a column of the schema from a dropped one of the same name.
func (s *source) isCurrent(c Column) bool {
	return slices.ContainsFunc(s.schema.Columns, func(own Column) bool { return own.Name == c.Name && own.ID == c.ID })
}

// byFile is an expression that has a value for each file of a scan.
func byFile(positions []int, spell func(file int) string) string {
	values := make([]string, len(positions))
	for i, file := range positions {
		values[i] = spell(file)
	}
	if !slices.ContainsFunc(values, func(v string) bool { return v != values[0] }) {
		return values[0]
	}
	return "([" + strings.Join(values, ", ") + "])[CAST(file_index AS BIGINT) + 1]"
}

// project returns an expression for each of some columns, in a scan by readParquet.
func (s *source) project(p *parquetFile, columns []Column) ([]string, error) {
	m, err := s.matcherFor(p)
	values := make([]string, len(columns))
	for i := 0; i < len(columns) && err == nil; i++ {
		values[i], err = m.field(columns[i], p.columns, storedColumn, 0)
	}
	return values, s.snapshot.Storage().failed(p.location, err)
}

func (s *source) matcherFor(p *parquetFile) (matcher, error) {
	hasIDs := slices.ContainsFunc(p.columns, func(c stored) bool { return c.id != noID })
	hasNames := slices.ContainsFunc(s.schema.Columns, func(c Column) bool { return len(c.Stored) > 0 })
	if !hasIDs && !hasNames {
		return matcher{}, fault.Storagef("it has no field ids, and the table does not map its columns' names to any")
	}
	return matcher{byID: s.schema.ByID && hasIDs}, nil
}
