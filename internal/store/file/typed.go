package file

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/rowstore"
	"github.com/partita-dev/partita/internal/tabular"
)

// typedFiles is Parquet or JSON, which DuckDB reads. Times still go through
// package tabular, once for each distinct value, so that all formats agree.
type typedFiles struct {
	*fileReader
	rowstore.PartitionColumns
	reader    string // the table function
	columns   []duck.Column
	spellings []rowstore.Spelling // of the times of the rows that are in some partition
}

// rowGroup is the rows of one file that share a time and key values.
type rowGroup struct {
	file   int
	fields []string // the time, then the keys
	count  int64
	digest uint64
}

func (r *fileReader) readTyped(ctx context.Context, format string) error {
	s, err := r.Set.Duck().Session(ctx, "UTC")
	if err != nil {
		return err
	}
	defer s.Release()
	t := &typedFiles{fileReader: r}
	if err := t.describe(ctx, s, format); err != nil {
		return err
	}
	groups, err := t.group(ctx, s)
	if err != nil {
		return err
	}
	rows := make([]tabular.Row, len(groups))
	for i, g := range groups {
		rows[i].Fields = g.fields
	}
	times, err := t.ReadSpellings(r.Dataset.Store.Location, r.Dataset.Store.TimeColumn, rows)
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for i, g := range groups {
		where := func() string { return "in " + r.Set.Relative(r.data.paths[g.file]) }
		if r.admit(times[i], g.fields[0], g.fields[1:], g.count, where) {
			ordinal, _ := r.Place(times[i])
			r.holds[g.file].AddEntry(g.fields[1:], store.Entry{Ordinal: ordinal, Signature: g.digest, Rows: g.count})
			if !seen[g.fields[0]] {
				seen[g.fields[0]], t.spellings = true, append(t.spellings, rowstore.Spelling{Text: g.fields[0], At: times[i]})
			}
		}
	}
	r.data.load, r.data.rereads = t.load, true
	return nil
}

func (t *typedFiles) describe(ctx context.Context, s *duck.Session, format string) (err error) {
	call := fmt.Sprintf("read_%s(%s, hive_partitioning = false", format, duck.Files(t.data.paths))
	t.reader = call + ", union_by_name = true)"
	if format == store.JSON {
		t.reader = call + ", union_by_name = true, sample_size = -1)"
	}
	if t.columns, err = duck.Describe(ctx, s.Conn, "FROM "+t.reader); err != nil {
		return err
	}
	for _, c := range t.columns {
		t.data.columns = append(t.data.columns, c.Name)
	}
	if t.PartitionColumns, err = t.FindColumns(t.Dataset.Store.Location, t.data.columns); err != nil {
		return err
	}
	for _, i := range t.Keys {
		t.data.keys = append(t.data.keys, t.columns[i].Name)
	}
	if format == store.JSON && len(t.PartitionNames()) > 0 {
		// DuckDB's guesses would drop a time's offset, and pick an order for the day and month.
		for i := range t.columns {
			if i == t.Time || slices.Contains(t.Keys, i) {
				t.columns[i].Type = "VARCHAR"
			}
		}
		t.reader = call + ", columns = {" + duck.List(t.columns, func(c duck.Column) string { return duck.Text(c.Name) + ": " + duck.Text(c.Type) }) + "})"
	}
	return nil
}

// text is a column as text that does not depend on the session's zone; column -1 is blank.
func (t *typedFiles) text(column int) string {
	if column < 0 {
		return "''"
	}
	name := "partita_row." + duck.Name(t.columns[column].Name)
	if column == t.Time && t.columns[column].Type == "TIMESTAMP WITH TIME ZONE" {
		return "coalesce(make_timestamp(epoch_us(" + name + "))::VARCHAR || 'Z', '')"
	}
	return "coalesce(" + name + "::VARCHAR, '')"
}

func (t *typedFiles) group(ctx context.Context, s *duck.Session) ([]rowGroup, error) {
	var g rowGroup
	fields := make([]string, 1+len(t.Keys))
	targets := []any{&g.file, &g.count, &g.digest}
	for i := range fields {
		targets = append(targets, &fields[i])
	}
	query := fmt.Sprintf("SELECT file_index::BIGINT, count(*), %s, %s FROM %s partita_row GROUP BY ALL ORDER BY ALL",
		duck.RowsDigest("partita_row"), duck.List(append([]int{t.Time}, t.Keys...), t.text), t.reader)
	var groups []rowGroup
	err := duck.EachRow(ctx, s.Conn, query, targets, func() error {
		g.fields = slices.Clone(fields)
		groups = append(groups, g)
		return nil
	})
	return groups, err
}

// load joins the rows to a small table of their times' meanings.
func (t *typedFiles) load(ctx context.Context, s *duck.Session, table duck.Table) error {
	meanings, retype, err := t.LoadMeanings(ctx, s, t.spellings)
	if err != nil {
		return err
	}
	var values []string
	for i, c := range t.columns {
		value := "partita_row." + duck.Name(c.Name)
		if slices.Contains(t.Keys, i) {
			value = t.text(i)
		} else if i == t.Time && retype && c.Type != "DATE" && !strings.HasPrefix(c.Type, "TIMESTAMP") {
			value = "meaning.value"
		}
		values = append(values, value+" AS "+duck.Name(c.Name))
	}
	return s.Exec(ctx, fmt.Sprintf("CREATE TABLE %s AS SELECT %s, meaning.%s, meaning.%s FROM %s partita_row JOIN %s meaning ON meaning.spelling = %s ORDER BY meaning.%[3]s",
		table, strings.Join(values, ", "), rowstore.OrdinalColumn, rowstore.InstantColumn, t.reader, meanings, t.text(t.Time)))
}
