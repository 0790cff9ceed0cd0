package store

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/span"
)

// The formats of data files.
const (
	CSV     = "csv"
	Parquet = "parquet"
	JSON    = "json"
)

// FormatOf returns the format that a file's name suggests, or "".
func FormatOf(name string) string {
	name = strings.ToLower(name)
	switch filepath.Ext(strings.TrimSuffix(strings.TrimSuffix(name, ".gz"), ".zst")) {
	case ".csv", ".tsv", ".txt":
		return CSV
	case ".parquet", ".pq":
		return Parquet
	case ".json", ".jsonl", ".ndjson":
		return JSON
	}
	return ""
}

// formatOf goes by the project, then the file's name, then its first bytes.
func (b base) formatOf(path string) (string, error) {
	if format := b.dataset.Store.Format; format != "" {
		return format, nil
	}
	if format := FormatOf(path); format != "" {
		return format, nil
	}
	head, err := readAt(path, 0, 4)
	switch {
	case string(head) == "PAR1":
		return Parquet, err
	case bytes.HasPrefix(head, []byte("{")) || bytes.HasPrefix(head, []byte("[")):
		return JSON, err
	}
	return CSV, err
}

// partitionFile is a local file of one partition.
type partitionFile struct {
	dataFile
	keys    []string
	ordinal int64
}

// samplesTried bounds the search for a partition from which an empty view can take its columns.
const samplesTried = 50

// selectFiles returns a SELECT of the selection's files, which fetch lists.
func (p *pathStore) selectFiles(ctx context.Context, store Store, sel Selection, fetch func(Slice) ([]partitionFile, error)) (string, error) {
	var files []partitionFile
	for _, s := range sel.Slices {
		more, err := fetch(s)
		if err != nil {
			return "", err
		}
		files = append(files, more...)
	}
	if query, err := p.selectFrom(files, sel.Clip); query != "" || err != nil {
		return query, err
	}
	return p.selectNothing(ctx, store, fetch)
}

// selectNothing returns a SELECT of no rows, with the columns of some partition that has rows.
func (p *pathStore) selectNothing(ctx context.Context, store Store, fetch func(Slice) ([]partitionFile, error)) (string, error) {
	like := func(s Slice) (string, error) {
		files, err := fetch(s)
		if err != nil {
			return "", err
		}
		query, err := p.selectFrom(files, nil)
		if query == "" || err != nil {
			return "", err
		}
		p.sample.Store(&s)
		return "SELECT * FROM (" + query + ") LIMIT 0", nil
	}
	if s := p.sample.Load(); s != nil {
		if query, _ := like(*s); query != "" { // it may have been deleted since
			return query, nil
		}
	}
	groups, err := store.Scan(ctx, Query{Periods: AllPeriods(p.dataset.Calendar)})
	if err != nil {
		return "", err
	}
	tried := 0
	for _, g := range groups {
		for _, e := range slices.Backward(g.Entries) {
			if tried++; tried > samplesTried {
				return "", nil
			}
			// A bad file that the task does not read is no reason to fail it.
			query, err := like(single(g.Keys, e.Ordinal))
			if query != "" || err != nil && fault.KindOf(err) != fault.Unmet && !isUnreadable(err) && !gone(err) {
				return query, err
			}
		}
	}
	return "", nil
}

// AllPeriods returns the periods of all the years that users may write. cal is nil for a dataset without time.
func AllPeriods(cal *calendar.Calendar) span.Set {
	if cal == nil {
		return span.One(0)
	}
	return span.Between(cal.AtWall(calendar.Date(calendar.FirstYear, 1, 1)), cal.AtWall(calendar.Date(calendar.LastYear+1, 1, 1)))
}

// selectFrom returns "" if no file has rows from which to tell the columns' types.
func (p *pathStore) selectFrom(files []partitionFile, clip span.Set) (string, error) {
	byFormat := map[string][]partitionFile{}
	for _, file := range files {
		if file.size == 0 {
			continue
		}
		format, err := p.formatOf(file.path)
		if err != nil {
			return "", err
		}
		if format != CSV || !isBareHeader(file.dataFile) {
			byFormat[format] = append(byFormat[format], file)
		}
	}
	var selects []string
	for _, format := range []string{Parquet, CSV, JSON} {
		if files := byFormat[format]; len(files) > 0 {
			query, err := p.selectFormat(format, files)
			if err != nil {
				return "", err
			}
			selects = append(selects, query)
		}
	}
	query := strings.Join(selects, " UNION ALL BY NAME ")
	if column := p.dataset.Store.TimeColumn; query != "" && clip != nil && column != "" {
		query = fmt.Sprintf("SELECT * FROM (%s) WHERE %s", query, within("epoch("+duck.Name(column)+"::TIMESTAMPTZ)", clip))
	}
	return query, nil
}

