package scaffold

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/reader"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/tabular"
)

// isTable reports whether a file has columns that a query could read. A .txt is as often prose, so it must be tidy.
func (s *surveyor) isTable(ctx context.Context, name string) bool {
	if reader.FormatOf(name) == "" {
		return false
	}
	f, err := s.inspect(ctx, name)
	if err != nil || len(f.Names()) == 0 || f.Text != nil && f.Text.Refusal != "" {
		return false
	}
	return reader.Ending(name) != ".txt" || len(f.Names()) > 1 && f.Text.Rows > 0 && f.Text.Regular
}

// areAlike reports whether nothing shows some files to be different tables. It looks at the first few.
func (s *surveyor) areAlike(ctx context.Context, names []string) bool {
	var first *reader.File
	for _, name := range names[:min(len(names), mostListed)] {
		if !s.isTable(ctx, name) {
			continue
		}
		f, _ := s.inspect(ctx, name) // it is a table
		if first == nil {
			first = f
		}
		if !haveLikeColumns(first, f) {
			return false
		}
	}
	return true
}

// haveLikeColumns allows for a few that were added over time.
func haveLikeColumns(a, b *reader.File) bool {
	if isHeadless(a) || isHeadless(b) {
		return isHeadless(a) == isHeadless(b) && len(a.Names()) == len(b.Names())
	}
	shared := 0
	for _, name := range a.Names() {
		if _, found := tabular.Find(b.Names(), name); found {
			shared++
		}
	}
	return 3*shared >= 2*max(len(a.Names()), len(b.Names()))
}

// settleFormat names the format of most of a dataset's files, if that keeps others out. It returns those that are left.
func (s *surveyor) settleFormat(found *source, files []string) []string {
	sizes := map[string]int{}
	for _, file := range files {
		sizes[reader.FormatOf(file)]++
	}
	// JSON comes last, since manifests are written in it.
	format := reader.Parquet
	for _, other := range []string{reader.CSV, reader.JSON} {
		if sizes[other] > sizes[format] {
			format = other
		}
	}
	if sizes[format] == 0 || sizes[format] == len(files) || sizes[format] < sizes[""] {
		return files
	}
	settings := store.Settings{Format: format}
	others := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !settings.IsStray(file) })
	kept := slices.DeleteFunc(slices.Clone(files), settings.IsStray)
	hasKept := map[string]bool{}
	for _, file := range kept {
		hasKept[file[:strings.LastIndexByte(file, '/')+1]] = true
	}
	// A folder that has only another format is data from before a change.
	isAlone := func(file string) bool { return !hasKept[file[:strings.LastIndexByte(file, '/')+1]] }
	if len(others) == 0 || slices.ContainsFunc(others, isAlone) {
		return files
	}
	found.format, found.files = format, len(kept)
	s.leaveOut(others, "that lie among "+format+" files and have another format")
	return kept
}

// isHeadless reports whether a file's first line could as well be one of its rows.
func isHeadless(f *reader.File) bool {
	if f.Text == nil || !f.Text.HeaderHoldsValues() || namesPeriods(f.Text.Header) {
		return false
	}
	for i, c := range f.Text.Columns {
		holdsValues := c.Type.Kind == tabular.Integer || c.Type.Kind == tabular.Number || c.Type.IsTime()
		name := f.Text.Header[i]
		if holdsValues && !tabular.IsPlaceholder(name) && !(&tabular.File{Header: []string{name}}).HeaderHoldsValues() {
			return false
		}
	}
	return true
}

// namesPeriods reports whether a header ends in a run of years, as that of a wide table does.
func namesPeriods(header []string) bool {
	if len(header) < 2 {
		return false
	}
	before, _ := strconv.Atoi(header[len(header)-2]) // what is no number is no year
	last, _ := strconv.Atoi(header[len(header)-1])
	return calendar.FirstYear <= before && last <= calendar.LastYear && last == before+1
}

// settleHeader says whether the first line is a header, where it holds numbers.
func (s *surveyor) settleHeader(ctx context.Context, found *source, sample *reader.File) {
	if sample.Text == nil || !sample.Text.HeaderHoldsValues() {
		return
	}
	if !isHeadless(sample) {
		found.header = tabular.HasHeader
		found.doubt("the first line of %s holds numbers, and was taken for a header; if it is a row, write header: false and a schema",
			sample.Name)
		return
	}
	found.header = tabular.NoHeader
	for i := range sample.Names() {
		found.schema = append(found.schema, tabular.Field{Name: fmt.Sprint("column", i+1)})
	}
	// With names and no types, the reader finds the types of all the rows.
	typed, err := s.contents.inspect(ctx, found.reader(), sample.Path, sample.Name)
	for i := range found.schema {
		name := "text"
		if err == nil && i < len(typed.Text.Columns) {
			name = typeName(typed.Text.Columns[i].Type)
		}
		found.schema[i].Type, _ = tabular.ParseType(name) // it gives only names that parse
	}
	found.doubt("the first line of %s looks like a row, so it was taken to have no header; name its columns under schema", sample.Name)
}

// typeName returns the type under `schema` that holds some values with no loss.
func typeName(t tabular.Type) string {
	names := map[tabular.Kind]string{
		tabular.Integer: "integer", tabular.Number: "double", tabular.Boolean: "boolean", tabular.Clock: "time",
		tabular.Date: "date", tabular.WallClock: "timestamp", tabular.Instant: "timestamptz",
	}
	if names[t.Kind] == "" || t.IsText() || t.Size.Long || t.Size.Inexact || t.Nanoseconds {
		return "text"
	}
	return names[t.Kind]
}
