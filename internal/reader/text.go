package reader

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/tabular"
)

// TextTypes returns, for each column of each text file, the type that holds that column in all of them.
func (r *Reader) TextTypes(files []*File) [][]tabular.Type {
	var names []string
	var shared []tabular.Type
	positions := make([][]int, len(files))
	for i, f := range files {
		if f.Text == nil {
			continue
		}
		names, positions[i] = match(names, f.Names())
		shared = append(shared, make([]tabular.Type, len(names)-len(shared))...)
		for column, at := range positions[i] {
			shared[at] = tabular.Widen(shared[at], f.Text.Columns[column].Type, column == f.Text.Time)
		}
	}
	types := make([][]tabular.Type, len(files))
	for i := range files {
		for _, at := range positions[i] {
			types[i] = append(types[i], shared[at])
		}
	}
	return types
}

// Positional is the name of a text file's column in the calls that read it.
func Positional(i int) string { return fmt.Sprint("c", i) }

// TextPart describes a text file's columns, and leaves From to be filled in.
func TextPart(f *File, types []tabular.Type) Part {
	part := Part{Name: f.Name}
	for i, t := range types {
		column, value := duck.Column{Name: f.Text.Columns[i].Name, Type: t.SQL()}, Positional(i)
		if t.Kind == tabular.Empty { // so that it serves as a number, as text or as a date
			column.Type, value = nullType, "NULL"
		}
		part.Columns = append(part.Columns, column)
		part.Values = append(part.Values, value)
	}
	return part
}

// prepare returns a file that DuckDB can read strictly, and how: the file itself, unless it is unusual.
func (r *Reader) prepare(ctx context.Context, s *duck.Session, f *File, types []tabular.Type) (string, call, error) {
	if !r.Converter(f.Text, types).IsPlain() {
		return r.rewrite(ctx, s, f, types, 0, nil)
	}
	options := fmt.Sprintf(", header = %t, delim = %s, allow_quoted_nulls = %t",
		!f.Text.Headless, duck.Text(string(f.Text.Dialect.Delimiter)), !f.Text.Exact)
	return f.Path, readCSV(sqlTypes(types), f.Text.Longest, options), nil
}

// Rewrite returns a table of a text file's rows, with Positional names, which is good until the session is released.
// further and extend are as for tabular's Copy.
func (r *Reader) Rewrite(
	ctx context.Context, s *duck.Session, f *File, types []tabular.Type, further int, extend func(*tabular.Row, []int64) bool,
) (string, error) {
	path, how, err := r.rewrite(ctx, s, f, types, further, extend)
	return how.on(path), err
}

func (r *Reader) rewrite(
	ctx context.Context, s *duck.Session, f *File, types []tabular.Type, further int, extend func(*tabular.Row, []int64) bool,
) (string, call, error) {
	path, err := s.TemporaryFile("." + f.Format)
	if err != nil {
		return "", call{}, err
	}
	file, err := os.Create(path)
	if err != nil {
		return "", call{}, err
	}
	longest, err := r.Converter(f.Text, types).Copy(ctx, file, further, extend)
	if err := errors.Join(err, file.Close()); err != nil {
		return "", call{}, err
	}
	columns := append(sqlTypes(types), slices.Repeat([]string{"BIGINT"}, further)...)
	if f.Text.JSON {
		options := fmt.Sprintf(", format = 'newline_delimited', records = true, maximum_object_size = %d%s",
			room(longest), columnsOption(columns))
		return path, call{"read_json", options}, nil
	}
	return path, readCSV(columns, longest, ", header = true, delim = ',', allow_quoted_nulls = false"), nil
}

func readCSV(types []string, longest int, options string) call {
	const strict = `, auto_detect = false, strict_mode = true, compression = 'none', quote = '"', escape = '"', new_line = '\n'`
	return call{"read_csv", fmt.Sprintf("%s%s, max_line_size = %d%s", strict, options, room(longest), columnsOption(types))}
}

// room is a limit on rows that is well above the longest, and the same for most files, so that one call reads them.
func room(longest int) int {
	limit := 2 << 20
	for limit < 2*longest {
		limit *= 2
	}
	return limit
}

func sqlTypes(types []tabular.Type) (spelt []string) {
	for _, t := range types {
		spelt = append(spelt, t.SQL())
	}
	return spelt
}

func columnsOption(types []string) string {
	columns := make([]duck.Column, len(types))
	for i, t := range types {
		columns[i] = duck.Column{Name: Positional(i), Type: t}
	}
	return ", columns = {" + duck.List(columns, func(c duck.Column) string { return c.Name + ": " + duck.Text(c.Type) }) + "}"
}