func isBareHeader(file dataFile) bool {
	const longestHeader = 4096
	if file.size > longestHeader || strings.HasSuffix(file.path, ".gz") || strings.HasSuffix(file.path, ".zst") {
		return false
	}
	text, err := readAt(file.path, 0, longestHeader)
	return err == nil && bytes.Count(text, []byte("\n")) <= 1 && !bytes.ContainsAny(bytes.TrimRight(text, "\r\n"), "\r\n") && text[0] != '\n'
}

// selectFormat reads files of one format, and adds the columns that their paths
// hold. A key is always the path's text. For other columns, a file's own wins.
func (p *pathStore) selectFormat(format string, files []partitionFile) (string, error) {
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.path
	}
	columns := p.template.Columns()
	// Until the files' schemas say otherwise, they may differ, and hold any column.
	alike, inFiles := false, slices.Repeat([]bool{true}, len(columns))
	options := "hive_partitioning = false"
	switch format {
	case Parquet:
		var err error
		if alike, inFiles, err = surveyParquet(files, columns); err != nil {
			return "", err
		}
	case CSV: // left to guess, DuckDB would pick an order for the day and month
		options += ", header = true, dateformat = '%Y-%m-%d'"
	}
	if !alike {
		options += ", union_by_name = true"
	}
	reader := fmt.Sprintf("read_%s(%s, %s)", format, duck.Files(paths), options)

	added := ""
	var declared, replaced []string
	for i, c := range columns {
		name, kind := duck.Name(c.Name), [...]string{"VARCHAR", "BIGINT", "DATE"}[c.Kind]
		if !inFiles[i] {
			added += fmt.Sprintf(", %s::%s AS %s", p.valueByFile(c, files, "file_index"), kind, name)
			continue
		}
		value := p.valueByFile(c, files, "partita_file")
		if !c.IsKey {
			value = fmt.Sprintf("coalesce(%s, cast_to_type(%s, %[1]s))", name, value)
		}
		declared, replaced = append(declared, fmt.Sprintf("NULL::%s AS %s", kind, name)), append(replaced, value+" AS "+name)
	}
	if len(replaced) == 0 {
		return "SELECT *" + added + " FROM " + reader, nil
	}
	// The union makes sure that each column is there to be replaced, whatever the files hold.
	return fmt.Sprintf("SELECT * EXCLUDE (partita_file) REPLACE (%s) FROM (SELECT *%s, file_index AS partita_file FROM %s UNION ALL BY NAME SELECT %s WHERE false)",
		strings.Join(replaced, ", "), added, reader, strings.Join(declared, ", ")), nil
}

// valueByFile is an expression for a column's text in the file that index counts to.
func (p *pathStore) valueByFile(c layout.Column, files []partitionFile, index string) string {
	values := make([]string, len(files))
	for i, file := range files {
		values[i] = p.template.Value(c, file.keys, file.ordinal)
	}
	if !slices.ContainsFunc(values, func(v string) bool { return v != values[0] }) {
		return duck.Text(values[0])
	}
	return fmt.Sprintf("([%s][%s::BIGINT + 1])", duck.List(values, duck.Text), index)
}

// surveyParquet says whether files have one schema, and which columns any of them
// may hold. It errs towards "no" and "may", which only cost time.
func surveyParquet(files []partitionFile, columns []layout.Column) (alike bool, inFiles []bool, err error) {
	alike, inFiles = true, make([]bool, len(columns))
	var last []byte
	for _, file := range files {
		schema, err := parquetSchema(file.dataFile)
		if err != nil {
			return false, nil, err
		}
		if bytes.Equal(schema, last) {
			continue
		}
		alike, last = last == nil, schema
		for i, c := range columns {
			inFiles[i] = inFiles[i] || bytes.Contains(bytes.ToLower(schema), bytes.ToLower([]byte(c.Name)))
		}
	}
	return alike, inFiles, nil
}

// within is a condition that an integer lies in a set.
func within(expression string, set span.Set) string {
	terms := make([]string, len(set))
	for i, r := range set {
		terms[i] = fmt.Sprintf("%s >= %d AND %[1]s < %[3]d", expression, r.Lo, r.Hi)
	}
	return anyOf(terms)
}

// anyOf joins conditions with OR, as a balanced tree, since databases limit the depth of an expression.
func anyOf(terms []string) string {
	switch n := len(terms); n {
	case 0:
		return "(1 = 0)"
	case 1:
		return "(" + terms[0] + ")"
	default:
		return "(" + anyOf(terms[:n/2]) + " OR " + anyOf(terms[n/2:]) + ")"
	}
}

// selecting is a condition for a selection's rows, from those for a tuple of key values and for a set of periods.
func selecting(sel []Slice, hasKeys func([]string) []string, inPeriods func(span.Set) string) string {
	var terms []string
	for i := 0; i < len(sel); {
		var periods span.Builder
		keys := sel[i].Keys
		for ; i < len(sel) && slices.Equal(sel[i].Keys, keys); i++ {
			periods.Add(sel[i].Periods.Lo, sel[i].Periods.Hi)
		}
		terms = append(terms, strings.Join(append(hasKeys(keys), inPeriods(periods.Set())), " AND "))
	}
	return anyOf(terms)
}
