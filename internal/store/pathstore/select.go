package pathstore

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
	"github.com/partita-dev/partita/internal/store/rowstore"
)

// PartitionFile is a local file of one partition.
type PartitionFile struct {
	localfs.DataFile
	Keys    []string
	Ordinal int64
}

// samplesTried bounds the search for a partition from which an empty view can take its columns.
const samplesTried = 50

// SelectFiles returns a SELECT of the selection's files, which fetch lists.
func (p *Base) SelectFiles(ctx context.Context, whole store.Store, sel store.Selection, fetch func(store.Slice) ([]PartitionFile, error)) (string, error) {
	var files []PartitionFile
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
	return p.selectNothing(ctx, whole, fetch)
}

// selectNothing returns a SELECT of no rows, with the columns of some partition that has rows.
func (p *Base) selectNothing(ctx context.Context, whole store.Store, fetch func(store.Slice) ([]PartitionFile, error)) (string, error) {
	like := func(s store.Slice) (string, error) {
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
	groups, err := whole.Scan(ctx, store.Query{Periods: store.AllPeriods(p.Dataset.Calendar)})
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
			query, err := like(store.Single(g.Keys, e.Ordinal))
			if query != "" || err != nil && fault.KindOf(err) != fault.Unmet && !localfs.IsUnreadable(err) && !localfs.Gone(err) {
				return query, err
			}
		}
	}
	return "", nil
}

// selectFrom returns "" if no file has rows from which to tell the columns' types.
func (p *Base) selectFrom(files []PartitionFile, clip span.Set) (string, error) {
	byFormat := map[string][]PartitionFile{}
	for _, file := range files {
		if file.Size == 0 {
			continue
		}
		format, err := localfs.FormatOf(p.Dataset.Store, file.Path)
		if err != nil {
			return "", err
		}
		if format != store.CSV || !isBareHeader(file.DataFile) {
			byFormat[format] = append(byFormat[format], file)
		}
	}
	var selects []string
	for _, format := range []string{store.Parquet, store.CSV, store.JSON} {
		if files := byFormat[format]; len(files) > 0 {
			query, err := p.selectFormat(format, files)
			if err != nil {
				return "", err
			}
			selects = append(selects, query)
		}
	}
	query := strings.Join(selects, " UNION ALL BY NAME ")
	if column := p.Dataset.Store.TimeColumn; query != "" && clip != nil && column != "" {
		query = fmt.Sprintf("SELECT * FROM (%s) WHERE %s", query, rowstore.Within("epoch("+duck.Name(column)+"::TIMESTAMPTZ)", clip))
	}
	return query, nil
}

func isBareHeader(file localfs.DataFile) bool {
	const longestHeader = 4096
	if file.Size > longestHeader || strings.HasSuffix(file.Path, ".gz") || strings.HasSuffix(file.Path, ".zst") {
		return false
	}
	text, err := localfs.ReadAt(file.Path, 0, longestHeader)
	return err == nil && bytes.Count(text, []byte("\n")) <= 1 && !bytes.ContainsAny(bytes.TrimRight(text, "\r\n"), "\r\n") && text[0] != '\n'
}

// selectFormat reads files of one format, and adds the columns that their paths
// hold. A key is always the path's text. For other columns, a file's own wins.
func (p *Base) selectFormat(format string, files []PartitionFile) (string, error) {
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	columns := p.Template.Columns()
	// Until the files' schemas say otherwise, they may differ, and hold any column.
	alike, inFiles := false, slices.Repeat([]bool{true}, len(columns))
	options := "hive_partitioning = false"
	switch format {
	case store.Parquet:
		var err error
		if alike, inFiles, err = surveyParquet(files, columns); err != nil {
			return "", err
		}
	case store.CSV: // left to guess, DuckDB would pick an order for the day and month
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
func (p *Base) valueByFile(c layout.Column, files []PartitionFile, index string) string {
	values := make([]string, len(files))
	for i, file := range files {
		values[i] = p.Template.Value(c, file.Keys, file.Ordinal)
	}
	if !slices.ContainsFunc(values, func(v string) bool { return v != values[0] }) {
		return duck.Text(values[0])
	}
	return fmt.Sprintf("([%s][%s::BIGINT + 1])", duck.List(values, duck.Text), index)
}

// surveyParquet says whether files have one schema, and which columns any of them
// may hold. It errs towards "no" and "may", which only cost time.
func surveyParquet(files []PartitionFile, columns []layout.Column) (alike bool, inFiles []bool, err error) {
	alike, inFiles = true, make([]bool, len(columns))
	var last []byte
	for _, file := range files {
		schema, err := parquetSchema(file.DataFile)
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
